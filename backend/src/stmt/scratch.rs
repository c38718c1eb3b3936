//! Allocations: on the stack if they are small and constant, else in scratch memory that is reserved on entry.

use itertools::Itertools;
use uir::{BufferId, Expr, Stmt, StmtKind, each_stmt};

use crate::prelude::Runtime;
use crate::printer::{Overflow, Printer};
use crate::text::declaration;
use crate::value::{Kind, scalar_name};

/// A host's threads may have small stacks.
const MOST_STACK_BYTES: i128 = 4096;

/// An array's place in the scratch memory. Copies of one allocation share it, as they are never live together.
#[derive(PartialEq)]
pub struct Reservation {
    buffer: BufferId,
    rows: Expr,
    /// Whether each running chunk needs its own.
    private: bool,
}

impl Printer<'_> {
    /// The number of elements, if they go on the stack.
    fn stack_elements(&self, buffer: BufferId, rows: &Expr) -> Option<i128> {
        let buffer = &self.function[buffer];
        let mut extents = [rows].into_iter().chain(&buffer.inner);
        let elements = extents.try_fold(1, |count: i128, extent| count.checked_mul(extent.as_int()?.max(0)))?;
        (elements <= MOST_STACK_BYTES / i128::from(buffer.element.bytes())).then_some(elements.max(1))
    }

    pub(super) fn needs_scratch(&self, block: &[Stmt]) -> bool {
        let mut found = false;
        each_stmt(block, &mut |stmt| {
            if let StmtKind::Allocate { buffer, rows, .. } = &stmt.kind {
                found |= self.stack_elements(*buffer, rows).is_none();
            }
        });
        found
    }

    pub(super) fn allocate(&mut self, buffer: BufferId, rows: &Expr, cleared: bool) -> String {
        let (name, element) = (self.buffer_name(buffer), self.function[buffer].element);
        if let Some(elements) = self.stack_elements(buffer, rows) {
            let zeros = if cleared { " = {0}" } else { "" };
            return format!("{} {name}[{elements}] __attribute__((__aligned__(64))){zeros};", scalar_name(element));
        }
        let reservation = Reservation { buffer, rows: rows.clone(), private: self.scope.in_thread };
        let at = self.reservations.iter().position(|known| *known == reservation).unwrap_or_else(|| {
            self.reservations.push(reservation);
            self.reservations.len() - 1
        });
        let pointer = self.type_name(Kind::Pointer(element));
        let offset = format!("uir_scratch->places_[{at}]");
        let mut text = format!("{} = ({pointer})(uir_memory + {offset}.offset_);", declaration(&pointer, &name));
        if cleared {
            text += &format!("\n__builtin_memset({name}, 0, {offset}.bytes_);");
        }
        text
    }

    /// Surrounds printed code with the reserving and releasing of what it allocates.
    pub(super) fn with_scratch(&mut self, code: String, no_memory: &str) -> String {
        if self.reservations.is_empty() {
            return code;
        }
        self.prelude.include(Runtime::Scratch);
        let places = std::mem::take(&mut self.reservations).into_iter().map(|Reservation { buffer, rows, private }| {
            let buffer = &self.function[buffer];
            let extents = [&rows].into_iter().chain(&buffer.inner);
            let extents =
                extents.map(|extent| self.with_overflow(Overflow::Reported, extent).bare().to_string()).join(", ");
            let (part, element, rank) =
                (if private { "slot" } else { "own" }, scalar_name(buffer.element), buffer.rank());
            format!(
                "uir_v1_place(&uir_scratch->{part}_bytes_, sizeof({element}), {rank}, (const long[]){{{extents}}}),\n"
            )
        });
        let places: String = places.collect();
        format!(
            "{{\nint uir_overflow = 0;\nstruct uir_v1_scratch uir_scratch[1] = {{{{0}}}};\n\
             const struct uir_v1_place uir_places[] = {{\n{places}}};\nuir_scratch->places_ = uir_places;\n\
             if (uir_overflow || !uir_v1_reserve(uir_scratch)) {no_memory}\nchar *uir_memory = uir_scratch->memory_;\n\
             {code}uir_v1_release(uir_scratch);\n}}\n"
        )
    }
}
