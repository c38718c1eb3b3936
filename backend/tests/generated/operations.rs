//! Every operation, on every type, in scalars and in vectors of each instruction set.

use itertools::Itertools;
use uir::Scalar::{self, *};
use uir::interpret::Number;

use crate::interpreter::{check, noise, number};

const TYPES: [Scalar; 11] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64];
const INPUTS: usize = 512;
const MOST_CASES: usize = 120;

/// `x` has any values, edge cases among them; `y` small positive ones; `p` subscripts; `out` a mark.
fn fill(name: &str, scalar: Scalar) -> Vec<Number> {
    const EDGES: [f64; 12] =
        [0.0, -0.0, 0.5, -0.5, 2.5, -3.5, 0.49999999999999994, 1e-40, -1e30, f64::INFINITY, f64::NAN, 16777217.0];
    let element = |at: u64| match (name, noise(at)) {
        ("n", _) => Number::Int(3),
        ("y", bits) => number(1.0 + (bits % 1000) as f64 / 8.0, scalar),
        ("p" | "q", bits) => Number::Int((bits % 200).into()),
        ("m", bits) => Number::Int((bits >> 9 & 1).into()),
        ("x", bits) if scalar.is_float() && bits % 3 == 0 => number(EDGES[(bits / 3 % 12) as usize], scalar),
        ("x", bits) if scalar.is_float() => number(((bits >> 20) % 20001) as f64 / 7.0 - 1400.0, scalar),
        ("x", bits) if bits % 4 == 0 => {
            Number::Int([scalar.range().0, scalar.range().1, 0, scalar.wrap(-1)][(bits >> 30 & 3) as usize])
        }
        ("x", bits) => Number::Int(scalar.wrap((bits ^ bits << 9).into())),
        _ => number(1.0, scalar),
    };
    let length = match name {
        "n" => 1,
        _ if name.starts_with("out") => MOST_CASES * 256,
        _ => INPUTS,
    };
    (0..length as u64).map(element).collect()
}

/// Statements in which `L` stands for the lanes, `T` for their type and `AT` for a place of their own in the output.
fn cases(scalar: Scalar, lanes: u32, register: u32) -> Vec<String> {
    let fits = |other: Scalar| other.bytes() * lanes <= register;
    let mut cases = Vec::new();
    let mut put = |ty: Scalar, values: &[&str]| {
        cases.extend(values.iter().map(|value| format!("out_{ty}[ramp(AT, 1, L)] = {value};")));
    };
    put(Bool, &["a == b", "a != b", "a < b", "a <= b", "a > b", "a >= b"]);
    put(scalar, &["k ? a : b", "a < b ? a : b", "a < b ? b : a", "n > 2 ? a : b"]);
    if scalar != Bool {
        put(scalar, &["a + b", "a - b", "a * b", "a / c", "-a"]);
    }
    if !scalar.is_float() {
        put(scalar, &["a & b", "a | b", "a ^ b", "~a"]);
    }
    if scalar.is_integer() {
        put(scalar, &["a % c", "floordiv(a, c)", "a << b", "a >> b", "min(a, b)", "max(a, b)"]);
        put(scalar, &["a / SEVEN", "a % SEVEN", "floordiv(a, SEVEN)", "floordiv(a, broadcast(4_T, L))"]);
        put(scalar, &["a << SEVEN", "a >> SEVEN", "a >> broadcast(x[1], L)", "a << broadcast(x[1], L)"]);
    }
    if scalar.is_float() {
        put(scalar, &["fabs(a)", "copysign(a, b)", "floor(a)", "ceil(a)", "trunc(a)", "round(a)", "rint(a)"]);
        put(scalar, &["nearbyint(a)", "fmin(a, c)", "fmax(a, c)", "fma(a, b, c)", "sqrt(a)", "fmod(a, c)"]);
        put(scalar, &["pow(c, broadcast(2.0_T, L))", "a * b + c", "broadcast(-0.0_T, L)"]);
    }
    for to in TYPES.into_iter().filter(|&to| to != scalar && fits(to)) {
        let operand = if scalar.is_float() && to.is_integer() { "c" } else { "a" };
        put(to, &[&format!("{to}({operand})")]);
    }
    if lanes == 1 {
        return cases;
    }

    put(Bool, &["(a < b) & k | ~(a == c) ^ k", "(a < b) ? k : a != c", "broadcast(n > 2, L) & (a < b)"]);
    let picks = (0..lanes).map(|lane| noise(lane.into()) % u64::from(2 * lanes)).join(", ");
    put(scalar, &[&format!("shuffle(a, b, [{picks}])"), "broadcast(lane(a, n - 2), L)"]);
    let list = |picks: std::ops::Range<u32>| picks.into_iter().join(", ");
    if lanes > 2 {
        let half = |from: u32| format!("shuffle(a, b, [{}])", list(from..from + lanes / 2));
        let mixed = (0..lanes).map(|lane| noise(lane.into()) % u64::from(lanes)).join(", ");
        put(scalar, &[&format!("shuffle({}, {}, [{}])", half(lanes / 2), half(lanes), list(0..lanes))]);
        put(scalar, &[&format!("shuffle({}, {}, [{mixed}])", half(1), half(lanes + lanes / 2))]);
    }
    let folds: &[&str] = if scalar.is_integer() { &["+", "*", "min", "max", "&", "|", "^"] } else { &[] };
    for op in if scalar == Bool { &["&", "|", "^"] } else { folds } {
        put(scalar, &[&format!("broadcast(fold({op}, a), L)")]);
    }
    put(Bool, &["broadcast(fold(|, a < b), L)", "broadcast(fold(&, c == c), L)"]);
    if scalar.is_integer() {
        put(scalar, &["ramp(x[0], x[1], L)"]);
    }
    let last = INPUTS as u32 - 1;
    let mut subscripts = vec!["ramp(n, 1, L)".into(), "ramp(200, -1, L)".into(), "ramp(1, n, L)".into()];
    subscripts.extend([2, 3, 4].map(|stride| format!("ramp({}, {stride}, L)", last - (lanes - 1) * stride)));
    subscripts.extend(
        [(I32, "p"), (I64, "q")].iter().filter(|(ty, _)| fits(*ty)).map(|(_, name)| format!("{name}[ramp(0, 1, L)]")),
    );
    for subscript in subscripts {
        put(scalar, &[&format!("x[{subscript}]"), &format!("x[{subscript} if k]")]);
    }
    put(scalar, &["x[ramp(1, 1, L) if c == c]", "x[ramp(1, 2, L) if c == c]", "x[ramp(1, n, L) if c == c]"]);
    put(scalar, &[&format!("x[ramp({last}, 1, L) if ramp(0_i8, 1_i8, L) < broadcast(i8(n - 2), L)]")]);
    let mut places = vec!["ramp(AT, 1, L)", "ramp(AT + 99, -1, L)", "ramp(AT, 3, L)", "ramp(AT, n, L)"];
    places.extend(fits(I32).then_some("broadcast(AT, L) + i64(p[ramp(0, 1, L)] % broadcast(5_i32, L))"));
    cases.extend(
        places.iter().flat_map(|place| ["", " if k", " if c == c"].map(|mask| format!("out_T[{place}{mask}] = a;"))),
    );
    cases
}

fn function(scalar: Scalar, lanes: u32, isa: &str, cases: &[String]) -> String {
    assert!(cases.len() <= MOST_CASES);
    let outputs =
        TYPES.iter().filter(|ty| **ty == scalar || cases.iter().any(|case| case.contains(&format!("out_{ty}["))));
    let outputs = outputs.map(|ty| format!(", out_{ty}: {ty}[]")).join("");
    let body = cases.iter().enumerate().map(|(at, case)| case.replace("AT", &(256 * at).to_string())).join("\n");
    let shape = if lanes > 1 { "xL" } else { "" };
    let text = format!(
        "function T_L(n: i64, x: T[], y: T[], m: bool[], p: i32[], q: i64[]{outputs}) {{ version(isa({isa})) {{
            let a: T{shape} = x[ramp(0, 1, L)]; let b: T{shape} = x[ramp(65, 1, L)]; let c: T{shape} = y[ramp(2, 1, L)];
            let k: bool{shape} = m[ramp(0, 1, L)];\n{body} }} }}\n"
    );
    let mut text = text.replace("SEVEN", "broadcast(7_T, L)");
    if lanes == 1 {
        text = text.replace(", 1, L)", ")").replace(", L)", ")").replace("ramp(", "(").replace("broadcast(", "(");
    }
    text.replace('L', &lanes.to_string()).replace('T', &scalar.to_string())
}

/// Each type in a full register and in as many lanes as the widest type has, or with `EVERY_WIDTH` set, in all.
fn run(isa: &str, register: u32, scalars: bool) {
    let every_width = std::env::var_os("EVERY_WIDTH").is_some();
    let shapes = TYPES.into_iter().cartesian_product([1, 2, 4, 8, 16, 32, 64]).filter(|&(scalar, lanes)| {
        let usual = lanes * scalar.bytes() == register || lanes * 8 == register;
        if lanes == 1 { scalars } else { usual || (every_width && lanes * scalar.bytes() < register) }
    });
    let (texts, cases): (String, Vec<_>) = shapes
        .map(|(scalar, lanes)| {
            let cases = cases(scalar, lanes, register);
            (function(scalar, lanes, isa, &cases), cases)
        })
        .unzip();
    check(&format!("uir 1\n{texts}"), &[&[]], fill, |function, at| cases[function][at / 256].clone());
}

#[test]
fn baseline() {
    run("baseline", 16, true);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn avx2() {
    if is_x86_feature_detected!("avx2") {
        run("avx2", 32, false);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn avx512() {
    if is_x86_feature_detected!("avx512bw") {
        run("avx512", 64, false);
    }
}
