//! Sets of integer points, relations between them, and the piecewise quasi-affine functions that define both.
//!
//! Tuples are anonymous. Parameters are numbered, and isl aligns them wherever two objects meet.

use std::cmp::Ordering;
use std::ffi::{c_int, c_uint};

use crate::object::{Name, Raw, Value, object, operations};
use crate::{Context, Result};

object!(pub Set, isl_set_copy, isl_set_free);
object!(pub Map, isl_map_copy, isl_map_free);
object!(
    /// A piecewise quasi-affine function on a set.
    pub Affine, isl_pw_aff_copy, isl_pw_aff_free
);

/// Members of `enum isl_dim_type`. A set's dimensions count as outputs.
const IN: c_int = 2;
const OUT: c_int = 3;

pub(crate) const PARAMETER: char = 'p';

unsafe extern "C" {
    fn isl_space_set_alloc(context: Raw, parameters: c_uint, dimensions: c_uint) -> Raw;
    fn isl_local_space_from_space(space: Raw) -> Raw;
    fn isl_set_universe(space: Raw) -> Raw;
    fn isl_set_get_space(set: Raw) -> Raw;
    fn isl_set_is_empty(set: Raw) -> c_int;
    fn isl_set_n_basic_set(set: Raw) -> c_int;
    fn isl_set_is_subset(set: Raw, other: Raw) -> c_int;
    fn isl_set_add_dims(set: Raw, kind: c_int, count: c_uint) -> Raw;
    fn isl_set_project_out(set: Raw, kind: c_int, first: c_uint, count: c_uint) -> Raw;
    fn isl_set_dim_min(set: Raw, position: c_int) -> Raw;
    fn isl_set_dim_max(set: Raw, position: c_int) -> Raw;
    fn isl_set_dim_min_val(set: Raw, position: c_int) -> Raw;
    fn isl_set_dim_max_val(set: Raw, position: c_int) -> Raw;
    fn isl_map_is_empty(map: Raw) -> c_int;
    fn isl_map_plain_is_equal(map: Raw, other: Raw) -> c_int;
    fn isl_map_add_dims(map: Raw, kind: c_int, count: c_uint) -> Raw;
    fn isl_map_project_out(map: Raw, kind: c_int, first: c_uint, count: c_uint) -> Raw;
    fn isl_map_move_dims(map: Raw, to: c_int, at: c_uint, from: c_int, first: c_uint, count: c_uint) -> Raw;
    fn isl_map_equate(map: Raw, kind: c_int, position: c_int, other_kind: c_int, other: c_int) -> Raw;
    fn isl_map_order_lt(map: Raw, kind: c_int, position: c_int, other_kind: c_int, other: c_int) -> Raw;
    fn isl_map_order_gt(map: Raw, kind: c_int, position: c_int, other_kind: c_int, other: c_int) -> Raw;
    fn isl_pw_aff_val_on_domain(domain: Raw, value: Raw) -> Raw;
    fn isl_pw_aff_var_on_domain(local_space: Raw, kind: c_int, position: c_uint) -> Raw;
    fn isl_pw_aff_param_on_domain_id(domain: Raw, name: Raw) -> Raw;
    fn isl_pw_aff_n_piece(affine: Raw) -> c_int;
    fn isl_map_is_single_valued(map: Raw) -> c_int;
    fn isl_map_dim(map: Raw, kind: c_int) -> c_int;
    fn isl_map_dim_max(map: Raw, position: c_int) -> Raw;
}

// SAFETY, for the unsafe blocks of this file: each passes a new reference where the function takes one and a borrowed
// pointer where it keeps one. isl checks for null and for positions out of range.

impl<'c> Set<'c> {
    fn own(&self, raw: Raw) -> Self {
        Self { raw, context: self.context }
    }

    pub fn universe(context: &'c Context, dimensions: usize) -> Self {
        Self { raw: unsafe { isl_set_universe(isl_space_set_alloc(context.raw, 0, dimensions as c_uint)) }, context }
    }

    /// All points of this set's space.
    pub fn space(&self) -> Self {
        self.own(unsafe { isl_set_universe(isl_set_get_space(self.raw)) })
    }

    operations! {
        pub fn intersect(other: Set) -> Set = isl_set_intersect;
        pub fn union(other: Set) -> Set = isl_set_union;
        pub fn subtract(other: Set) -> Set = isl_set_subtract;
        pub fn complement() -> Set = isl_set_complement;
        pub fn coalesce() -> Set = isl_set_coalesce;
        /// The parameter values for which the set has a point.
        pub fn parameters() -> Set = isl_set_params;
        pub fn intersect_parameters(parameters: Set) -> Set = isl_set_intersect_params;
        /// Drops the constraints that `known` implies.
        pub fn gist(known: Set) -> Set = isl_set_gist;
        pub fn gist_parameters(known: Set) -> Set = isl_set_gist_params;
        pub fn apply(map: Map) -> Set = isl_set_apply;
        /// The relation from each point to the empty tuple.
        pub fn to_map() -> Map = isl_map_from_domain;
        /// Relates each point to each point of `range`.
        pub fn cross(range: Set) -> Map = isl_map_from_domain_and_range;
        /// The function that is 1 on the set and 0 elsewhere.
        pub fn indicator() -> Affine = isl_set_indicator_function;
        fn flatten() -> Set = isl_set_flatten;
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.context.truth(unsafe { isl_set_is_empty(self.raw) })
    }

    /// How many convex pieces it is written as.
    pub fn pieces(&self) -> Result<usize> {
        usize::try_from(unsafe { isl_set_n_basic_set(self.raw) }).map_err(|_| self.context.error())
    }

    pub fn is_subset(&self, other: &Self) -> Result<bool> {
        self.context.truth(unsafe { isl_set_is_subset(self.raw, other.raw) })
    }

    /// Appends unconstrained dimensions.
    pub fn extend(&self, count: usize) -> Self {
        self.own(unsafe { isl_set_add_dims(self.share(), OUT, count as c_uint) })
    }

    pub fn project_out(&self, dimensions: std::ops::Range<usize>) -> Self {
        let (first, count) = (dimensions.start as c_uint, dimensions.len() as c_uint);
        self.own(unsafe { isl_set_project_out(self.share(), OUT, first, count) })
    }

    /// The least and greatest value of a dimension, as functions of the parameters. The set must bound it.
    pub fn bounds(&self, dimension: usize) -> [Affine<'c>; 2] {
        [isl_set_dim_min, isl_set_dim_max]
            .map(|bound| Affine { raw: unsafe { bound(self.share(), dimension as c_int) }, context: self.context })
    }

    /// The least and greatest value of a dimension over all parameter values, where there is one.
    pub fn constant_bounds(&self, dimension: usize) -> Result<[Option<i64>; 2]> {
        let [least, greatest] = [isl_set_dim_min_val, isl_set_dim_max_val]
            .map(|bound| Value { raw: unsafe { bound(self.share(), dimension as c_int) }, context: self.context });
        Ok([least.integer()?, greatest.integer()?])
    }

    /// Keeps, for each value of the first `fixed` dimensions, only the last point in lexicographic order.
    pub fn last(&self, fixed: usize) -> Self {
        let rest = Self::universe(self.context, 0).cross(self);
        let raw = unsafe { isl_map_move_dims(rest.share(), IN, 0, OUT, 0, fixed as c_uint) };
        Map { raw, context: self.context }.lexmax().to_set()
    }

    /// Maps each point to the tuple of some of its dimensions.
    pub fn select(&self, dimensions: impl IntoIterator<Item = usize>) -> Map<'c> {
        dimensions.into_iter().fold(self.to_map(), |map, dimension| map.beside(&self.dimension(dimension).to_map()))
    }

    /// A constant function on this set's space.
    pub fn constant(&self, value: i64) -> Affine<'c> {
        let value = Value::new(self.context, value);
        Affine { raw: unsafe { isl_pw_aff_val_on_domain(self.space().share(), value.share()) }, context: self.context }
    }

    /// The function on this set's space that gives one dimension.
    pub fn dimension(&self, position: usize) -> Affine<'c> {
        let raw = unsafe {
            isl_pw_aff_var_on_domain(isl_local_space_from_space(isl_set_get_space(self.raw)), OUT, position as c_uint)
        };
        Affine { raw, context: self.context }
    }

    /// The function on this set's space that gives one parameter.
    pub fn parameter(&self, number: usize) -> Affine<'c> {
        let name = Name::new(self.context, PARAMETER, number);
        Affine {
            raw: unsafe { isl_pw_aff_param_on_domain_id(self.space().share(), name.share()) },
            context: self.context,
        }
    }
}

impl<'c> Map<'c> {
    fn own(&self, raw: Raw) -> Self {
        Self { raw, context: self.context }
    }

    operations! {
        pub fn union(other: Map) -> Map = isl_map_union;
        pub fn coalesce() -> Map = isl_map_coalesce;
        pub fn reverse() -> Map = isl_map_reverse;
        /// This relation followed by `next`.
        pub fn then(next: Map) -> Map = isl_map_apply_range;
        pub fn apply_domain(map: Map) -> Map = isl_map_apply_domain;
        /// Joins the outputs of two relations on one domain.
        pub fn beside(other: Map) -> Map = isl_map_flat_range_product;
        pub fn intersect_domain(domain: Set) -> Map = isl_map_intersect_domain;
        pub fn intersect_parameters(parameters: Set) -> Map = isl_map_intersect_params;
        pub fn domain() -> Set = isl_map_domain;
        pub fn range() -> Set = isl_map_range;
        /// Output minus input, where both have one length.
        pub fn deltas() -> Set = isl_map_deltas;
        fn lexmax() -> Map = isl_map_lexmax;
        fn wrap() -> Set = isl_map_wrap;
    }

    /// Inputs and outputs as one tuple.
    pub fn to_set(&self) -> Set<'c> {
        self.wrap().flatten()
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.context.truth(unsafe { isl_map_is_empty(self.raw) })
    }

    /// Whether two maps have the same constraints. That is quick to tell, but equal maps may have different ones.
    pub fn is_plainly_equal(&self, other: &Self) -> Result<bool> {
        self.context.truth(unsafe { isl_map_plain_is_equal(self.raw, other.raw) })
    }

    /// Each output as a function of the inputs, unless an input has several.
    pub fn functions(&self) -> Result<Option<Vec<Affine<'c>>>> {
        let output =
            |position| Affine { raw: unsafe { isl_map_dim_max(self.share(), position) }, context: self.context };
        let single = self.context.truth(unsafe { isl_map_is_single_valued(self.raw) })?;
        Ok(single.then(|| (0..unsafe { isl_map_dim(self.raw, OUT) }).map(output).collect()))
    }

    /// Appends an unconstrained output.
    pub fn with_free_output(&self) -> Self {
        self.own(unsafe { isl_map_add_dims(self.share(), OUT, 1) })
    }

    pub fn project_out_inputs(&self, inputs: std::ops::Range<usize>) -> Self {
        self.own(unsafe { isl_map_project_out(self.share(), IN, inputs.start as c_uint, inputs.len() as c_uint) })
    }

    pub fn project_out_outputs(&self, outputs: std::ops::Range<usize>) -> Self {
        self.own(unsafe { isl_map_project_out(self.share(), OUT, outputs.start as c_uint, outputs.len() as c_uint) })
    }

    /// The pairs in which `input` compares with `output` as `ordering` says.
    pub fn ordered(&self, input: usize, ordering: Ordering, output: usize) -> Self {
        let restrict = match ordering {
            Ordering::Less => isl_map_order_lt,
            Ordering::Equal => isl_map_equate,
            Ordering::Greater => isl_map_order_gt,
        };
        self.own(unsafe { restrict(self.share(), IN, input as c_int, OUT, output as c_int) })
    }

    /// The pairs that agree in their first `count` dimensions.
    pub fn agreeing(&self, count: usize) -> Self {
        (0..count).fold(self.clone(), |map, dimension| map.ordered(dimension, Ordering::Equal, dimension))
    }
}

impl<'c> Affine<'c> {
    operations! {
        pub fn plus(other: Affine) -> Affine = isl_pw_aff_add;
        pub fn minus(other: Affine) -> Affine = isl_pw_aff_sub;
        pub fn min(other: Affine) -> Affine = isl_pw_aff_min;
        pub fn max(other: Affine) -> Affine = isl_pw_aff_max;
        /// C's division, by a positive constant.
        pub fn quotient(divisor: Affine) -> Affine = isl_pw_aff_tdiv_q;
        /// C's remainder, by a positive constant.
        pub fn remainder(divisor: Affine) -> Affine = isl_pw_aff_tdiv_r;
        /// `then` where this function is not zero, else `otherwise`.
        pub fn choose(then: Affine, otherwise: Affine) -> Affine = isl_pw_aff_cond;
        pub fn coalesce() -> Affine = isl_pw_aff_coalesce;
        pub fn equal(other: Affine) -> Set = isl_pw_aff_eq_set;
        pub fn less(other: Affine) -> Set = isl_pw_aff_lt_set;
        pub fn at_most(other: Affine) -> Set = isl_pw_aff_le_set;
        pub fn to_map() -> Map = isl_map_from_pw_aff;
        fn floor() -> Affine = isl_pw_aff_floor;
        fn scale(factor: Value) -> Affine = isl_pw_aff_scale_val;
        fn scale_down(divisor: Value) -> Affine = isl_pw_aff_scale_down_val;
    }

    pub fn times(&self, factor: i64) -> Self {
        self.scale(&Value::new(self.context, factor))
    }

    /// Divides by a positive constant, rounding down.
    pub fn floor_divide(&self, divisor: i64) -> Self {
        self.scale_down(&Value::new(self.context, divisor)).floor()
    }

    pub fn pieces(&self) -> Result<usize> {
        usize::try_from(unsafe { isl_pw_aff_n_piece(self.raw) }).map_err(|_| self.context.error())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// The points `0 <= j <= i < 5`.
    fn triangle(context: &Context) -> Set<'_> {
        let plane = Set::universe(context, 2);
        let (i, j) = (plane.dimension(0), plane.dimension(1));
        plane.constant(0).at_most(&j).intersect(&j.at_most(&i)).intersect(&i.less(&plane.constant(5)))
    }

    #[test]
    fn last_keeps_one_point_per_prefix() {
        let context = Context::new(1_000_000);
        let triangle = triangle(&context);
        let diagonal = triangle.intersect(&triangle.dimension(0).equal(&triangle.dimension(1)));
        assert!(triangle.last(1).is_subset(&diagonal).unwrap() && diagonal.is_subset(&triangle.last(1)).unwrap());
        assert_eq!(triangle.last(0).constant_bounds(1), Ok([Some(4), Some(4)]));
    }

    #[test]
    fn a_spent_quota_is_an_error() {
        let context = Context::new(20);
        assert_eq!(triangle(&context).is_empty(), Err(Error::Quota));
    }

    #[test]
    fn a_mismatch_of_spaces_is_an_error() {
        let context = Context::new(1_000_000);
        assert_eq!(triangle(&context).intersect(&Set::universe(&context, 3)).is_empty(), Err(Error::Invalid));
    }
}
