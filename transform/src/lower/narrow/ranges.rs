//! The values that the integer variables of a block can take.

use std::collections::BTreeMap;

use uir::{Expr, For, LabelId, Stmt, StmtKind, VarId};

/// The least and the greatest value.
pub type Range = (i128, i128);

/// Loops are followed round by round, as long as a nest has at most this many rounds in all.
const MOST_ROUNDS: i128 = 256;

/// A variable without an entry can have any value of its type.
#[derive(Clone, Default, PartialEq)]
pub struct Ranges(BTreeMap<VarId, Range>);

pub fn hull(a: Range, b: Range) -> Range {
    (a.0.min(b.0), a.1.max(b.1))
}

impl Ranges {
    /// For each variable that the block declares, a range that holds everywhere.
    pub fn of(block: &[Stmt]) -> Self {
        let mut walk = Walk::default();
        walk.block(block, &mut Self::default(), 1);
        walk.ever
    }

    pub fn range(&self, expr: &Expr) -> Range {
        expr.range_given(&|var| self.0.get(&var).copied())
    }

    fn join(&mut self, other: &Self) {
        self.0.retain(|var, _| other.0.contains_key(var));
        self.0.iter_mut().for_each(|(var, range)| *range = hull(*range, other.0[var]));
    }
}

#[derive(Default)]
struct Walk {
    ever: Ranges,
    exits: BTreeMap<LabelId, Vec<Ranges>>,
}

impl Walk {
    fn set(&mut self, var: VarId, range: Range, now: &mut Ranges) {
        now.0.insert(var, range);
        self.ever.0.entry(var).and_modify(|ever| *ever = hull(*ever, range)).or_insert(range);
    }

    /// `rounds` is how often the enclosing loops repeat the block.
    fn block(&mut self, block: &[Stmt], now: &mut Ranges, rounds: i128) {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Let(var, value) if value.ty.scalar.is_integer() => self.set(*var, now.range(value), now),
                StmtKind::Assign(var, value) if self.ever.0.contains_key(var) => self.set(*var, now.range(value), now),
                StmtKind::Reduce(var, op, value) if self.ever.0.contains_key(var) => {
                    self.set(*var, now.range(&Expr::binary(*op, Expr::var(*var, value.ty), value.clone())), now);
                }
                StmtKind::For(For { var, start, end, step, body, .. }) => {
                    let (least, greatest) = hull(now.range(start), now.range(end));
                    self.set(*var, (least, greatest), now);
                    let stride = i128::from(step.unsigned_abs());
                    self.repeat(body, now, (greatest - least + stride - 1) / stride, rounds);
                }
                StmtKind::While { body, .. } => self.repeat(body, now, i128::MAX, rounds),
                StmtKind::Labelled(label, body) => {
                    self.block(body, now, rounds);
                    self.exits.remove(label).iter().flatten().for_each(|left| now.join(left));
                }
                StmtKind::Exit(label) => self.exits.entry(*label).or_default().push(now.clone()),
                StmtKind::If(_, a, b) | StmtKind::Version { fast: a, fallback: b, .. } => {
                    let mut other = now.clone();
                    self.block(a, now, rounds);
                    self.block(b, &mut other, rounds);
                    now.join(&other);
                }
                _ => {}
            }
        }
    }

    /// In a loop that is too long to follow, nothing is known of what it changes.
    fn repeat(&mut self, body: &[Stmt], now: &mut Ranges, trips: i128, rounds: i128) {
        let is_short = trips <= MOST_ROUNDS / rounds;
        if !is_short {
            uir::Usage::of(body).changed.iter().for_each(|var| _ = now.0.remove(var));
        }
        let trips = if is_short { trips.max(1) } else { 1 };
        for _ in 0..trips {
            let before = now.clone();
            self.block(body, now, rounds * trips);
            now.join(&before);
            if *now == before {
                break;
            }
        }
    }
}
