//! Accesses through tables of row pointers. Within one row they are like any other; lanes in different rows each
//! follow the tables by themselves.

use itertools::Itertools;
use uir::{Access, BufferId, Expr, Scalar, Type};

use super::subscript::{Linear, distance};
use crate::prelude::Runtime;
use crate::printer::Printer;
use crate::value::{Kind, Value};

/// The pointer at a subscript of a table.
pub fn entry(table: &str, subscript: &str) -> String {
    format!("((uir_v1_row *){table})[{subscript}]")
}

impl Printer<'_> {
    /// The address from which the row-major subscripts count. Those into tables are scalars.
    pub(super) fn row(&mut self, buffer: BufferId, index: &[Expr]) -> String {
        let (name, tables) = (self.buffer_name(buffer), self.function[buffer].tables);
        if tables == 0 {
            return name;
        }
        self.prelude.include(Runtime::Rows);
        let row = index[..tables].iter().fold(name, |table, subscript| entry(&table, self.expr(subscript).bare()));
        format!("(({}){row})", self.type_name(Kind::Pointer(self.function[buffer].element)))
    }

    pub(super) fn crosses_rows(&self, access: &Access) -> bool {
        access.index[..self.function[access.buffer].tables].iter().any(|subscript| subscript.ty.is_vector())
    }

    pub(super) fn load_across_rows(&mut self, access: &Access, ty: Type) -> Value {
        let stored = in_memory(ty);
        let loaded = self.across_rows("load_rows", access, stored, None, |printer, element, mask, _| {
            let whole = printer.build(stored, |_, lane| element(&lane.to_string()));
            match mask {
                Some(mask) => printer.load_some(mask, &whole, &element("lane_")),
                None => format!("return {};", whole.bare()),
            }
        });
        self.convert(&loaded, ty.scalar)
    }

    pub(super) fn store_across_rows(&mut self, access: &Access, value: &Value, ty: Type) -> Value {
        let stored = in_memory(ty);
        let value = self.convert(value, stored.scalar);
        self.across_rows("store_rows", access, stored, Some(value), |printer, element, mask, value| {
            let store = |lane: &str| format!("{} = {value}[{lane}];", element(lane));
            let whole = (0..ty.lanes).map(|lane| store(&lane.to_string())).join("\n");
            match mask {
                Some(mask) => printer.store_some(mask, &whole, &store("lane_")),
                None => whole,
            }
        })
    }

    /// Calls an operation whose `body` is given the lvalue of each lane, the mask and the last parameter.
    fn across_rows(
        &mut self,
        operation: &str,
        access: &Access,
        ty: Type,
        value: Option<Value>,
        body: impl FnOnce(&mut Self, &dyn Fn(&str) -> String, Option<&Value>, &Value) -> String,
    ) -> Value {
        self.prelude.include(Runtime::Rows);
        let buffer = &self.function[access.buffer];
        let mut args = vec![Value::new(self.buffer_name(access.buffer), Kind::Pointer(buffer.element))];
        let mut groups = Vec::new();
        for linear in
            access.index[..buffer.tables].iter().map(Linear::of).chain([Linear::offset(buffer, &access.index)])
        {
            let start = args.len();
            args.push(self.expr(&linear.base));
            args.extend(linear.arguments(self));
            groups.push(start..args.len());
        }
        let mask = access.mask.as_ref().map(|_| args.len());
        args.extend(access.mask.as_ref().map(|mask| self.expr(mask)));
        let result = if value.is_some() { Kind::Void } else { ty.into() };
        args.extend(value);
        self.apply(&format!("{operation} {groups:?}"), result, &args, |printer, params| {
            let pointer = printer.type_name(Kind::Pointer(ty.scalar));
            let element = |lane: &str| {
                let subscript = |group: &std::ops::Range<usize>| {
                    format!("{} + {}", params[group.start], distance(&params[group.start + 1..group.end], lane))
                };
                let (within, tables) = groups.split_last().expect("a row has a subscript");
                let row = tables.iter().fold(params[0].text.clone(), |table, group| entry(&table, &subscript(group)));
                format!("(({pointer}){row})[{}]", subscript(within))
            };
            body(printer, &element, mask.map(|at| &params[at]), &params[params.len() - 1])
        })
    }
}

fn in_memory(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::U8) } else { ty }
}
