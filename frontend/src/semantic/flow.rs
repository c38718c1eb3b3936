//! A function's flow graph, which tells whether a local variable may be read after a loop.
//!
//! Every jump may also fall through. That costs little, and keeps the answer right under macros that remove the jump.

use std::collections::HashMap;

use super::tree::{Expr, ExprKind, Loop, Stmt, StmtKind, SymbolId};
use crate::text::Name;

#[derive(Clone, Copy, PartialEq)]
enum Event {
    Pass,
    Read(SymbolId),
    Overwrite(SymbolId),
}

#[derive(Default)]
pub struct Flow {
    /// Each with its successors.
    nodes: Vec<(Event, Vec<usize>)>,
    /// The node after each loop, by the loop's first token.
    exits: HashMap<usize, usize>,
    /// The token of each `goto`, and the node that it leads to.
    gotos: Vec<(usize, usize)>,
    /// The token of each label, by its node.
    places: HashMap<usize, usize>,
}

impl Flow {
    pub fn new(body: &[Stmt]) -> Self {
        let mut builder = Builder::default();
        builder.add(Event::Pass);
        builder.block(body);
        builder.flow
    }

    pub fn is_live_after(&self, each: &Loop, symbol: SymbolId) -> bool {
        let mut seen = vec![false; self.nodes.len()];
        let Some(&exit) = self.exits.get(&each.at.start) else { return true };
        let jumps = self.gotos.iter().filter(|(token, label)| {
            each.at.contains(*token) && !self.places.get(label).is_some_and(|place| each.at.contains(*place))
        });
        let mut pending: Vec<_> = jumps.map(|goto| goto.1).chain([exit]).collect();
        while let Some(node) = pending.pop() {
            let (event, successors) = &self.nodes[node];
            if *event == Event::Read(symbol) {
                return true;
            } else if *event != Event::Overwrite(symbol) && !std::mem::replace(&mut seen[node], true) {
                pending.extend(successors);
            }
        }
        false
    }
}

#[derive(Default)]
struct Builder {
    flow: Flow,
    current: usize,
    labels: HashMap<Name, usize>,
    breaks: Vec<usize>,
    continues: Vec<usize>,
    switches: Vec<usize>,
}

impl Builder {
    fn add(&mut self, event: Event) -> usize {
        self.flow.nodes.push((event, vec![]));
        self.flow.nodes.len() - 1
    }

    fn branch(&mut self, to: impl IntoIterator<Item = usize>) {
        self.flow.nodes[self.current].1.extend(to);
    }

    fn go(&mut self, to: usize) {
        self.branch([to]);
        self.current = to;
    }

    fn then(&mut self, event: Event) {
        let node = self.add(event);
        self.go(node);
    }

    fn either(&mut self, first: impl FnOnce(&mut Self), second: impl FnOnce(&mut Self)) {
        let (fork, join) = (self.current, self.add(Event::Pass));
        first(self);
        self.branch([join]);
        self.current = fork;
        second(self);
        self.go(join);
    }

    fn label(&mut self, name: &Name) -> usize {
        let node = self.add(Event::Pass);
        *self.labels.entry(name.clone()).or_insert(node)
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Expr(value) | StmtKind::Return(Some(value)) => self.expr(value),
            StmtKind::Declare(symbol, values) => {
                values.iter().flatten().for_each(|(_, value)| self.expr(value));
                self.then(Event::Overwrite(*symbol));
            }
            StmtKind::Block(block) => self.block(block),
            StmtKind::If(condition, then, otherwise) => {
                self.expr(condition);
                self.either(|builder| builder.block(then), |builder| builder.block(otherwise));
            }
            StmtKind::Loop(each) => self.iteration(each),
            StmtKind::Switch(value, body) => {
                self.expr(value);
                let exit = self.add(Event::Pass);
                self.branch([exit]);
                self.switches.push(self.current);
                self.breaks.push(exit);
                self.block(body);
                self.breaks.pop();
                self.switches.pop();
                self.go(exit);
            }
            StmtKind::Case(_) => {
                self.then(Event::Pass);
                if let Some(&switch) = self.switches.last() {
                    self.flow.nodes[switch].1.push(self.current);
                }
            }
            StmtKind::Label(name) => {
                let label = self.label(name);
                self.flow.places.insert(label, statement.at.start);
                self.go(label);
            }
            StmtKind::Goto(name) => {
                let label = self.label(name);
                self.flow.gotos.push((statement.at.start, label));
                self.branch([label]);
            }
            StmtKind::Break => self.branch(self.breaks.last().copied()),
            StmtKind::Continue => self.branch(self.continues.last().copied()),
            StmtKind::Return(None) => {}
        }
    }

    fn iteration(&mut self, each: &Loop) {
        self.block(&each.init);
        let [head, next, exit] = [(); 3].map(|()| self.add(Event::Pass));
        let test = |builder: &mut Self| {
            each.condition.iter().for_each(|condition| builder.expr(condition));
            builder.branch([exit]);
        };
        self.go(head);
        if each.tests_first {
            test(self);
        }
        self.breaks.push(exit);
        self.continues.push(next);
        self.block(&each.body);
        self.breaks.pop();
        self.continues.pop();
        self.go(next);
        each.step.iter().for_each(|step| self.expr(step));
        if !each.tests_first {
            test(self);
        }
        self.branch([head]);
        self.current = exit;
        self.flow.exits.insert(each.at.start, exit);
    }

    fn expr(&mut self, expr: &Expr) {
        let operands = |builder: &mut Self| expr.operands().into_iter().for_each(|operand| builder.expr(operand));
        match &expr.kind {
            ExprKind::Symbol(symbol) => self.then(Event::Read(*symbol)),
            ExprKind::Assign(target, value) if let Some(symbol) = target.as_symbol() => {
                self.expr(value);
                self.then(Event::Overwrite(symbol));
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.expr(condition);
                self.either(|builder| builder.expr(then), |builder| builder.expr(otherwise));
            }
            ExprKind::Sequence(statements, _) => {
                self.block(statements);
                operands(self);
            }
            // These need not evaluate their operands: a built-in function is a call too.
            ExprKind::Opaque(..) | ExprKind::SizeOf(_) | ExprKind::Call { .. } => {
                expr.operands().into_iter().for_each(|operand| self.either(|builder| builder.expr(operand), |_| {}));
            }
            _ => operands(self),
        }
    }
}
