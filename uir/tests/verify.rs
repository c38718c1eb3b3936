//! One broken function for each rule of the verifier.

use uir::{Expr, Scalar, StmtKind, VarId};

fn complaint(header: &str, body: &str) -> String {
    let text = format!("uir 1 function f({header}) {{ {body} }}");
    uir::verify(&uir::text::parse(&text).unwrap()[0]).expect_err(&text).to_string()
}

#[test]
fn broken_headers_are_refused() {
    for (header, expected) in [
        ("n: i64, n: i64", "declared again"),
        ("v: f32x4", "is a vector"),
        ("a: local f32[]", "is a local buffer"),
        ("result n: i64, a: f32[][n]", "more than value parameters"),
        ("n: i32, a: f32[][n]", "an extent has type i32"),
        ("a: f32[] held(4)", "not a parameter of type u8[]"),
    ] {
        let message = complaint(header, "");
        assert!(message.contains(expected), "{header}: {message}");
    }
}

#[test]
fn broken_bodies_are_refused() {
    for (body, expected) in [
        ("let v = broadcast(n, 3);", "power of two"),
        ("let v = broadcast(ld\"1.0\", 2);", "no vectors"),
        ("let x = ld\"1.0; abort()\";", "not a value of type"),
        ("let x = h[0];", "held buffer"),
        ("if true { let x = 1; } s = x;", "outside its scope"),
        ("let x = 1; if true { let x = 2; }", "declared again"),
        ("if true { allocate t: f32[1]; } t[0] = 0;", "outside its scope"),
        ("allocate t: f32[s];", "more than value parameters"),
        ("allocate t: object f32[1];", "only a local buffer"),
        ("n = 1;", "is assigned"),
        ("for i in 0 .. n { i = 1; }", "is assigned"),
        ("for i in 0 .. i {}", "outside its scope"),
        ("label 0 {} exit 0;", "outside its scope"),
        ("label 0 { for i in 0 .. n unroll(2) { exit 0; } }", "an exit leaves"),
        ("label 0 { version() { exit 0; } }", "an exit leaves"),
        ("s = n + 1_i32;", "different types"),
        ("a[0] = a[0] % a[1];", "`%` does not take f64"),
        ("let x = -true;", "`-` does not take bool"),
        ("a[0, 0] = 1;", "takes 1 subscripts"),
        ("a[0_i32] = 1;", "a subscript has type i32"),
        ("a[0 if true] = 1;", "scalar operation has a mask"),
        ("a[ramp(0, 1, 4)] = 1;", "the value has type f64, not f64x4"),
        ("if n {}", "the condition has type i64"),
        ("a[0] = pow(a[0]);", "takes 2 arguments"),
        ("a[0] = log(a[0] order 1) + log(a[0] order 1, 2);", "differ in length"),
        ("s = lane(ramp(0, 1, 4), 4);", "no lane 4"),
        ("let v = ramp(0, 1, 2); v = shuffle(v, v, [0, 4]);", "does not exist"),
        ("reduce(-, s, 1);", "cannot reduce"),
        ("a[0] = fold(+, a[ramp(0, 1, 2)]);", "cannot reduce"),
        ("version(holds(a[0] > 0)) {}", "loads from memory"),
        ("for i: f32 in 0 .. n {}", "a counter has type"),
        ("for i in 0 .. n step 0 {}", "step is zero"),
        ("for i in 0 .. n unroll(0) {}", "unroll factor"),
        ("for i in 0 .. n vector(0) {}", "limit on lanes"),
        ("for i in 0 .. n local {}", "outside any global"),
        ("for i in 0 .. n vector { let v = ramp(0, 1, 2); }", "a vector loop holds"),
        ("for i in 0 .. n vector { for j in 0 .. n thread(1) {} }", "inside a vector loop"),
        ("version(isa(avx2)) { for i in 0 .. n thread(1) {} }", "instruction set"),
        ("for i in 0 .. n thread(1) { reduce(+, s, s); }", "another way"),
        ("for i in 0 .. n thread(1) { reduce(+, s, i); reduce(*, s, i); }", "another way"),
    ] {
        let message = complaint("n: i64, result s: i64, a: f64[], h: u8[] held(4)", body);
        assert!(message.contains(expected), "{body}: {message}");
    }
}

#[test]
fn a_message_quotes_the_statement_even_with_a_dangling_number() {
    let mut function = uir::text::parse("uir 1 function f() { assume true; }").unwrap().remove(0);
    function.body[0].kind = StmtKind::Assume(Expr::var(VarId(9), Scalar::Bool));
    let message = uir::verify(&function).unwrap_err().to_string();
    assert_eq!(message, "in function `f`: variable 9 does not exist, in `assume <variable 9>`");
}
