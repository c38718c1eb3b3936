//! The meaning of UIR, by example.

use uir::Isa;
use uir::interpret::{Argument, Errno, Error, Memory, Number, Options, Outcome, run};

/// Runs a body with a result `s` that starts at 0, and a buffer `a` that holds 10 to 15 from offset -2 on.
fn outcome(body: &str, options: Options) -> Result<Outcome, Error> {
    let text = format!("uir 1 function f(result s: i64, a: i64[][2]) {{ {body} }}");
    let memory = Memory { elements: (10..16).map(Number::Int).collect(), origin: 2 };
    run(&uir::text::parse(&text).unwrap()[0], &[Argument::Scalar(Number::Int(0)), Argument::Buffer(memory)], options)
}

fn result(body: &str, options: Options) -> i128 {
    match outcome(body, options).expect(body).arguments[0] {
        Argument::Scalar(Number::Int(value)) => value,
        _ => unreachable!("`s` is an integer"),
    }
}

#[test]
fn expressions_have_their_documented_values() {
    for (expr, expected) in [
        ("127_i8 + 1", -128),
        ("-7 / 2 * 10 + -7 % 2", -31),
        ("floordiv(-7, 2)", -4),
        ("1_u8 << 9", 2),
        ("-8_i32 >> -31", -4),
        ("18446744073709551615_u64 * 18446744073709551615", 1),
        ("16777216_f32 + 1", 16777216),
        ("f32(9007199791611905)", 9007200328482816),
        ("nan != nan & ~(nan >= nan) & bool(nan) & ~bool(-0.0)", 1),
        ("false ? 1 / 0 : 2", 2),
        ("a[-1, 0] + a[0, 3]", 25),
        ("fold(+, a[0, ramp(2, 1, 4) if ramp(2, 1, 4) < broadcast(4, 4)])", 29),
        ("lane(shuffle(ramp(0, 1, 2), ramp(10, 5, 2), [3, 0]), 0)", 15),
    ] {
        assert_eq!(result(&format!("s = i64({expr});"), Options::default()), expected, "{expr}");
    }
}

#[test]
fn statements_have_their_documented_effects() {
    for (body, expected) in [
        ("for i in 7 .. 0 step -3 { s = s * 10 + i; }", 741),
        ("for i in 3 .. 3 { s = 1; }", 0),
        ("s = 3; for i in 0 .. s { s = s + 1; }", 6),
        ("label 0 { while true { reduce(+, s, 2); if s > 5 { exit 0; } } } s = s + 1;", 7),
        ("for i in 0 .. 2 { allocate t: i64[1]; t[0] = t[0] + 1; s = s + t[0]; }", 2),
        ("a[0, broadcast(0, 4)] = ramp(1, 1, 4); s = a[0, 0];", 4),
        ("version(holds(false), holds(1 / 0 > 0)) {} else { s = 1; }", 1),
        ("version(disjoint(a[0, 0 .. 0, 1], a[1, 0 .. 1, 1])) { s = 1; }", 1),
        ("version(disjoint(a[0, 0 .. 0, 2], a[1, 0 .. 1, 1])) { s = 1; }", 0),
    ] {
        assert_eq!(result(body, Options::default()), expected, "{body}");
    }
}

#[test]
fn options_pick_versions_and_directions() {
    let body = "version(pays(false), isa(avx2)) { s = 1; }";
    assert_eq!(result(body, Options { force: true, ..Options::default() }), 0);
    assert_eq!(result(body, Options { isa: Isa::Avx512, ..Options::default() }), 0);
    assert_eq!(result(body, Options { force: true, isa: Isa::Avx512, ..Options::default() }), 1);
    let body = "for i in 1 .. 6 step 2 thread(1) { s = s * 10 + i; }";
    assert_eq!(result(body, Options::default()), 135);
    assert_eq!(result(body, Options { backwards: true, ..Options::default() }), 531);
}

#[test]
fn faults_are_errors() {
    for (body, expected) in [
        ("s = a[2, 0];", "offset 4 is outside"),
        ("a[-1, -1] = 0;", "offset -3 is outside"),
        ("s = 1 / s;", "division"),
        ("s = -9223372036854775808 % -1;", "division"),
        ("s = lane(ramp(0, 1, 2), s + 2);", "lane 2"),
        ("s = i64(127_i8 +! 1);", "leaves the range"),
        ("for i: u8 in 0 .. 257 {}", "leaves the range"),
        ("assume s > 0;", "is false"),
        ("while true {}", "fuel"),
        ("allocate t: u8[9223372036854775807][9];", "fuel"),
        ("s = i64(ld\"1.0\");", "long double"),
        ("s = true;", "has type bool"),
    ] {
        let message =
            outcome(body, Options { fuel: 1000, check_exact: true, ..Options::default() }).unwrap_err().to_string();
        assert!(message.contains(expected), "{body}: {message}");
    }
}

#[test]
fn errno_comes_from_the_last_call_in_order() {
    let errno = |body| outcome(body, Options::default()).unwrap().errno;
    assert_eq!(errno("let x = log(-1.0) + log(0.0) + log(1.0);"), Some(Errno::Range));
    assert_eq!(errno("let x = log(-1.0 order 2) + log(0.0 order 1);"), Some(Errno::Domain));
    assert_eq!(errno("let x = exp(-200_f32);"), Some(Errno::Range));
    assert_eq!(errno("let x = sqrt(broadcast(-1.0, 2) if broadcast(false, 2));"), None);
}

#[test]
fn every_routine_runs_in_both_precisions() {
    for routine in uir::math::ROUTINES {
        let call = |suffix| format!("{}({})", routine.name, format!("1_{suffix},").repeat(routine.arity));
        let body = format!("s = i64(f32({}) == {}) + i64(fabs({0} - f64({1})) < 1e-6);", call("f64"), call("f32"));
        assert!(result(&body, Options::default()) > 0, "{}", routine.name);
    }
}
