//! Schedule trees, built from the leaves up, for statements whose dimensions are already the loops around them.

use std::ffi::c_int;

use crate::object::{Name, Raw, object, operations};
use crate::{Map, Set};

object!(pub Schedule, isl_schedule_copy, isl_schedule_free);

pub(crate) const STATEMENT: char = 's';
const MARK: char = 'm';

/// `isl_ast_loop_atomic`: generate one loop for a band, rather than one per combination of statements.
const ATOMIC: c_int = 1;

unsafe extern "C" {
    fn isl_set_set_tuple_id(set: Raw, name: Raw) -> Raw;
    fn isl_union_set_from_set(set: Raw) -> Raw;
    fn isl_union_map_from_map(map: Raw) -> Raw;
    fn isl_union_map_add_map(union: Raw, map: Raw) -> Raw;
    fn isl_multi_union_pw_aff_from_union_map(union: Raw) -> Raw;
    fn isl_schedule_from_domain(domain: Raw) -> Raw;
    fn isl_schedule_insert_partial_schedule(schedule: Raw, band: Raw) -> Raw;
    fn isl_schedule_get_root(schedule: Raw) -> Raw;
    fn isl_schedule_node_child(node: Raw, position: c_int) -> Raw;
    fn isl_schedule_node_band_member_set_ast_loop_type(node: Raw, member: c_int, kind: c_int) -> Raw;
    fn isl_schedule_node_insert_mark(node: Raw, name: Raw) -> Raw;
    fn isl_schedule_node_get_schedule(node: Raw) -> Raw;
    fn isl_schedule_node_free(node: Raw) -> Raw;
}

// SAFETY, for the unsafe blocks of this file: each intermediate object is consumed by the next call or freed, and
// isl checks for null.

fn named<'c>(domain: &Set<'c>, statement: usize) -> Set<'c> {
    let name = Name::new(domain.context, STATEMENT, statement);
    Set { raw: unsafe { isl_set_set_tuple_id(domain.share(), name.share()) }, context: domain.context }
}

impl<'c> Schedule<'c> {
    pub fn statement(number: usize, domain: &Set<'c>) -> Self {
        let raw = unsafe { isl_schedule_from_domain(isl_union_set_from_set(named(domain, number).share())) };
        Self { raw, context: domain.context }
    }

    operations! {
        pub fn then(next: Schedule) -> Schedule = isl_schedule_sequence;
    }

    /// Puts a loop over one dimension around all the statements, given by number and domain.
    pub fn looped(&self, dimension: usize, statements: &[(usize, Set<'c>)]) -> Self {
        let mut rows = statements.iter().map(|(number, domain)| named(domain, *number).dimension(dimension).to_map());
        let first: Map = rows.next().expect("a loop has a statement");
        let raw = unsafe {
            let union = isl_union_map_from_map(first.share());
            let union = rows.fold(union, |union, row| isl_union_map_add_map(union, row.share()));
            isl_schedule_insert_partial_schedule(self.share(), isl_multi_union_pw_aff_from_union_map(union))
        };
        Self { raw, context: self.context }
            .edit_top(|band| unsafe { isl_schedule_node_band_member_set_ast_loop_type(band, 0, ATOMIC) })
    }

    /// Makes the code of this schedule appear inside an [`Ast::Mark`](crate::Ast::Mark).
    pub fn marked(&self, number: usize) -> Self {
        let name = Name::new(self.context, MARK, number);
        self.edit_top(|node| unsafe { isl_schedule_node_insert_mark(node, name.share()) })
    }

    fn edit_top(&self, edit: impl FnOnce(Raw) -> Raw) -> Self {
        unsafe {
            let node = edit(isl_schedule_node_child(isl_schedule_get_root(self.raw), 0));
            let raw = isl_schedule_node_get_schedule(node);
            isl_schedule_node_free(node);
            Self { raw, context: self.context }
        }
    }
}
