//! Turns what the region takes from outside into parameters, and writes the argument for each.

use std::collections::BTreeSet;

use itertools::Itertools;
use uir::{Block, Buffer, CompareOp, Expr, ExprKind, Held, Param, Scalar, Stmt, StmtKind, Usage, VarId};

use super::outside::{OuterArray, OuterScalar};
use super::place::Root;
use super::{Lifted, Lifter, Result, prune};
use crate::refuse;

struct Argument {
    param: Param,
    text: String,
    /// What evaluating it dereferences.
    needs: Vec<String>,
}

fn hold(buffer: Buffer, bytes: u32, written: bool) -> Buffer {
    Buffer { element: Scalar::U8, held: Some(Held { bytes, written }), ..buffer }
}

impl Lifter<'_> {
    pub fn bind(mut self) -> Result<Lifted> {
        let is_live = |each: &&OuterScalar| {
            each.root.symbol.is_some_and(|id| self.symbol(id).ty.arithmetic().is_none() || self.is_live(id))
        };
        let live_out = self.outside.scalars.iter().filter(is_live).map(|each| each.var).collect();
        let written = Usage::of(&self.block).changed;
        let live_in = prune::run(&mut self.block, &live_out);
        let discarded =
            self.outside.scalars.iter().filter(|each| written.contains(&each.var) && !live_out.contains(&each.var));
        self.outside.discarded.extend(discarded.map(|each| each.root.text.as_str().into()));

        let mut singles = self.singles();
        let proofs = self.proofs(&singles);
        singles.retain(|_, (_, object)| proofs.contains_key(object));
        let mut prologue = self.declare_offsets(&live_in)?;
        let mut arguments = self.scalar_arguments(&live_in, &live_out, &mut prologue);
        for OuterArray { buffer, root } in std::mem::take(&mut self.outside.arrays) {
            let text = if root.ty.arithmetic().is_some() { format!("&{}", root.text) } else { root.text };
            arguments.push(Argument { param: Param::Buffer(buffer), text, needs: root.needs.clone() });
            if let Some((text, object)) = singles.remove(&buffer) {
                let var = self.read_once(buffer);
                arguments.push(Argument { param: Param::Value(var), text, needs: [root.needs, vec![object]].concat() });
            }
        }
        for pointer in std::mem::take(&mut self.outside.pointers) {
            arguments.extend(self.held(&pointer, 8, false));
        }

        let mut conditions = Vec::new();
        for object in arguments.iter().flat_map(|argument| &argument.needs) {
            let Some(proof) = proofs.get(object) else {
                let object = object.trim_end_matches("[0]");
                return refuse(
                    format!("it reads a pointer through `{object}`, which may not be valid before the loop"),
                    self.syntax.header,
                );
            };
            conditions.extend(proof);
        }
        if !conditions.is_empty() {
            let entered = conditions.into_iter().unique().join(" && ");
            for argument in arguments.iter_mut().filter(|argument| !argument.needs.is_empty()) {
                argument.text = format!("({entered} ? {} : 0)", argument.text);
            }
            let var = self.function.add_variable("entered", Scalar::I32);
            let holds = Expr::compare(CompareOp::Gt, self.function.read(var), Expr::int(0, Scalar::I32));
            prologue.insert(0, Stmt::new(StmtKind::Assume(holds), self.frame.span));
            arguments.push(Argument { param: Param::Value(var), text: format!("({entered})"), needs: vec![] });
        }
        let (params, arguments) = arguments.into_iter().map(|argument| (argument.param, argument.text)).unzip();
        prologue.append(&mut self.block);
        Ok(Lifted {
            function: uir::Function { params, body: prologue, ..self.function },
            arguments,
            checks: self.outside.checks.into_iter().collect(),
            names: self.outside.names,
            discarded: self.outside.discarded,
            initializers: self.outside.initializers,
        })
    }

    /// Declares the subscripts of pointers that got their first value from an assignment or from outside.
    fn declare_offsets(&self, live_in: &BTreeSet<VarId>) -> Result<Block> {
        let mut block = Vec::new();
        let usage = Usage::of(&self.block);
        for pointer in &self.pointers {
            for &var in pointer.undeclared.iter().filter(|&&var| usage.mentions(var)) {
                if pointer.outer.is_some() && !pointer.keeps_incoming && live_in.contains(&var) {
                    return refuse(
                        format!("the pointer `{}` does not stay within one array", pointer.name),
                        self.syntax.header,
                    );
                }
                block.push(Stmt::new(StmtKind::Let(var, Expr::index(0)), self.frame.span));
            }
        }
        Ok(block)
    }

    fn scalar_arguments(
        &mut self,
        live_in: &BTreeSet<VarId>,
        live_out: &BTreeSet<VarId>,
        prologue: &mut Block,
    ) -> Vec<Argument> {
        let mut usage = Usage::of(&self.block);
        for extent in self.function.buffers.iter().flat_map(|buffer| &buffer.inner) {
            extent.walk(&mut |expr| usage.read.extend(expr.as_var()));
        }
        let mut arguments = Vec::new();
        for OuterScalar { var, root, .. } in std::mem::take(&mut self.outside.scalars) {
            let (ty, written) = (self.function[var].ty, usage.changed.contains(&var));
            let param = if written && live_out.contains(&var) {
                Some(Param::Result(var))
            } else if written {
                let incoming = live_in.contains(&var).then(|| self.function.copy_variable(var));
                let value = incoming.map_or(Expr::zero(ty), |incoming| self.function.read(incoming));
                prologue.push(Stmt::new(StmtKind::Let(var, value), self.frame.span));
                incoming.map(Param::Value)
            } else {
                usage.read.contains(&var).then_some(Param::Value(var))
            };
            arguments.extend(param.map(|param| Argument { param, text: root.text.clone(), needs: root.needs.clone() }));
            arguments.extend(self.held(&root, ty.scalar.bytes(), written));
        }
        arguments
    }

    /// The buffer that stands for the memory of a value, if a pointer could reach that.
    fn held(&mut self, root: &Root, bytes: u32, written: bool) -> Option<Argument> {
        let buffer = Buffer::new(&root.text, Scalar::U8, vec![], root.origin);
        let buffer = self.is_reachable(root).then(|| self.function.add_buffer(hold(buffer, bytes, written)))?;
        Some(Argument { param: Param::Buffer(buffer), text: format!("&{}", root.text), needs: root.needs.clone() })
    }

    /// Replaces the loads of a buffer that is one read-only number by a variable.
    fn read_once(&mut self, id: uir::BufferId) -> VarId {
        let buffer = self.function[id].clone();
        let var = self.function.add_variable(&buffer.name, buffer.element);
        uir::rewrite_exprs(&mut self.block, &mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(access) if access.buffer == id) {
                expr.kind = ExprKind::Var(var);
            }
        });
        let bytes = buffer.element.bytes();
        self.function.buffers[id.0 as usize] = hold(buffer, bytes, false);
        var
    }
}
