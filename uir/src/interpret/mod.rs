//! Runs a function. This defines what UIR means: every pass must leave the results, memory and `errno` as they are.
//!
//! Each buffer is an array of its own, so footprints in distinct buffers or rows are disjoint. Every other assumption is
//! evaluated. Floats round to nearest, and a libm function whose result IEEE 754 does not fix may differ from the
//! host's in the last place.

mod arithmetic;
mod expr;
mod routines;
mod stmt;

use std::ops::Range;

use crate::{Function, Isa, Param, Scalar, Span, VerifyError};

/// The value of a scalar, or of one lane.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An integer or `Bool`.
    Int(i128),
    /// An `F64`, or the `f64` that equals an `F32`.
    Float(f64),
}

/// Compares bits, but any NaN equals any NaN.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            _ => false,
        }
    }
}

/// The subscripts that follow one into a table lie between zero and this.
pub const ROW_LENGTH: i128 = 128;

/// The memory behind a buffer. Tables are not in it: their rows lie one after another, [`ROW_LENGTH`] apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub elements: Vec<Number>,
    /// Where in `elements` the element with all subscripts zero is.
    pub origin: usize,
}

/// What is passed for a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Scalar(Number),
    Buffer(Memory),
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The best instruction set that a version may assume.
    pub isa: Isa,
    /// Whether every `Pays` assumption holds, as under `UIR_FORCE=1`.
    pub force: bool,
    /// Whether thread, unroll, global and local loops run last iteration first, which exposes a wrong axis.
    pub backwards: bool,
    /// Whether it is an error that a scalar operation marked `exact` wraps. In C that is undefined behaviour.
    pub check_exact: bool,
    /// The budget of statements, iterations and allocated elements.
    pub fuel: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { isa: Isa::Baseline, force: false, backwards: false, check_exact: false, fuel: 10_000_000 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Errno {
    Domain,
    Range,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// One per parameter, with results and buffers as the function left them.
    pub arguments: Vec<Argument>,
    /// `None` if no call set it.
    pub errno: Option<Errno>,
    /// For each buffer of the function, the smallest range of its `elements` that holds all that were accessed.
    pub reached: Vec<Option<Range<usize>>>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] VerifyError),
    #[error("the arguments do not fit the parameters")]
    Arguments,
    #[error("offset {offset} is outside the buffer {buffer:?}")]
    OutOfBounds { buffer: String, offset: i128, span: Span },
    #[error("lane {0} does not exist")]
    NoSuchLane(i128),
    #[error("an integer division overflows, or its divisor is out of range")]
    Division,
    #[error("a counter or an exact operation leaves the range of its type")]
    Overflow,
    #[error("an assumed condition is false")]
    FalseAssumption(Span),
    #[error("the fuel ran out")]
    OutOfFuel,
    #[error("long double is not supported")]
    Unsupported,
}

/// Verifies the function and runs it on one argument per parameter.
pub fn run(function: &Function, arguments: &[Argument], options: Options) -> Result<Outcome, Error> {
    crate::verify(function)?;
    let mut machine = Machine {
        function,
        options,
        variables: vec![Vec::new(); function.variables.len()],
        buffers: vec![Memory::default(); function.buffers.len()],
        reached: vec![None; function.buffers.len()],
        errno: None,
    };
    if arguments.len() != function.params.len() {
        return Err(Error::Arguments);
    }
    function.params.iter().zip(arguments).try_for_each(|(&param, argument)| machine.pass(param, argument))?;
    machine.block(&function.body)?;
    let arguments = function.params.iter().map(|param| match *param {
        Param::Value(var) | Param::Result(var) => Argument::Scalar(machine.variables[var.0 as usize][0]),
        Param::Buffer(buffer) => Argument::Buffer(std::mem::take(&mut machine.buffers[buffer.0 as usize])),
    });
    Ok(Outcome {
        arguments: arguments.collect(),
        errno: machine.errno.map(|(errno, _)| errno),
        reached: machine.reached,
    })
}

/// One number per lane.
type Value = Vec<Number>;

struct Machine<'a> {
    function: &'a Function,
    options: Options,
    variables: Vec<Value>,
    buffers: Vec<Memory>,
    reached: Vec<Option<Range<usize>>>,
    /// With the order of the call that set it.
    errno: Option<(Errno, Vec<i128>)>,
}

impl Machine<'_> {
    fn pass(&mut self, param: Param, argument: &Argument) -> Result<(), Error> {
        let fit = |number: Number, scalar: Scalar| match number.convert(scalar)? {
            converted if converted == number => Ok(()),
            _ => Err(Error::Arguments),
        };
        match (param, argument) {
            (Param::Value(var) | Param::Result(var), &Argument::Scalar(number)) => {
                fit(number, self.function[var].ty.scalar)?;
                self.variables[var.0 as usize] = vec![number];
            }
            (Param::Buffer(buffer), Argument::Buffer(memory)) => {
                memory.elements.iter().try_for_each(|&number| fit(number, self.function[buffer].element))?;
                self.buffers[buffer.0 as usize] = memory.clone();
            }
            _ => return Err(Error::Arguments),
        }
        Ok(())
    }

    fn spend(&mut self, fuel: u64) -> Result<(), Error> {
        self.options.fuel = self.options.fuel.checked_sub(fuel).ok_or(Error::OutOfFuel)?;
        Ok(())
    }
}
