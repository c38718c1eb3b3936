//! Lifts calls: libm functions stay calls, a few library functions become expressions, and helpers are inlined.

use uir::{BinaryOp, Call, CompareOp, Expr, Scalar};

use super::expr::{Value, convert, is_literal};
use super::{Frame, Lifter, Result, structure};
use crate::semantic::tree::{self, SymbolId};
use crate::semantic::types::{Type, TypeKind};
use crate::text::{Name, Tokens};
use crate::{Obstacle, refuse};

const MAX_HELPER_TOKENS: usize = 3_000;
const MAX_CALL_DEPTH: usize = 8;

fn libm(name: &str, args: Vec<Expr>) -> Option<Expr> {
    let routine = uir::math::routine(name).filter(|routine| routine.arity == args.len())?;
    let ty = args[0].ty;
    Some(Expr::new(uir::ExprKind::Call(Call { routine, args, mask: None, order: vec![] }), ty))
}

/// For `lrint`, `lround` and their kin: the function that rounds alike, and the type of its argument. Where the result
/// does not fit, C leaves it unspecified.
fn rounding(name: &str) -> Option<(&'static str, Scalar)> {
    let name = name.strip_prefix("ll").or(name.strip_prefix('l'))?;
    let routine = ["rint", "round"].into_iter().find(|routine| name.starts_with(routine))?;
    [("", Scalar::F64), ("f", Scalar::F32)]
        .into_iter()
        .find(|each| each.0 == &name[routine.len()..])
        .map(|each| (routine, each.1))
}

fn infinity(scalar: Scalar) -> Expr {
    if scalar == Scalar::LongDouble {
        Expr::float(f64::INFINITY, Scalar::F64).cast(scalar)
    } else {
        Expr::float(f64::INFINITY, scalar)
    }
}

impl<'a> Lifter<'a> {
    pub fn call(
        &mut self,
        name: &Name,
        symbol: Option<SymbolId>,
        arguments: &[tree::Expr],
        whole: &tree::Expr,
    ) -> Result<Value> {
        let unknown = || Obstacle { reason: format!("it calls `{name}`"), at: whole.at };
        let (is_library, symbol) = (self.is_library(name, symbol), symbol.map(|symbol| self.symbol(symbol)));
        if let (true, stem @ ("memcpy" | "memmove" | "memset")) = (is_library, name.trim_start_matches("__builtin_")) {
            return self.memory_call(stem, arguments, whole.at);
        } else if let (true, "free", [pointer]) = (is_library, &**name, arguments) {
            return self.free(pointer, whole.at);
        } else if let Some(item) = self.unit.outline.definition(name) {
            return match symbol {
                Some(symbol) if symbol.aliased => {
                    refuse(format!("it calls `{name}`, which the linker may replace"), whole.at)
                }
                Some(_) => self.inline(item, arguments, whole),
                None => Err(unknown()),
            };
        }

        let scalar = whole.ty.scalar().filter(|_| is_library).ok_or_else(unknown)?;
        // libc's own `isinf` gives the sign too, unless the compiler replaces it.
        if &**name == "isinf" {
            return Err(unknown());
        }
        let name = name.trim_start_matches("__builtin_");
        let stem = if matches!(scalar, Scalar::F32 | Scalar::LongDouble) { &name[..name.len() - 1] } else { name };
        if let ([argument], Some((routine, from))) = (arguments, rounding(name)) {
            let value = convert(self.number(argument)?, from);
            return libm(routine, vec![value]).map(|rounded| Value::Number(rounded.cast(scalar))).ok_or_else(unknown);
        } else if let ([argument], Some(suffix @ ("" | "l" | "ll"))) = (arguments, name.strip_prefix("popcount")) {
            let value = convert(self.number(argument)?, if suffix.is_empty() { Scalar::U32 } else { Scalar::U64 });
            return Ok(Value::Number(self.population(value, whole.at).cast(scalar)));
        }
        let is_expression = matches!(
            stem,
            "isnan" | "isinf" | "isinf_sign" | "isfinite" | "abs" | "labs" | "llabs" | "inf" | "huge_val"
        );
        if !is_expression && uir::math::routine(stem).is_none() {
            return Err(unknown());
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| self.propagated(argument).clone()).collect();
        let values = self.arguments(&arguments, whole.at)?.into_iter().map(|value| value.number(whole.at));
        let values = values.collect::<Result<Vec<_>>>()?;
        let result = match (stem, &values[..]) {
            ("inf" | "huge_val", []) => Some(infinity(scalar)),
            (_, [value]) if is_expression => self.classify(stem, value.clone(), scalar, whole.at),
            _ => libm(stem, values.into_iter().map(|value| convert(value, scalar)).collect()),
        };
        result.map(Value::Number).ok_or_else(unknown)
    }

    /// Whether only system headers declare a function. With `_FORTIFY_SOURCE`, they define some too.
    pub fn is_library(&self, name: &str, symbol: Option<SymbolId>) -> bool {
        let definition = self.unit.outline.definition(name).map(|item| self.unit.outline.items[item].head.start);
        let mut tokens = symbol.map(|symbol| self.symbol(symbol).declared).into_iter().chain(definition);
        tokens.all(|token| self.unit.text.output.in_system_header(token))
    }

    /// The C compiler sees through `double two = 2; pow(x, two)` and multiplies, which libm may not round alike.
    fn propagated<'e>(&mut self, argument: &'e tree::Expr) -> &'e tree::Expr
    where
        'a: 'e,
    {
        let symbol = argument.as_symbol().map(|symbol| self.symbol(symbol)).filter(|symbol| symbol.is_settled());
        let Some((symbol, literal)) = symbol.and_then(|symbol| Some((symbol, symbol.literal.as_ref()?))) else {
            return argument;
        };
        self.outside.names.insert(symbol.name.clone());
        self.outside.initializers.push(literal.at);
        literal
    }

    /// The number of bits that are set, by adding ever wider fields.
    fn population(&mut self, mut value: Expr, at: Tokens) -> Expr {
        let scalar = value.ty.scalar;
        let apply = |op, value: &Expr, constant| Expr::binary(op, value.clone(), Expr::int(constant, scalar));
        for (width, mask) in [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)] {
            value = self.freeze("bits", value, at);
            let [low, high] = [0, width].map(|shift| apply(BinaryOp::And, &apply(BinaryOp::Shr, &value, shift), mask));
            value = Expr::binary(BinaryOp::Add, low, high);
        }
        for width in [8, 16, 32].into_iter().take(scalar.bytes().ilog2() as usize) {
            value = self.freeze("bits", value, at);
            value = Expr::binary(BinaryOp::Add, value.clone(), apply(BinaryOp::Shr, &value, width));
        }
        apply(BinaryOp::And, &value, 0x7f)
    }

    fn classify(&mut self, name: &str, value: Expr, result: Scalar, at: Tokens) -> Option<Expr> {
        let is_abs = name.ends_with("abs");
        let mut value = if is_abs { convert(value, result) } else { value };
        // The value is used more than once, which would double the tree at each nested call.
        if value.any(&|part| {
            matches!(
                part.kind,
                uir::ExprKind::Call(_) | uir::ExprKind::Select(..) | uir::ExprKind::Binary { op: BinaryOp::Max, .. }
            )
        }) {
            value = self.freeze(name, value, at);
        }
        let scalar = value.ty.scalar;
        if is_abs {
            return Some(Expr::binary(
                BinaryOp::Max,
                value.clone(),
                Expr::exact(BinaryOp::Sub, Expr::zero(scalar), value),
            ));
        }
        let size = libm("fabs", vec![value.clone()]).filter(|_| scalar.is_float())?;
        let test = |op, left, right| Expr::compare(op, left, right).cast(result);
        Some(match name {
            "isnan" => test(CompareOp::Ne, value.clone(), value),
            "isfinite" => test(CompareOp::Lt, size, infinity(scalar)),
            "isinf_sign" => {
                let is_negative = test(CompareOp::Eq, Expr::unary(uir::UnaryOp::Neg, value.clone()), infinity(scalar));
                Expr::exact(BinaryOp::Sub, test(CompareOp::Eq, value, infinity(scalar)), is_negative)
            }
            _ => test(CompareOp::Eq, size, infinity(scalar)),
        })
    }

    pub fn arguments(&mut self, arguments: &[tree::Expr], at: Tokens) -> Result<Vec<Value>> {
        let operands =
            arguments.iter().map(|argument| self.capture(|lifter| lifter.value(argument))).collect::<Result<_>>()?;
        self.unsequenced(operands, at)
    }

    fn inline(&mut self, item: usize, arguments: &[tree::Expr], whole: &tree::Expr) -> Result<Value> {
        let (definition, at) = (&self.unit.outline.items[item], whole.at);
        let cannot = |reason: &str| Obstacle { reason: format!("it calls `{}`, {reason}", definition.name), at };
        let inside = |obstacle: &Obstacle| {
            cannot(&format!(
                "in which {}",
                obstacle.reason.replacen("it ", "the code ", usize::from(obstacle.reason.starts_with("it ")))
            ))
        };
        let function = self.program.functions[&item].as_ref().map_err(inside)?;
        if self.callers.iter().chain([&self.frame]).any(|frame| std::ptr::eq(frame.function, function)) {
            return Err(cannot("which is recursive"));
        } else if definition.tokens().range().len() > MAX_HELPER_TOKENS || self.callers.len() >= MAX_CALL_DEPTH {
            return Err(cannot("which is too large or too deeply nested to inline"));
        } else if function.parameters.len() != arguments.len() {
            return Err(cannot("which takes a variable number of arguments"));
        }
        self.admit(function, definition.tokens()).map_err(|obstacle| inside(&obstacle))?;
        let values = self.arguments(arguments, at)?;
        let frame = Frame { call: at.start, ..Frame::new(function, self.span(at)) };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        let result = self.helper(&definition.name, values, &whole.ty, at).map_err(|obstacle| inside(&obstacle))?;
        self.frame = self.callers.pop().expect("it was pushed above");
        Ok(result)
    }

    fn helper(&mut self, name: &str, arguments: Vec<Value>, result: &Type, at: Tokens) -> Result<Value> {
        let function = self.frame.function;
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            let symbol = self.symbol(parameter);
            match (argument, symbol.ty.scalar()) {
                (Value::Number(number), Some(scalar)) => {
                    let number = convert(number, scalar);
                    // The C compiler propagates a literal into libm calls too, and may fold them differently for it.
                    if is_literal(&number) && symbol.is_settled() && !symbol.ty.qualifiers.volatile {
                        self.frame.literals.insert(parameter, number.clone());
                    }
                    self.define(parameter, Some(Value::Number(number)), at)?;
                }
                (argument, _) => {
                    let argument = self.convert(argument, &symbol.ty, at)?;
                    self.define(parameter, Some(argument), at)?;
                }
            }
        }
        self.helper_body(name, result, at)
    }

    fn helper_body(&mut self, name: &str, result: &Type, at: Tokens) -> Result<Value> {
        let (function, label) = (self.frame.function, self.function.add_label());
        let is_void = matches!(result.kind, TypeKind::Void);
        // A value that is returned only at the end needs no variable.
        if let Some((tree::Stmt { kind: tree::StmtKind::Return(Some(last)), .. }, body)) = function.body.split_last()
            && function.returns == 1
            && function.gotos.is_empty()
            && !is_void
        {
            self.statements(body)?;
            return self.value(last).and_then(|value| self.convert(value, result, last.at));
        }
        let place = (!is_void).then(|| self.new_local(name, result, false, at)).transpose()?;
        self.frame.result = Some((label, place.clone().map(|place| (place, result.clone()))));
        let (block, ()) = self.capture(|lifter| lifter.statements(&function.body))?;
        self.block.append(&mut structure::labelled(label, block, self.frame.span));
        place.map_or(Ok(Value::Void), |place| self.read(&place, result, at))
    }
}
