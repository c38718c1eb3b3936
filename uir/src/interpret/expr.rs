//! Evaluates expressions and addresses.

use super::arithmetic::{binary, compare, unary, unbounded};
use super::{Error, Machine, Memory, Number, ROW_LENGTH, Value, routines};
use crate::{Access, BufferId, Call, Expr, ExprKind, Scalar, Type};
use itertools::izip;

const TRUE: Number = Number::Int(1);

/// A scalar stands for the same number in every lane.
fn in_lane(value: &Value, lane: usize) -> Number {
    value[lane % value.len()]
}

impl Machine<'_> {
    pub(super) fn integer(&mut self, expr: &Expr) -> Result<i128, Error> {
        Ok(self.eval(expr)?[0].int())
    }

    pub(super) fn holds(&mut self, condition: &Expr) -> Result<bool, Error> {
        Ok(self.integer(condition)? != 0)
    }

    pub(super) fn eval_all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Error> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    pub(super) fn eval(&mut self, expr: &Expr) -> Result<Value, Error> {
        let (scalar, lanes) = (expr.ty.scalar, expr.ty.lanes as usize);
        Ok(match &expr.kind {
            ExprKind::Int(value) => vec![Number::Int(*value)],
            ExprKind::Float(bits) => vec![Number::Float(f64::from_bits(*bits))],
            ExprKind::LongDouble(_) => return Err(Error::Unsupported),
            ExprKind::Var(var) => self.variables[var.0 as usize].clone(),
            ExprKind::Unary(op, value) => self.eval(value)?.into_iter().map(|a| unary(*op, a, scalar)).collect(),
            ExprKind::Binary { op, left, right, exact } => izip!(self.eval(left)?, self.eval(right)?)
                .map(|(a, b)| self.narrow(unbounded(*op, a, b, scalar)?, expr.ty, *exact))
                .collect::<Result<_, _>>()?,
            ExprKind::Compare(op, left, right) => {
                izip!(self.eval(left)?, self.eval(right)?).map(|(a, b)| compare(*op, a, b)).collect()
            }
            ExprKind::Cast { value, exact } => {
                self.eval(value)?.into_iter().map(|a| self.narrow(a, expr.ty, *exact)).collect::<Result<_, _>>()?
            }
            ExprKind::Select(mask, then, otherwise) if mask.ty.is_vector() => {
                let lanes = izip!(self.eval(mask)?, self.eval(then)?, self.eval(otherwise)?);
                lanes.map(|(active, a, b)| if active == TRUE { a } else { b }).collect()
            }
            ExprKind::Select(condition, then, otherwise) => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                self.eval(chosen)?
            }
            ExprKind::Load(access) => {
                let (zero, places) = (Number::Int(0).convert(scalar)?, self.places(access)?);
                let elements = &self.buffers[access.buffer.0 as usize].elements;
                places.into_iter().map(|place| place.map_or(zero, |place| elements[place])).collect()
            }
            ExprKind::Bits(value) => self.eval(value)?.into_iter().map(|a| a.bits(scalar)).collect(),
            ExprKind::Rank(mask) => {
                let mask = self.eval(mask)?;
                (0..lanes).map(|lane| Number::Int(mask[..lane].iter().map(|on| on.int()).sum())).collect()
            }
            ExprKind::Readable(access) => match self.places(access) {
                Err(Error::OutOfBounds { .. }) => vec![Number::Int(0)],
                places => places.map(|_| vec![TRUE])?,
            },
            ExprKind::Call(call) => self.call(call, expr.ty)?,
            ExprKind::Broadcast(value) => self.eval(value)?.repeat(lanes),
            ExprKind::Ramp { base, stride } => {
                let (base, stride) = (self.integer(base)?, self.integer(stride)?);
                (0..lanes as i128).map(|lane| Number::Int(scalar.wrap(base + lane * stride))).collect()
            }
            ExprKind::Lane(value, lane) => {
                let (value, lane) = (self.eval(value)?, self.integer(lane)?);
                vec![*usize::try_from(lane).ok().and_then(|lane| value.get(lane)).ok_or(Error::NoSuchLane(lane))?]
            }
            ExprKind::Shuffle(a, b, picks) => {
                let both = [self.eval(a)?, self.eval(b)?].concat();
                picks.iter().map(|&pick| both[pick as usize]).collect()
            }
            ExprKind::Fold(op, value) => {
                let value = self.eval(value)?;
                let fold = |run: &[Number]| run[1..].iter().try_fold(run[0], |a, &b| binary(*op, a, b, scalar));
                value.chunks(value.len() / lanes).map(fold).collect::<Result<_, _>>()?
            }
        })
    }

    /// Lanes are not checked, since inactive ones compute on anything.
    fn narrow(&self, number: Number, ty: Type, exact: bool) -> Result<Number, Error> {
        let narrowed = number.convert(ty.scalar)?;
        let wraps = matches!((number, narrowed), (Number::Int(a), Number::Int(b)) if a != b);
        if wraps && exact && self.options.check_exact && !ty.is_vector() { Err(Error::Overflow) } else { Ok(narrowed) }
    }

    fn active(&mut self, mask: &Option<Box<Expr>>) -> Result<Value, Error> {
        mask.as_ref().map_or(Ok(vec![TRUE]), |mask| self.eval(mask))
    }

    /// The row-major offset of one lane's element. It saturates far outside any buffer.
    pub(super) fn offset(index: &[Value], extents: &[Value], lane: usize) -> i128 {
        izip!(&index[1..], extents).fold(in_lane(&index[0], lane).int(), |offset, (subscript, extent)| {
            offset.saturating_mul(extent[0].int()).saturating_add(in_lane(subscript, lane).int())
        })
    }

    pub(super) fn extents(&mut self, buffer: BufferId) -> Result<Vec<Value>, Error> {
        self.eval_all(&self.function[buffer].inner)
    }

    /// Where among the buffer's elements each active lane is.
    pub(super) fn places(&mut self, access: &Access) -> Result<Vec<Option<usize>>, Error> {
        let (index, extents) = (self.eval_all(&access.index)?, self.extents(access.buffer)?);
        let active = self.active(&access.mask)?;
        let Memory { elements, origin } = &self.buffers[access.buffer.0 as usize];
        let place = |lane| {
            let (rows, within) = index.split_at(self.function[access.buffer].tables);
            let mut steps: Vec<_> = rows.iter().map(|row| in_lane(row, lane).int()).collect();
            steps.push(Self::offset(within, &extents, lane));
            let in_rows = steps[1..].iter().all(|step| (0..ROW_LENGTH).contains(step));
            let offset = steps.iter().fold(0, |sum: i128, step| sum.saturating_mul(ROW_LENGTH).saturating_add(*step));
            let place = usize::try_from(offset.saturating_add(*origin as i128)).ok().filter(|_| in_rows);
            place.filter(|&place| place < elements.len()).ok_or_else(|| Error::OutOfBounds {
                buffer: self.function[access.buffer].name.clone(),
                offset,
                span: access.span,
            })
        };
        let lanes = index.iter().map(Vec::len).max().unwrap_or(1);
        let places = (0..lanes).map(|lane| (in_lane(&active, lane) == TRUE).then(|| place(lane)).transpose());
        let places: Vec<_> = places.collect::<Result<_, _>>()?;
        for &place in places.iter().flatten() {
            let reached = self.reached[access.buffer.0 as usize].get_or_insert(place..place);
            *reached = reached.start.min(place)..reached.end.max(place + 1);
        }
        Ok(places)
    }

    fn call(&mut self, call: &Call, ty: Type) -> Result<Value, Error> {
        let (args, active, order) = (self.eval_all(&call.args)?, self.active(&call.mask)?, self.eval_all(&call.order)?);
        let mut results = vec![unspecified(ty.scalar)?; ty.lanes as usize];
        for (lane, result) in results.iter_mut().enumerate().filter(|(lane, _)| in_lane(&active, *lane) == TRUE) {
            let args: Vec<_> = args.iter().map(|arg| arg[lane].float()).collect();
            let (value, errno) = routines::call(call.routine, &args, ty.scalar);
            *result = Number::Float(value);
            let order: Vec<_> = order.iter().map(|place| in_lane(place, lane).int()).collect();
            let is_latest = order.is_empty() || self.errno.as_ref().is_none_or(|(_, latest)| *latest <= order);
            if let Some(errno) = errno.filter(|_| is_latest) {
                self.errno = Some((errno, order));
            }
        }
        Ok(results)
    }
}

/// A value that nothing may rely on, chosen to show in the results if something does.
pub(super) fn unspecified(scalar: Scalar) -> Result<Number, Error> {
    if scalar.is_float() { Number::Float(f64::NAN) } else { Number::Int(0x5555_5555_5555_5555) }.convert(scalar)
}
