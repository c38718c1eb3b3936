//! Building vectors, and moving values between their lanes.

use itertools::Itertools;
use uir::{BinaryOp, Scalar, Type};

use super::arithmetic::word;
use crate::printer::Printer;
use crate::value::{Value, as_integers, padded_lanes};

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
        let padded = padded_lanes(ty);
        let placed = picks.iter().map(|pick| pick / ty.lanes * padded + pick % ty.lanes);
        self.compose(&format!("shuffle {picks:?}"), ty, &[low.clone(), high.clone()], |printer, params| {
            printer.pick(&params[0], &params[1], placed.chain(ty.lanes..padded))
        })
    }

    pub fn reverse(&mut self, vector: &Value) -> Value {
        let lanes = vector.ty().lanes;
        self.compose("reverse", vector.kind, std::slice::from_ref(vector), |printer, params| {
            let reversed = printer.shuffle(&params[0], &params[0], &(0..lanes).rev().collect_vec());
            printer.coerce(&reversed, params[0].kind)
        })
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
