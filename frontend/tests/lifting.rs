//! C in, and a shape, a site or a refusal out.

use frontend::{Options, Region, Unit};
use uir::site::MacroState;
use uir::{LoopId, Origin, Param, StmtKind};

fn parse_files(files: &[(&str, &[u8])], args: &[&str]) -> Result<Unit, frontend::Error> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let options = Options { preprocessor_args: args.iter().map(Into::into).collect() };
    frontend::parse(&folder.path().join(files[0].0), &options)
}

fn parse(source: &str) -> Unit {
    parse_files(&[("in.c", source.as_bytes())], &[]).unwrap()
}

/// Lifts the last outermost loop.
fn try_lift(unit: &Unit) -> Result<Region, String> {
    let id = unit.loops().iter().rposition(|each| each.parent.is_none()).unwrap();
    let region = unit.lift(LoopId(id as u32)).map_err(|refusal| refusal.reason)?;
    uir::verify(&region.function).unwrap();
    Ok(region)
}

fn in_function(body: &str) -> String {
    format!(
        "int g; struct s {{ int n; int *d; }};\nvoid f(int *a, int *restrict b, int n, struct s *p) {{\n{body}\n}}\n"
    )
}

fn lift(source: &str) -> Region {
    try_lift(&parse(source)).unwrap()
}

fn signature(source: &str) -> String {
    let Region { function, site } = lift(source);
    let describe = |(param, argument): (&Param, &Vec<u8>)| {
        let kind = match *param {
            Param::Value(_) => "value",
            Param::Result(_) => "result",
            Param::Buffer(id) if function[id].held.is_some() => "held",
            Param::Buffer(id) if function[id].origin == Origin::Restrict => "restrict",
            Param::Buffer(id) if function[id].origin == Origin::Object => "object",
            Param::Buffer(_) => "pointer",
        };
        format!("{kind} {}", String::from_utf8_lossy(argument))
    };
    function.params.iter().zip(&site.arguments).map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn variables_are_passed_by_what_the_loop_does_with_them() {
    for (body, expected) in [
        ("int i, t; for (i = 0; i < n; i++) { t = a[i]; b[i] = t; }", "value n, pointer a, restrict b"),
        ("int i; for (i = 0; i < n; i++) a[i] = 0; g = i;", "result i, value n, pointer a"),
        ("int t = 1; for (int i = 0; i < n; i++) a[i] = t++;", "value n, value t, pointer a"),
        ("int t = 1; again: for (int i = 0; i < n; i++) t++; if (g) goto again;", "value n, result t"),
        ("int t; again: for (int i = 0; i < n; i++) a[i] = t = i; if (g) goto again;", "value n, pointer a"),
        ("int t = 0; a = &t; for (int i = 0; i < g; i++) t++;", "value g, held &g, result t, held &t"),
        ("b = a; for (int i = 0; i < n; i++) b[i] = 0;", "value n, pointer b"),
        ("for (int i = 0; i < *b; i++) a[i] = 0;", "held b, value b[0], pointer a"),
        ("for (int i = 0; i < p->n; i++) p->d[i] = 0;", "held &p->n, value p->n, pointer p->d, held &p->d"),
        ("g = p->n; for (int i = 0; i < n; i++) if (i) p->d[i] = 0;", "value n, pointer p->d, held &p->d"),
        ("for (int i = 0; i < n; i++) if (i) p->d[i] = 0;", "value n, pointer p"),
        ("switch (g) { case 0: g = p->n; } for (int i = 0; i < n; i++) if (i) p->d[i] = 0;", "value n, pointer p"),
        ("for (int i = 0; i < n; i++) *a++ = 0; *a = 1;", "value n, pointer a, result &a"),
        (
            "for (int i = 0; i < n; i++) { int *t = a; a[i] = i; a = b; b = t; } *a = 1;",
            "value n, value (unsigned long)b, value (unsigned long)a, pointer a, pointer b, result &a",
        ),
        ("g = p->n; for (int i = 0; i < n; i++) p->n += i;", "value n, held &p->n, result p->n"),
        ("for (int i = 0; i < b[1]; i++) a[i] = 0;", "held &b[1], value b[1], pointer a"),
        ("int t[2]; for (int i = 0; i < n; i++) { t[1] = i; a[i] = t[1]; }", "value n, pointer a"),
        ("for (int i = 0; i < n; i++) if (i) a[i] = p->n;", "value n, pointer &p->n, pointer a"),
    ] {
        assert_eq!(signature(&in_function(body)), expected, "{body}");
    }
    let aliased = "int u[9]; extern int v[9] __attribute__((alias(\"u\"))); void f(void) { for (int i = 0; i < 9; i++) u[i] = v[i]; }";
    assert_eq!(signature(aliased), "pointer v, object u");
}

#[test]
fn loops_are_counted_where_they_can_be() {
    for (body, expected) in [
        ("for (int i = n; 0 <= i; i -= 3) a[i] = 0;", "for"),
        ("for (unsigned i = 0; i < (unsigned)n; i++) a[i] = 0;", "for"),
        ("for (unsigned i = 0; i <= (unsigned)n; i++) a[i] = 0;", "assume for"),
        ("for (unsigned long k = (unsigned)n; k-- > 0;) a[k] = 0;", "for"),
        ("for (int i = 0; i != n; i++) a[i] = 0;", "assume for"),
        ("for (int *q = a; q < a + n; q++) *q = 0;", "for"),
        ("for (int i = 0; i < n; i++) { if (b[i]) continue; a[i] = 0; }", "for"),
        ("for (int i = 0; i < n; i++) { if (b[i]) break; a[i] = 0; }", "label for"),
        ("for (int i = 0; i < n; i++) switch (b[i]) { case 1: case 2: a[i] = 0; break; default: g++; }", "for"),
        ("for (int i = 0; i < n; i++) { if (b[i]) goto x; g++; goto y; x: g--; y:; }", "for"),
        ("for (int i = 0; i < a[0]; i++) a[i] = 0;", "while"),
        ("for (int i = 1; i < n; i *= 2) a[i] = 0;", "while"),
    ] {
        let mut shape = Vec::new();
        uir::each_stmt(&lift(&in_function(body)).function.body, &mut |stmt| match stmt.kind {
            StmtKind::For(_) => shape.push("for"),
            StmtKind::While { .. } => shape.push("while"),
            StmtKind::Assume(_) => shape.push("assume"),
            StmtKind::Labelled(..) => shape.push("label"),
            _ => {}
        });
        assert_eq!(shape.join(" "), expected, "{body}");
    }
}

#[test]
fn refusals_name_their_cause() {
    let each = "for (int i = 0; i < n; i++)";
    for (source, expected) in [
        (format!("int *f(int *a, int n) {{ {each} if (a[i]) return 0; return a; }}"), "`return` leaves"),
        (in_function(&format!("{each} {{ back: if (a[i]--) goto back; }}")), "backwards"),
        (
            format!("#include <stdlib.h>\nvoid f(int *p, int n) {{ {each} {{ int *t = malloc(8); p = t; *p = 0; }} }}"),
            "outlive",
        ),
        (in_function(&format!("{each} *(volatile int *)a = i;")), "volatile"),
        (in_function(&format!("{each} {{ static int s; s++; }}")), "`static`"),
        (in_function(&format!("{each} (i ? a : b)[i] = 0;")), "within one array"),
        (in_function(&format!("{each} if (a[i]) {{ int *t = a; a = p->d; p->d = t; }}")), "just once in each step"),
        (in_function(&format!("{each} __builtin_memcpy(a + i * n, b, n);")), "only copies"),
        (in_function(&format!("{each} __builtin_memmove(a + i, a + g, 8), g++;")), "direction"),
        (in_function(&format!("{each} {{ struct s v = {{i}}; a[i] = v.n; }}")), "starts as null"),
        (in_function(&format!("struct t {{ char c; int k; }} *q = (void *)a; {each} q[i] = q[0];")), "padding"),
        (in_function(&format!("{each} {{ if (i) a = b + 1; a[i] = 0; }}")), "within one array"),
        (in_function(&format!("{each} *(a = b + i) = 0; *a = 1;")), "read afterwards"),
        (in_function(&format!("switch (g) {{ case 0: {each} {{ case 1: g++; }} }}")), "`case`"),
        (in_function(&format!("{each} __asm__ volatile(\"\" : \"+r\"(n));")), "`asm`"),
        (in_function(&format!("{each} a[i] = __COUNTER__;")), "__COUNTER__"),
        (in_function(&format!("void *l = &&x; x: {each} a[i] = 0;")), "syntax"),
        (
            in_function(&format!("#ifndef AND_MORE\n#define AND_MORE ; g++;\n#endif\n{each} a[i] = 0 AND_MORE")),
            "macro hides",
        ),
        (in_function(&format!("#define n (n + 1)\n{each} a[i] = 0;")), "also a macro"),
        (format!("inline void f(int *a, int n) {{ {each} a[i] = 0; }}"), "`inline`"),
        (format!("__attribute__((optimize(\"Ofast\"))) void f(int *a, int n) {{ {each} a[i] = 0; }}"), "`optimize`"),
        (format!("double sqrt(double); void f(double *a, int n) {{ {each} a[i] = sqrt(i); }}"), "calls `sqrt`"),
        (
            format!("int h(int x) {{ return x ? h(x - 1) : 0; }} void f(int *a, int n) {{ {each} a[i] = h(i); }}"),
            "recursive",
        ),
        (format!("int g; int h(void) {{ return g; }} void f(int g, int n) {{ {each} g += h(); }}"), "cannot be named"),
        (format!("int g; int h(void) {{ return g++; }} void f(int n) {{ {each} g = g + h(); }}"), "order"),
        (
            format!("typedef int v __attribute__((vector_size(16))); void f(v *a, int n) {{ {each} a[i] += 1; }}"),
            "type other",
        ),
    ] {
        let reason = try_lift(&parse(&source)).map(|region| region.function.to_string()).unwrap_err();
        assert!(reason.contains(expected), "{source}\n{reason}");
    }
}

#[test]
fn odd_declarations_cost_nothing_else() {
    let source = "#include <math.h>\n#include <stdatomic.h>\n#include <complex.h>
        typedef int T; struct __attribute__((packed)) s { char c; int v[9]; } s; __int128 wide; __thread int own;
        void other(void) { __label__ l; l:; }
        void f(int T, int *b, int größe) { __auto_type z = wide ?: 1; [[maybe_unused]] int u;
            for (int i = 0; i < größe; i++) s.v[i] = (T)*b[i] + own; }";
    assert_eq!(signature(source), "value größe, value T, value own, held &own, pointer b, object s.v");
}

#[test]
fn a_struct_may_use_its_own_typedef() {
    let source = "typedef struct node node; struct node { node *next; int n; };
        void f(node *p, int *a) { for (int i = 0; i < p->next->n; i++) a[i] = 0; }";
    assert_eq!(signature(source), "held &p->next->n, value p->next->n, pointer a, held &p->next");
}

#[test]
fn library_macros_become_plain_calls_and_constants() {
    let source = "#include <float.h>\n#include <math.h>
        void f(double *a) { int k = 2; for (int i = 0; i < 9; i++) a[i] = a[i] < DBL_EPSILON ? NAN : pow(a[i], k); }";
    let text = lift(source).function.to_string();
    assert!(text.contains("< 2.220446049250313e-16") && text.contains(", 2.0)"), "{text}");
}

#[test]
fn spans_and_positions_are_exact() {
    let source = b"\xef\xbb\xbf#define MAX(x, y) ((x) > (y) ? (x) : (y))\r\n#define FOR(i) for (int i = 1; i < 9; i++)\r\n\
        #define AT(i) a[i][0]\r\nvoid f(int a[][9]) { /* \xe9 */\r\n#line 70 \"x.y\"\r\n;\r\n#if 1\r\n#pragma GCC ivdep\r\n#endif\r\n\
        FOR(j) a[1][\\\r\nj] = MAX(a[1][j - 1],\r\n AT(j)); }";
    let unit = parse_files(&[("odd \"name\\.c", source)], &[]).unwrap();
    let Region { function, site } = try_lift(&unit).unwrap();
    let mut quoted = std::collections::BTreeSet::new();
    uir::each_access(&function.body, &mut |access, _| _ = quoted.insert(&source[access.span.range()]));
    assert_eq!(Vec::from_iter(quoted), [&b"AT(j)"[..], b"a[1][\\\r\nj]", b"a[1][j - 1]"]);
    assert!(source[site.start.offset..].starts_with(b"#if 1") && &source[site.end.offset..] == b" }");
    assert_eq!(
        (site.start.line, site.end.line, &site.end.file[..], unit.loops()[0].line),
        (71, 76, &b"\"x.y\""[..], 10)
    );
}

#[test]
fn only_the_macros_that_matter_are_listed() {
    let header = b"#ifndef STEP\n#define STEP 1\n#endif\n#ifdef WIDE\ntypedef long T;\n#else\ntypedef int T;\n#endif
        #ifdef UNUSED\nint other;\n#endif\n";
    let source =
        b"#include <assert.h>\n#include <stdio.h>\n#include \"h.h\"\nvoid f(T *a, int n) { int i; assert(n > 0);
        for (i = 0; i < n; i += STEP) a[i] = K;
        #ifdef VERBOSE\nprintf(\"%d\", n);\n#endif\n#ifdef LAST\nprintf(\"%d\", i);\n#endif\n}";
    let unit = parse_files(&[("in.c", source), ("h.h", header)], &["-DK=2 + 3", "-DOTHER"]).unwrap();
    let macros = try_lift(&unit).unwrap().site.macros;
    assert_eq!(macros.iter().map(|each| &*each.name).collect::<Vec<_>>(), ["K", "LAST", "STEP", "WIDE", "f", "printf"]);
    assert_eq!(macros[0].state, MacroState::Expands { probe: "K".into(), literal: b"\"2 + 3\"".into() });
}

#[test]
fn bad_input_is_one_clear_error() {
    let message = |source: &[u8]| parse_files(&[("in.c", source)], &[]).err().unwrap().to_string();
    assert!(message(b"\nint f(void) { return x; }").contains("in.c:2:"));
    assert!(message(b"#include \"absent.h\"").contains("absent.h"));
    assert!(frontend::parse("absent.c".as_ref(), &Options::default()).err().unwrap().to_string().contains("absent.c"));
}

#[test]
fn deep_nesting_is_lifted_or_refused() {
    for (open, close, depth, lifts) in [
        ("(", ")", 150, true),
        ("(", ")", 250, false),
        ("a[", "]", 8, true),
        ("a[", "]", 60, false),
        ("(int)", "", 150, true),
        ("(*(a + ", "))", 40, true),
        ("({ ", "; })", 40, true),
        ("n ? 1 : ", "", 150, true),
        ("n + ", "", 3000, false),
        ("g = ", "", 3000, false),
    ] {
        let source =
            in_function(&format!("for (int i = 0; i < n; i++) b[i] = {}i{};", open.repeat(depth), close.repeat(depth)));
        assert_eq!(try_lift(&parse(&source)).is_ok(), lifts, "{open} {depth}");
    }
}
