//! Moves a block into a C function of its own, whose parameters are the block's free names.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use uir::{Assumption, BinaryOp, BufferId, Expr, ExprKind, Isa, Scalar, Stmt, StmtKind, VarId, each_expr, each_stmt};

use super::touches_errno;
use crate::Error;
use crate::prelude::{only_for, target};
use crate::printer::{Binding, Printer, Scope};
use crate::text::{Code, declaration, definition, parameters};
use crate::value::Kind;

/// What a block does with a variable from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Only reduces into it, by this operator.
    Reduced(BinaryOp),
    Changed,
}

/// One parameter of an outlined function.
pub struct Capture {
    /// Its type, without `restrict`.
    pub ty: String,
    pub name: String,
    pub argument: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Value,
    Buffer,
    /// The address of a variable that no other thread uses meanwhile. The function works on a copy.
    Copied(VarId),
    /// The same, where the function only reduces into the variable.
    Reduced(VarId, BinaryOp),
    Errors,
    /// The scratch memory of the running thread.
    Memory,
}

impl Capture {
    pub fn new(ty: &str, name: &str, role: Role) -> Self {
        Self { ty: ty.into(), name: name.into(), argument: name.into(), role }
    }

    pub fn declaration(&self) -> String {
        let restrict = if self.role == Role::Buffer { "__restrict" } else { "" };
        declaration(&format!("{}{restrict}", self.ty), &self.name)
    }
}

pub fn arguments(captures: &[Capture]) -> String {
    captures.iter().map(|capture| &capture.argument).join(", ")
}

impl Printer<'_> {
    /// The variables and buffers that `block` uses and does not declare. `counter` is declared around it.
    fn free_names(&self, block: &[Stmt], counter: Option<VarId>) -> (BTreeMap<VarId, Use>, BTreeSet<BufferId>) {
        let (mut variables, mut buffers) = (BTreeMap::new(), BTreeSet::new());
        let (mut declared, mut allocated) = (Vec::from_iter(counter), Vec::new());
        let mut note = |var: VarId, new: Use| {
            variables.entry(var).and_modify(|old| *old = if *old == new { new } else { Use::Changed }).or_insert(new);
        };
        each_stmt(block, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var, _) => note(*var, Use::Changed),
            StmtKind::Reduce(var, op, _) => note(*var, Use::Reduced(*op)),
            StmtKind::Store(access, _) | StmtKind::Prefetch(access) => buffers.extend([access.buffer]),
            StmtKind::Allocate { buffer, .. } => allocated.push(*buffer),
            StmtKind::Version { assumptions, .. } => {
                for footprint in assumptions.iter().flat_map(Assumption::footprints) {
                    buffers.insert(footprint.buffer);
                    declared.extend(&footprint.counters);
                }
            }
            _ => declared.extend(stmt.target()),
        });
        let mut read = |expr: &Expr| expr.as_var().into_iter().for_each(|var| note(var, Use::Read));
        each_expr(block, &mut |expr| {
            read(expr);
            if let ExprKind::Load(access) | ExprKind::Readable(access) = &expr.kind {
                buffers.insert(access.buffer);
            }
        });
        let extents = buffers.iter().chain(&allocated).flat_map(|&buffer| &self.function[buffer].inner);
        extents.for_each(|extent| extent.walk(&mut read));
        variables.retain(|var, _| !declared.contains(var));
        buffers.retain(|buffer| !allocated.contains(buffer));
        (variables, buffers)
    }

    /// The parameters and the scope of a function for `block`, which is a thread loop's body if `counter` is given.
    pub(super) fn captures(&mut self, block: &[Stmt], isa: Isa, counter: Option<VarId>) -> (Vec<Capture>, Scope) {
        let (variables, buffers) = self.free_names(block, counter);
        let mut scope = Scope { isa, in_thread: self.scope.in_thread || counter.is_some(), bindings: HashMap::new() };
        let mut captures = Vec::new();
        for buffer in buffers {
            let ty = self.type_name(Kind::Pointer(self.function[buffer].element));
            let role = if self.is_unaliased(buffer) { Role::Buffer } else { Role::Value };
            captures.push(Capture::new(&ty, &self.buffer_name(buffer), role));
        }
        for (var, usage) in variables {
            let (ty, name, outside) = (self.function[var].ty, self.variable_name(var), self.binding(var));
            if ty.is_vector() && ty.scalar == Scalar::Bool && isa != self.scope.isa {
                self.error = Some(Error::MaskCrossesIsa(self.function[var].name.clone()));
            }
            let value = if outside == Binding::Counter { "long".into() } else { self.type_name(self.storage(ty)) };
            let pointer = format!("{value} *");
            let by_address = |name: &str, role| {
                let argument = if outside == Binding::Shared { "" } else { "&" };
                Capture {
                    argument: format!("{argument}{}", name.trim_start_matches("uir_at_")),
                    ..Capture::new(&pointer, name, role)
                }
            };
            let shared = outside == Binding::Shared || (usage == Use::Changed && counter.is_some());
            let (capture, inside) = match usage {
                _ if shared => (by_address(&name, Role::Value), Binding::Shared),
                // Functions for different instruction sets pass vectors in different ways.
                Use::Read if ty.is_vector() => (by_address(&name, Role::Value), Binding::Shared),
                Use::Read => (Capture::new(&value, &name, Role::Value), outside),
                Use::Reduced(op) => (by_address(&format!("uir_at_{name}"), Role::Reduced(var, op)), Binding::Local),
                Use::Changed => (by_address(&format!("uir_at_{name}"), Role::Copied(var)), Binding::Local),
            };
            captures.push(capture);
            scope.bindings.insert(var, inside);
        }
        if touches_errno(block) {
            captures.push(Capture::new(&self.type_name(Kind::Errors), "uir_errors", Role::Errors));
        }
        if self.needs_scratch(block) {
            captures.push(Capture::new("const struct uir_v1_scratch *", "uir_scratch", Role::Value));
            captures.push(Capture::new("char *", "uir_memory", Role::Memory));
        }
        (captures, scope)
    }

    /// Defines a function in `scope` and returns its name.
    pub(super) fn outline(
        &mut self,
        purpose: &str,
        captures: &[Capture],
        scope: Scope,
        body: impl FnOnce(&mut Self, &mut Code),
    ) -> String {
        let outer = std::mem::replace(&mut self.scope, scope);
        let copies = captures.iter().filter_map(|capture| match capture.role {
            Role::Copied(var) | Role::Reduced(var, _) => Some((self.variable(var), &capture.name)),
            _ => None,
        });
        let copies = copies.collect_vec();
        let mut code = Code::default();
        for (copy, address) in &copies {
            code.line(format!("{} {copy} = *{address};", self.type_name(copy.kind)));
        }
        body(self, &mut code);
        for (copy, address) in &copies {
            code.line(format!("*{address} = {copy};"));
        }
        let name = self.prelude.unique(&format!("{}_{purpose}", self.stem));
        self.define(&name, &parameters(captures.iter().map(Capture::declaration)), &code.to_string());
        self.scope = outer;
        name
    }

    /// Adds a function for the current instruction set. Only AVX-512 brings a fused multiply-add with it.
    pub(super) fn define(&mut self, name: &str, parameters: &str, body: &str) {
        let isa = self.scope.isa;
        let unfused = if isa == Isa::Avx512 { " UIR_V1_UNFUSED" } else { "" };
        let header = format!("UIR_V1_OUTLINE{}{unfused} void {name}({parameters})", target(isa));
        self.prelude.functions += &only_for(isa, &definition(&header, body));
    }
}
