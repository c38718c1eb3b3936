//! The overlap tests that involve tables of row pointers. They are made together, so that the rows of each footprint
//! are listed and sorted only once.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use uir::{Assumption, BufferId, Footprint};

use crate::expr::{entry, row_major};
use crate::prelude::Runtime;
use crate::printer::{Overflow, Printer};

impl Printer<'_> {
    pub(super) fn involves_rows(&self, assumption: &Assumption) -> bool {
        assumption.footprints().iter().any(|footprint| self.function[footprint.buffer].tables > 0)
    }

    /// One condition for all the assumptions. It needs an `int uir_overflow` that is 0.
    pub(super) fn row_tests(&mut self, assumptions: &[&Assumption]) -> String {
        self.prelude.include(Runtime::Rows);
        let mut footprints: Vec<&Footprint> = Vec::new();
        for footprint in assumptions.iter().flat_map(|assumption| assumption.footprints()) {
            footprints.extend((!footprints.contains(&footprint)).then_some(footprint));
        }
        let list = |footprint: &Footprint, level: usize| {
            format!("uir_list{}_{level}", footprints.iter().take_while(|other| **other != footprint).count())
        };
        let mut text =
            String::from("__extension__({\nstruct uir_v1_spans uir_spans;\nuir_v1_open_spans(&uir_spans);\n");
        for &footprint in &footprints {
            for level in 0..=footprint.counters.len() {
                text += &self.add_spans(footprint, level);
                text += &format!("struct uir_v1_list {} = uir_v1_end_list(&uir_spans);\n", list(footprint, level));
            }
        }

        let apart = |a: String, b: String| format!("uir_v1_lists_apart(&uir_spans, {a}, {b})");
        let written = self.written_buffers();
        let mut tests = vec!["!uir_spans.failed_".to_string(), "!uir_overflow".into()];
        for assumption in assumptions {
            match (assumption, assumption.footprints()) {
                (Assumption::Disjoint { unless_same, .. }, [one, other]) => {
                    let (a, b) = (&self.function[one.buffer], &self.function[other.buffer]);
                    let writes = [one, other].map(|footprint| written.contains(&footprint.buffer));
                    let clash = |&(i, j): &(usize, usize)| {
                        (i == a.tables && writes[0] || j == b.tables && writes[1]) && (i + j > 0 || a.may_overlap(b))
                    };
                    let pairs = iproduct!(0..=a.tables, 0..=b.tables).filter(clash);
                    let all = pairs.map(|(i, j)| apart(list(one, i), list(other, j))).join(" && ");
                    // With one table, the rows that are read are among those written, which are known to be distinct.
                    let same = (*unless_same && writes != [true; 2]).then(|| self.same(one.buffer, other.buffer));
                    tests.extend((!all.is_empty()).then(|| format!("({}({all}))", same.flatten().unwrap_or_default())));
                }
                (_, footprints) => {
                    for footprint in footprints {
                        let rows = list(footprint, footprint.counters.len());
                        tests.push(format!("{rows}.distinct_"));
                        tests.extend((0..footprint.counters.len()).map(|at| apart(rows.clone(), list(footprint, at))));
                    }
                }
            }
        }
        format!("({text}int uir_apart = {};\nuir_v1_close_spans(&uir_spans);\nuir_apart;\n}}))", tests.join(" &&\n"))
    }

    fn written_buffers(&self) -> BTreeSet<BufferId> {
        let held = (0..).zip(&self.function.buffers).filter(|(_, buffer)| buffer.held.is_some_and(|held| held.written));
        held.map(|(id, _)| BufferId(id)).chain(uir::written(&self.function.body)).collect()
    }

    /// Statements that list the ranges behind `level` tables: the entries of the next table, or else the elements.
    fn add_spans(&mut self, footprint: &Footprint, level: usize) -> String {
        let buffer = &self.function[footprint.buffer];
        let name = self.buffer_name(footprint.buffer);
        let (mut text, mut start) = (String::new(), name.clone());
        let corners = [&footprint.first, &footprint.last];
        for (at, counter) in footprint.counters[..level].iter().enumerate() {
            let [first, last] = corners.map(|corner| self.with_overflow(Overflow::Reported, &corner[at]));
            let counter = self.variable_name(*counter);
            text += &format!(
                "for (long {counter} = {first}, uir_{counter}last = {last}; {counter} <= uir_{counter}last; {counter}++)\n"
            );
            start = entry(&start, &counter);
        }
        let [first, last] = corners.map(|corner| match level < buffer.tables {
            true => self.with_overflow(Overflow::Reported, &corner[level]),
            false => self.with_overflow(Overflow::Reported, &row_major(buffer, corner)),
        });
        let (used, size) = match level < buffer.tables {
            true => (format!("{first} <= {last}"), "sizeof(void *)".into()),
            false => (self.with_overflow(Overflow::Reported, &footprint.touched).text, format!("sizeof *{name}")),
        };
        format!(
            "{text}if ({used} && !uir_overflow)\n\
             uir_v1_add_span(&uir_spans, uir_v1_elements(&uir_overflow, {start}, {size}, {}, {}));\n",
            first.bare(),
            last.bare()
        )
    }
}
