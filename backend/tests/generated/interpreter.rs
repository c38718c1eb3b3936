//! Compares standalone functions with the interpreter.

use itertools::Itertools;
use uir::interpret::{self, Argument, Errno, Memory, Number};
use uir::{Function, Param, Scalar};

use crate::Program;

/// A number that looks random and depends only on `seed`.
pub fn noise(seed: u64) -> u64 {
    (0..3).fold(seed + 1, |state, _| (state ^ state >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15)) >> 1
}

/// The nearest number of the type.
pub fn number(value: f64, scalar: Scalar) -> Number {
    match scalar {
        Scalar::F32 => Number::Float(f64::from(value as f32)),
        Scalar::F64 => Number::Float(value),
        _ => Number::Int(scalar.wrap(value as i128)),
    }
}

fn encode(number: Number, scalar: Scalar) -> Vec<u8> {
    match (number, scalar) {
        (Number::Int(value), _) => value.to_le_bytes()[..scalar.bytes() as usize].into(),
        (Number::Float(value), Scalar::F32) => (value as f32).to_le_bytes().into(),
        (Number::Float(value), _) => value.to_le_bytes().into(),
    }
}

fn decode(bytes: &[u8], scalar: Scalar) -> Number {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match scalar {
        Scalar::F32 => Number::Float(f32::from_bits(bits as u32).into()),
        Scalar::F64 => Number::Float(f64::from_bits(bits)),
        Scalar::Bool => Number::Int(bits.into()),
        _ => Number::Int(scalar.wrap(bits.into())),
    }
}

fn describe(function: &Function, param: Param) -> (&str, Scalar) {
    match param {
        Param::Value(var) | Param::Result(var) => (&function[var].name, function[var].ty.scalar),
        Param::Buffer(buffer) => (&function[buffer].name, function[buffer].element),
    }
}

/// The declaration of a function and the statements that call it. A value must be an `i64`.
fn call(function: &Function, data: &[Vec<Number>]) -> String {
    let is_value = |param: &Param| matches!(param, Param::Value(_));
    let types = function.params.iter().map(|param| if is_value(param) { "long" } else { "void *" }).join(", ");
    let args = function.params.iter().enumerate();
    let args = args.map(|(at, param)| format!("{}arguments[{at}]", if is_value(param) { "*(long *)" } else { "" }));
    let sizes =
        function.params.iter().zip(data).map(|(&param, data)| data.len() as u32 * describe(function, param).1.bytes());
    let (name, list) = (&function.name, format!("{}, (size_t[]){{{}}}", data.len(), sizes.format(", ")));
    format!("void {name}({types});\nbegin({list});\n{name}({});\nend({list});\n", args.format(", "))
}

/// Runs every function of `text` under each set of variables, on the data that `fill` gives for a parameter's name.
/// `explain` tells what wrote an element, from the function's place in the text and the element's offset.
pub fn check(
    text: &str,
    settings: &[&[(&str, &str)]],
    fill: impl Fn(&str, Scalar) -> Vec<Number>,
    explain: impl Fn(usize, usize) -> String,
) {
    let functions = uir::text::parse(text).unwrap();
    let (mut calls, mut input, mut outcomes) = (String::new(), Vec::new(), Vec::new());
    for function in &functions {
        let params = function.params.iter().map(|&param| describe(function, param)).collect_vec();
        let data = params.iter().map(|&(name, scalar)| fill(name, scalar)).collect_vec();
        for (&(_, scalar), numbers) in params.iter().zip(&data) {
            input.extend(numbers.iter().flat_map(|&number| encode(number, scalar)));
        }
        calls += &call(function, &data);
        let arguments = function.params.iter().zip(data).map(|(param, elements)| match param {
            Param::Buffer(_) => Argument::Buffer(Memory { elements, origin: 0 }),
            _ => Argument::Scalar(elements[0]),
        });
        let options = interpret::Options { isa: uir::Isa::Avx512, ..Default::default() };
        outcomes.push(interpret::run(function, &arguments.collect_vec(), options).unwrap());
    }
    let driver = format!("{}int main(void) {{\n{calls}}}\n", include_str!("programs/driver.c"));
    let program = Program::build(&[&backend::standalone(&functions).unwrap(), driver.as_bytes()], &[]);
    std::fs::write(program.path("input"), input).unwrap();

    let mut faults = Vec::new();
    for variables in settings {
        let mut output = program.run(variables).stdout.into_iter();
        for (place, (function, outcome)) in functions.iter().zip(&outcomes).enumerate() {
            for (&param, argument) in function.params.iter().zip(&outcome.arguments) {
                let (name, scalar) = describe(function, param);
                let expected = match argument {
                    Argument::Scalar(number) => std::slice::from_ref(number),
                    Argument::Buffer(memory) => &memory.elements,
                };
                for (at, expected) in expected.iter().enumerate() {
                    let found = decode(&output.by_ref().take(scalar.bytes() as usize).collect_vec(), scalar);
                    if found != *expected {
                        let origin = format!("{} {} {variables:?}", function.name, explain(place, at));
                        faults.push((origin, format!("{name}[{at}] is {found:?}, not {expected:?}")));
                    }
                }
            }
            let errno = outcome.errno.map_or(b'-', |errno| if errno == Errno::Domain { b'D' } else { b'R' });
            assert_eq!(output.next().map(char::from), Some(errno.into()), "errno of {} {variables:?}", function.name);
        }
    }
    faults.dedup_by(|one, other| one.0 == other.0);
    assert!(faults.is_empty(), "{}", faults.iter().map(|(origin, fault)| format!("{origin}: {fault}")).join("\n"));
}
