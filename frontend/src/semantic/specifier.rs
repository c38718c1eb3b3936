//! Builds types from specifiers and declarators.

use std::sync::Arc;

use lang_c::ast::{self, DeclarationSpecifier, DerivedDeclarator, SpecifierQualifier, TypeQualifier, TypeSpecifier};
use lang_c::span::{Node, Span};

use super::tree::Expr;
use super::types::{Arithmetic, Extent, Qualifiers, Record, Type, TypeKind};
use super::{Checker, Entity};
use crate::syntax::is_asm;
use crate::text::{Name, Tokens};

/// A declarator applied to its base type.
pub struct Declarator<'a> {
    pub name: Option<&'a Node<ast::Identifier>>,
    pub ty: Type,
    /// The part nearest the name, which makes it an array, a pointer or a function.
    pub outermost: Option<&'a DerivedDeclarator>,
}

pub fn qualifiers<'a>(all: impl IntoIterator<Item = &'a Node<TypeQualifier>>) -> Qualifiers {
    let mut qualifiers = Qualifiers::default();
    for qualifier in all {
        match qualifier.node {
            TypeQualifier::Const => qualifiers.constant = true,
            TypeQualifier::Restrict => qualifiers.restrict = true,
            TypeQualifier::Volatile | TypeQualifier::Atomic => qualifiers.volatile = true,
            _ => {}
        }
    }
    qualifiers
}

pub fn whole_span<T>(nodes: &[Node<T>]) -> Span {
    Span::span(nodes.first().map_or(0, |node| node.span.start), nodes.last().map_or(0, |node| node.span.end))
}

impl<'a> Checker<'a> {
    /// The words of the attributes among some tokens, without their underscores. An `asm` label counts as one.
    pub fn attributes(&self, tokens: Tokens) -> Vec<&'a str> {
        let (mut words, mut at) = (Vec::new(), tokens.start);
        while at < tokens.end {
            let end = self.outline.after_attribute(self.output, at);
            words.extend((at..end.unwrap_or(at)).map(|index| self.output.at(index).trim_matches('_')));
            words.extend(is_asm(self.output.at(at)).then_some("asm"));
            at = end.unwrap_or(if self.output.at(at) == "{" { self.outline.after(at) } else { at + 1 });
        }
        words
    }

    fn with_attributes(&self, ty: Type, span: Span) -> Type {
        let attributes = self.attributes(self.context.parsed.padded(span));
        let has = |words: &[&str]| attributes.iter().any(|word| words.contains(word));
        if has(&["vector_size", "ext_vector_type", "neon_vector_type", "mode", "address_space", "hardbool"]) {
            return TypeKind::Other.into();
        }
        ty.qualified(Qualifiers { distinct: has(&["aligned", "Alignas"]), ..Qualifiers::default() })
    }

    pub fn declared_type(&mut self, all: &[Node<DeclarationSpecifier>]) -> Type {
        let (mut types, mut more) = (Vec::new(), Vec::new());
        for specifier in all {
            match &specifier.node {
                DeclarationSpecifier::TypeSpecifier(each) => types.push(each),
                DeclarationSpecifier::TypeQualifier(each) => more.push(each),
                _ => {}
            }
        }
        let ty = self.base_type(&types).qualified(qualifiers(more));
        self.with_attributes(ty, whole_span(all))
    }

    fn specified_type(&mut self, all: &[Node<SpecifierQualifier>]) -> Type {
        let specifiers = all.iter().filter_map(|each| {
            let specifier = match &each.node {
                SpecifierQualifier::TypeSpecifier(each) => DeclarationSpecifier::TypeSpecifier(each.clone()),
                SpecifierQualifier::TypeQualifier(each) => DeclarationSpecifier::TypeQualifier(each.clone()),
                SpecifierQualifier::Extension(_) => return None,
            };
            Some(Node::new(specifier, each.span))
        });
        self.declared_type(&specifiers.collect::<Vec<_>>())
    }

    pub fn type_name(&mut self, name: &ast::TypeName) -> Type {
        let base = self.specified_type(&name.specifiers);
        self.declarator(base, name.declarator.as_ref()).ty
    }

    fn base_type(&mut self, all: &[&Node<TypeSpecifier>]) -> Type {
        use Arithmetic as A;
        use TypeSpecifier as S;
        let count = |wanted: S| all.iter().filter(|each| each.node == wanted).count();
        for specifier in all {
            return match &specifier.node {
                S::Void => TypeKind::Void.into(),
                S::Complex | S::Atomic(_) | S::TS18661Float(_) => TypeKind::Other.into(),
                S::Struct(record) => self.record(record),
                S::Enum(enumeration) => self.enumeration(enumeration),
                S::TypeOf(operand) => match &operand.node {
                    ast::TypeOf::Expression(operand) => self.expr(operand).ty,
                    ast::TypeOf::Type(name) => self.type_name(&name.node),
                },
                S::TypedefName(name) => match self.lookup(&self.name(name.span)) {
                    Some(Entity::Typedef(ty)) => ty,
                    Some(_) => {
                        self.fail("a name is both a type and a variable here", self.at(name.span));
                        TypeKind::Other.into()
                    }
                    None => TypeKind::Other.into(),
                },
                _ => continue,
            };
        }
        let by_sign = |signed, unsigned| if count(S::Unsigned) > 0 { unsigned } else { signed };
        Type::from(match count(S::Long) {
            _ if count(S::Bool) > 0 => A::Bool,
            _ if count(S::Float) > 0 => A::Float,
            0 if count(S::Double) > 0 => A::Double,
            _ if count(S::Double) > 0 => A::LongDouble,
            _ if count(S::Char) > 0 && all.len() == 1 => A::Char { signed: self.program.char_is_signed },
            _ if count(S::Char) > 0 => by_sign(A::SignedChar, A::UnsignedChar),
            _ if count(S::Short) > 0 => by_sign(A::Short, A::UnsignedShort),
            0 => by_sign(A::Int, A::Unsigned),
            1 => by_sign(A::Long, A::UnsignedLong),
            _ => by_sign(A::LongLong, A::UnsignedLongLong),
        })
    }

    fn lookup_tag(&mut self, tag: &str, span: Span) -> Option<Type> {
        let local = self.context.scopes.iter().rev().find_map(|scope| scope.tags.get(tag)).cloned();
        local.or_else(|| {
            match self.outline.tags.get(tag) {
                Some(&item)
                    if self.context.scopes.is_empty() && self.outline.items[item].head.start > self.at(span).start =>
                {
                    self.postponed.push(item)
                }
                Some(&item) => self.declare_item(item),
                None => {}
            }
            self.file.tags.get(tag).cloned()
        })
    }

    fn define_tag(&mut self, tag: Option<Name>, ty: &Type, span: Span) {
        if let Some(tag) = tag {
            self.note_local(&tag, [self.context.parsed.padded(span); 2]);
            self.scope().tags.insert(tag, ty.clone());
        }
    }

    fn record(&mut self, record: &Node<ast::StructType>) -> Type {
        let tag = record.node.identifier.as_ref().map(|tag| self.name(tag.span));
        let known = tag.as_ref().and_then(|tag| match record.node.declarations {
            Some(_) => self.scope().tags.get(tag).cloned(),
            None => self.lookup_tag(tag, record.span),
        });
        let ty = known.unwrap_or_else(|| {
            self.program.records.push(Record::default());
            TypeKind::Record(self.program.records.len() - 1).into()
        });
        let (TypeKind::Record(index), Some(declarations)) = (&ty.kind, &record.node.declarations) else {
            // A mere mention inside a function must not hide the definition.
            if self.context.scopes.is_empty() {
                self.define_tag(tag, &ty, record.span);
            }
            return ty;
        };
        self.define_tag(tag, &ty, record.span);
        let mut fields = Vec::new();
        for declaration in declarations {
            let ast::StructDeclaration::Field(field) = &declaration.node else { continue };
            let base = self.specified_type(&field.node.specifiers);
            if field.node.declarators.iter().all(|each| each.node.declarator.is_none() && each.node.bit_width.is_none())
            {
                fields.push(("".into(), base.clone()));
            }
            for each in &field.node.declarators {
                let Declarator { name, ty, .. } = self.declarator(base.clone(), each.node.declarator.as_ref());
                let ty = if each.node.bit_width.is_some() { TypeKind::Other.into() } else { ty };
                fields.push((name.map_or("".into(), |name| self.name(name.span)), ty));
            }
        }
        let tokens = self.context.parsed.padded(record.span);
        let plain = !tokens.range().any(|at| self.outline.after_attribute(self.output, at).is_some());
        if self.attributes(tokens).contains(&"scalar_storage_order") {
            fields.clear();
        }
        let is_union = record.node.kind.node == ast::StructKind::Union;
        let record = Record { is_union, fields, layout: None, defined: tokens.end };
        let layout = record.natural_layout(&self.program.records).filter(|_| plain && !self.packs);
        self.program.records[*index] = Record { layout, ..record };
        ty
    }

    fn enumeration(&mut self, enumeration: &Node<ast::EnumType>) -> Type {
        let tag = enumeration.node.identifier.as_ref().map(|tag| self.name(tag.span));
        if enumeration.node.enumerators.is_empty() {
            return tag.and_then(|tag| self.lookup_tag(&tag, enumeration.span)).unwrap_or(TypeKind::Other.into());
        }
        let tokens = self.context.parsed.padded(enumeration.span);
        let (mut next, mut least) = (Some(0), Some(0));
        for Node { node: each, .. } in &enumeration.node.enumerators {
            let value = each.expression.as_ref().map_or(next, |value| self.value(value).as_int());
            let value = value.filter(|&value| i32::try_from(value).is_ok());
            let name = self.name(each.identifier.span);
            self.note_local(&name, [tokens; 2]);
            self.scope().names.insert(name, Entity::Enumerator(value));
            (next, least) = (value.map(|value| value + 1), least.min(value));
        }
        let ty = match least.filter(|_| !self.attributes(tokens).contains(&"packed")) {
            Some(0) => Arithmetic::Unsigned.into(),
            Some(_) => Arithmetic::Int.into(),
            None => Type::from(TypeKind::Other),
        };
        let ty = ty.qualified(Qualifiers { distinct: true, ..Qualifiers::default() });
        self.define_tag(tag, &ty, enumeration.span);
        ty
    }

    pub fn declarator<'d>(&mut self, base: Type, declarator: Option<&'d Node<ast::Declarator>>) -> Declarator<'d> {
        let ty = declarator.map_or(base.clone(), |each| self.with_attributes(base, each.span));
        let mut result = Declarator { name: None, ty, outermost: None };
        let mut next = declarator;
        while let Some(Node { node: declarator, .. }) = next.take() {
            let derived = declarator.derived.iter().map(|each| &each.node);
            let (pointers, suffixes): (Vec<_>, Vec<_>) =
                derived.partition(|each| matches!(each, DerivedDeclarator::Pointer(_)));
            for part in pointers.into_iter().chain(suffixes.into_iter().rev()) {
                result.ty = self.derive(result.ty, part);
                result.outermost = Some(part);
            }
            match &declarator.kind.node {
                ast::DeclaratorKind::Abstract => {}
                ast::DeclaratorKind::Identifier(name) => result.name = Some(name),
                ast::DeclaratorKind::Declarator(inner) => next = Some(inner),
            }
        }
        result
    }

    fn derive(&mut self, ty: Type, part: &DerivedDeclarator) -> Type {
        match part {
            DerivedDeclarator::Pointer(all) => {
                ty.pointer().qualified(qualifiers(all.iter().filter_map(|each| match &each.node {
                    ast::PointerQualifier::TypeQualifier(qualifier) => Some(qualifier),
                    ast::PointerQualifier::Extension(_) => None,
                })))
            }
            DerivedDeclarator::Array(array) => {
                let extent = match &array.node.size {
                    ast::ArraySize::VariableExpression(size) | ast::ArraySize::StaticExpression(size) => {
                        let size = self.value(size);
                        self.extent(size)
                    }
                    _ => Extent::Unknown,
                };
                TypeKind::Array(Arc::new(ty), extent).into()
            }
            DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_) => {
                TypeKind::Function(Arc::new(ty)).into()
            }
            DerivedDeclarator::Block(_) => TypeKind::Other.into(),
        }
    }

    fn extent(&mut self, size: Expr) -> Extent {
        if let Some(count) = size.as_int() {
            return Extent::Constant(count as u64);
        }
        if size.has_effects() {
            self.hazard("the size of an array has side effects", size.at);
        }
        self.each_local_in(size.at, |symbol| symbol.pinned = true);
        Extent::Variable(Arc::new(size))
    }
}
