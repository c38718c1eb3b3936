//! Declarations of variables and functions, and their initializers.

use lang_c::ast::{self, DeclarationSpecifier, DerivedDeclarator, ExternalDeclaration, StorageClassSpecifier as Class};
use lang_c::span::Node;

use super::flow::Flow;
use super::specifier::{Declarator, qualifiers, whole_span};
use super::tree::{Expr, Stmt, StmtKind, SymbolId};
use super::types::{Arithmetic, Extent, Qualifiers, Type, TypeKind};
use super::{Checker, Context, Entity, Function, Scope, Storage, Symbol};
use crate::Obstacle;
use crate::syntax::{parse_body, parse_head};
use crate::text::{Name, Tokens};

fn has_class(specifiers: &[Node<DeclarationSpecifier>], class: Class) -> bool {
    specifiers.iter().any(|each| matches!(&each.node, DeclarationSpecifier::StorageClass(each) if each.node == class))
}

fn local_storage(specifiers: &[Node<DeclarationSpecifier>]) -> Storage {
    let classes =
        [(Class::Extern, Storage::Global), (Class::Static, Storage::Static), (Class::Register, Storage::Register)];
    classes
        .into_iter()
        .find(|(class, _)| has_class(specifiers, class.clone()))
        .map_or(Storage::Automatic, |each| each.1)
}

impl Checker<'_> {
    /// Enters a top-level item into the file's scope, once. If it cannot be parsed its names stay unknown.
    pub fn declare_item(&mut self, item: usize) {
        if !self.started.insert(item) {
            return;
        }
        let Ok((head, parsed)) = parse_head(self.output, self.outline, item) else { return };
        let outer = std::mem::replace(&mut self.context, Context { parsed, ..Context::default() });
        match head {
            ExternalDeclaration::Declaration(declaration) => drop(self.declaration(&declaration.node)),
            ExternalDeclaration::FunctionDefinition(Node { node: definition, .. }) => {
                let base = self.declared_type(&definition.specifiers);
                let declarator = self.declarator(base, Some(&definition.declarator));
                self.declare(declarator, Storage::Global, [self.outline.items[item].head; 2]);
            }
            ExternalDeclaration::StaticAssert(_) => {}
        }
        self.context = outer;
        while !self.context.scopes.is_empty()
            && let Some(item) = self.postponed.pop()
        {
            self.declare_item(item);
        }
    }

    pub fn function(&mut self, item: usize) -> Result<Function, Obstacle> {
        let (head, parsed) = parse_head(self.output, self.outline, item)?;
        let tokens = self.outline.items[item].tokens();
        let ExternalDeclaration::FunctionDefinition(Node { node: definition, .. }) = head else {
            return crate::refuse("the function cannot be parsed", tokens);
        };
        self.context =
            Context { parsed, scopes: vec![Scope { end: tokens.end, ..Scope::default() }], ..Context::default() };
        let own = match self.lookup_global(&self.outline.items[item].name) {
            Some(Entity::Symbol(symbol)) => Some(&self.program.symbols[symbol].ty.kind),
            _ => None,
        };
        self.context.function.returns_number =
            matches!(own, Some(TypeKind::Function(result)) if result.arithmetic().is_some());
        let parameters = self.parameters(&definition);
        let names: Vec<Name> = parameters.iter().map(|&each| self.program.symbols[each].name.clone()).collect();
        let body;
        (body, self.context.parsed) = parse_body(self.output, self.outline, item, &names)?;
        let body = self.block(&body);
        let Context { function, failure, .. } = std::mem::take(&mut self.context);
        let is_inline = |each: &Node<_>| matches!(&each.node, DeclarationSpecifier::Function(each) if each.node == ast::FunctionSpecifier::Inline);
        let is_external_inline =
            definition.specifiers.iter().any(is_inline) && !has_class(&definition.specifiers, Class::Static);
        let restriction = function.restriction.clone().or_else(|| self.changed_options(item));
        failure.map_or_else(
            || Ok(Function { parameters, flow: Flow::new(&body), body, is_external_inline, restriction, ..function }),
            Err,
        )
    }

    /// Options of its own could change a function's results, and would not apply to the code made from it.
    fn changed_options(&self, item: usize) -> Option<String> {
        let item = &self.outline.items[item];
        let heads = self.outline.names.get(&item.name).into_iter().flatten().map(|&each| self.outline.items[each].head);
        let mut attributes = heads.flat_map(|head| self.attributes(head));
        if let Some(word) = attributes.find(|word| matches!(*word, "target" | "target_clones" | "optimize" | "naked")) {
            return Some(format!("the function has the attribute `{word}`"));
        }
        let (mut changed, mut saved) = (None, Vec::new());
        for (_, words) in self.output.pragmas().take_while(|(before, _)| *before <= item.head.start) {
            match words[..] {
                ["GCC", word @ ("target" | "optimize"), ..] => {
                    changed = Some(format!("`#pragma GCC {word}` is in force"))
                }
                ["GCC", "push_options"] => saved.push(changed.clone()),
                ["GCC", "pop_options"] => changed = saved.pop().flatten(),
                ["GCC", "reset_options"] => changed = None,
                _ => {}
            }
        }
        changed
    }

    fn parameters(&mut self, definition: &ast::FunctionDefinition) -> Vec<SymbolId> {
        match self.declarator(TypeKind::Other.into(), Some(&definition.declarator)).outermost {
            Some(DerivedDeclarator::Function(list)) => (list.node.parameters.iter())
                .filter_map(|each| self.parameter(&each.node.specifiers, each.node.declarator.as_ref()?))
                .collect(),
            Some(DerivedDeclarator::KRFunction(names)) => {
                for Node { node: declaration, .. } in &definition.declarations {
                    for each in &declaration.declarators {
                        self.parameter(&declaration.specifiers, &each.node.declarator);
                    }
                }
                let symbols = names.iter().filter_map(|name| match self.lookup_local(&self.name(name.span)) {
                    Some(Entity::Symbol(symbol)) => Some(*symbol),
                    _ => {
                        let implicit = Declarator { name: Some(name), ty: Arithmetic::Int.into(), outermost: None };
                        self.declare(implicit, Storage::Automatic, [self.at(name.span); 2])
                    }
                });
                symbols.collect()
            }
            _ => vec![],
        }
    }

    fn parameter(
        &mut self,
        specifiers: &[Node<DeclarationSpecifier>],
        node: &Node<ast::Declarator>,
    ) -> Option<SymbolId> {
        let base = self.declared_type(specifiers);
        let mut declarator = self.declarator(base, Some(node));
        declarator.ty = match (&declarator.ty.kind, declarator.outermost) {
            (TypeKind::Array(element, _), Some(DerivedDeclarator::Array(array))) => {
                Type::clone(element).pointer().qualified(qualifiers(&array.node.qualifiers))
            }
            (TypeKind::Array(element, _), _) => Type::clone(element).pointer(),
            (TypeKind::Function(_), _) => declarator.ty.pointer(),
            _ => declarator.ty,
        };
        let tokens = [whole_span(specifiers), node.span].map(|span| self.context.parsed.padded(span));
        self.declare(declarator, local_storage(specifiers), tokens)
    }

    pub fn declaration(&mut self, declaration: &ast::Declaration) -> Vec<Stmt> {
        let base = self.declared_type(&declaration.specifiers);
        let specifiers = self.context.parsed.padded(whole_span(&declaration.specifiers));
        let mut statements = Vec::new();
        for Node { node: each, span } in &declaration.declarators {
            let mut declarator = self.declarator(base.clone(), Some(&each.declarator));
            let mut tokens = [specifiers, self.context.parsed.padded(each.declarator.span)];
            let Some(name) = declarator.name.map(|name| self.name(name.span)) else { continue };
            if has_class(&declaration.specifiers, Class::Typedef) {
                self.note_local(&name, tokens);
                self.scope().names.insert(name, Entity::Typedef(declarator.ty));
                continue;
            }
            let at = self.at(*span);
            if let (TypeKind::Array(element, extent @ Extent::Unknown), Some(_)) =
                (&mut declarator.ty.kind, &each.initializer)
            {
                *extent = self.counted_extent(element, tokens[1].end + 1).map_or(Extent::Unknown, Extent::Constant);
                tokens[1].end = at.end;
            }
            let inferred = self.inferring_value(specifiers, each);
            if let Some(value) = &inferred {
                let distinct = Qualifiers { distinct: value.ty.qualifiers.distinct, ..Qualifiers::default() };
                declarator.ty = Type::from(value.ty.kind.clone()).qualified(distinct).qualified(base.qualifiers);
            }
            let ty = declarator.ty.clone();
            if ty.qualifiers.constant || inferred.is_some() {
                tokens[1].end = tokens[1].end.max(at.end);
            }
            let at_top = self.context.scopes.is_empty() || matches!(ty.kind, TypeKind::Function(_));
            let storage = if at_top { Storage::Global } else { local_storage(&declaration.specifiers) };
            let Some(symbol) = self.declare(declarator, storage, tokens) else { continue };
            let values = inferred
                .map(|value| vec![(vec![], value)])
                .or_else(|| Some(self.initializer(&ty, each.initializer.as_ref()?)));
            if let (true, Some([(_, value)])) =
                (!ty.qualifiers.volatile && ty.arithmetic().is_some(), values.as_deref())
            {
                // A file-scope initializer in braces was not parsed.
                let is_literal = value.is_literal() && self.output.at(value.at.start) != "=";
                let symbol = &mut self.program.symbols[symbol];
                symbol.literal = (is_literal && !symbol.aliased).then(|| value.clone());
            }
            let Qualifiers { constant, volatile, .. } = ty.dimensions().1.qualifiers;
            let is_known = |(_, value): &(_, Expr)| value.as_int().is_some() && self.output.at(value.at.start) != "=";
            if let Some(values) =
                values.as_ref().filter(|values| ty.is_array() && constant && !volatile && values.iter().all(is_known))
            {
                let symbol = &mut self.program.symbols[symbol];
                symbol.table = (!symbol.aliased).then(|| (values.clone(), at));
            }
            if storage != Storage::Global {
                statements.push(Stmt { kind: StmtKind::Declare(symbol, values), at });
            } else if !at_top {
                self.hazard(format!("`{name}` is declared `extern` inside it"), at);
            }
        }
        statements
    }

    /// The initial value that gives an `__auto_type` variable its type.
    fn inferring_value(&mut self, specifiers: Tokens, each: &ast::InitDeclarator) -> Option<Expr> {
        let ast::Initializer::Expression(value) = &each.initializer.as_ref()?.node else { return None };
        let mut outermost = std::iter::successors(Some(specifiers.start), |&at| Some(self.outline.after(at)));
        let keyword = outermost.find(|&at| at >= specifiers.end || self.output.at(at) == "__auto_type")?;
        (keyword < specifiers.end && each.declarator.node.derived.is_empty()).then(|| self.value(value))
    }

    fn declare(&mut self, declarator: Declarator, storage: Storage, tokens: [Tokens; 2]) -> Option<SymbolId> {
        let (span, ty) = (declarator.name?.span, declarator.ty);
        let (name, declared) = (self.name(span), self.at(span).start);
        let earlier = match storage {
            Storage::Global if self.context.scopes.is_empty() => self.file.names.get(&name).cloned(),
            Storage::Global => self.lookup_global(&name),
            _ => None,
        };
        let index = match earlier {
            Some(Entity::Symbol(index)) => index,
            _ => {
                self.program.symbols.push(Symbol {
                    name: name.clone(),
                    ty: ty.clone(),
                    storage,
                    declared,
                    escapes: matches!(storage, Storage::Static | Storage::Global),
                    exposures: vec![],
                    no_return: false,
                    pinned: false,
                    aliased: storage == Storage::Global && self.is_aliased_by_pragma(&name),
                    replaced: false,
                    changes: vec![],
                    literal: None,
                    table: None,
                });
                self.program.symbols.len() - 1
            }
        };
        let attributes = tokens.map(|tokens| self.attributes(tokens)).concat();
        if attributes.contains(&"cleanup") {
            self.hazard(format!("`{name}` has a cleanup function"), Tokens::new(declared, declared + 1));
        }
        let symbol = &mut self.program.symbols[index];
        symbol.declared = symbol.declared.min(declared);
        if attributes.contains(&"cleanup") {
            symbol.expose(declared);
        }
        symbol.no_return |= attributes.contains(&"noreturn");
        symbol.aliased |= attributes.iter().any(|word| matches!(*word, "weak" | "alias" | "weakref" | "ifunc" | "asm"));
        if matches!(symbol.ty.kind, TypeKind::Array(_, Extent::Unknown)) {
            symbol.ty = ty;
        }
        self.note_local(&name, tokens);
        self.scope().names.insert(name, Entity::Symbol(index));
        Some(index)
    }

    fn is_aliased_by_pragma(&self, name: &str) -> bool {
        self.output
            .pragmas()
            .any(|(_, words)| matches!(words[..], ["weak" | "redefine_extname", ..]) && words.contains(&name))
    }

    /// How many elements the list at `open` gives an array, where counting commas is enough to tell.
    fn counted_extent(&self, element: &Type, open: usize) -> Option<u64> {
        let (mut count, mut at) = (0, open + 1);
        while self.output.at(open) == "{" && at + 1 < self.outline.after(open) {
            if at == open + 1 || self.output.at(at - 1) == "," {
                let first = self.output.at(at);
                let is_one = if element.arithmetic().is_some() { !first.ends_with(['[', '"']) } else { first == "{" };
                count = is_one.then_some(count + 1)?;
            }
            at = self.outline.after(at);
        }
        (count > 0).then_some(count)
    }
}
