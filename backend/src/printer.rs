//! The state of printing one UIR function, and the making of inline operations.
//! Its methods for expressions are in `expr`, and those for statements in `stmt`.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use uir::{BufferId, Function, Isa, Stmt, Type, VarId};

use crate::Error;
use crate::folding::Definitions;
use crate::prelude::{Prelude, Signature, target};
use crate::stmt::Reservation;
use crate::text::{declaration, definition, parameters, words};
use crate::value::{Kind, Value, register_bytes, size};

/// How the C function that is being printed reaches a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    /// A `long` whatever its type, so that subscripts need no conversion and the last step cannot overflow.
    Counter,
    /// Through a pointer, because another chunk may be the one that assigns it.
    Shared,
}

/// What differs from one outlined function to the next.
pub struct Scope {
    pub isa: Isa,
    pub in_thread: bool,
    /// Variables that are missing are `Local`.
    pub bindings: HashMap<VarId, Binding>,
}

/// How signed arithmetic that is marked `exact` is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    /// As C's own, which lets the C compiler rely on it.
    Impossible,
    /// In an estimate, which may be evaluated for any parameters.
    Wraps,
    /// In a guard, which must then fail.
    Reported,
}

pub struct Printer<'a> {
    pub prelude: &'a mut Prelude,
    pub function: &'a Function,
    /// What the names of this function's outlined parts start with.
    pub stem: String,
    pub scope: Scope,
    pub overflow: Overflow,
    pub definitions: Definitions,
    pub reservations: Vec<Reservation>,
    /// Whether any code printed so far can raise a floating-point exception.
    pub raises_flags: bool,
    pub error: Option<Error>,
    /// In a region, the code that the user's own text stands for. A version that falls back to it gives up instead.
    pub original: Option<&'a [Stmt]>,
    names: HashMap<Named, String>,
    taken: HashSet<String>,
    serial: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Named {
    Variable(VarId),
    Buffer(BufferId),
}

impl<'a> Printer<'a> {
    pub fn new(prelude: &'a mut Prelude, function: &'a Function, stem: String) -> Self {
        Self {
            prelude,
            function,
            stem,
            scope: Scope { isa: Isa::Baseline, in_thread: false, bindings: HashMap::new() },
            overflow: Overflow::Impossible,
            definitions: Definitions::new(&function.body),
            reservations: Vec::new(),
            raises_flags: false,
            error: None,
            original: None,
            names: HashMap::new(),
            taken: HashSet::new(),
            serial: 0,
        }
    }

    pub fn variable_name(&mut self, var: VarId) -> String {
        self.name(Named::Variable(var), &self.function[var].name)
    }

    pub fn buffer_name(&mut self, buffer: BufferId) -> String {
        self.name(Named::Buffer(buffer), &self.function[buffer].name)
    }

    /// The user's name and an underscore, with a number between if it is taken.
    fn name(&mut self, named: Named, wanted: &str) -> String {
        let Self { names, taken, .. } = self;
        let name = names.entry(named).or_insert_with(|| {
            let mut stem = words(wanted);
            if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
                stem.insert(0, 'v');
            }
            let mut name = format!("{stem}_");
            for number in 2.. {
                if taken.insert(name.clone()) {
                    break;
                }
                name = format!("{stem}_{number}_");
            }
            name
        });
        name.clone()
    }

    /// A name for a temporary or a label.
    pub fn fresh(&mut self, purpose: &str) -> String {
        self.serial += 1;
        format!("uir_{purpose}{}", self.serial)
    }

    pub fn binding(&self, var: VarId) -> Binding {
        self.scope.bindings.get(&var).copied().unwrap_or(Binding::Local)
    }

    pub fn type_name(&mut self, kind: impl Into<Kind>) -> String {
        self.prelude.type_name(kind)
    }

    /// Whether one register holds the vector, and x86 instructions with VEX or EVEX encodings may be used on it.
    pub fn has_avx_for(&self, ty: Type) -> bool {
        self.scope.isa != Isa::Baseline && self.fits(ty)
    }

    pub fn has_avx512_for(&self, ty: Type) -> bool {
        self.scope.isa == Isa::Avx512 && self.fits(ty)
    }

    pub fn fits(&self, ty: Type) -> bool {
        size(ty) <= register_bytes(self.scope.isa)
    }

    /// Calls an inline function, which `body` defines from its parameters the first time that it is needed.
    /// `operation` and the types must determine the body.
    pub fn apply(
        &mut self,
        operation: &str,
        result: impl Into<Kind>,
        args: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> String,
    ) -> Value {
        let result = result.into();
        let params: Vec<Kind> = args.iter().map(|arg| arg.kind).collect();
        let vector = [result].iter().chain(&params).copied().find(|kind| kind.ty().is_vector());
        let isa = if vector.is_some() { self.scope.isa } else { Isa::Baseline };
        let signature = Signature { operation: operation.into(), isa, result, params };
        if !self.prelude.operations.contains_key(&signature) {
            let params =
                args.iter().enumerate().map(|(at, arg)| Value::new(parameter_name(at), arg.kind)).collect_vec();
            let overflow = std::mem::replace(&mut self.overflow, Overflow::Impossible);
            let body = body(self, &params);
            self.overflow = overflow;
            let isa_tag = ["", "_avx2", "_avx512"][isa as usize];
            let word = operation.split(' ').next().unwrap_or(operation);
            let name = self.prelude.unique(&format!("uir_{word}_{}{isa_tag}", vector.unwrap_or(result).tag()));
            let list = parameters(params.iter().map(|param| declaration(&self.type_name(param.kind), &param.text)));
            let header = format!("UIR_V1_INLINE{} {} {name}({list})", target(isa), self.type_name(result));
            self.prelude.define_operation(isa, &definition(&header, &body));
            self.prelude.operations.insert(signature.clone(), name);
        }
        let name = &self.prelude.operations[&signature];
        Value::new(format!("{name}({})", args.iter().map(Value::bare).join(", ")), result)
    }

    /// Like [`Self::apply`], for a body that is one expression.
    pub fn compose(
        &mut self,
        operation: &str,
        result: impl Into<Kind>,
        args: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> Value,
    ) -> Value {
        self.apply(operation, result, args, |printer, params| format!("return {};", body(printer, params).bare()))
    }

    /// One x86 instruction on registers. In `template`, `%0` is the result and the arguments follow.
    /// Unlike builtins, assembly is spelled alike for gcc and clang.
    pub fn instruction(&mut self, template: &str, result: impl Into<Kind>, args: &[Value]) -> Value {
        let result = result.into();
        self.apply(template, result, args, |printer, params| {
            let inputs = params.iter().map(|param| printer.operand(param)).join(", ");
            let output = printer.constraint(result);
            format!(
                "{} r_;\n__asm__(\"{template}\" : \"={output}\"(r_) : {inputs});\nreturn r_;",
                printer.type_name(result)
            )
        })
    }

    /// An input of an assembly statement.
    pub fn operand(&self, value: &Value) -> String {
        format!("\"{}\"({})", self.constraint(value.kind), value.bare())
    }

    pub fn constraint(&self, kind: Kind) -> &'static str {
        match kind {
            Kind::Bits(_) => "Yk",
            _ if !kind.ty().is_vector() => "r",
            _ if self.scope.isa == Isa::Avx512 => "v",
            _ => "x",
        }
    }

    /// The same bits as another type.
    pub fn reinterpret(&mut self, value: &Value, kind: impl Into<Kind>) -> Value {
        let kind = kind.into();
        let name = self.type_name(kind);
        if name == self.type_name(value.kind) {
            return Value::new(&value.text, kind);
        }
        Value::new(format!("(({name}){value})"), kind)
    }
}

fn parameter_name(at: usize) -> String {
    match "abcdefgh".get(at..=at) {
        Some(letter) => format!("{letter}_"),
        None => format!("p{at}_"),
    }
}
