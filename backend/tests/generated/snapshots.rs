//! What the output looks like, without the runtime.

use crate::regions::marked;

fn without_runtime(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let generated = output.split("/* ---- Types and operations ---- */").nth(1).unwrap();
    itertools::join(generated.lines().filter(|line| !line.starts_with("#pragma")), "\n")
}

#[test]
fn a_threaded_kernel_in_the_users_file() {
    let source = "void add(int n, float *a) {\n    /*<*/for (int i = 0; i < n; i++) a[i] += 1;/*>*/\n}\n";
    let uir = "uir 1 function add(n: i32, a: f32[]) { version(pays(n > 32)) {
        for i in 0 .. i64!(n) step 8 thread(f64(n)) {
            version(isa(avx2)) {
                let m: boolx8 = ramp(0_i32, 1_i32, 8) < broadcast(n - i32!(i), 8);
                a[ramp(i, 1, 8) if m] = a[ramp(i, 1, 8) if m] + broadcast(1.0_f32, 8);
            } else {
                for j in i .. min(i +! 8, i64!(n)) { a[j] = a[j] + 1.0_f32; }
            }
        }
    } }";
    insta::assert_snapshot!(without_runtime(&backend::splice(
        source.as_bytes(),
        b"in.c",
        &marked(source, uir, &[&["n", "a"]])
    )));
}

#[test]
fn a_standalone_function() {
    let uir = "uir 1 function sum(n: i64, a: u8[][n], result total: i32) {
        for i: i32 in 1 .. n { reduce(+, total, i32(a[i64!(i -! 1), i64!(i)])); }
    }";
    insta::assert_snapshot!(without_runtime(&backend::standalone(&uir::text::parse(uir).unwrap()).unwrap()));
}

#[test]
fn a_file_without_regions_gains_one_line() {
    let output = backend::splice(b"\xef\xbb\xbfint a;\r\n", b"a\"b.c", &[]);
    assert_eq!(output, b"\xef\xbb\xbf#line 1 \"a\\\"b.c\"\nint a;\r\n");
}
