//! Lifts statements. C's blocks are flattened, since every declaration has a variable of its own.

use uir::{BinaryOp, Block, CompareOp, Expr, LabelId, LoopId, Scalar, StmtKind};

use super::counted::Pieces;
use super::expr::{Value, convert, unsupported_type};
use super::place::Place;
use super::structure::{exits_to, labelled, labelled_open};
use super::{Lifter, Result};
use crate::refuse;
use crate::semantic::Storage;
use crate::semantic::tree::{self, StmtKind as Tree, SymbolId};
use crate::semantic::types::TypeKind;
use crate::text::Tokens;

impl Lifter<'_> {
    pub fn statements(&mut self, statements: &[tree::Stmt]) -> Result<()> {
        self.sections(statements, vec![], vec![])
    }

    /// Lifts a block after `opening`. Each of its labels ends a labelled block that holds all before it.
    fn sections(&mut self, statements: &[tree::Stmt], opening: Block, mut cases: Vec<LabelId>) -> Result<()> {
        for statement in statements {
            if let Tree::Label(name) = &statement.kind {
                let enters = |(label, token): &(_, usize)| label == name && !self.region.at.contains(*token);
                if self.callers.is_empty() && self.frame.function.gotos.iter().any(enters) {
                    return refuse(format!("a `goto` enters it at `{name}`"), statement.at);
                }
                self.frame.labels.insert(name.clone(), self.function.add_label());
            }
        }
        cases.reverse();
        let outer = std::mem::replace(&mut self.block, opening);
        for statement in statements {
            let label = match &statement.kind {
                Tree::Label(name) => self.frame.labels.remove(name),
                Tree::Case(_) => cases.pop(),
                _ => None,
            };
            match label {
                Some(label) => {
                    self.block = labelled_open(label, std::mem::take(&mut self.block), self.span(statement.at))
                }
                None => self.statement(statement)?,
            }
        }
        let inner = std::mem::replace(&mut self.block, outer);
        self.block.extend(inner);
        Ok(())
    }

    fn statement(&mut self, statement: &tree::Stmt) -> Result<()> {
        self.spend()?;
        let at = statement.at;
        let (label, reason) = match &statement.kind {
            Tree::Expr(expr) => return self.effect(expr),
            Tree::Declare(symbol, values) => return self.declaration(*symbol, values.as_ref(), at),
            Tree::Block(block) => return self.statements(block),
            Tree::If(condition, then, otherwise) => {
                let test = self.truth(condition)?;
                return self.branch(test, [then, otherwise], condition.at);
            }
            Tree::Loop(each) => {
                self.statements(&each.init)?;
                return self.repetition(each).map(|block| self.block.extend(block));
            }
            Tree::Switch(value, body) => return self.switch(value, body),
            Tree::Case(_) | Tree::Label(_) => (None, "a `case` label enters a nested statement"),
            Tree::Goto(name) => match self.frame.labels.get(name) {
                Some(label) => (Some(*label), ""),
                None => return self.leave_by_goto(name, at),
            },
            Tree::Break => (self.frame.breaks.last().copied(), "a `break` leaves it"),
            Tree::Continue => (self.frame.continues.last().copied(), "a `continue` leaves it"),
            Tree::Return(value) => {
                let Some((label, result)) = self.frame.result.clone() else {
                    return self.leave_by_return(value.as_ref(), at);
                };
                match (value, result) {
                    (Some(value), Some((place, ty))) => {
                        let value = self.value(value)?;
                        let value = self.convert(value, &ty, at)?;
                        self.write(&place, value, at)?;
                    }
                    (value, _) => value.iter().try_for_each(|value| self.effect(value))?,
                }
                (Some(label), "")
            }
        };
        let Some(label) = label else { return refuse(reason, at) };
        self.emit(StmtKind::Exit(label), at);
        Ok(())
    }

    fn declaration(&mut self, id: SymbolId, values: Option<&tree::Initializer>, at: Tokens) -> Result<()> {
        let symbol = self.symbol(id);
        match values.map(Vec::as_slice) {
            _ if symbol.storage == Storage::Static && !symbol.ty.dimensions().1.qualifiers.constant => {
                refuse(format!("`{}` is declared `static` inside it", symbol.name), at)
            }
            _ if symbol.ty.is_aggregate() => {
                let (is_static, buffers) = (symbol.storage == Storage::Static, self.function.buffers.len());
                let values = values.or(is_static.then_some(const { &Vec::new() }));
                let place = self.initialized(&symbol.name, &symbol.ty, values, at)?;
                self.statics.extend(
                    self.function.buffers[buffers..]
                        .iter()
                        .filter(|_| is_static)
                        .map(|buffer| (buffer.name.clone(), at)),
                );
                self.frame.variables.insert(id, place);
                Ok(())
            }
            None | Some([]) => self.define(id, None, at),
            Some([(_, value)]) => {
                let value = self.allocation(symbol, value).unwrap_or_else(|| self.value(value))?;
                self.define(id, Some(value), at)
            }
            Some(_) => unsupported_type(&symbol.ty, at),
        }
    }

    /// Declares a number or pointer, with a value of its type or none, or a parameter that is a struct.
    pub fn define(&mut self, id: SymbolId, value: Option<Value>, at: Tokens) -> Result<()> {
        let symbol = self.symbol(id);
        match &symbol.ty.kind {
            TypeKind::Arithmetic(ty) => {
                let value = value.map_or(Ok(Expr::zero(ty.scalar())), |value| value.number(at))?;
                let setting = (symbol.is_settled() && self.is_setting(&value)).then(|| self.resolved(value.clone()));
                let var = self.declare(&symbol.name, value, at);
                self.settled.extend(setting.map(|value| (var, value)));
                self.frame.variables.insert(id, Place::Variable(var));
            }
            TypeKind::Pointer(_) => self.declare_pointer(id, value.map(|value| value.pointer(at)).transpose()?, at),
            _ => match value {
                Some(Value::Struct(temporary)) => _ = self.frame.variables.insert(id, temporary),
                _ => return unsupported_type(&symbol.ty, at),
            },
        }
        Ok(())
    }

    fn switch(&mut self, selector: &tree::Expr, body: &[tree::Stmt]) -> Result<()> {
        let (value, at) = (self.number(selector)?, selector.at);
        let scalar = selector.ty.arithmetic().map_or(Scalar::I32, |ty| ty.promoted().scalar());
        let value = self.freeze("selector", convert(value, scalar), at);
        let (end, span) = (self.function.add_label(), self.span(at));
        let exit = |label| vec![uir::Stmt::new(StmtKind::Exit(label), span)];
        let (mut tests, mut cases, mut default) = (Vec::<(Expr, LabelId)>::new(), Vec::new(), end);
        for (index, statement) in body.iter().enumerate() {
            let Tree::Case(range) = &statement.kind else { continue };
            // Labels in a row share the first one's jump, so that their statement gets one condition.
            let follows_case = index > 0 && matches!(body[index - 1].kind, Tree::Case(_));
            let label = cases.last().copied().filter(|_| follows_case).unwrap_or_else(|| self.function.add_label());
            cases.push(label);
            let Some((low, high)) = range.as_deref() else {
                default = label;
                continue;
            };
            let (low, high) = (convert(self.number(low)?, scalar), convert(self.number(high)?, scalar));
            let test = |op, bound| Expr::compare(op, value.clone(), bound);
            let mut holds = if low == high {
                test(CompareOp::Eq, low)
            } else {
                test(CompareOp::Ge, low).and(test(CompareOp::Le, high))
            };
            if let Some((earlier, _)) = tests.pop_if(|(_, earlier)| *earlier == label) {
                holds = Expr::binary(BinaryOp::Or, earlier, holds);
            }
            tests.push((holds, label));
        }
        if cases.len() > super::MAX_NESTING {
            return refuse(format!("a `switch` has more than the limit of {} cases", super::MAX_NESTING), at);
        }
        let dispatch = tests.into_iter().rfold(exit(default), |rest, (test, label)| {
            vec![uir::Stmt::new(StmtKind::If(test, exit(label), rest), span)]
        });
        self.frame.breaks.push(end);
        self.frame.switches += 1;
        let (block, ()) = self.capture(|lifter| lifter.sections(body, dispatch, cases))?;
        self.frame.switches -= 1;
        self.frame.breaks.pop();
        self.block.append(&mut labelled(end, block, span));
        Ok(())
    }

    /// The code of a loop whose initializer has been lifted.
    pub fn repetition(&mut self, each: &tree::Loop) -> Result<Block> {
        let found = self.unit.syntax.binary_search_by_key(&each.at.start, |syntax| syntax.header.start).ok();
        let span = self.span(found.map_or(each.at, |index| self.unit.syntax[index].header));
        let source = found.filter(|_| self.callers.is_empty()).map(|index| LoopId(index as u32));
        let (end, next) = (self.function.add_label(), self.function.add_label());
        // Compilers disagree on which loop a `break` in the header leaves.
        let outer = (std::mem::take(&mut self.frame.breaks), std::mem::take(&mut self.frame.continues));
        let (test, condition) =
            self.capture(|lifter| each.condition.as_ref().map_or(Ok(Expr::boolean(true)), |each| lifter.truth(each)))?;
        (self.frame.breaks, self.frame.continues) = (vec![end], vec![next]);
        let (body, ()) = self.capture(|lifter| lifter.statements(&each.body))?;
        (self.frame.breaks, self.frame.continues) = (vec![], vec![]);
        let (step, ()) = self.capture(|lifter| each.step.iter().try_for_each(|step| lifter.effect(step)))?;
        (self.frame.breaks, self.frame.continues) = outer;

        let body = [labelled(next, body, span), step].concat();
        let pieces = Pieces { test, condition, body, tests_first: each.tests_first, end, source, span };
        let block = self.counted(&pieces).unwrap_or_else(|| pieces.uncounted());
        Ok(if exits_to(end, &block) { labelled(end, block, span) } else { block })
    }
}
