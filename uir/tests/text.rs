//! The text form: exact round trips, conveniences and errors.

use uir::text::{MAX_DEPTH, parse, print};
use uir::{Expr, Function, Scalar, Span, Stmt, StmtKind};

const EVERYTHING: &str = include_str!("everything.uir");

fn error(body: &str) -> String {
    parse(&format!("uir 1\nfunction f(n: i32, a: f64[]) {{\n{body}\n}}")).unwrap_err().to_string()
}

#[test]
fn a_stored_file_prints_as_it_was_written() {
    let functions = parse(EVERYTHING).unwrap();
    assert_eq!(print(&functions), EVERYTHING);
    functions.iter().for_each(|function| uir::verify(function).unwrap());
}

#[test]
fn display_leaves_out_spans_and_numbering() {
    let shown: String = parse(EVERYTHING).unwrap().iter().map(Function::to_string).collect();
    assert!(!shown.contains('@') && !shown.contains("variables("), "{shown}");
}

#[test]
fn any_name_and_any_float_survives() {
    let names =
        ["", "x", "x", "x#2", "inf", "nan", "inf_f32", "information", "ld", "min", "f64", "é\0\\", "a b", "//", "else"];
    let floats = [0, 1, 1 << 63, 0x7ff0_0000_0000_0001, u64::MAX, f64::MAX.to_bits(), 0.1_f64.to_bits()];
    let mut function = Function::default();
    for (name, bits) in names.into_iter().zip(floats.into_iter().cycle()) {
        let var = function.add_variable(name, Scalar::F64);
        let kinds = [
            StmtKind::Let(var, Expr::float(f64::from_bits(bits), Scalar::F64)),
            StmtKind::Assign(var, function.read(var)),
        ];
        function.body.extend(kinds.map(|kind| Stmt::new(kind, Span::default())));
        function.body.push(Stmt::new(StmtKind::If(Expr::boolean(true), vec![], vec![]), Span::default()));
    }
    let functions = [function];
    assert_eq!(parse(&print(&functions)).unwrap(), functions);
}

#[test]
fn types_may_be_left_out() {
    let text = "uir 1 function f(x: f32,) { let y = 2 * x; // twice\n for i in 0..3 loop {} }";
    assert_eq!(
        parse(text).unwrap()[0].to_string(),
        "function f(x: f32) {\n  let y: f32 = 2.0 * x;\n  for i in 0 .. 3 {\n  }\n}\n"
    );
}

#[test]
fn errors_say_what_and_where() {
    assert_eq!(error("a[0] = m;"), "3:8: no variable `m` is declared");
    assert_eq!(error("let x = n + 0.5;"), "3:13: this number is not a value of type i32");
    assert_eq!(error("let x: u8 = 256;"), "3:13: this number is not a value of type u8");
    assert_eq!(error("let n = 1.0;"), "3:5: `n` was declared before with another type");
    assert_eq!(error("let x = 1"), "4:1: expected `;`, found `}`");
    assert_eq!(error("let x = $;"), "3:9: expected an expression, found `$`");
    assert_eq!(error("let x = launch(1);"), "3:9: there is no operation `launch`");
    assert_eq!(
        parse("uir 2 $").unwrap_err().to_string(),
        "1:5: this file has UIR version 2, but only version 1 can be read"
    );
    assert_eq!(
        parse("").unwrap_err().to_string(),
        "1:1: expected `uir 1` at the start of a UIR file, found the end of the file"
    );
}

#[test]
fn nesting_is_limited() {
    let check = || {
        for unit in ["(", "-", "a[", "n + ", "true ? n : "] {
            assert!(error(&format!("let x = {}", unit.repeat(10 * MAX_DEPTH))).contains("levels deep"), "{unit}");
        }
        assert!(error(&"if true {".repeat(10 * MAX_DEPTH)).contains("levels deep"));
        let chains = (0..100).fold("n".to_string(), |inner, _| format!("({inner}{})", " + n".repeat(100)));
        assert!(error(&format!("let x = {chains};")).contains("levels deep"));
    };
    std::thread::Builder::new().stack_size(64 << 20).spawn(check).unwrap().join().unwrap();
}

#[test]
fn damaged_files_are_refused_or_round_trip() {
    for cut in 0..EVERYTHING.len() {
        for damaged in [EVERYTHING[..cut].to_string(), format!("{}{}", &EVERYTHING[..cut], &EVERYTHING[cut + 1..])] {
            let Ok(functions) = parse(&damaged) else { continue };
            if functions.iter().all(|function| uir::verify(function).is_ok()) {
                assert_eq!(parse(&print(&functions)).unwrap(), functions);
            }
        }
    }
}
