//! Types the expressions that are not operators: names, literals, members, calls and the forms that take a type.

use lang_c::ast::{self, Expression};
use lang_c::span::Node;

use super::tree::{Expr, ExprKind, Stmt, StmtKind};
use super::types::{Arithmetic, Qualifiers, Type, TypeKind};
use super::{Checker, Entity, Symbol, literal};
use crate::syntax::is_asm;
use crate::text::{Kind, Tokens};

pub fn opaque(reason: impl Into<String>, operands: Vec<Expr>, at: Tokens) -> Expr {
    Expr::new(ExprKind::Opaque(reason.into(), operands), TypeKind::Other, at)
}

impl Checker<'_> {
    /// An expression used for its value, so that an array is a pointer.
    pub fn value(&mut self, node: &Node<Expression>) -> Expr {
        let expr = self.expr(node);
        let (ty, at) = (expr.ty.clone(), expr.at);
        match ty.kind {
            TypeKind::Array(element, _) => {
                self.escape(&expr);
                Expr::new(ExprKind::Decay(Box::new(expr)), TypeKind::Pointer(element), at)
            }
            _ => expr,
        }
    }

    pub fn expr(&mut self, node: &Node<Expression>) -> Expr {
        let mut at = self.at(node.span);
        while self.output.at(at.start) == "(" && self.outline.after(at.start) == at.end {
            at = Tokens::new(at.start + 1, at.end - 1);
        }
        self.nested(at, |checker| checker.unnested(&node.node, at)).unwrap_or_else(|| opaque("", vec![], at))
    }

    fn unnested(&mut self, node: &Expression, at: Tokens) -> Expr {
        match node {
            Expression::Identifier(name) => self.identifier(self.at(name.span)),
            Expression::Constant(constant) => self.constant(self.at(constant.span)),
            Expression::StringLiteral(_) => opaque("string literals are not supported", vec![], at),
            Expression::GenericSelection(generic) => self.generic(&generic.node, at),
            Expression::Member(member) => {
                let record = match member.node.operator.node {
                    ast::MemberOperator::Direct => self.expr(&member.node.expression),
                    ast::MemberOperator::Indirect => {
                        let pointer = self.value(&member.node.expression);
                        self.dereference(pointer, at)
                    }
                };
                self.member(record, &self.name(member.node.identifier.span), at)
            }
            Expression::Call(call) => self.call(&call.node, at),
            Expression::SizeOfTy(name) => {
                let operand =
                    Expr { ty: self.type_name(&name.node.0.node), ..opaque("this size is not known", vec![], at) };
                self.size_of(operand, at)
            }
            Expression::SizeOfVal(operand) => {
                let operand = self.expr(&operand.node.0);
                self.size_of(operand, at)
            }
            Expression::UnaryOperator(unary) => self.unary(&unary.node, at),
            Expression::BinaryOperator(binary) => self.binary(&binary.node, at),
            Expression::Cast(cast) => {
                let (ty, value) = (self.type_name(&cast.node.type_name.node), self.value(&cast.node.expression));
                let converted = value.converted(&ty);
                match converted.kind {
                    ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Convert(_) => Expr { ty, ..converted },
                    _ => Expr::new(ExprKind::Convert(Box::new(converted)), ty, at),
                }
            }
            Expression::Conditional(conditional) => self.conditional(&conditional.node, at),
            Expression::Comma(all) => {
                let all = all.iter().map(|each| self.value(each));
                sequence(all.map(|each| Stmt { at: each.at, kind: StmtKind::Expr(each) }).collect(), at)
            }
            Expression::Statement(statement) => sequence(self.block(statement), at),
            Expression::CompoundLiteral(literal) => {
                let ty = self.type_name(&literal.node.type_name.node);
                Expr::new(ExprKind::Literal(self.braces(&ty, &literal.node.initializer_list)), ty, at)
            }
            Expression::AlignOf(_) | Expression::OffsetOf(_) | Expression::VaArg(_) => self.unread(at),
        }
    }

    fn identifier(&mut self, at: Tokens) -> Expr {
        let name = self.output.at(at.start);
        match self.lookup(name) {
            Some(Entity::Symbol(symbol)) => {
                Expr::new(ExprKind::Symbol(symbol), self.program.symbols[symbol].ty.clone(), at)
            }
            Some(Entity::Enumerator(Some(value))) => Expr::int(value, Arithmetic::Int, at),
            Some(Entity::Typedef(_)) => {
                self.fail("a name is both a type and a variable here", at);
                opaque("", vec![], at)
            }
            None if matches!(name, "true" | "false") && !self.outline.names.contains_key(name) => {
                Expr::int((name == "true").into(), Arithmetic::Bool, at)
            }
            _ => opaque(format!("the declaration of `{name}` is not supported"), vec![], at),
        }
    }

    fn constant(&mut self, at: Tokens) -> Expr {
        let token = &self.output.tokens[at.start];
        let constant = match token.kind {
            Kind::Number => literal::number(&token.text),
            Kind::Character => literal::character(&token.text, self.program.char_is_signed)
                .map(|value| (ExprKind::Int(value), Arithmetic::Int)),
            // A placeholder, for a word and the parentheses after it.
            _ => {
                let open = (at.start..).take(4).find(|&open| self.output.at(open) == "(").unwrap_or(at.start);
                return self.unread(Tokens::new(at.start, self.outline.after(open)));
            }
        };
        match constant {
            Some((kind, ty)) => Expr::new(kind, ty, at),
            None => opaque(format!("the constant `{}` is not supported", token.text), vec![], at),
        }
    }

    /// An expression that is not looked into. It may do anything with the variables that it names.
    fn unread(&mut self, at: Tokens) -> Expr {
        self.each_local_in(at, |symbol| {
            symbol.expose(at.start);
            symbol.replaced = true;
            symbol.changes.push(at.start);
        });
        if at.range().any(|index| matches!(self.output.at(index), "goto" | "break" | "continue")) {
            self.fail("a jump is hidden in an expression", at);
        }
        let word = self.output.at(at.start);
        opaque(format!("`{}` is not supported", if is_asm(word) { "asm" } else { word }), vec![], at)
    }

    pub fn each_local_in(&mut self, tokens: Tokens, edit: impl Fn(&mut Symbol)) {
        for index in tokens.range() {
            if let Some(&Entity::Symbol(symbol)) = self.lookup_local(self.output.at(index)) {
                edit(&mut self.program.symbols[symbol]);
            }
        }
    }

    /// Notes that the address of an lvalue is taken.
    pub fn escape(&mut self, lvalue: &Expr) {
        match (&lvalue.kind, lvalue.variable()) {
            (_, Some(symbol)) => self.program.symbols[symbol].expose(lvalue.at.start),
            (ExprKind::Member(record, ..), _) => self.escape(record),
            (ExprKind::Opaque(_, operands), _) => operands.iter().for_each(|operand| self.escape(operand)),
            _ => {}
        }
    }

    /// Notes that the address of an array, which was just taken, serves only for a subscript.
    pub fn subscripted(&mut self, pointer: &Expr) {
        if let Some((array, symbol)) = pointer.decayed().and_then(|array| Some((array, array.variable()?))) {
            let exposures = &mut self.program.symbols[symbol].exposures;
            exposures.iter().rposition(|token| *token == array.at.start).map(|position| exposures.remove(position));
        }
    }

    pub fn dereference(&mut self, pointer: Expr, at: Tokens) -> Expr {
        match pointer.ty.pointee().cloned() {
            Some(ty) => Expr::new(ExprKind::Dereference(Box::new(pointer)), ty, at),
            None => self.unsupported(vec![pointer], at),
        }
    }

    /// An operation on a type that is not modelled. It passes on the reason of the operand at fault.
    pub fn unsupported(&self, operands: Vec<Expr>, at: Tokens) -> Expr {
        let cause = operands.iter().find_map(|operand| match &operand.kind {
            ExprKind::Opaque(reason, _) => Some(reason.clone()),
            ExprKind::Call { name, .. } if matches!(operand.ty.kind, TypeKind::Other) => {
                Some(format!("it calls `{name}`"))
            }
            _ => None,
        });
        opaque(
            cause.unwrap_or("it uses a bit-field, or a type other than C's integers and real numbers".into()),
            operands,
            at,
        )
    }

    fn member(&mut self, record: Expr, name: &str, at: Tokens) -> Expr {
        let Some(path) = self.field_path(&record.ty, name) else { return self.unsupported(vec![record], at) };
        path.into_iter().fold(record, |outer, (record, field)| {
            let inherited = Qualifiers { restrict: false, distinct: false, ..outer.ty.qualifiers };
            let ty = self.program.records[record].fields[field].1.clone().qualified(inherited);
            Expr::new(ExprKind::Member(Box::new(outer), record, field), ty, at)
        })
    }

    /// The way to a field through any anonymous members.
    pub fn field_path(&self, ty: &Type, name: &str) -> Option<Vec<(usize, usize)>> {
        let TypeKind::Record(record) = ty.kind else { return None };
        self.program.records[record].fields.iter().enumerate().find_map(|(field, (own, ty))| {
            let rest = if own.is_empty() { self.field_path(ty, name)? } else { (**own == *name).then(Vec::new)? };
            Some([vec![(record, field)], rest].concat())
        })
    }

    fn call(&mut self, call: &ast::CallExpression, at: Tokens) -> Expr {
        let callee = self.value(&call.callee);
        let mut arguments: Vec<Expr> = call.arguments.iter().map(|each| self.value(each)).collect();
        let name = self.output.tokens[callee.at.start].text.clone();
        let nan = |ty| Expr::new(ExprKind::Float(f64::NAN), ty, at);
        let ty = match (&call.callee.node, &callee.kind, &callee.ty.kind) {
            (_, ExprKind::Symbol(_), TypeKind::Function(result)) => Type::clone(result),
            (Expression::Identifier(_), ExprKind::Opaque(..), _) => match &*name {
                "__builtin_expect" if arguments.len() == 2 && !arguments[1].has_effects() => {
                    return arguments.remove(0).converted(&Arithmetic::Long.into());
                }
                "__builtin_nan" if self.output.at(callee.at.end + 1) == "\"\"" => return nan(Arithmetic::Double),
                "__builtin_nanf" if self.output.at(callee.at.end + 1) == "\"\"" => return nan(Arithmetic::Float),
                "__builtin_tgmath" if let Some(call) = self.type_generic_call(&arguments, at) => return call,
                _ => builtin_result(&name).map_or(TypeKind::Other.into(), Type::from),
            },
            _ => return opaque("it calls a function through a pointer", [vec![callee], arguments].concat(), at),
        };
        if name.contains("setjmp") || matches!(&*name, "getcontext" | "vfork") {
            self.context.function.restriction = Some(format!("the function calls `{name}`"));
        }
        self.wanted.extend(self.outline.definition(&name));
        Expr::new(ExprKind::Call { name, symbol: callee.as_symbol(), arguments }, ty, at)
    }

    /// gcc's `<tgmath.h>` passes the versions of a function and then its arguments.
    fn type_generic_call(&mut self, all: &[Expr], at: Tokens) -> Option<Expr> {
        let (versions, arguments) = all.split_at(all.iter().position(|each| each.ty.arithmetic().is_some())?);
        let as_float = |each: &Expr| {
            Some(each.ty.arithmetic()?).map(|ty| if ty.scalar().is_float() { ty } else { Arithmetic::Double })
        };
        let ty = Type::from(arguments.iter().map(as_float).collect::<Option<Vec<_>>>()?.into_iter().max()?);
        let returns_it = |each: &&Expr| matches!(&each.ty.kind, TypeKind::Function(result) if result.same_shape(&ty));
        let symbol = versions.iter().find(returns_it)?.as_symbol()?;
        let name = self.program.symbols[symbol].name.clone();
        self.wanted.extend(self.outline.definition(&name));
        // Only for these does the type of the result follow from those of all the arguments.
        builtin_result(&format!("__builtin_{name}"))?;
        Some(Expr::new(ExprKind::Call { name, symbol: Some(symbol), arguments: arguments.to_vec() }, ty, at))
    }

    fn size_of(&mut self, operand: Expr, at: Tokens) -> Expr {
        match operand.ty.layout(&self.program.records) {
            Some(layout) => Expr::int(layout.size.into(), Arithmetic::UnsignedLong, at),
            None => Expr::new(ExprKind::SizeOf(Box::new(operand)), Arithmetic::UnsignedLong, at),
        }
    }

    fn generic(&mut self, generic: &ast::GenericSelection, at: Tokens) -> Expr {
        let control = self.value(&generic.expression).ty;
        let is_plain = |ty: &Type| ty.arithmetic().is_some() && !ty.qualifiers.distinct;
        let (mut matched, mut default, mut certain) = (None, None, is_plain(&control));
        for association in &generic.associations {
            match &association.node {
                ast::GenericAssociation::Default(value) => default = Some(value),
                ast::GenericAssociation::Type(each) => {
                    let ty = self.type_name(&each.node.type_name.node);
                    certain &= !ty.qualifiers.distinct;
                    if ty.same_shape(&control) && ty.qualifiers == Qualifiers::default() {
                        matched = Some(&each.node.expression);
                    }
                }
            }
        }
        match matched.or(default).filter(|_| certain) {
            Some(chosen) => self.expr(chosen),
            None => self.unread(at),
        }
    }
}

/// Statements whose value is that of the last, if it is an expression.
fn sequence(mut statements: Vec<Stmt>, at: Tokens) -> Expr {
    let value = match statements.pop_if(|last| matches!(last.kind, StmtKind::Expr(_))).map(|last| last.kind) {
        Some(StmtKind::Expr(value)) => Some(Box::new(value)),
        _ => None,
    };
    let ty = value.as_ref().map_or(TypeKind::Void, |value| value.ty.kind.clone());
    Expr::new(ExprKind::Sequence(statements, value), ty, at)
}

/// The result type of the built-in functions that can be lifted.
fn builtin_result(name: &str) -> Option<Arithmetic> {
    let name = name.strip_prefix("__builtin_")?;
    match name {
        "isnan" | "isinf" | "isinf_sign" | "isfinite" | "abs" | "popcount" | "popcountl" | "popcountll" => {
            return Some(Arithmetic::Int);
        }
        "labs" => return Some(Arithmetic::Long),
        "llabs" => return Some(Arithmetic::LongLong),
        _ => {}
    }
    let is_known = |stem: &str| matches!(stem, "inf" | "huge_val") || uir::math::routine(stem).is_some();
    let suffixes = [("", Arithmetic::Double), ("f", Arithmetic::Float), ("l", Arithmetic::LongDouble)];
    suffixes.into_iter().find(|(suffix, _)| name.strip_suffix(suffix).is_some_and(is_known)).map(|each| each.1)
}
