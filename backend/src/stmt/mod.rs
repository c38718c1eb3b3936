//! Prints statements. The other files take those that need a function, a guard or memory of their own.

mod outline;
mod row_tests;
mod scratch;
mod thread;
mod version;

pub use scratch::Reservation;
use uir::{Axis, For, LabelId, Stmt, StmtKind, VarId, each_expr};

use crate::expr::sets_errno;
use crate::prelude::Runtime;
use crate::printer::{Binding, Printer};
use crate::text::{Code, declaration};
use crate::value::Value;

/// The C labels of the enclosing labelled blocks. A pass may copy a block, label and all.
type Labels = Vec<(LabelId, String)>;

fn touches_errno(block: &[Stmt]) -> bool {
    let mut found = false;
    each_expr(block, &mut |expr| found |= sets_errno(expr));
    found
}

impl Printer<'_> {
    /// The body of the outermost function: `block` with the memory and the record of `errno` that it needs.
    /// `no_memory` is the statement that leaves if the memory cannot be had.
    pub fn entry(&mut self, block: &[Stmt], no_memory: &str) -> String {
        let mut code = Code::default();
        let errors = touches_errno(block);
        if errors {
            self.prelude.include(Runtime::Errors);
            code.line("struct uir_v1_errors uir_errors[1];\nuir_v1_open_errors(uir_errors);");
        }
        self.block(block, &mut Labels::new(), &mut code);
        if errors {
            code.line("uir_v1_publish_errors(uir_errors);");
        }
        self.with_scratch(code.to_string(), no_memory)
    }

    fn block(&mut self, block: &[Stmt], labels: &mut Labels, code: &mut Code) {
        block.iter().for_each(|stmt| self.stmt(stmt, labels, code));
    }

    fn stmt(&mut self, stmt: &Stmt, labels: &mut Labels, code: &mut Code) {
        match &stmt.kind {
            StmtKind::Let(var, value) => {
                let printed = self.expr(value);
                self.definitions.declare(*var, value);
                self.scope.bindings.remove(var);
                let kind = self.storage(value.ty);
                code.line(format!("{};", declaration(&self.type_name(kind), &self.assignment(*var, &printed))));
            }
            StmtKind::Assign(var, value) => {
                let value = self.expr(value);
                code.line(self.assignment(*var, &value) + ";");
            }
            StmtKind::Reduce(var, op, value) => {
                let (old, value) = (self.variable(*var), self.expr(value));
                let new = self.binary(*op, &old, &value);
                code.line(self.assignment(*var, &new) + ";");
            }
            StmtKind::Store(access, value) => code.line(self.store(access, value) + ";"),
            StmtKind::Prefetch(access) => code.line(self.prefetch(access) + ";"),
            StmtKind::Allocate { buffer, rows, cleared } => code.line(self.allocate(*buffer, rows, *cleared)),
            StmtKind::If(condition, then, otherwise) => {
                code.line(format!("if ({}) {{", self.expr(condition).bare()));
                self.block(then, labels, code);
                if !otherwise.is_empty() {
                    code.line("} else {");
                    self.block(otherwise, labels, code);
                }
                code.line("}");
            }
            StmtKind::For(each) => match &each.axis {
                Axis::Thread { work } if !self.scope.in_thread => self.thread_loop(each, Some(work), code),
                Axis::Global if !self.scope.in_thread => self.thread_loop(each, None, code),
                _ => {
                    let (start, end) = (self.expr(&each.start), self.expr(&each.end));
                    self.counted_loop(each, &start, &end, labels, code);
                }
            },
            StmtKind::While { condition, body, .. } => {
                code.line(format!("while ({}) {{", self.expr(condition).bare()));
                self.block(body, labels, code);
                code.line("}");
            }
            StmtKind::Labelled(label, body) => {
                let name = self.fresh("exit");
                labels.push((*label, name.clone()));
                code.line("{");
                self.block(body, labels, code);
                code.line(format!("}}\n{name}:;"));
                labels.pop();
            }
            StmtKind::Exit(label) => {
                let target = labels.iter().rfind(|(open, _)| open == label);
                code.line(format!("goto {};", target.expect("an exit lies within its block").1));
            }
            StmtKind::Assume(_) => {}
            StmtKind::Version { assumptions, fast, fallback } => self.version(assumptions, fast, fallback, code),
        }
    }

    fn assignment(&mut self, var: VarId, value: &Value) -> String {
        let target = self.variable(var);
        format!("{} = {}", target.bare(), self.coerce(value, target.kind).bare())
    }

    fn counted_loop(&mut self, each: &For, start: &Value, end: &Value, labels: &mut Labels, code: &mut Code) {
        let name = self.variable_name(each.var);
        self.scope.bindings.insert(each.var, Binding::Counter);
        self.definitions.forget(each.var);
        let (order, step) = if each.step > 0 { ('<', "+=") } else { ('>', "-=") };
        let (start, end, size) = (start.bare(), end.bare(), each.step.unsigned_abs());
        code.line(format!(
            "for (long {name} = {start}, uir_{name}end = {end}; {name} {order} uir_{name}end; {name} {step} {size}) {{"
        ));
        self.block(&each.body, labels, code);
        code.line("}");
    }
}
