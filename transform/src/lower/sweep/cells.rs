//! Which cell of memory each lane of each access touches at each step of a loop, relative to the other accesses.
//!
//! Offsets that differ by constants and by multiples of one symbolic pitch, such as a row's length, are compared as
//! if the pitch were huge. That is exact for nearby steps under [`Cells::conditions`].

use std::collections::BTreeSet;

use itertools::Itertools;
use uir::polynomial::Polynomial;
use uir::{
    Access, Assumption, BinaryOp, BufferId, CompareOp, Expr, ExprKind, For, Function, Scalar, Stmt, StmtKind, Type,
    Usage, VarId,
};

/// Only steps that are less than this far apart may be compared.
pub const WINDOW: u32 = 16;
/// What stands for a symbolic pitch, and the largest constant that is safe beside it.
const PITCH: i128 = 1 << 80;
const NEAR: i128 = 1 << 40;

/// The pairs of buffers that may be one, as in a call in place.
pub struct Aliases(BTreeSet<[BufferId; 2]>);

impl Aliases {
    pub fn of(body: &[Stmt]) -> Self {
        let mut pairs = BTreeSet::new();
        uir::each_stmt(body, &mut |stmt| {
            let StmtKind::Version { assumptions, .. } = &stmt.kind else { return };
            for assumption in assumptions {
                if let Assumption::Disjoint { footprints, unless_same: true } = assumption {
                    let [a, b] = footprints.each_ref().map(|footprint| footprint.buffer);
                    pairs.extend([[a, b], [b, a]]);
                }
            }
        });
        Self(pairs)
    }

    pub fn may_share(&self, a: BufferId, b: BufferId) -> bool {
        a == b || self.0.contains(&[a, b])
    }
}

/// The offset of an access is `base + lane * across + step * along`.
#[derive(Clone)]
pub struct Course {
    pub base: Polynomial,
    pub across: Polynomial,
    pub along: Polynomial,
}

pub struct Touch {
    pub access: Access,
    pub ty: Type,
    pub written: bool,
    /// The statement of the loop's body that it is in.
    pub position: usize,
    /// Whether every step runs it, and under the same mask.
    pub certain: bool,
    pub strided: bool,
    pub course: Option<Course>,
}

/// The accesses of a loop that counts up by one, in the order in which they run.
pub struct Cells<'a> {
    pub touches: Vec<Touch>,
    aliases: &'a Aliases,
}

/// A course as numbers, in which the other access of a pair starts at 0.
#[derive(Clone, Copy)]
pub struct Track {
    base: i128,
    across: i128,
    along: i128,
    lanes: u32,
}

impl Track {
    pub fn cell(self, lane: u32, step: i64) -> i128 {
        self.base + i128::from(lane) * self.across + i128::from(step) * self.along
    }

    /// The last lane that touches a cell at a step.
    pub fn lane(self, cell: i128, step: i64) -> Option<u32> {
        let distance = cell - self.cell(0, step);
        let lane = if self.across == 0 { self.lanes as i128 - 1 } else { distance / self.across };
        (lane * self.across == distance && (0..self.lanes.into()).contains(&lane)).then_some(lane as u32)
    }
}

/// Two accesses side by side.
pub struct Pair {
    pub tracks: [Track; 2],
    /// The symbolic pitch, and the magnitude that it must exceed.
    pitch: Option<(Polynomial, i128)>,
}

impl<'a> Cells<'a> {
    pub fn of(function: &Function, each: &For, aliases: &'a Aliases) -> Self {
        let usage = Usage::of(&each.body);
        let is_steady = |expr: &Expr| {
            let moves = |var: VarId| var == each.var || usage.declared.contains(&var) || usage.changed.contains(&var);
            !expr.any(&|expr| expr.is_guarded() || expr.as_var().is_some_and(moves))
        };
        let mut touches = Vec::new();
        for (position, stmt) in each.body.iter().enumerate() {
            let mut sure = Vec::new();
            stmt.exprs().into_iter().for_each(|expr| unconditional_loads(expr, &mut sure));
            sure.extend(if let StmtKind::Store(access, _) = &stmt.kind { Some(access) } else { None });
            uir::each_access(std::slice::from_ref(stmt), &mut |access, written| {
                let lanes = access.index.iter().map(|subscript| subscript.ty.lanes).max().unwrap_or(1);
                let always = sure.iter().any(|other| std::ptr::eq(*other, access));
                touches.push(Touch {
                    access: access.clone(),
                    ty: Type { scalar: function[access.buffer].element, lanes },
                    written,
                    position,
                    certain: always && access.mask.as_deref().is_none_or(is_steady),
                    strided: is_strided(function, access),
                    course: course(function, access, each.var, &is_steady),
                });
            });
        }
        let distinct = |touch: &Touch| (touch.position, touch.written, touch.certain, touch.access.clone());
        Self { touches: touches.into_iter().unique_by(distinct).collect(), aliases }
    }

    /// The accesses that may be to the same memory as this one, itself included.
    pub fn rivals(&self, at: usize) -> impl Iterator<Item = usize> {
        let buffer = self.touches[at].access.buffer;
        self.touches.iter().positions(move |other| self.aliases.may_share(buffer, other.access.buffer))
    }

    /// `None` if nothing is known of how the two lie.
    pub fn pair(&self, a: usize, b: usize) -> Option<Pair> {
        let (a, b) = (&self.touches[a], &self.touches[b]);
        let (first, second) = (a.course.as_ref()?, b.course.as_ref()?);
        let terms = [&first.across, &first.along, &(&second.base - &first.base), &second.across, &second.along];
        let pitch = terms.into_iter().find(|term| term.as_constant().is_none());
        let split = |term: &Polynomial| {
            let (rows, rest) = term.divide(pitch.unwrap_or(&Polynomial::default()));
            Some((rows.as_constant()?, rest.as_constant()?)).filter(|(rows, rest)| rows.abs().max(rest.abs()) < NEAR)
        };
        let parts: Vec<_> = terms.into_iter().map(split).collect::<Option<_>>()?;
        let weights = [a.ty.lanes, WINDOW, 1, b.ty.lanes, WINDOW];
        let spread = parts.iter().zip(weights).map(|((_, rest), weight)| rest.abs() * i128::from(weight)).sum();
        let number = |at: usize| parts[at].0 * PITCH + parts[at].1;
        // Accesses that move apart come closer at some other step than those that are compared.
        (number(1) == number(4)).then(|| Pair {
            tracks: [
                Track { base: 0, across: number(0), along: number(1), lanes: a.ty.lanes },
                Track { base: number(2), across: number(3), along: number(4), lanes: b.ty.lanes },
            ],
            pitch: pitch.map(|pitch| (pitch.clone(), spread)),
        })
    }

    /// What must hold for cells that seem different from a stored one to be so.
    pub fn conditions(&self) -> Vec<Expr> {
        let stores = self.touches.iter().positions(|touch| touch.written);
        let pairs = stores.flat_map(|a| self.rivals(a).flat_map(move |b| [self.pair(a, b), self.pair(b, a)]));
        let pitches = pairs.flatten().filter_map(|pair| pair.pitch).sorted().rev().dedup_by(|a, b| a.0 == b.0);
        let is_wide = |(pitch, spread): (Polynomial, i128)| {
            let beyond = |op, bound| Expr::compare(op, pitch.to_expr(Scalar::I64), Expr::int(bound, Scalar::I64));
            Expr::binary(BinaryOp::Or, beyond(CompareOp::Gt, spread), beyond(CompareOp::Lt, -spread))
        };
        pitches.map(is_wide).collect()
    }
}

pub fn unconditional_loads<'a>(expr: &'a Expr, loads: &mut Vec<&'a Access>) {
    match &expr.kind {
        ExprKind::Select(condition, ..) if !condition.ty.is_vector() => return unconditional_loads(condition, loads),
        ExprKind::Load(access) => loads.push(access),
        _ => {}
    }
    expr.operands().into_iter().for_each(|operand| unconditional_loads(operand, loads));
}

/// A subscript's value in the first lane, and its step to the next.
pub fn linear(subscript: &Expr) -> Option<[Polynomial; 2]> {
    match &subscript.kind {
        _ if subscript.ty.scalar != Scalar::I64 => None,
        ExprKind::Ramp { base, stride } => Some([Polynomial::wrapped(base), Polynomial::wrapped(stride)]),
        ExprKind::Broadcast(value) => linear(value),
        _ => (!subscript.ty.is_vector()).then(|| [Polynomial::wrapped(subscript), Polynomial::default()]),
    }
}

/// The offset of an access's first lane, and the step to the next.
pub fn offsets(function: &Function, access: &Access) -> Option<[Polynomial; 2]> {
    let mut offset = linear(&access.index[0])?;
    for (subscript, extent) in access.index[1..].iter().zip(function[access.buffer].extents()) {
        let own = linear(subscript)?;
        offset = [0, 1].map(|at| &(&offset[at] * &extent) + &own[at]);
    }
    Some(offset)
}

/// Whether the lanes of an access are evenly spaced, and so far apart that each needs a load or store of its own.
pub fn is_strided(function: &Function, access: &Access) -> bool {
    offsets(function, access).is_some_and(|[_, across]| across.as_constant().is_none_or(|across| across.abs() > 4))
}

fn course(function: &Function, access: &Access, counter: VarId, is_steady: &impl Fn(&Expr) -> bool) -> Option<Course> {
    let [first, across] = offsets(function, access)?;
    let along = first.slope(counter)?;
    let base = first.filter(|monomial| !monomial.iter().any(|atom| atom.uses(counter)));
    let steady = [&base, &across, &along].into_iter().flat_map(Polynomial::atoms).all(is_steady);
    steady.then_some(Course { base, across, along })
}

/// The scalar access to the cell of one lane, of an access that has a course.
pub fn in_lane(access: &Access, lane: u32) -> Access {
    let subscript = |subscript: &Expr| {
        let [first, across] = linear(subscript).expect("an access with a course has linear subscripts");
        (&first + &(&across * &Polynomial::constant(lane.into()))).to_expr(Scalar::I64)
    };
    Access { index: access.index.iter().map(subscript).collect(), mask: None, ..*access }
}

/// Puts `value` in place of a load in a statement's own expressions.
pub fn replace_load(stmt: &mut Stmt, access: &Access, value: &Expr) {
    for expr in stmt.exprs_mut() {
        expr.rewrite(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(other) if other == access) {
                *expr = value.clone();
            }
        });
    }
}
