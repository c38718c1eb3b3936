//! Turns what the region takes from outside into parameters, and writes the argument for each.

use std::collections::BTreeSet;

use itertools::Itertools;
use uir::{BinaryOp, Block, Buffer, CompareOp, Expr, ExprKind, Held, Param, Scalar, Stmt, StmtKind, Usage, VarId};

use super::outside::{OuterArray, OuterScalar};
use super::place::{PointerVariable, Root};
use super::reach::{Proofs, Singles};
use super::{Lifted, Lifter, Result, prune};
use crate::refuse;
use crate::semantic::types::Arithmetic;

struct Argument {
    param: Param,
    text: String,
    /// What evaluating it dereferences.
    needs: Vec<String>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    /// A result that other code can reach.
    Shared,
    /// A result whose value before the loop does not matter.
    Fresh,
    /// The address of a pointer that is a result.
    Pointer,
}

impl Argument {
    fn new(param: Param, text: String, needs: Vec<String>) -> Self {
        Self { param, text, needs, kind: Kind::Plain }
    }
}

fn hold(buffer: Buffer, bytes: u32, written: bool) -> Buffer {
    Buffer { element: Scalar::U8, held: Some(Held { bytes, written }), ..buffer }
}

impl Lifter<'_> {
    pub fn bind(&mut self) -> Result<Lifted> {
        self.move_pointers()?;
        let live_out = self.live_out();
        let live_in = prune::run(&mut self.block, &live_out);
        let mut singles = self.singles();
        let proofs = self.proofs(&singles);
        singles.retain(|_, (_, object)| proofs.contains_key(object));

        let mut prologue = self.declare_offsets(&live_in)?;
        let mut arguments = self.scalar_arguments(&live_in, &live_out, &mut prologue);
        arguments.extend(self.array_arguments(singles));
        arguments.extend(self.pointer_arguments());
        for var in self.departures.variables() {
            // The site reads these from its frame, so a temporary will do.
            let text = format!("({}){{0}}", Arithmetic::of(self.function[var].ty.scalar).spelling());
            arguments.push(Argument::new(Param::Result(var), text, vec![]));
        }
        prologue.splice(..0, self.protect(&mut arguments, &proofs)?);

        prologue.append(&mut self.block);
        let outside = std::mem::take(&mut self.outside);
        let of_kind = |kind| arguments.iter().positions(|argument| argument.kind == kind).collect();
        let params: Vec<_> = arguments.iter().map(|argument| argument.param).collect();
        let position = |var| params.iter().take_while(|param| **param != Param::Result(var)).count();
        let jumps =
            self.departures.all.iter().map(|(flag, departure)| (position(*flag), departure.jump(position))).collect();
        Ok(Lifted {
            function: uir::Function { params, body: prologue, ..std::mem::take(&mut self.function) },
            jumps,
            pointers: of_kind(Kind::Pointer),
            shared: of_kind(Kind::Shared),
            fresh: of_kind(Kind::Fresh),
            arguments: arguments.into_iter().map(|argument| argument.text).collect(),
            checks: outside.checks.into_iter().collect(),
            names: outside.names,
            discarded: outside.discarded,
            initializers: outside.initializers,
        })
    }

    /// The variables that may be read afterwards. The others that the loop writes are noted as discarded.
    fn live_out(&mut self) -> BTreeSet<VarId> {
        let mut live: BTreeSet<_> = self.outside.changed_pointers.iter().map(|each| each.0).collect();
        live.extend(self.departures.variables());
        let written = Usage::of(&self.block).changed;
        for OuterScalar { var, root, .. } in &self.outside.scalars {
            match root.symbol {
                Some(id) if self.is_live(id) => _ = live.insert(*var),
                Some(id) if written.contains(var) => {
                    _ = self.outside.discarded.insert(self.program.symbols[id].name.clone())
                }
                _ => {}
            }
        }
        live
    }

    fn array_arguments(&mut self, mut singles: Singles) -> Vec<Argument> {
        let (mut arguments, written) = (Vec::new(), uir::written(&self.block));
        for OuterArray { buffer, root } in std::mem::take(&mut self.outside.arrays) {
            let text = if root.ty.arithmetic().is_some() { format!("&{}", root.text) } else { root.text };
            arguments.push(Argument::new(Param::Buffer(buffer), text, root.needs.clone()));
            if let Some((text, object)) = singles.remove(&buffer) {
                let (is_written, needs) = (written.contains(&buffer), [root.needs, vec![object]].concat());
                let var = self.keep_in_variable(buffer, is_written);
                arguments.push(match is_written {
                    true => Argument { kind: Kind::Shared, ..Argument::new(Param::Result(var), text, needs) },
                    false => Argument::new(Param::Value(var), text, needs),
                });
            }
        }
        arguments
    }

    fn pointer_arguments(&mut self) -> Vec<Argument> {
        let (changed, mut arguments) = (std::mem::take(&mut self.outside.changed_pointers), Vec::new());
        for (var, place) in &changed {
            let needs = place.needs.iter().chain(&place.behind).cloned().collect();
            arguments.push(Argument {
                kind: Kind::Pointer,
                ..Argument::new(Param::Result(*var), format!("&{}", place.text), needs)
            });
            arguments.extend(self.held(place, 8, true));
        }
        for pointer in std::mem::take(&mut self.outside.pointers) {
            if changed.iter().all(|(_, place)| place.text != pointer.text) {
                arguments.extend(self.held(&pointer, 8, false));
            }
        }
        arguments
    }

    /// Has the arguments that follow pointers evaluated only where the original follows them too. Returns the statement
    /// that keeps the fast code from running elsewhere.
    fn protect(&mut self, arguments: &mut Vec<Argument>, proofs: &Proofs) -> Result<Option<Stmt>> {
        let mut conditions = Vec::new();
        for object in arguments.iter().flat_map(|argument| &argument.needs) {
            let Some(proof) = proofs.get(object) else {
                self.lessons.doubtful.insert(object.clone());
                let object = object.trim_end_matches("[0]");
                return refuse(
                    format!("it reads a pointer through `{object}`, which may not be valid before the loop"),
                    self.syntax.header,
                );
            };
            conditions.extend(proof);
        }
        if conditions.is_empty() {
            return Ok(None);
        }
        let entered = conditions.into_iter().unique().join(" && ");
        // The arguments of results are evaluated again as they are stored, so they must not depend on one another.
        let pointers = arguments.iter().filter(|argument| argument.kind == Kind::Pointer);
        if pointers.clone().any(|each| !each.needs.is_empty())
            && pointers.clone().any(|each| entered.contains(&each.text[1..]))
        {
            return refuse("its bounds depend on the pointers that it changes", self.syntax.header);
        }
        for Argument { text, kind, .. } in arguments.iter_mut().filter(|argument| !argument.needs.is_empty()) {
            *text = match kind {
                Kind::Shared => format!("*({entered} ? &{text} : &(__typeof__({text})){{0}})"),
                _ => format!("({entered} ? {text} : 0)"),
            };
        }
        let var = self.function.add_variable("entered", Scalar::I32);
        arguments.push(Argument::new(Param::Value(var), format!("({entered})"), vec![]));
        let holds = Expr::compare(CompareOp::Gt, self.function.read(var), Expr::int(0, Scalar::I32));
        Ok(Some(Stmt::new(StmtKind::Assume(holds), self.frame.span)))
    }

    /// Hands back each pointer that the loop moves along its array, if it may be read afterwards.
    fn move_pointers(&mut self) -> Result<()> {
        for pointer in 0..self.pointers.len() {
            let PointerVariable { outer, keeps_incoming, ref undeclared, ref name, .. } = self.pointers[pointer];
            let Some(id) = outer.filter(|id| self.is_live(*id)) else { continue };
            let layout = self.symbol(id).ty.pointee().and_then(|element| element.layout(&self.program.records));
            let (Some(layout), true, &[elements]) = (layout, keeps_incoming, &undeclared[..]) else {
                return refuse(
                    format!("it changes the pointer `{name}`, which may be read afterwards"),
                    self.syntax.header,
                );
            };
            self.outside.checks.insert(format!("sizeof *{name} == {}", layout.size));
            let var = self.function.add_variable(name, Scalar::U64);
            let bytes = Expr::binary(
                BinaryOp::Mul,
                self.function.read(elements).cast(Scalar::U64),
                Expr::int(layout.size.into(), Scalar::U64),
            );
            self.emit(
                StmtKind::Assign(var, Expr::binary(BinaryOp::Add, self.function.read(var), bytes)),
                self.syntax.header,
            );
            self.outside.changed_pointers.push((var, Root::clone(&self.named(id).root)));
        }
        Ok(())
    }

    /// Declares the subscripts of pointers that got their first value from an assignment or from outside.
    fn declare_offsets(&mut self, live_in: &BTreeSet<VarId>) -> Result<Block> {
        let mut block = Vec::new();
        let usage = Usage::of(&self.block);
        for pointer in &self.pointers {
            for &var in pointer.undeclared.iter().filter(|&&var| usage.mentions(var)) {
                if pointer.outer.is_some() && !pointer.keeps_incoming && live_in.contains(&var) {
                    self.lessons.rotates = true;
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
            let kind = match param {
                Some(Param::Result(_)) if self.is_reachable(&root) => Kind::Shared,
                Some(Param::Result(_)) if !live_in.contains(&var) => Kind::Fresh,
                _ => Kind::Plain,
            };
            arguments.extend(param.map(|param| Argument {
                param,
                text: root.text.clone(),
                needs: root.needs.clone(),
                kind,
            }));
            arguments.extend(self.held(&root, ty.scalar.bytes(), written));
        }
        arguments
    }

    /// The buffer that stands for the memory of a value, if a pointer could reach that.
    fn held(&mut self, root: &Root, bytes: u32, written: bool) -> Option<Argument> {
        let buffer = Buffer::new(&root.text, Scalar::U8, vec![], root.origin);
        let buffer = self.is_reachable(root).then(|| self.function.add_buffer(hold(buffer, bytes, written)))?;
        Some(Argument::new(Param::Buffer(buffer), format!("&{}", root.text), root.needs.clone()))
    }

    /// Replaces a buffer that is one number by a variable.
    fn keep_in_variable(&mut self, id: uir::BufferId, written: bool) -> VarId {
        let buffer = self.function[id].clone();
        let var = self.function.add_variable(&buffer.name, buffer.element);
        uir::rewrite_exprs(&mut self.block, &mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(access) if access.buffer == id) {
                expr.kind = ExprKind::Var(var);
            }
        });
        uir::each_stmt_mut(&mut self.block, &mut |stmt| match &stmt.kind {
            StmtKind::Store(access, value) if access.buffer == id => stmt.kind = StmtKind::Assign(var, value.clone()),
            _ => {}
        });
        let bytes = buffer.element.bytes();
        self.function.buffers[id.0 as usize] = hold(buffer, bytes, written);
        var
    }
}
