//! The reported dependences of random affine nests, against those found by running every iteration.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::harness::Sandbox;

const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// Subscripts stay within this of the middle of each dimension.
const REACH: i64 = 200;

/// The terms for counters that are not in scope count as zero.
#[derive(Clone, Debug)]
struct Affine {
    constant: i64,
    size: i64,
    counters: [i64; 3],
}

#[derive(Clone, Debug)]
enum Node {
    /// Runs between `low` and `high` inclusive, starting at `high` if the step is negative.
    Loop { low: Affine, high: Affine, step: i64, body: Vec<Node> },
    /// The first access is stored to and the others are added up. One subscript means `a`, two mean `b`.
    Statement(Vec<Vec<Affine>>),
}

fn affine(
    constant: std::ops::Range<i64>,
    size: &'static [i64],
    counter: &'static [i64],
) -> impl Strategy<Value = Affine> {
    (constant, select(size), proptest::array::uniform3(select(counter))).prop_map(|(constant, size, counters)| Affine {
        constant,
        size,
        counters,
    })
}

fn counted(levels: usize) -> BoxedStrategy<Node> {
    let subscript = affine(-2..3, &[0, 0, 0, 0, 0, 1], &[0, 0, 0, 1, 1, 1, -1, 2]);
    let statement = prop::collection::vec(prop::collection::vec(subscript, 1..=2), 1..=3).prop_map(Node::Statement);
    let inner = if levels == 1 { statement.boxed() } else { prop_oneof![statement, counted(levels - 1)].boxed() };
    let (low, high) = (affine(-1..2, &[0], &[0, 0, 0, 1]), affine(0..4, &[0, 1, 1], &[0, 0, 0, 0, 1, -1]));
    (low, high, select(&[1, 1, 1, -1, -1, 2, 3, -2][..]), prop::collection::vec(inner, 1..=2))
        .prop_map(|(low, high, step, body)| Node::Loop { low, high, step, body })
        .boxed()
}

impl Affine {
    fn value(&self, size: i64, counters: &[i64]) -> i64 {
        self.constant + self.size * size + self.counters.iter().zip(counters).map(|(a, b)| a * b).sum::<i64>()
    }

    fn text(&self, depth: usize) -> String {
        let terms = self.counters.iter().zip(COUNTERS).take(depth).chain([(&self.size, "n")]);
        let terms = terms.filter(|term| *term.0 != 0).map(|(factor, name)| format!("{factor} * {name}"));
        terms.chain([self.constant.to_string()]).join(" + ")
    }
}

impl Node {
    /// Each loop and each access has a line to itself, by which the report names it.
    fn lines(&self, depth: usize) -> Vec<String> {
        match self {
            Self::Loop { low, high, step, body } => {
                let (counter, low, high) = (COUNTERS[depth], low.text(depth), high.text(depth));
                let (start, test, end) = if *step > 0 { (low, "<=", high) } else { (high, ">=", low) };
                let header = format!("for (int {counter} = {start}; {counter} {test} {end}; {counter} += {step}) {{");
                let body = body.iter().flat_map(|node| node.lines(depth + 1));
                [header].into_iter().chain(body).chain(["}".into()]).collect()
            }
            Self::Statement(accesses) => {
                let lines = accesses.iter().enumerate().map(|(position, index)| {
                    let subscripts = index.iter().map(|each| format!("[{} + {REACH}]", each.text(depth))).join("");
                    format!("{}{subscripts} {}", ["a", "b"][index.len() - 1], if position == 0 { "=" } else { "+" })
                });
                lines.chain(["1.0;".into()]).collect()
            }
        }
    }
}

/// An execution of an access.
struct Touch {
    line: usize,
    writes: bool,
    /// For each loop around it, the loop's line and how far that loop has come.
    iterations: Vec<(usize, i64)>,
}

/// The carrying loop's line, the kind, the source's line and the sink's line.
type Key = (usize, String, usize, usize);

#[derive(Default)]
struct Enumeration {
    size: i64,
    counters: Vec<i64>,
    iterations: Vec<(usize, i64)>,
    cells: HashMap<Vec<i64>, Vec<Touch>>,
}

impl Enumeration {
    fn execute(&mut self, node: &Node, line: usize) {
        match node {
            Node::Loop { low, high, step, body } => {
                let (low, high) = (low.value(self.size, &self.counters), high.value(self.size, &self.counters));
                for (trip, moved) in (0..).zip((0..=high - low).step_by(step.unsigned_abs() as usize)) {
                    let counter = if *step > 0 { low + moved } else { high - moved };
                    self.counters.push(counter);
                    self.iterations.push((line, if step.abs() == 1 { counter * step } else { trip }));
                    body.iter().fold(line + 1, |line, node| {
                        self.execute(node, line);
                        line + node.lines(self.counters.len()).len()
                    });
                    self.counters.pop();
                    self.iterations.pop();
                }
            }
            // The order within one execution does not matter, since no loop carries those dependences.
            Node::Statement(accesses) => {
                for (position, index) in accesses.iter().enumerate() {
                    let cell: Vec<_> = index.iter().map(|each| each.value(self.size, &self.counters)).collect();
                    assert!(cell.iter().all(|subscript| subscript.abs() < REACH));
                    let touch =
                        Touch { line: line + position, writes: position == 0, iterations: self.iterations.clone() };
                    self.cells.entry(cell).or_default().push(touch);
                }
            }
        }
    }

    /// The distances that occur in each common loop, for each carried dependence.
    fn dependences(nest: &Node, size: i64) -> BTreeMap<Key, Vec<BTreeSet<i64>>> {
        let mut enumeration = Self { size, ..Self::default() };
        enumeration.execute(nest, 2);
        let mut found = BTreeMap::new();
        for (source, sink) in enumeration.cells.values().flat_map(|touches| touches.iter().tuple_combinations()) {
            let kind = match (source.writes, sink.writes) {
                (true, true) => "output",
                (true, false) => "flow",
                (false, true) => "anti",
                (false, false) => continue,
            };
            let common = source.iterations.iter().zip(&sink.iterations).take_while(|(a, b)| a.0 == b.0);
            let distances: Vec<_> = common.map(|(a, b)| (a.0, b.1 - a.1)).collect();
            let Some(&(carrier, _)) = distances.iter().find(|(_, distance)| *distance != 0) else { continue };
            let key = (carrier, kind.into(), source.line, sink.line);
            let sets = found.entry(key).or_insert_with(|| vec![BTreeSet::new(); distances.len()]);
            sets.iter_mut().zip(distances).for_each(|(set, (_, distance))| _ = set.insert(distance));
        }
        found
    }
}

/// A direction and a distance for each common loop.
type Vectors = Vec<(String, Option<i64>)>;

fn summarize(distances: &BTreeSet<i64>) -> (String, Option<i64>) {
    let occurs = |sign| distances.iter().any(|distance| 0.cmp(distance) == sign);
    let signs = [(Ordering::Less, "<"), (Ordering::Greater, ">"), (Ordering::Equal, "=")];
    let direction = signs.iter().filter(|sign| occurs(sign.0)).map(|sign| sign.1).join("");
    (if direction.starts_with("<>") { "*".into() } else { direction }, distances.iter().copied().exactly_one().ok())
}

/// The program, and its report. The nest starts on line 2.
fn reported(nest: &Node, size: Option<i64>) -> (String, BTreeMap<Key, Vectors>) {
    let header = size.map_or("void f(int n) {".into(), |size| format!("enum {{ n = {size} }}; void f(void) {{"));
    let program = format!("double a[{0}], b[{0}][{0}]; {header}\n{1}\n}}\n", 2 * REACH, nest.lines(0).join("\n"));
    let line = |place: &serde_json::Value| place["line"].as_u64().unwrap() as usize;
    let mut listed = BTreeMap::new();
    for each in Sandbox::with("in.c", &program).report(&["in.c"]) {
        for entry in each["dependences"].as_array().unwrap() {
            let key =
                (line(&each), entry["kind"].as_str().unwrap().into(), line(&entry["source"]), line(&entry["sink"]));
            let vectors = entry["direction"].as_array().unwrap().iter().zip_eq(entry["distance"].as_array().unwrap());
            let vectors = vectors.map(|(direction, distance)| (direction.as_str().unwrap().into(), distance.as_i64()));
            assert!(listed.insert(key, vectors.collect()).is_none(), "{entry} is listed twice for\n{program}");
        }
    }
    (program, listed)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(64, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn constant_sizes_give_exactly_the_enumerated_dependences(nest in counted(3), size in 2..6_i64) {
        let (program, listed) = reported(&nest, Some(size));
        let found = Enumeration::dependences(&nest, size).into_iter();
        let found: BTreeMap<_, Vectors> = found.map(|(key, sets)| (key, sets.iter().map(summarize).collect())).collect();
        prop_assert_eq!(listed, found, "in\n{}", program);
    }

    #[test]
    fn symbolic_sizes_cover_the_enumerated_dependences(nest in counted(3)) {
        let (program, listed) = reported(&nest, None);
        for (key, sets) in [0, 1, 3, 5].into_iter().flat_map(|size| Enumeration::dependences(&nest, size)) {
            prop_assert!(listed.contains_key(&key), "{:?} is missing in\n{}", key, program);
            for ((direction, distance), set) in listed[&key].iter().zip_eq(&sets) {
                let (signs, only) = summarize(set);
                let covers = (direction == "*" || direction.contains(&signs)) && distance.is_none_or(|d| only == Some(d));
                prop_assert!(covers, "{:?} has distances {:?}, not {:?}, in\n{}", key, sets, listed[&key], program);
            }
        }
    }
}
