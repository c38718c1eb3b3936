//! Building vectors, and moving values between their lanes.

use itertools::Itertools;
use uir::{BinaryOp, Isa, Scalar, Type};

use super::arithmetic::word;
use crate::printer::Printer;
use crate::value::{NARROWEST, Value, as_integers, integer, padded_lanes, size};

impl Printer<'_> {
    /// A vector from the text of each lane. Spare lanes are zero.
    pub fn build(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u32) -> String) -> Value {
        let lanes = (0..ty.lanes).map(|at| lane(self, at)).join(", ");
        Value::new(format!("(({}){{{lanes}}})", self.type_name(ty)), ty)
    }

    pub fn broadcast(&mut self, scalar: &Value, lanes: u32) -> Value {
        let ty = scalar.ty().with_lanes(lanes);
        match ty.scalar {
            _ if lanes == 1 => scalar.clone(),
            Scalar::Bool => self.broadcast_mask(scalar, lanes),
            _ => self.compose("splat", ty, std::slice::from_ref(scalar), |printer, params| {
                printer.build(ty.with_lanes(padded_lanes(ty)), |_, _| params[0].text.clone())
            }),
        }
    }

    /// A small whole number in every lane.
    pub fn number(&mut self, value: i32, ty: Type) -> Value {
        self.broadcast(&Value::number(value, ty.scalar), ty.lanes)
    }

    pub fn ramp(&mut self, base: Value, stride: Value, ty: Type) -> Value {
        self.compose("ramp", ty, &[base, stride], |printer, params| {
            let [base, stride] = [0, 1].map(|at| printer.broadcast(&params[at], ty.lanes));
            let lanes = printer.build(ty, |_, lane| lane.to_string());
            let steps = printer.binary(BinaryOp::Mul, &lanes, &stride);
            printer.binary(BinaryOp::Add, &base, &steps)
        })
    }

    pub fn lane(&mut self, vector: &Value, lane: &str) -> Value {
        let scalar = vector.ty().scalar;
        if scalar == Scalar::Bool {
            return Value::new(format!("((int)({} >> ({lane}) & 1))", self.mask_bits(vector)), scalar);
        }
        Value::new(format!("{vector}[{lane}]"), scalar)
    }

    /// A register whose lanes, spare ones included, are picked from two registers laid end to end.
    pub fn pick(&mut self, low: &Value, high: &Value, picks: impl IntoIterator<Item = u32>) -> Value {
        let indexes = self.type_name(as_integers(low.ty(), false));
        let picks = picks.into_iter().join(", ");
        Value::new(format!("UIR_V1_SHUFFLE({indexes}, {low}, {high}, {picks})"), low.kind)
    }

    pub fn shuffle(&mut self, low: &Value, high: &Value, picks: &[u32]) -> Value {
        let ty = low.ty();
        if ty.scalar == Scalar::Bool {
            let [low, high] = [low, high].map(|mask| self.convert(mask, Scalar::U8));
            let bytes = self.shuffle(&low, &high, picks);
            return self.convert(&bytes, Scalar::Bool);
        }
        let (padded, to) = (padded_lanes(ty), ty.with_lanes(picks.len() as u32));
        let (operation, args) = (format!("shuffle {picks:?}"), [low.clone(), high.clone()]);
        if to.lanes > ty.lanes {
            let both = self.join(low, high);
            if picks.iter().copied().eq(0..2 * ty.lanes) {
                return both;
            }
            return self
                .compose(&operation, to, &[both], |printer, params| printer.shuffle(&params[0], &params[0], picks));
        }
        self.compose(&operation, to, &args, |printer, params| {
            let (first, run) = (picks[0], padded_lanes(to));
            if first % run == 0 && padded == ty.lanes && picks.iter().copied().eq(first..first + to.lanes) {
                return printer.slice(&params[(first / ty.lanes) as usize], first % ty.lanes, to);
            }
            let placed = picks.iter().map(|pick| pick / ty.lanes * padded + pick % ty.lanes);
            let picked = printer.pick(&params[0], &params[1], placed.chain(to.lanes..padded));
            printer.slice(&picked, 0, to)
        })
    }

    /// The lanes from `first` on, which must be where a register of type `to` can start.
    fn slice(&mut self, vector: &Value, first: u32, to: Type) -> Value {
        if padded_lanes(vector.ty()) == padded_lanes(to) {
            return self.reinterpret(vector, to);
        }
        let parts = self.in_parts(vector.ty(), to.with_lanes(padded_lanes(to)));
        let part = Value::new(format!("(({parts}){{{vector}}}).parts_[{}]", first / padded_lanes(to)), to);
        self.reinterpret(&part, to)
    }

    /// Two vectors laid end to end.
    pub fn join(&mut self, low: &Value, high: &Value) -> Value {
        let half = low.ty();
        let ty = half.with_lanes(2 * half.lanes);
        self.apply("join", ty, &[low.clone(), high.clone()], |printer, params| {
            if size(ty) <= NARROWEST {
                let words = Type { scalar: integer(size(half), false), lanes: NARROWEST / size(half) };
                let [low, high] = [0, 1].map(|at| printer.reinterpret(&params[at], words));
                let zipped = printer.pick(&low, &high, (0..words.lanes).map(|lane| lane / 2 + lane % 2 * words.lanes));
                return format!("return {};", printer.reinterpret(&zipped, ty));
            }
            let (low, high) = (&params[0], &params[1]);
            let portable =
                printer.build(ty, |_, lane| format!("{}[{}]", params[(lane / half.lanes) as usize], lane % half.lanes));
            let instruction = match printer.scope.isa {
                _ if !printer.has_avx_for(ty) => return format!("return {portable};"),
                Isa::Avx512 if size(ty) == 64 => "vinsertf64x4 $1, %2, %g1, %0",
                Isa::Avx512 => "vinsertf32x4 $1, %2, %t1, %0",
                _ => "vinsertf128 $1, %2, %t1, %0",
            };
            // Straight from memory it needs no shuffle unit. clang finds that by itself, and would spill for "m".
            let (name, class) = (printer.type_name(ty), printer.constraint(ty.into()));
            format!(
                "#ifdef __clang__\nreturn {portable};\n#else\n{name} r_;\n\
                 __asm__(\"{instruction}\" : \"={class}\"(r_) : \"{class}\"({low}), \"{class}m\"({high}));\n\
                 return r_;\n#endif"
            )
        })
    }

    pub fn reverse(&mut self, vector: &Value) -> Value {
        let lanes = vector.ty().lanes;
        self.compose("reverse", vector.kind, std::slice::from_ref(vector), |printer, params| {
            let reversed = printer.shuffle(&params[0], &params[0], &(0..lanes).rev().collect_vec());
            printer.coerce(&reversed, params[0].kind)
        })
    }

    /// Folds neighbouring lanes in pairs until `lanes` are left.
    pub fn fold_runs(&mut self, op: BinaryOp, vector: Value, lanes: u32) -> Value {
        let ty = vector.ty();
        if ty.lanes == lanes {
            return vector;
        }
        let halved =
            self.compose(&format!("pairs_{}", word(op)), ty.with_lanes(ty.lanes / 2), &[vector], |printer, params| {
                let [even, odd] = [0, 1]
                    .map(|first| printer.shuffle(&params[0], &params[0], &(first..ty.lanes).step_by(2).collect_vec()));
                printer.binary(op, &even, &odd)
            });
        self.fold_runs(op, halved, lanes)
    }

    pub fn fold(&mut self, op: BinaryOp, vector: Value) -> Value {
        let ty = vector.ty();
        if ty.scalar == Scalar::Bool {
            return self.fold_mask(op, &vector);
        }
        self.apply(&format!("fold_{}", word(op)), ty.scalar, &[vector], |printer, params| {
            let (vector, mut body) = (&params[0], String::new());
            for step in (0..ty.lanes.ilog2()).rev() {
                let partners = printer.pick(vector, vector, (0..padded_lanes(ty)).map(|lane| lane ^ (1 << step)));
                body += &format!("{vector} = {};\n", printer.binary(op, vector, &partners).bare());
            }
            format!("{body}return {vector}[0];")
        })
    }
}
