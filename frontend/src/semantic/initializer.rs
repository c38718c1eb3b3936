//! Finds the member or element that each value of an initializer is for. Where that is not known, the value gets a type
//! that cannot be lifted.

use lang_c::ast::{self, Designator, InitializerListItem};
use lang_c::span::Node;

use super::Checker;
use super::tree::Initializer;
use super::types::{Type, TypeKind};

impl Checker<'_> {
    pub fn initializer(&mut self, ty: &Type, initializer: &Node<ast::Initializer>) -> Initializer {
        match &initializer.node {
            ast::Initializer::Expression(value) => vec![(vec![], self.value(value).converted(ty))],
            ast::Initializer::List(items) => self.braces(ty, items),
        }
    }

    pub fn braces(&mut self, ty: &Type, items: &[Node<InitializerListItem>]) -> Initializer {
        if let (false, [only]) = (ty.is_aggregate(), items) {
            return self.initializer(ty, &only.node.initializer);
        }
        let (mut values, mut cursor, mut designates) = (Initializer::new(), vec![0], false);
        for Node { node: item, .. } in items {
            if !item.designation.is_empty() {
                (cursor, designates) = (self.designated(ty, &item.designation).unwrap_or(vec![usize::MAX]), true);
            }
            // A value in place of an earlier one cancels that, effects and all.
            if designates && values.iter().any(|(path, _)| path.starts_with(&cursor) || cursor.starts_with(path)) {
                cursor = vec![usize::MAX];
            }
            let inner = match &item.initializer.node {
                ast::Initializer::Expression(value) => {
                    let value = self.value(value);
                    while self.part(ty, &cursor).is_some_and(|part| part.is_aggregate() && !part.same_shape(&value.ty))
                    {
                        cursor.push(0);
                    }
                    vec![(vec![], value.converted(&self.part(ty, &cursor).unwrap_or(TypeKind::Other.into())))]
                }
                _ => self.initializer(&self.part(ty, &cursor).unwrap_or(TypeKind::Other.into()), &item.initializer),
            };
            values.extend(inner.into_iter().map(|(rest, value)| ([&cursor[..], &rest].concat(), value)));
            self.advance(ty, &mut cursor);
        }
        values
    }

    fn part(&self, ty: &Type, path: &[usize]) -> Option<Type> {
        path.iter().try_fold(ty, |ty, number| ty.member(*number, &self.program.records)).cloned()
    }

    /// Moves on to the next member, and out of the aggregates whose braces were left out when they are full.
    fn advance(&self, ty: &Type, cursor: &mut Vec<usize>) {
        let is_known = self.part(ty, cursor).is_some();
        while let Some(last) = cursor.pop().filter(|_| is_known) {
            cursor.push(last + 1);
            if cursor.len() == 1 || self.part(ty, cursor).is_some() {
                return;
            }
            cursor.pop();
        }
        *cursor = vec![usize::MAX];
    }

    fn designated(&mut self, ty: &Type, designators: &[Node<Designator>]) -> Option<Vec<usize>> {
        let mut path = Vec::new();
        for designator in designators {
            match &designator.node {
                Designator::Index(index) => path.push(self.value(index).as_int()?.try_into().ok()?),
                Designator::Member(name) => {
                    let fields = self.field_path(&self.part(ty, &path)?, &self.name(name.span))?;
                    path.extend(fields.into_iter().map(|(_, field)| field));
                }
                Designator::Range(_) => return None,
            }
        }
        Some(path)
    }
}
