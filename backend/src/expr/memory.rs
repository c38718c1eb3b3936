//! Loads and stores. A lane that is masked off never touches memory, and no load reaches past its outermost elements.

use std::slice::from_ref;

use itertools::Itertools;
use uir::{Access, BinaryOp, Expr, ExprKind, Isa, Scalar, Type};

use super::packing::is_packed;
use super::subscript::{Linear, distance, row_major};
use crate::printer::{Overflow, Printer};
use crate::value::{Kind, NARROWEST, Value, as_integers, integer, lane_letters, padded_lanes, size};

/// No page is smaller.
const PAGE_BYTES: i128 = 4096;

/// A vector access, with its lanes as memory holds them.
struct Place {
    ty: Type,
    /// The address that the lanes' distances start from.
    base: Value,
    linear: Linear,
    mask: Option<Value>,
}

impl Place {
    /// The stride, if it is so small that whole vectors and shuffles beat moving each lane by itself.
    fn dense_stride(&self) -> Option<u32> {
        (2..=4).find(|&stride| self.linear.constant_stride() == Some(stride.into()))
    }
}

fn advanced(pointer: &Value, elements: i64) -> Value {
    Value::new(format!("({pointer} + {elements})"), pointer.kind)
}

impl Printer<'_> {
    fn element(&mut self, access: &Access) -> Value {
        let buffer = &self.function[access.buffer];
        let offset = self.expr(&row_major(buffer, &access.index));
        Value::new(format!("{}[{}]", self.row(access.buffer, &access.index), offset.bare()), buffer.element)
    }

    fn place(&mut self, access: &Access, lanes: u32) -> Place {
        let buffer = &self.function[access.buffer];
        let linear = Linear::offset(buffer, &access.index);
        let address = format!("({} + {})", self.row(access.buffer, &access.index), self.expr(&linear.base));
        let scalar = if buffer.element == Scalar::Bool { Scalar::U8 } else { buffer.element };
        let base = self.reinterpret(&Value::new(address, Kind::Pointer(buffer.element)), Kind::Pointer(scalar));
        Place { ty: Type { scalar, lanes }, base, linear, mask: access.mask.as_ref().map(|mask| self.expr(mask)) }
    }

    pub fn load(&mut self, access: &Access, ty: Type) -> Value {
        if !ty.is_vector() {
            return self.element(access);
        } else if self.crosses_rows(access) {
            return self.load_across_rows(access, ty);
        }
        let place = self.place(access, ty.lanes);
        let loaded = match (place.linear.constant_stride(), &place.mask) {
            (Some(1), mask) => self.load_run(&place.base, place.ty, mask.as_ref()),
            (Some(-1), mask) => {
                let mask = mask.as_ref().map(|mask| self.reverse(mask));
                let run = self.load_run(&advanced(&place.base, 1 - i64::from(ty.lanes)), place.ty, mask.as_ref());
                self.reverse(&run)
            }
            (_, Some(mask)) if is_packed(access, &place.linear) => self.load_packed(&place.base, place.ty, mask),
            _ => self.gather_natively(&place).unwrap_or_else(|| self.gather(place)),
        };
        self.convert(&loaded, ty.scalar)
    }

    /// A statement, without its semicolon.
    pub fn store(&mut self, access: &Access, value: &Expr) -> String {
        let (ty, value) = (value.ty, self.expr(value));
        if !ty.is_vector() {
            return format!("{} = {}", self.element(access), value.bare());
        } else if self.crosses_rows(access) {
            return self.store_across_rows(access, &value, ty).text;
        }
        let place = self.place(access, ty.lanes);
        let value = self.convert(&value, place.ty.scalar);
        let stored = match place.linear.constant_stride() {
            Some(1) => self.store_run(&place.base, &value, place.mask.as_ref()),
            Some(-1) => {
                let (value, mask) = (self.reverse(&value), place.mask.map(|mask| self.reverse(&mask)));
                self.store_run(&advanced(&place.base, 1 - i64::from(ty.lanes)), &value, mask.as_ref())
            }
            _ => match place.mask.as_ref().filter(|_| is_packed(access, &place.linear)) {
                Some(mask) => self.store_packed(&place.base, &value, mask),
                None => self.scatter(place, value),
            },
        };
        stored.text
    }

    pub fn prefetch(&mut self, access: &Access) -> String {
        let offset = row_major(&self.function[access.buffer], &access.index);
        // The row of an idle lane may not exist, so no table is read.
        let name = self.buffer_name(access.buffer);
        format!("__builtin_prefetch((void *){})", self.address(&name, &offset))
    }

    /// Whether all lanes lie in one page.
    pub fn readable(&mut self, access: &Access) -> Value {
        let buffer = &self.function[access.buffer];
        let (linear, bytes) = (Linear::offset(buffer, &access.index), i128::from(buffer.element.bytes()));
        let lanes = access.index.iter().map(|subscript| subscript.ty.lanes).max().unwrap_or(1);
        let stride = linear.constant_stride().filter(|_| !self.crosses_rows(access));
        let Some(stride) = stride else { return Value::int(0, Scalar::Bool) };
        let row = self.row(access.buffer, &access.index);
        let reach = stride * i128::from(lanes - 1) * bytes;
        let (first, room) = (self.address(&row, &linear.base), PAGE_BYTES - bytes - reach.abs());
        let place = format!("(long)(({first} - {}) % {PAGE_BYTES})", (-reach).clamp(0, PAGE_BYTES));
        Value::new(format!("(UIR_V1_READS_AHEAD && {place} <= {})", room.max(-1)), Scalar::Bool)
    }

    /// An address as an integer, because it may lie outside the array.
    fn address(&mut self, start: &str, offset: &Expr) -> String {
        format!("((unsigned long){start} + {} * sizeof *{start})", self.with_overflow(Overflow::Wraps, offset))
    }

    /// SSE2 has no general shuffle of bytes or words.
    fn shuffles_well(&self, ty: Type) -> bool {
        self.fits(ty) && (self.scope.isa != Isa::Baseline || ty.scalar.bytes() >= 4)
    }

    /// The lvalue of a whole register at an address.
    fn register_at(&mut self, pointer: &Value, ty: Type) -> String {
        format!("*({} *){pointer}", self.prelude.memory_name(ty))
    }

    /// The mnemonic of a masked move, where there is one.
    fn masked_move(&self, ty: Type) -> Option<String> {
        let letters = lane_letters(ty.scalar);
        match (self.scope.isa, ty.scalar.is_float()) {
            _ if !self.has_avx_for(ty) => None,
            (Isa::Avx512, true) => Some(format!("vmovu{letters}")),
            (Isa::Avx512, false) => Some(format!("vmovdqu{}", 8 * ty.scalar.bytes())),
            (_, true) => Some(format!("vmaskmov{letters}")),
            (_, false) => (ty.scalar.bytes() >= 4).then(|| format!("vpmaskmov{letters}")),
        }
    }

    /// The body of a masked load that no instruction does: `whole` if all lanes are on, as they mostly are, else
    /// `element` for each `lane_` that is.
    pub(super) fn load_some(&mut self, mask: &Value, whole: &Value, element: &str) -> String {
        let (all, name) = (self.fold_mask(BinaryOp::And, mask), self.type_name(whole.kind));
        let each = self.for_each_lane(Some(mask), mask.ty().lanes, &format!("r_[lane_] = {element};"));
        format!("if {all} return {whole};\n{name} r_ = {{0}};\n{each}\nreturn r_;")
    }

    /// The same for a store, from statements.
    pub(super) fn store_some(&mut self, mask: &Value, whole: &str, element: &str) -> String {
        let all = self.fold_mask(BinaryOp::And, mask);
        format!("if {all} {{\n{whole}\nreturn;\n}}\n{}", self.for_each_lane(Some(mask), mask.ty().lanes, element))
    }

    pub fn load_run(&mut self, base: &Value, ty: Type, mask: Option<&Value>) -> Value {
        let Some(mask) = mask else { return self.load_whole_run(base, ty) };
        self.apply("load_masked", ty, &[base.clone(), mask.clone()], |printer, params| {
            let (base, mask, name) = (&params[0], &params[1], printer.type_name(ty));
            let Some(mnemonic) = printer.masked_move(ty) else {
                let whole = printer.load_whole_run(base, ty);
                return printer.load_some(mask, &whole, &format!("{base}[lane_]"));
            };
            let operands = if printer.scope.isa == Isa::Avx512 { "%1, %0%{%2%}%{z%}" } else { "%1, %2, %0" };
            let (mask, output) = (printer.tight_mask(mask, ty), printer.constraint(ty.into()));
            let inputs = format!("\"m\"(UIR_V1_FROM({base})), {}", printer.operand(&mask));
            format!("{name} r_;\n__asm__(\"{mnemonic} {operands}\" : \"={output}\"(r_) : {inputs});\nreturn r_;")
        })
    }

    fn load_whole_run(&mut self, base: &Value, ty: Type) -> Value {
        self.compose("load", ty, from_ref(base), |printer, params| {
            if size(ty) >= NARROWEST {
                return Value::new(printer.register_at(&params[0], ty), ty);
            }
            let word = integer(size(ty).max(4), false);
            let bits = printer.register_at(&params[0], integer(size(ty), false).into());
            let words = printer.type_name(Type { scalar: word, lanes: 2 });
            Value::new(format!("({})({words}){{{bits}}}", printer.type_name(ty)), ty)
        })
    }

    pub fn store_run(&mut self, base: &Value, value: &Value, mask: Option<&Value>) -> Value {
        let Some(mask) = mask else { return self.store_whole_run(base, value) };
        let ty = value.ty();
        self.apply("store_masked", Kind::Void, &[base.clone(), value.clone(), mask.clone()], |printer, params| {
            let (base, value, mask) = (&params[0], &params[1], &params[2]);
            let Some(mnemonic) = printer.masked_move(ty) else {
                let whole = printer.store_whole_run(base, value);
                return printer.store_some(mask, &format!("{whole};"), &format!("{base}[lane_] = {value}[lane_];"));
            };
            let operands = if printer.scope.isa == Isa::Avx512 { "%1, %0%{%2%}" } else { "%1, %2, %0" };
            let mask = printer.tight_mask(mask, ty);
            let inputs = format!("{}, {}", printer.operand(value), printer.operand(&mask));
            format!("__asm__(\"{mnemonic} {operands}\" : \"+m\"(UIR_V1_FROM({base})) : {inputs});")
        })
    }

    fn store_whole_run(&mut self, base: &Value, value: &Value) -> Value {
        let ty = value.ty();
        self.apply("store", Kind::Void, &[base.clone(), value.clone()], |printer, params| {
            if size(ty) >= NARROWEST {
                return format!("{} = {};", printer.register_at(&params[0], ty), params[1]);
            }
            let word = integer(size(ty), false);
            let words = printer.reinterpret(&params[1], Type { scalar: word, lanes: 2 });
            format!("{} = {words}[0];", printer.register_at(&params[0], word.into()))
        })
    }

    /// Loads runs that cover the lanes, the last moved back to end with them, and shuffles each into the result.
    fn load_dense(&mut self, base: &Value, ty: Type, stride: u32) -> Value {
        self.apply(&format!("load_every_{stride}"), ty, from_ref(base), |printer, params| {
            let starts = dense_runs(ty.lanes, stride);
            let first = printer.load_whole_run(&params[0], ty);
            let mut body = format!("{} r_ = {first};\n", printer.type_name(ty));
            for (at, &start) in starts.iter().enumerate().skip(1) {
                let picks = (0..ty.lanes).map(|lane| match lane * stride {
                    element if (start..start + ty.lanes).contains(&element) => ty.lanes + element - start,
                    element if at == 1 && element < start => element,
                    _ => lane,
                });
                let run = printer.load_whole_run(&advanced(&params[0], start.into()), ty);
                body += &format!("r_ = {};\n", printer.shuffle(&Value::new("r_", ty), &run, &picks.collect_vec()));
            }
            body + "return r_;"
        })
    }

    /// A conversion of a strided load to wider integers, if one or two registers of those cover all its elements.
    pub fn load_widened(&mut self, load: &Expr, to: Type) -> Option<Value> {
        let ExprKind::Load(access) = &load.kind else { return None };
        let (ty, bytes) = (load.ty, load.ty.scalar.bytes());
        let widens = ty.scalar.is_integer() && to.scalar.is_integer() && bytes < to.scalar.bytes();
        if !widens || access.mask.is_some() || !self.has_avx_for(to) || size(to) < 2 * NARROWEST {
            return None;
        }
        let stride = Linear::offset(&self.function[access.buffer], &access.index).constant_stride()?;
        let stride =
            u32::try_from(stride).ok().filter(|stride| (2..=2 * to.scalar.bytes() / bytes).contains(stride))?;
        let span = (ty.lanes - 1) * stride + 1;
        let run = Some(ty.with_lanes(1 << span.ilog2())).filter(|run| 2 * size(*run) >= size(to))?;
        let base = self.place(access, ty.lanes).base;
        Some(self.compose(&format!("widen_every_{stride}"), to, &[base], |printer, params| {
            // The second run ends with the last element.
            let [first, last] =
                [0, span - run.lanes].map(|start| printer.load_whole_run(&advanced(&params[0], start.into()), run));
            let offset = |element| bytes * if element < run.lanes { element } else { element + 2 * run.lanes - span };
            let offsets = (0..ty.lanes).map(|lane| offset(lane * stride)).collect_vec();
            if size(run) == size(to) {
                return printer.spread([&first, &last], &offsets, ty.scalar, to);
            }
            let both = printer.join(&first, &last);
            printer.spread([&both, &both], &offsets, ty.scalar, to)
        }))
    }

    /// Spreads the lanes over runs and stores each under a constant mask.
    fn store_dense(&mut self, base: &Value, value: &Value, stride: u32) -> Value {
        let ty = value.ty();
        self.apply(&format!("store_every_{stride}"), Kind::Void, &[base.clone(), value.clone()], |printer, params| {
            let stores = dense_runs(ty.lanes, stride).into_iter().map(|start| {
                let elements = start..start + ty.lanes;
                let spread =
                    printer.shuffle(&params[1], &params[1], &elements.clone().map(|at| at / stride).collect_vec());
                let bits: u64 = elements.filter(|at| at % stride == 0).map(|at| 1 << (at - start)).sum();
                let mask = Value::new(format!("{bits:#x}uL"), Kind::Bits(ty.lanes));
                format!("{};\n", printer.store_run(&advanced(&params[0], start.into()), &spread, Some(&mask)))
            });
            stores.collect()
        })
    }

    /// The gather instruction, where it applies and a mask or the number of lanes makes it worth its cost.
    fn gather_natively(&mut self, place: &Place) -> Option<Value> {
        let ty = place.ty;
        let [(index, scale)] = &place.linear.vectors[..] else { return None };
        let lane = if Scalar::I32.holds(index.ty.scalar) { Scalar::I32 } else { Scalar::I64 };
        let index_ty = ty.with_scalar(lane);
        let simple = scale.as_int() == Some(1) && place.linear.stride.as_int() == Some(0) && ty.scalar.bytes() >= 4;
        let whole = [ty, index_ty].iter().all(|&ty| self.has_avx_for(ty) && padded_lanes(ty) == ty.lanes);
        if !simple || !whole || (place.mask.is_none() && ty.lanes < 16) {
            return None;
        }
        let index = self.expr(&index.clone().cast(lane));
        let mask = place.mask.clone().unwrap_or_else(|| self.broadcast_mask(&Value::int(1, Scalar::Bool), ty.lanes));
        let mask = self.coerce(&mask, self.mask_for(as_integers(ty, true)));
        Some(self.apply("gather_native", ty, &[place.base.clone(), index, mask], |printer, params| {
            let prefix = if ty.scalar.is_float() { "v" } else { "vp" };
            let mnemonic = format!("{prefix}gather{}{}", lane_letters(lane), lane_letters(ty.scalar));
            let address = format!("(%2,%3,{})", ty.scalar.bytes());
            let operands = match printer.scope.isa {
                Isa::Avx512 => format!("{address}, %0%{{%1%}}"),
                _ => format!("%1, {address}, %0"),
            };
            let [data, mask] = [ty.into(), params[2].kind].map(|kind| printer.constraint(kind));
            let inputs = format!("{}, {}", printer.operand(&params[0]), printer.operand(&params[1]));
            format!(
                "{} r_ = {{0}};\n__asm__ __volatile__(\"{mnemonic} {operands}\" : \
                 \"+&{data}\"(r_), \"+&{mask}\"({}) : {inputs} : \"memory\");\nreturn r_;",
                printer.type_name(ty),
                params[2]
            )
        }))
    }

    fn gather(&mut self, place: Place) -> Value {
        let dense = place.dense_stride().filter(|_| self.shuffles_well(place.ty));
        let Place { ty, base, linear, mask } = place;
        let masked = usize::from(mask.is_some());
        let args = [base].into_iter().chain(mask).chain(linear.arguments(self)).collect_vec();
        self.apply(&format!("gather {dense:?}"), ty, &args, |printer, params| {
            let (base, (mask, terms)) = (&params[0], params[1..].split_at(masked));
            let element = |lane: &str| format!("{base}[{}]", distance(terms, lane));
            let whole = match dense {
                Some(stride) => printer.load_dense(base, ty, stride),
                None => printer.build(ty, |_, lane| element(&lane.to_string())),
            };
            match mask.first() {
                Some(mask) => printer.load_some(mask, &whole, &element("lane_")),
                None => format!("return {};", whole.bare()),
            }
        })
    }

    fn scatter(&mut self, place: Place, value: Value) -> Value {
        let dense = place.dense_stride().filter(|_| self.has_avx512_for(place.ty));
        let Place { ty, base, linear, mask } = place;
        let masked = usize::from(mask.is_some());
        let args = [base, value].into_iter().chain(mask).chain(linear.arguments(self)).collect_vec();
        self.apply(&format!("scatter {dense:?}"), Kind::Void, &args, |printer, params| {
            let (base, value, (mask, terms)) = (&params[0], &params[1], params[2..].split_at(masked));
            let element = |lane: &str| format!("{base}[{}] = {value}[{lane}];", distance(terms, lane));
            let whole = match dense {
                Some(stride) => format!("{};", printer.store_dense(base, value, stride)),
                None => (0..ty.lanes).map(|lane| element(&lane.to_string())).join("\n"),
            };
            match mask.first() {
                Some(mask) => printer.store_some(mask, &whole, &element("lane_")),
                None => whole,
            }
        })
    }
}

/// Where the runs of `lanes` elements start that cover a strided access and no element beyond it.
fn dense_runs(lanes: u32, stride: u32) -> Vec<u32> {
    let last = (lanes - 1) * stride + 1 - lanes;
    (0..last).step_by(lanes as usize).chain([last]).collect()
}
