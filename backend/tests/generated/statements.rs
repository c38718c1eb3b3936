//! Control flow, thread loops, allocations and `errno`, against the interpreter.

use uir::Scalar;
use uir::interpret::Number;

use crate::interpreter::{check, noise, number};

fn fill(name: &str, scalar: Scalar) -> Vec<Number> {
    match name {
        "n" => vec![Number::Int(61)],
        "total" | "last" | "most" => vec![number(5.0, scalar)],
        _ => (0..61 * 61).map(|at| number((noise(at) % 200) as f64 - 20.0, scalar)).collect(),
    }
}

#[test]
fn statements_do_what_the_interpreter_does() {
    let settings: &[&[_]] = &[
        &[],
        &[("UIR_FORCE", "1"), ("UIR_NUM_THREADS", "1"), ("UIR_ISA", "baseline")],
        &[("UIR_FORCE", "1"), ("UIR_NUM_THREADS", "7"), ("UIR_ISA", "avx2")],
        &[("UIR_FORCE", "1"), ("UIR_NUM_THREADS", "2")],
    ];
    check(include_str!("programs/statements.uir"), settings, fill, |_, _| String::new());
}

#[test]
fn what_c_cannot_express_is_an_error() {
    let error = |text: &str| backend::standalone(&uir::text::parse(&format!("uir 1\n{text}")).unwrap()).unwrap_err();
    assert_eq!(error("function \"int\"() {}"), backend::Error::BadName("int".into()));
    assert_eq!(error("function \"a b\"() {} function a_b() {}"), backend::Error::DuplicateName("a_b".into()));
    let crossing = "function f(a: bool[]) {
        let m: boolx4 = a[ramp(0, 1, 4)];
        version(isa(avx2)) { a[ramp(4, 1, 4)] = m; }
    }";
    assert_eq!(error(crossing), backend::Error::MaskCrossesIsa("m".into()));
}
