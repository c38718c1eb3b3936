//! Types statements, and notes what is known on the way to each loop.

use std::sync::Arc;

use lang_c::ast::{self, BlockItem, Expression, ForInitializer, Statement};
use lang_c::span::Node;

use super::Checker;
use super::tree::{Expr, ExprKind, Loop, Stmt, StmtKind};
use crate::text::Tokens;

impl Checker<'_> {
    /// A statement in a scope of its own, without its braces.
    pub fn block(&mut self, node: &Node<Statement>) -> Vec<Stmt> {
        let mut statements = Vec::new();
        self.scoped(self.at(node.span).end, |checker| match &node.node {
            Statement::Compound(items) => items.iter().for_each(|item| match &item.node {
                BlockItem::Declaration(declaration) => {
                    statements.append(&mut checker.local_declaration(&declaration.node))
                }
                BlockItem::Statement(statement) => checker.statement(statement, &mut statements),
                BlockItem::StaticAssert(_) => {}
            }),
            _ => checker.statement(node, &mut statements),
        });
        statements
    }

    fn local_declaration(&mut self, declaration: &ast::Declaration) -> Vec<Stmt> {
        let statements = self.declaration(declaration);
        for statement in &statements {
            if let StmtKind::Declare(_, Some(values)) = &statement.kind {
                values.iter().for_each(|(_, value)| self.note_dereferences(value));
            }
        }
        statements
    }

    fn statement(&mut self, node: &Node<Statement>, statements: &mut Vec<Stmt>) {
        let at = self.at(node.span);
        self.nested(at, |checker| {
            statements.extend(checker.statement_kind(node, at).map(|kind| Stmt { kind, at }));
            if let Statement::Labeled(labelled) = &node.node {
                checker.context.dereferenced.clear();
                checker.statement(&labelled.node.statement, statements);
            }
        });
    }

    fn statement_kind(&mut self, node: &Node<Statement>, at: Tokens) -> Option<StmtKind> {
        Some(match &node.node {
            Statement::Labeled(labelled) => match &labelled.node.label.node {
                ast::Label::Identifier(name) => {
                    let name = self.name(name.span);
                    self.context.function.labels.push((name.clone(), at.start));
                    StmtKind::Label(name)
                }
                ast::Label::Case(value) => StmtKind::Case(Some(Box::new((self.value(value), self.value(value))))),
                ast::Label::CaseRange(range) => {
                    StmtKind::Case(Some(Box::new((self.value(&range.node.low), self.value(&range.node.high)))))
                }
                ast::Label::Default => StmtKind::Case(None),
            },
            Statement::Compound(_) => StmtKind::Block(self.block(node)),
            Statement::Expression(value) => StmtKind::Expr(self.evaluated(value.as_ref()?)),
            Statement::If(Node { node, .. }) => {
                let (condition, then) = (self.evaluated(&node.condition), self.block(&node.then_statement));
                StmtKind::If(condition, then, node.else_statement.as_ref().map_or(vec![], |each| self.block(each)))
            }
            Statement::Switch(Node { node, .. }) => {
                StmtKind::Switch(self.evaluated(&node.expression), self.block(&node.statement))
            }
            Statement::While(Node { node, .. }) => {
                self.iteration(at, None, Some(&node.expression), None, &node.statement)
            }
            Statement::DoWhile(Node { node, .. }) => {
                self.iteration(at, None, Some(&node.expression), None, &node.statement)
            }
            Statement::For(Node { node, .. }) => self.iteration(
                at,
                Some(&node.initializer.node),
                node.condition.as_deref(),
                node.step.as_deref(),
                &node.statement,
            ),
            Statement::Goto(label) => {
                let label = self.name(label.span);
                self.context.function.gotos.push((label.clone(), at.start));
                StmtKind::Goto(label)
            }
            Statement::Continue => StmtKind::Continue,
            Statement::Break => StmtKind::Break,
            Statement::Return(value) => {
                self.context.function.returns += 1;
                StmtKind::Return(value.as_ref().map(|value| self.value(value)))
            }
            Statement::Asm(_) => {
                self.fail("the function has an `asm goto`", at);
                return None;
            }
        })
    }

    fn iteration(
        &mut self,
        at: Tokens,
        init: Option<&ForInitializer>,
        condition: Option<&Node<Expression>>,
        step: Option<&Node<Expression>>,
        body: &Node<Statement>,
    ) -> StmtKind {
        let dereferenced = self.context.dereferenced.clone();
        let each = self.scoped(at.end, |checker| {
            let init = match init {
                Some(ForInitializer::Declaration(declaration)) => checker.local_declaration(&declaration.node),
                Some(ForInitializer::Expression(value)) => {
                    vec![Stmt { at: checker.at(value.span), kind: StmtKind::Expr(checker.evaluated(value)) }]
                }
                _ => vec![],
            };
            let tests_first = checker.output.at(at.start) != "do";
            let condition =
                condition.map(|each| if tests_first { checker.evaluated(each) } else { checker.value(each) });
            let step = step.map(|each| checker.value(each));
            Arc::new(Loop { at, init, condition, step, body: checker.block(body), tests_first, dereferenced })
        });
        self.context.function.loops.insert(at.start, each.clone());
        StmtKind::Loop(each)
    }

    /// An expression that is evaluated before the rest of its scope runs.
    fn evaluated(&mut self, node: &Node<Expression>) -> Expr {
        let value = self.value(node);
        self.note_dereferences(&value);
        value
    }

    fn note_dereferences(&mut self, expr: &Expr) {
        let mut object = expr;
        while let ExprKind::Member(record, ..) = &object.kind {
            object = record;
        }
        match (&expr.kind, &object.kind) {
            (
                ExprKind::Address(_)
                | ExprKind::Decay(_)
                | ExprKind::SizeOf(_)
                | ExprKind::Opaque(..)
                | ExprKind::Sequence(..),
                _,
            ) => {}
            (ExprKind::Conditional(condition, ..), _) => self.note_dereferences(condition),
            (_, ExprKind::Dereference(pointer)) if pointer.as_symbol().is_some() => {
                let known = &mut self.context.dereferenced;
                known.extend(pointer.as_symbol().filter(|symbol| !known.contains(symbol)));
            }
            _ => expr.operands().into_iter().for_each(|operand| self.note_dereferences(operand)),
        }
    }
}
