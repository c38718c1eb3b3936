//! Conversions between lane types. gcc's own are poor where the width of the lanes changes.

use std::slice::from_ref;

use uir::{BinaryOp, CompareOp, Isa, Scalar, Type};

use crate::printer::Printer;
use crate::value::{NARROWEST, Value, integer, lane_letters, padded_lanes, scalar_name, scalar_tag, size};

/// A type's name in the mnemonics of x86 conversions.
fn conversion_letters(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I32 => "dq",
        Scalar::U32 => "udq",
        Scalar::I64 => "qq",
        Scalar::U64 => "uqq",
        _ => lane_letters(scalar),
    }
}

impl Printer<'_> {
    pub fn convert(&mut self, value: &Value, scalar: Scalar) -> Value {
        let (from, to) = (value.ty(), value.ty().with_scalar(scalar));
        if from == to {
            return value.clone();
        }
        if scalar == Scalar::Bool {
            let zero = self.number(0, from);
            return self.compare(CompareOp::Ne, value, &zero);
        }
        if !from.is_vector() {
            return Value::new(format!("(({}){value})", scalar_name(scalar)), to);
        }
        if from.scalar == Scalar::Bool {
            let [one, zero] = [1, 0].map(|number| self.number(number, to));
            return self.select(value, &one, &zero);
        }
        match (from.scalar.is_float(), scalar.is_float()) {
            (false, false) => self.resize(value, to),
            (false, true) if from.scalar.bytes() < 4 => self.convert_through(value, Scalar::I32, scalar),
            (true, false) if scalar.bytes() < 4 => self.convert_through(value, Scalar::I32, scalar),
            _ => self.convert_floats(value, to),
        }
    }

    pub fn same_bits(&mut self, value: &Value, to: Type) -> Value {
        if to.is_vector() {
            return self.reinterpret(value, to);
        }
        self.apply("same_bits", to, from_ref(value), |printer, params| {
            format!("{} r_;\n__builtin_memcpy(&r_, &{}, sizeof r_);\nreturn r_;", printer.type_name(to), params[0])
        })
    }

    fn convert_through(&mut self, value: &Value, between: Scalar, scalar: Scalar) -> Value {
        let between = self.convert(value, between);
        self.convert(&between, scalar)
    }

    fn convert_floats(&mut self, value: &Value, to: Type) -> Value {
        let from = value.ty();
        if from.scalar.bytes() == to.scalar.bytes() {
            return Value::new(format!("__builtin_convertvector({}, {})", value.bare(), self.type_name(to)), to);
        }
        let truncating = if to.scalar.is_integer() { "t" } else { "" };
        let mnemonic = format!("cvt{truncating}{}2{}", conversion_letters(from.scalar), conversion_letters(to.scalar));
        let in_sse2 = [from, to].iter().all(|ty| ty.scalar.is_float() || ty.scalar == Scalar::I32);
        let fits = self.fits(from) && self.fits(to);
        if fits && self.scope.isa >= if in_sse2 { Isa::Avx2 } else { Isa::Avx512 } {
            return self.instruction(&format!("v{mnemonic} %1, %0"), to, from_ref(value));
        }
        self.apply(&format!("from_{}", scalar_tag(from.scalar)), to, from_ref(value), |printer, params| {
            let each = printer.convert_each_lane(&params[0], to);
            let portable = format!("return {};", each.bare());
            if fits && in_sse2 { printer.sse2_or(&mnemonic, &params[0], to, &portable) } else { portable }
        })
    }

    /// The body of a baseline operation: an instruction with one operand on x86-64, and `portable` elsewhere.
    pub fn sse2_or(&mut self, mnemonic: &str, operand: &Value, result: Type, portable: &str) -> String {
        let result = self.type_name(result);
        format!(
            "#ifdef __x86_64__\n{result} r_;\n\
             __asm__(UIR_V1_VEX \"{mnemonic} %1, %0\" : \"=x\"(r_) : \"x\"({operand}));\n\
             return r_;\n#else\n{portable}\n#endif"
        )
    }

    fn convert_each_lane(&mut self, vector: &Value, to: Type) -> Value {
        self.build(to, |_, lane| format!("({}){vector}[{lane}]", scalar_name(to.scalar)))
    }

    fn resize(&mut self, value: &Value, to: Type) -> Value {
        let from = value.ty();
        let (old, new) = (from.scalar.bytes(), to.scalar.bytes());
        let letters = format!("{}{} %1, %0", lane_letters(from.scalar), lane_letters(to.scalar));
        let operation = format!("from_{}", scalar_tag(from.scalar));
        match self.scope.isa {
            _ if old == new => self.reinterpret(value, to),
            _ if !self.fits(from) || !self.fits(to) => {
                self.compose(&operation, to, from_ref(value), |printer, params| {
                    printer.convert_each_lane(&params[0], to)
                })
            }
            Isa::Avx2 | Isa::Avx512 if old < new => {
                let extension = if from.scalar.is_signed() { "sx" } else { "zx" };
                self.instruction(&format!("vpmov{extension}{letters}"), to, from_ref(value))
            }
            Isa::Avx512 => self.instruction(&format!("vpmov{letters}"), to, from_ref(value)),
            _ if new > 2 * old => self.convert_through(value, integer(2 * old, from.scalar.is_signed()), to.scalar),
            _ if old > 2 * new => self.convert_through(value, integer(old / 2, false), to.scalar),
            _ if old < new => {
                self.compose(&operation, to, from_ref(value), |printer, params| printer.double(&params[0], to))
            }
            _ => self.apply(&operation, to, from_ref(value), |printer, params| printer.halve(&params[0], to)),
        }
    }

    /// Interleaves the lanes of the narrowest register with their upper halves.
    fn double(&mut self, vector: &Value, to: Type) -> Value {
        let from = vector.ty();
        let upper = if from.scalar.is_signed() {
            self.shift_by_constant(BinaryOp::Shr, vector, -1)
        } else {
            self.number(0, from)
        };
        let lanes = padded_lanes(from);
        let pairs = self.pick(vector, &upper, (0..lanes).map(|lane| lane / 2 + lane % 2 * lanes));
        self.reinterpret(&pairs, to)
    }

    /// The body that keeps the lower half of each lane of one or two of the narrowest registers.
    fn halve(&mut self, vector: &Value, to: Type) -> String {
        let part = to.with_lanes(padded_lanes(to));
        let parts = size(vector.ty()).div_ceil(NARROWEST);
        let [low, high] = [0, parts - 1].map(|at| Value::new(format!("both_.parts_[{at}]"), part));
        let even = self.pick(&low, &high, (0..part.lanes).map(|lane| 2 * lane));
        format!("{} both_ = {{{vector}}};\nreturn {even};", self.in_parts(vector.ty(), part))
    }

    /// The type of a union of a vector, `whole_`, and an array of narrower ones, `parts_`.
    pub fn in_parts(&mut self, whole: Type, part: Type) -> String {
        let count = size(whole).div_ceil(size(part));
        format!("union {{ {} whole_; {} parts_[{count}]; }}", self.type_name(whole), self.type_name(part))
    }
}
