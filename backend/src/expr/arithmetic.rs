//! Unary and binary operators. C spells them alike for scalars and GNU vectors, but for promotion and overflow.

use uir::{BinaryOp, CompareOp, Scalar, Type, UnaryOp};

use crate::prelude::Runtime;
use crate::printer::{Overflow, Printer};
use crate::value::{Kind, NARROWEST, Value, as_integers, lane_letters, padded_lanes, scalar_name, size};

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Sub => "-",
        BinaryOp::Mul => "*",
        BinaryOp::Div | BinaryOp::FloorDiv => "/",
        BinaryOp::Rem => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::Shl => "<<",
        BinaryOp::Shr => ">>",
        BinaryOp::Min => "<",
        BinaryOp::Max => ">",
    }
}

pub fn word(op: BinaryOp) -> String {
    format!("{op:?}").to_lowercase()
}

/// The type in which arithmetic on `ty` wraps. A narrow scalar would be promoted to `int`, which does not.
fn wrapping(ty: Type) -> Type {
    if !ty.is_vector() && ty.scalar.bytes() < 4 { Scalar::U32.into() } else { as_integers(ty, false) }
}

/// The text of a C operator's result, converted back if a scalar was promoted.
fn demoted(text: String, kind: Kind) -> Value {
    match kind {
        Kind::Data(Type { scalar, lanes: 1 }) if scalar.is_integer() && scalar.bytes() < 4 => {
            Value::new(format!("(({})({text}))", scalar_name(scalar)), kind)
        }
        _ => Value::new(format!("({text})"), kind),
    }
}

pub fn infix(op: BinaryOp, left: &Value, right: &Value) -> Value {
    demoted(format!("{left} {} {right}", symbol(op)), left.kind)
}

impl Printer<'_> {
    pub fn unary(&mut self, op: UnaryOp, value: &Value) -> Value {
        let ty = value.ty();
        match op {
            UnaryOp::Not if ty.scalar != Scalar::Bool => demoted(format!("~{value}"), value.kind),
            UnaryOp::Not if ty.is_vector() => self.invert_mask(value),
            UnaryOp::Not => Value::new(format!("(!{value})"), ty),
            UnaryOp::Neg if ty.scalar.is_float() => Value::new(format!("(-{value})"), ty),
            UnaryOp::Neg => {
                let unsigned = self.reinterpret(value, wrapping(ty));
                self.reinterpret(&Value::new(format!("(-{unsigned})"), unsigned.kind), ty)
            }
        }
    }

    /// An operation that is known not to wrap.
    pub fn exact_binary(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        let ty = left.ty();
        match (op, self.overflow) {
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, Overflow::Impossible) if !ty.is_vector() => {
                infix(op, left, right)
            }
            (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, Overflow::Reported) if ty == Scalar::I64.into() => {
                self.prelude.include(Runtime::Guard);
                Value::new(format!("uir_v1_checked_{}(&uir_overflow, {}, {})", word(op), left.bare(), right.bare()), ty)
            }
            _ => self.binary(op, left, right),
        }
    }

    /// The count of a vector shift may be a scalar. `Min` and `Max` also take floats, as x86 defines them.
    pub fn binary(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        let ty = left.ty();
        match op {
            _ if ty.scalar == Scalar::Bool && ty.is_vector() => self.combine_masks(op, left, right),
            BinaryOp::Min | BinaryOp::Max => self.extreme(op, left, right),
            BinaryOp::Div if ty.scalar.is_float() => {
                infix(op, &self.without_padding(left), &self.without_padding(right))
            }
            _ if !ty.scalar.is_integer() => infix(op, left, right),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => infix(op, left, right),
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul => {
                let result = infix(op, &self.reinterpret(left, wrapping(ty)), &self.reinterpret(right, wrapping(ty)));
                self.reinterpret(&result, ty)
            }
            BinaryOp::Shl | BinaryOp::Shr => {
                let count = Value::new(format!("({right} & {})", 8 * ty.scalar.bytes() - 1), right.kind);
                self.shift(op, left, &count)
            }
            BinaryOp::FloorDiv if ty.scalar.is_signed() => self.floor_divide(left, right, Self::binary),
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::FloorDiv if ty.is_vector() => self.divide_lanes(op, left, right),
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::FloorDiv => infix(op, left, right),
        }
    }

    /// Fills the spare lanes of a register with copies, so that they raise no flag that the others do not.
    pub fn without_padding(&mut self, value: &Value) -> Value {
        let ty = value.ty();
        if !ty.is_vector() || padded_lanes(ty) == ty.lanes {
            return value.clone();
        }
        self.compose("repeat", ty, std::slice::from_ref(value), |printer, params| {
            printer.pick(&params[0], &params[0], (0..padded_lanes(ty)).map(|lane| lane % ty.lanes))
        })
    }

    pub fn shift_by_constant(&mut self, op: BinaryOp, value: &Value, count: i128) -> Value {
        let bits = 8 * i128::from(value.ty().scalar.bytes());
        self.shift(op, value, &Value::int(count.rem_euclid(bits), Scalar::I32))
    }

    fn shift(&mut self, op: BinaryOp, value: &Value, count: &Value) -> Value {
        let ty = value.ty();
        let working = if op == BinaryOp::Shl { wrapping(ty) } else { ty };
        let count = if count.ty().is_vector() { self.reinterpret(count, working) } else { count.clone() };
        let result = infix(op, &self.reinterpret(value, working), &count);
        self.reinterpret(&result, ty)
    }

    /// The C compiler turns a division by a literal into multiplications and shifts, for vectors too.
    pub fn divide_by_constant(&mut self, op: BinaryOp, value: &Value, divisor: i128) -> Value {
        let ty = value.ty();
        let literal = Value::int(divisor, ty.scalar);
        match op {
            BinaryOp::FloorDiv if divisor > 0 && divisor.count_ones() == 1 => {
                self.shift_by_constant(BinaryOp::Shr, value, divisor.ilog2().into())
            }
            BinaryOp::FloorDiv if ty.scalar.is_signed() => {
                self.floor_divide(value, &literal, |_, op, left, right| infix(op, left, right))
            }
            // A spare lane could hold the least value, which traps when it is divided by -1.
            _ if divisor == -1 => infix(op, &self.without_padding(value), &literal),
            _ => infix(op, value, &literal),
        }
    }

    /// With `s` the sign of `a` in every bit, `a` over a positive `b`, rounded down, is `s ^ ((s ^ a) / b)`.
    fn floor_divide(
        &mut self,
        left: &Value,
        right: &Value,
        divide: impl FnOnce(&mut Self, BinaryOp, &Value, &Value) -> Value,
    ) -> Value {
        self.compose("floordiv", left.kind, &[left.clone(), right.clone()], |printer, params| {
            let sign = printer.shift_by_constant(BinaryOp::Shr, &params[0], -1);
            let quotient = divide(printer, BinaryOp::Div, &infix(BinaryOp::Xor, &sign, &params[0]), &params[1]);
            infix(BinaryOp::Xor, &sign, &quotient)
        })
    }

    /// No instruction divides integer lanes. A float with more digits than they have gives the same whole quotient
    /// in any rounding mode.
    fn divide_lanes(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        let ty = left.ty();
        let float = if ty.scalar.bytes() < 4 { Scalar::F32 } else { Scalar::F64 };
        let converts = ty.scalar.bytes() < 8 && (ty.scalar != Scalar::U32 || self.has_avx512_for(ty));
        let args = [left.clone(), right.clone()];
        if converts && self.fits(ty.with_scalar(float)) {
            self.raises_flags = true;
            self.compose(&word(op), ty, &args, |printer, params| {
                let [left, right] = [0, 1].map(|at| printer.convert(&params[at], float));
                let quotient = printer.binary(BinaryOp::Div, &left, &right);
                let quotient = printer.convert(&quotient, ty.scalar);
                if op != BinaryOp::Rem {
                    return quotient;
                }
                let product = printer.binary(BinaryOp::Mul, &quotient, &params[1]);
                printer.binary(BinaryOp::Sub, &params[0], &product)
            })
        } else if converts && size(ty) > NARROWEST {
            self.raises_flags = true;
            self.apply(&word(op), ty, &args, |printer, params| {
                let half = ty.with_lanes(ty.lanes / 2);
                let [low, high] = [0, 1].map(|at| {
                    let [left, right] =
                        ["left_", "right_"].map(|name| Value::new(format!("{name}.parts_[{at}]"), half));
                    printer.divide_lanes(op, &left, &right)
                });
                let (parts, left, right) = (printer.in_parts(ty, half), &params[0], &params[1]);
                format!(
                    "{parts} left_ = {{{left}}}, right_ = {{{right}}}, r_;\n\
                     r_.parts_[0] = {low};\nr_.parts_[1] = {high};\nreturn r_.whole_;"
                )
            })
        } else {
            infix(op, &self.without_padding(left), &self.without_padding(right))
        }
    }

    fn extreme(&mut self, op: BinaryOp, left: &Value, right: &Value) -> Value {
        let (ty, args) = (left.ty(), [left.clone(), right.clone()]);
        let is_long = ty.scalar.is_integer() && ty.scalar.bytes() == 8;
        if ty.is_vector() && if is_long { self.has_avx512_for(ty) } else { self.has_avx_for(ty) } {
            let (name, letters) = (word(op), lane_letters(ty.scalar));
            let mnemonic = match ty.scalar {
                Scalar::F32 | Scalar::F64 => format!("v{name}{letters}"),
                scalar => format!("vp{name}{}{letters}", if scalar.is_signed() { 's' } else { 'u' }),
            };
            return self.instruction(&format!("{mnemonic} %2, %1, %0"), ty, &args);
        }
        self.compose(&word(op), ty, &args, |printer, params| {
            let order = if op == BinaryOp::Min { CompareOp::Lt } else { CompareOp::Gt };
            let first = printer.compare(order, &params[0], &params[1]);
            printer.select(&first, &params[0], &params[1])
        })
    }
}
