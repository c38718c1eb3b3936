//! Calls of libm: in hardware where that gives the same bits, else lane by lane, and with `errno` kept in order.

use std::slice::from_ref;

use itertools::Itertools;
use uir::math::Routine;
use uir::{BinaryOp, Call, CompareOp, Expr, ExprKind, Isa, Scalar, Type};

use super::arithmetic::infix;
use super::subscript::{Linear, distance};
use crate::folding::small_whole_number;
use crate::printer::Printer;
use crate::value::{Kind, Value, as_integers, float_suffix, lane_letters};

pub fn sets_errno(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(call) if call.routine.sets_errno())
}

/// The builtin names the function that the user's text calls, and lets the C compiler fold it as it would there.
fn builtin(routine: &Routine, scalar: Scalar, args: impl IntoIterator<Item = String>) -> String {
    format!("__builtin_{}{}({})", routine.name, float_suffix(scalar), args.into_iter().join(", "))
}

/// The operands of a call, as arguments or as the parameters that stand for them.
struct Operands {
    /// An argument that is the same in every lane stays a scalar, so that a constant is seen to be one.
    args: Vec<Value>,
    mask: Option<Value>,
    errors: Option<Value>,
    /// For each entry of the order, its base and the rest of its [`Linear`] form.
    order: Vec<Vec<Value>>,
}

impl Operands {
    fn all(&self) -> Vec<Value> {
        self.args.iter().chain(&self.mask).chain(&self.errors).chain(self.order.iter().flatten()).cloned().collect()
    }

    /// The same shape, filled from a list such as [`Self::all`] gives.
    fn like(&self, values: &[Value]) -> Self {
        let mut values = values.iter().cloned();
        Self {
            args: values.by_ref().take(self.args.len()).collect(),
            mask: self.mask.as_ref().and_then(|_| values.next()),
            errors: self.errors.as_ref().and_then(|_| values.next()),
            order: self.order.iter().map(|entry| values.by_ref().take(entry.len()).collect()).collect(),
        }
    }

    /// The statements that put the result for one lane in `target`.
    fn call_into(&self, target: &str, routine: &Routine, scalar: Scalar, lane: &str) -> String {
        let args =
            self.args.iter().map(|arg| if arg.ty().is_vector() { format!("{arg}[{lane}]") } else { arg.to_string() });
        let call = builtin(routine, scalar, args);
        let Some(errors) = self.errors.as_ref().filter(|_| !self.order.is_empty()) else {
            return format!("{target} = {call};");
        };
        let order = self.order.iter().map(|entry| format!("{} + {}", entry[0], distance(&entry[1..], lane))).join(", ");
        // gcc believes that some routines leave errno alone. The volatile store keeps those before the test too.
        format!(
            "volatile __typeof__({target}) result_ = {call};\nif (__builtin_expect(*{errors}->errno_, 0)) \
             uir_v1_note_error({errors}, (const long[uir_v1_order_length]){{{order}}});\n{target} = result_;"
        )
    }
}

impl Printer<'_> {
    pub fn call(&mut self, call: &Call, ty: Type) -> Value {
        let routine = call.routine;
        let args =
            call.args.iter().map(|arg| self.definitions.constant(arg).unwrap_or_else(|| arg.clone())).collect_vec();
        if let Some(power) = self.small_power(routine, &args) {
            return power;
        }
        if routine.relaxed && routine.name == "fma" {
            return self.multiply_add(&args, ty);
        }
        let operands = self.operands(call, &args);
        if !ty.is_vector() && operands.order.is_empty() && !matches!(routine.name, "fmin" | "fmax") {
            return Value::new(builtin(routine, ty.scalar, operands.args.iter().map(|arg| arg.bare().into())), ty);
        }
        let shape = operands.order.iter().map(Vec::len).join(",");
        self.apply(&format!("{} {shape}", routine.spelling()), ty, &operands.all(), |printer, params| {
            let operands = operands.like(params);
            let shortcut = if ty.is_vector() {
                match printer.in_hardware(routine, &operands, ty) {
                    Hardware::Always(body) => return body,
                    Hardware::Mostly(body) => body,
                    Hardware::Never => String::new(),
                }
            } else {
                scalar_shortcut(routine, params)
            };
            let calls = if ty.is_vector() {
                let each = operands.call_into("r_[lane_]", routine, ty.scalar, "lane_");
                printer.for_each_lane(operands.mask.as_ref(), ty.lanes, &each)
            } else {
                operands.call_into("r_", routine, ty.scalar, "0")
            };
            format!("{shortcut}{} r_ = {{0}};\n{calls}\nreturn r_;", printer.type_name(ty))
        })
    }

    fn operands(&mut self, call: &Call, args: &[Expr]) -> Operands {
        let sets_errno = call.routine.sets_errno();
        let order = if sets_errno { &call.order[..] } else { &[] };
        self.prelude.order_length = self.prelude.order_length.max(order.len());
        let args = args.iter().map(|arg| if let ExprKind::Broadcast(scalar) = &arg.kind { scalar } else { arg });
        Operands {
            args: args.map(|arg| self.expr(arg)).collect(),
            mask: call.mask.as_ref().map(|mask| self.expr(mask)),
            errors: sets_errno.then(|| Value::new("uir_errors", Kind::Errors)),
            order: (order.iter().map(Linear::of))
                .map(|entry| [self.expr(&entry.base)].into_iter().chain(entry.arguments(self)).collect())
                .collect(),
        }
    }

    /// What `gcc -O3` makes of `pow` with these exponents. Written out, it holds for any compiler and for vectors.
    fn small_power(&mut self, routine: &Routine, args: &[Expr]) -> Option<Value> {
        let exponent =
            args.get(1).filter(|_| routine.name == "pow").and_then(small_whole_number).filter(|&n| n != -2)?;
        let base = self.expr(&args[0]);
        Some(self.compose(&format!("pow {exponent}"), base.kind, from_ref(&base), |printer, params| {
            let base = &params[0];
            match exponent {
                2 => infix(BinaryOp::Mul, base, base),
                1 => base.clone(),
                0 => printer.number(1, base.ty()),
                _ => {
                    let one = printer.number(1, base.ty());
                    printer.binary(BinaryOp::Div, &one, base)
                }
            }
        }))
    }

    fn in_hardware(&mut self, routine: &Routine, operands: &Operands, ty: Type) -> Hardware {
        let spread = |printer: &mut Self, at: usize| {
            let arg = &operands.args[at];
            if arg.ty().is_vector() { arg.clone() } else { printer.broadcast(arg, ty.lanes) }
        };
        let result = match routine.name {
            _ if routine.relaxed => {
                let args = (0..routine.arity).map(|at| spread(self, at)).collect_vec();
                return Hardware::Mostly(self.vector_library(routine, &args, operands.mask.as_ref()));
            }
            "fabs" => {
                let (value, zero) = (spread(self, 0), self.number(0, ty));
                self.copy_sign(&value, &zero)
            }
            "copysign" => {
                let (size, sign) = (spread(self, 0), spread(self, 1));
                self.copy_sign(&size, &sign)
            }
            "sqrt" if self.fits(ty) => {
                let value = spread(self, 0);
                return self.square_root(&value, operands);
            }
            "fmin" | "fmax" => {
                let (left, right) = (spread(self, 0), spread(self, 1));
                return self.extreme_of_numbers(routine, &left, &right);
            }
            "fma" if self.has_avx512_for(ty) => {
                let args = [0, 1, 2].map(|at| spread(self, at));
                self.fused(&args)
            }
            "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" if self.has_avx_for(ty) => {
                let value = spread(self, 0);
                self.round(routine.name, &value)
            }
            _ => return Hardware::Never,
        };
        Hardware::Always(format!("return {};", result.bare()))
    }

    fn copy_sign(&mut self, size: &Value, sign: &Value) -> Value {
        let bits = as_integers(size.ty(), false);
        let top = Value::int(1 << (8 * bits.scalar.bytes() - 1), bits.scalar);
        let [size_bits, sign_bits] = [size, sign].map(|value| self.reinterpret(value, bits));
        self.reinterpret(&Value::new(format!("(({size_bits} & ~{top}) | ({sign_bits} & {top}))"), bits), size.kind)
    }

    fn round(&mut self, name: &str, value: &Value) -> Value {
        let ty = value.ty();
        let mode = match name {
            "floor" => 9,
            "ceil" => 10,
            "trunc" | "round" => 11,
            "rint" => 4,
            _ => 12,
        };
        let mnemonic = if self.scope.isa == Isa::Avx512 { "vrndscale" } else { "vround" };
        let whole =
            self.instruction(&format!("{mnemonic}{} ${mode}, %1, %0", lane_letters(ty.scalar)), ty, from_ref(value));
        if name != "round" {
            return whole;
        }
        // Every step is exact, so the rounding mode plays no part.
        self.compose("round_away", ty, &[value.clone(), whole], |printer, params| {
            let (value, whole) = (&params[0], &params[1]);
            let [zero, one] = [0, 1].map(|number| printer.number(number, ty));
            let half = printer.broadcast(&Value::float(0.5, ty.scalar), ty.lanes);
            let fraction = printer.copy_sign(&infix(BinaryOp::Sub, value, whole), &zero);
            let away = printer.compare(CompareOp::Ge, &fraction, &half);
            let next = infix(BinaryOp::Add, whole, &printer.copy_sign(&one, value));
            printer.select(&away, &next, whole)
        })
    }

    fn square_root(&mut self, value: &Value, operands: &Operands) -> Hardware {
        let ty = value.ty();
        let (mnemonic, clean) = (format!("sqrt{}", lane_letters(ty.scalar)), self.without_padding(value));
        let root = if self.scope.isa == Isa::Baseline {
            self.apply("root", ty, &[clean], |printer, params| {
                let shape = if ty.scalar == Scalar::F32 { "4s" } else { "2d" };
                let value = &params[0];
                let neon = format!("__asm__(\"fsqrt %0.{shape}, %0.{shape}\" : \"+w\"({value}));\nreturn {value};");
                printer.sse2_or(&mnemonic, value, ty, &neon)
            })
        } else {
            self.instruction(&format!("v{mnemonic} %1, %0"), ty, &[clean])
        };
        let zero = self.number(0, ty);
        let mut negative = self.compare(CompareOp::Lt, value, &zero);
        if let Some(mask) = &operands.mask {
            negative = self.combine_masks(BinaryOp::And, &negative, mask);
        }
        let any = self.fold_mask(BinaryOp::Or, &negative);
        let any = format!("__builtin_expect({}, 0)", any.bare());
        match &operands.errors {
            // With no call in the loop, its vectors can stay in registers.
            Some(errors) if operands.order.is_empty() => {
                Hardware::Always(format!("if ({any}) *{errors}->errno_ = 33; /* EDOM */\nreturn {root};"))
            }
            _ => Hardware::Mostly(format!("if (!{any}) return {root};\n")),
        }
    }

    /// Taken in both orders, the hardware's extremes differ only for NaN and for zeros of both signs.
    fn extreme_of_numbers(&mut self, routine: &Routine, left: &Value, right: &Value) -> Hardware {
        let op = if routine.name == "fmin" { BinaryOp::Min } else { BinaryOp::Max };
        let (one, other) = (self.binary(op, left, right), self.binary(op, right, left));
        let bits = as_integers(left.ty(), true);
        let [one_bits, other_bits] = [&Value::new("one_", one.kind), &other].map(|value| self.reinterpret(value, bits));
        let same = self.compare(CompareOp::Eq, &one_bits, &other_bits);
        let all = self.fold_mask(BinaryOp::And, &same);
        let name = self.type_name(one.kind);
        Hardware::Mostly(format!("{name} one_ = {one};\nif (__builtin_expect({}, 1)) return one_;\n", all.bare()))
    }
}

/// What instructions can do for a vector call.
enum Hardware {
    /// The whole body.
    Always(String),
    /// Statements that return in the common case.
    Mostly(String),
    Never,
}

fn scalar_shortcut(routine: &Routine, params: &[Value]) -> String {
    match (routine.name, params) {
        ("fmin" | "fmax", [a, b, ..]) => {
            let order = if routine.name == "fmin" { '<' } else { '>' };
            format!("if (__builtin_expect(__builtin_islessgreater({a}, {b}), 1)) return {a} {order} {b} ? {a} : {b};\n")
        }
        ("sqrt", [a, ..]) => {
            format!("if (__builtin_expect({a} >= 0, 1)) return {};\n", builtin(routine, a.ty().scalar, [a.to_string()]))
        }
        _ => String::new(),
    }
}
