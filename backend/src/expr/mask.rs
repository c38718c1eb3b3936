//! Comparisons, selections and the masks between them: mask registers on AVX-512, integer vectors elsewhere.

use itertools::Itertools;
use uir::{BinaryOp, CompareOp, Isa, Scalar, Type};

use super::arithmetic::{infix, word};
use crate::printer::Printer;
use crate::value::{Kind, Value, as_integers, integer, lane_letters, padded_lanes, register_bytes};

/// The C operator, and the predicates of AVX-512 for integers and for floats. Like C's, the ordering ones signal.
fn spellings(op: CompareOp) -> (&'static str, u8, u8) {
    match op {
        CompareOp::Eq => ("==", 0, 0),
        CompareOp::Lt => ("<", 1, 1),
        CompareOp::Le => ("<=", 2, 2),
        CompareOp::Ne => ("!=", 4, 4),
        CompareOp::Ge => (">=", 5, 13),
        CompareOp::Gt => (">", 6, 14),
    }
}

/// The letter that ends the mnemonic of an operation on a mask register.
fn mask_letter(lanes: u32) -> &'static str {
    lane_letters(integer(lanes / 8, false))
}

/// One bit for each lane.
fn all_bits(lanes: u32) -> String {
    format!("{:#x}uL", u64::MAX >> (64 - lanes))
}

impl Printer<'_> {
    /// How a variable of this type is held. The lanes of a mask are as wide as fills a register.
    pub fn storage(&self, ty: Type) -> Kind {
        match ty.scalar {
            Scalar::Bool if ty.is_vector() => {
                self.mask_for(ty.with_scalar(integer(register_bytes(self.scope.isa) / ty.lanes, true)))
            }
            _ => Kind::Data(ty),
        }
    }

    /// The kind of mask that goes with these lanes.
    pub fn mask_for(&self, ty: Type) -> Kind {
        if self.scope.isa == Isa::Avx512 { Kind::Bits(ty.lanes) } else { Kind::Mask(as_integers(ty, true)) }
    }

    /// The value as `kind`, which differs from its own in the width of a mask's lanes at most.
    pub fn coerce(&mut self, value: &Value, kind: Kind) -> Value {
        match (value.kind, kind) {
            (Kind::Mask(from), Kind::Mask(to)) => {
                Value::new(self.convert(&Value::new(&value.text, from), to.scalar).text, kind)
            }
            _ => value.clone(),
        }
    }

    pub fn compare(&mut self, op: CompareOp, left: &Value, right: &Value) -> Value {
        let (ty, (symbol, ..)) = (left.ty(), spellings(op));
        let text = format!("({left} {symbol} {right})");
        if !ty.is_vector() {
            return Value::new(text, Scalar::Bool);
        }
        if ty.scalar == Scalar::Bool {
            let [left, right] = [left, right].map(|mask| self.convert(mask, Scalar::U8));
            return self.compare(op, &left, &right);
        }
        let (kind, args) = (self.mask_for(ty), [left.clone(), right.clone()]);
        match kind {
            Kind::Bits(_) if self.fits(ty) => self.compare_to_bits(op, left, right, None),
            Kind::Bits(_) => self.compose(&format!("compare {symbol}"), kind, &args, |_, params| {
                let bit =
                    |lane| format!("(unsigned long)({}[{lane}] {symbol} {}[{lane}]) << {lane}", params[0], params[1]);
                Value::new((0..ty.lanes).map(bit).join(" | "), kind)
            }),
            _ => {
                let mask = Value::new(format!("(({}){text})", self.type_name(kind)), kind);
                let is_wide = self.scope.isa == Isa::Baseline && ty.scalar.bytes() == 8 && self.fits(ty);
                if is_wide { self.conceal(mask) } else { mask }
            }
        }
    }

    /// gcc 12 can fold a mask's uses into a choice between 64-bit integers, and then crashes since SSE2 has none.
    fn conceal(&mut self, mask: Value) -> Value {
        self.apply("conceal", mask.kind, &[mask], |_, params| {
            format!("#ifdef __x86_64__\n__asm__(\"\" : \"+x\"({0}));\n#endif\nreturn {0};", params[0])
        })
    }

    /// The comparison of AVX-512, which can turn off the lanes outside a mask for nothing.
    pub fn compare_to_bits(&mut self, op: CompareOp, left: &Value, right: &Value, within: Option<&Value>) -> Value {
        let (ty, (_, on_integers, on_floats)) = (left.ty(), spellings(op));
        let (mnemonic, predicate) = match ty.scalar {
            Scalar::F32 | Scalar::F64 => ("vcmp", on_floats),
            scalar => (if scalar.is_signed() { "vpcmp" } else { "vpcmpu" }, on_integers),
        };
        let masked = if within.is_some() { "%{%3%}" } else { "" };
        let template = format!("{mnemonic}{} ${predicate}, %2, %1, %0{masked}", lane_letters(ty.scalar));
        self.instruction(
            &template,
            Kind::Bits(ty.lanes),
            &[left, right].into_iter().chain(within).cloned().collect_vec(),
        )
    }

    pub fn select(&mut self, condition: &Value, then: &Value, otherwise: &Value) -> Value {
        let ty = then.ty();
        if !condition.ty().is_vector() {
            let otherwise = self.coerce(otherwise, then.kind);
            return Value::new(format!("({condition} ? {then} : {otherwise})"), then.kind);
        }
        if ty.scalar == Scalar::Bool {
            let args = [condition.clone(), self.coerce(then, condition.kind), self.coerce(otherwise, condition.kind)];
            return self.compose("select", condition.kind, &args, |printer, params| {
                let differ = printer.combine_masks(BinaryOp::Xor, &params[1], &params[2]);
                let changed = printer.combine_masks(BinaryOp::And, &params[0], &differ);
                printer.combine_masks(BinaryOp::Xor, &params[2], &changed)
            });
        }
        let args = [self.coerce(condition, self.mask_for(ty)), then.clone(), otherwise.clone()];
        let (letters, is_float) = (lane_letters(ty.scalar), ty.scalar.is_float());
        match self.scope.isa {
            Isa::Avx512 if self.fits(ty) => {
                let prefix = if is_float { "v" } else { "vp" };
                self.instruction(&format!("{prefix}blendm{letters} %2, %3, %0%{{%1%}}"), ty, &args)
            }
            Isa::Avx512 => self.compose("select", ty, &args, |printer, params| {
                let [mask, then, otherwise] = [0, 1, 2].map(|at| &params[at]);
                printer.build(ty, |_, lane| format!("{mask} >> {lane} & 1 ? {then}[{lane}] : {otherwise}[{lane}]"))
            }),
            Isa::Avx2 if self.fits(ty) => {
                let mnemonic = if is_float { format!("vblendv{letters}") } else { "vpblendvb".into() };
                self.instruction(&format!("{mnemonic} %1, %2, %3, %0"), ty, &args)
            }
            _ => self.compose("select", ty, &args, |printer, params| {
                let mask = &params[0];
                let [then, otherwise] = [1, 2].map(|at| printer.reinterpret(&params[at], mask.kind));
                printer
                    .reinterpret(&Value::new(format!("(({mask} & {then}) | (~{mask} & {otherwise}))"), mask.kind), ty)
            }),
        }
    }

    pub fn broadcast_mask(&mut self, truth: &Value, lanes: u32) -> Value {
        match self.storage(truth.ty().with_lanes(lanes)) {
            Kind::Mask(ty) => {
                let lane = Value::new(format!("(-(int){truth})"), ty.scalar);
                Value::new(self.broadcast(&lane, lanes).text, Kind::Mask(ty))
            }
            bits => Value::new(format!("(({})-(long){truth})", self.type_name(bits)), bits),
        }
    }

    pub fn invert_mask(&mut self, mask: &Value) -> Value {
        match mask.kind {
            Kind::Bits(lanes) => {
                self.instruction(&format!("knot{} %1, %0", mask_letter(lanes)), mask.kind, std::slice::from_ref(mask))
            }
            kind => Value::new(format!("(~{mask})"), kind),
        }
    }

    /// On mask registers this takes assembly: gcc would move them to general registers and back.
    pub fn combine_masks(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        match (left.kind, right.kind) {
            (Kind::Mask(first), Kind::Mask(second)) => {
                let wider = Kind::Mask(first.max(second));
                infix(op, &self.coerce(left, wider), &self.coerce(right, wider))
            }
            (bits, _) => {
                let template = format!("k{}{} %2, %1, %0", word(op), mask_letter(bits.ty().lanes));
                self.instruction(&template, bits, &[left.clone(), right.clone()])
            }
        }
    }

    /// The lanes of one mask register that are off in another.
    pub fn mask_without(&mut self, mask: &Value, off: &Value) -> Value {
        let template = format!("kandn{} %1, %2, %0", mask_letter(mask.ty().lanes));
        self.instruction(&template, mask.kind, &[mask.clone(), off.clone()])
    }

    /// A mask for lanes of type `ty` whose spare lanes are off, as memory instructions need.
    pub fn tight_mask(&mut self, mask: &Value, ty: Type) -> Value {
        let mask = self.coerce(mask, self.mask_for(ty));
        let lanes = match mask.kind {
            _ if padded_lanes(ty) == ty.lanes => return mask,
            Kind::Mask(carrier) => self.build(carrier, |_, _| "-1".into()).text,
            _ => all_bits(ty.lanes),
        };
        Value::new(format!("({mask} & {lanes})"), mask.kind)
    }

    /// A `U64` with a bit for each lane that is on.
    pub fn mask_bits(&mut self, mask: &Value) -> Value {
        let all = all_bits(mask.ty().lanes);
        let Kind::Mask(ty) = mask.kind else { return Value::new(format!("({mask} & {all})"), Scalar::U64) };
        if ty.scalar == Scalar::I16 {
            let bytes = self.coerce(mask, Kind::Mask(ty.with_scalar(Scalar::I8)));
            return self.mask_bits(&bytes);
        }
        self.apply("bits", Scalar::U64, std::slice::from_ref(mask), |printer, params| {
            let mask = &params[0];
            let each = (0..ty.lanes).map(|lane| format!("({mask}[{lane}] & {:#x}uL)", 1u64 << lane)).join(" | ");
            let mnemonic = match ty.scalar {
                Scalar::I8 => "pmovmskb",
                Scalar::I32 => "movmskps",
                _ => "movmskpd",
            };
            let native = |prefix| {
                format!(
                    "unsigned r_;\n__asm__({prefix}{mnemonic} %1, %0\" : \"=r\"(r_) : \"x\"({mask}));\n\
                     return r_ & {all};"
                )
            };
            match printer.scope.isa {
                _ if !printer.fits(ty) => format!("return {each};"),
                Isa::Baseline => {
                    format!("#ifdef __x86_64__\n{}\n#else\nreturn {each};\n#endif", native("UIR_V1_VEX \""))
                }
                _ => native("\"v"),
            }
        })
    }

    pub fn fold_mask(&mut self, op: BinaryOp, mask: &Value) -> Value {
        let bits = self.mask_bits(mask);
        let text = match op {
            BinaryOp::And | BinaryOp::Mul | BinaryOp::Min => format!("({bits} == {})", all_bits(mask.ty().lanes)),
            BinaryOp::Xor | BinaryOp::Add => format!("__builtin_parityl({})", bits.bare()),
            _ => format!("({bits} != 0)"),
        };
        Value::new(text, Scalar::Bool)
    }

    /// A loop that runs `body` with `lane_` set to each lane that is on, in ascending order.
    pub fn for_each_lane(&mut self, mask: Option<&Value>, lanes: u32, body: &str) -> String {
        let Some(mask) = mask else { return format!("for (int lane_ = 0; lane_ < {lanes}; lane_++) {{\n{body}\n}}") };
        let bits = self.mask_bits(mask);
        format!(
            "for (unsigned long left_ = {}; left_; left_ &= left_ - 1) {{\n\
             int lane_ = __builtin_ctzl(left_);\n{body}\n}}",
            bits.bare()
        )
    }
}
