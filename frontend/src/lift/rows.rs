//! Pointers that the loop picks from memory as it runs: `rows[i][j]`, `planes[z][y][x]`, `items[i].data[j]` and
//! `bodies[i]->mass`. The memory that holds them becomes a table of the buffer that they lead to.

use uir::{BinaryOp, Expr, Scalar};

use super::expr::sum;
use super::place::{Object, Root, Step};
use super::{Lifter, Result};
use crate::refuse;
use crate::text::Tokens;

impl Lifter<'_> {
    /// What the pointer in an object points at, if the site cannot read it once and for all. A pointer from the same
    /// table is then never read there either, so that the analysis sees when two of them are one row.
    pub fn row(&mut self, holder: &Object) -> Option<Object> {
        let shape = holder.steps.iter().map(|step| match step {
            Step::Field { field, .. } => format!(".{field}"),
            Step::Index(_) | Step::Follow => "[]".into(),
        });
        let table = format!("{}{}", holder.root.text, shape.collect::<String>());
        let needs_lesson = |root: Root| root.behind.is_some_and(|object| self.lessons.doubtful.contains(&object));
        if self.settle(holder, holder.steps.len(), Tokens::default()).ok().is_none_or(needs_lesson) {
            self.lessons.tables.insert(table.clone());
        }
        let steps = [&holder.steps[..], &[Step::Follow, Step::Index(Expr::index(0))]].concat();
        (holder.is_row() || self.lessons.tables.contains(&table)).then(|| Object { root: holder.root.clone(), steps })
    }

    /// Moves `sample` to a pointer by some steps, of which the first is a subscript, and gives the pointer's place
    /// among the words of its table.
    pub fn table_subscript(&mut self, sample: &mut Root, steps: &[Step], at: Tokens) -> Result<Expr> {
        let [Step::Index(index), rest @ ..] = steps else { return refuse("it reinterprets a pointer", at) };
        self.enter(sample);
        let (words, within) = self.record_dimension(sample, rest, Scalar::U64, at)?;
        self.check_type(&sample.text, &format!("__typeof__(&{}[0])", sample.text));
        Ok(sum(BinaryOp::Add, Expr::exact(BinaryOp::Mul, index.clone(), words).simplified(), within))
    }
}
