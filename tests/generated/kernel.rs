//! A random kernel: its arrays, variables and temperament, and the C function around its loops.
//!
//! A kernel need not be defined for every input, since the driver drops the calls that are not.

use itertools::Itertools;

use crate::dice::Dice;
use crate::shapes::Shape;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub name: &'static str,
    /// What the driver calls it.
    letter: char,
}

impl Type {
    pub fn is_float(self) -> bool {
        "fdg".contains(self.letter)
    }
}

const fn named(name: &'static str, letter: char) -> Type {
    Type { name, letter }
}

pub const INT: Type = named("int", 'i');
const FLOATS: &[(usize, Type)] =
    &[(20, named("double", 'd')), (16, named("float", 'f')), (1, named("long double", 'g'))];
const INTEGERS: &[(usize, Type)] = &[
    (8, INT),
    (8, named("unsigned", 'I')),
    (4, named("long", 'l')),
    (4, named("unsigned long", 'L')),
    (4, named("short", 'h')),
    (4, named("unsigned short", 'H')),
    (3, named("signed char", 'b')),
    (5, named("unsigned char", 'B')),
    (1, named("_Bool", 'o')),
];

const NARROW: &[(usize, Type)] = INTEGERS.split_at(4).1;

/// The sizes, which the loops at each depth mostly run to.
pub const SIZES: [&str; 4] = ["n", "m", "p", "n"];

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Flat,
    /// Declared with its dimensions.
    Shaped,
    /// A table of pointers to rows.
    Table,
    /// Flat, and one of two members of a struct.
    Member,
}

#[derive(Clone)]
pub struct Array {
    pub name: &'static str,
    pub element: Type,
    /// The length of a row.
    pub row: &'static str,
    pub layout: Layout,
    /// For each dimension, the depth of the loop that usually moves along it.
    pub home: Vec<usize>,
    pub written: bool,
}

impl Array {
    pub fn element_at(&self, subscripts: Vec<String>) -> String {
        let join = |outer, inner| match self.layout {
            Layout::Shaped | Layout::Table => format!("{outer}][{inner}"),
            Layout::Flat | Layout::Member => format!("({outer}) * {} + ({inner})", self.row),
        };
        let member = if self.layout == Layout::Member { ".second" } else { "" };
        format!("{}[{}]{member}", self.name, subscripts.into_iter().reduce(join).unwrap())
    }

    fn parameter(&self, qualifier: &str) -> String {
        let Self { name, element: Type { name: element, letter }, row, .. } = self;
        match self.layout {
            Layout::Flat => format!("{element} *{qualifier}{name}"),
            Layout::Shaped => {
                format!("{element} (*{qualifier}{name}){}", format!("[{row}]").repeat(self.home.len() - 1))
            }
            Layout::Table => format!("{element} **{name}"),
            Layout::Member => format!("struct pair_{letter} *{qualifier}{name}"),
        }
    }

    fn argument(&self, number: usize) -> String {
        match self.layout {
            Layout::Table => format!("table({number}, v[{number}], s[4] * sizeof({}))", self.element.name),
            _ => format!("v[{number}]"),
        }
    }
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
}

/// What is in scope at a point of the nest.
#[derive(Clone, Default)]
pub struct Scope {
    pub counters: Vec<String>,
    /// Those that have a value from the current iteration.
    pub variables: Vec<Variable>,
    /// Integers that serve as subscripts.
    pub indexes: Vec<String>,
    /// Elements of private arrays, with `#` for the subscript.
    pub scratch: Vec<Variable>,
}

pub struct Kernel {
    pub dice: Dice,
    pub depth: usize,
    /// The percentage of choices that depart from what would keep the loops parallel.
    pub mischief: usize,
    /// The percentage of choices that take a rarer form of loop or expression.
    pub variety: usize,
    pub arrays: Vec<Array>,
    /// The variables declared at the top. Those with an operator are reduced by it.
    pub outer: Vec<(Variable, Option<&'static str>)>,
    pub scope: Scope,
    /// Whether this statement has a call that may set `errno`. The order of two would be unspecified.
    pub sets_errno: bool,
    pub statements_left: usize,
    names: usize,
    lines: Vec<String>,
    indent: usize,
}

impl Kernel {
    fn new(mut dice: Dice, shape: Option<&Shape>) -> Self {
        let depth = if shape.is_some() { 3 } else { dice.weighted(&[(4, 1), (8, 2), (7, 3), (1, 4)]) };
        let kinds = shape.map_or(["any", dice.one_of("same | any | any")], |shape| shape.kinds);
        let [first, second] = kinds.map(|kind| {
            let types = match kind {
                "narrow" => NARROW,
                "whole" => INTEGERS,
                "real" => FLOATS,
                _ => dice.pick(&[FLOATS, FLOATS, INTEGERS]),
            };
            dice.weighted(types)
        });
        let second = if kinds[1] == "same" { first } else { second };
        let layouts = [(8, Layout::Flat), (8, Layout::Shaped), (3, Layout::Table), (1, Layout::Member)];
        let rows = "ld | ld | ld | ld | ld | ld | ld | (ld + 2) | (m + 1) | 136";
        let usual = (dice.weighted(&layouts), dice.one_of(rows));
        let array = |(name, element, writes): (&'static str, Type, usize)| {
            let rank = if name < "x" { dice.pick(&[1, 2, 2, 2, 2, 2, 3]) } else { dice.pick(&[1, 1, 1, 2]) };
            let mut home = dice.distinct(shape.and_then(|shape| shape.rank(name)).unwrap_or(rank), depth);
            if dice.percent(50) {
                home.sort_unstable();
            }
            let (layout, row) = if dice.percent(80) { usual } else { (dice.weighted(&layouts), dice.one_of(rows)) };
            let layout = match (layout, home.len()) {
                (Layout::Shaped | Layout::Table, 1) | (Layout::Table, 3) => Layout::Flat,
                _ => layout,
            };
            Array { name, element, row, layout, home, written: dice.percent(writes) }
        };
        let arrays = [("a", first, 100), ("b", first, 20), ("c", first, 0), ("x", second, 60), ("y", second, 10)];
        let mut arrays = arrays.map(array);
        if shape.is_some_and(Shape::swaps) {
            for number in [1, 2] {
                arrays[number] = Array { name: arrays[number].name, ..arrays[0].clone() };
            }
        }
        Self {
            arrays: arrays.into(),
            mischief: dice.pick(if shape.is_some() { &[0, 0, 0, 4, 4, 10] } else { &[0, 0, 4, 4, 10, 25] }),
            variety: dice.pick(&[0, 8, 8, 20, 20, 40]),
            statements_left: dice.pick(&[1, 2, 3, 3, 4, 5, 7]),
            dice,
            depth,
            outer: vec![],
            scope: Scope::default(),
            sets_errno: false,
            names: 0,
            lines: vec![],
            indent: 1,
        }
    }

    /// The C of a kernel, and its entry in the table that `kernel.h` describes. Two in three follow an outline.
    pub fn source(seed: u64) -> (String, String) {
        let mut dice = Dice::new(seed);
        let shape = (!seed.is_multiple_of(3)).then(|| Shape::new((seed - seed / 3) as usize, &mut dice));
        let mut kernel = Self::new(dice, shape.as_ref());
        match &shape {
            Some(shape) => kernel.follow(shape),
            None => kernel.counted(Self::body),
        }
        let Self { mut dice, arrays, outer, lines, .. } = kernel;
        let restricted = dice.percent(40) && !shape.as_ref().is_some_and(Shape::swaps);
        let qualifier = if restricted { "restrict " } else { "" };
        // A struct may not lie across others.
        let apart = restricted || arrays.iter().any(|array| array.layout == Layout::Member);
        let size = dice.one_of("int | int | int | int | int | int | int | long | long | unsigned | unsigned long");
        let parameters = arrays.iter().map(|array| array.parameter(qualifier)).join(", ");
        let arguments = arrays.iter().enumerate().map(|(number, array)| array.argument(number)).join(", ");
        let (name, element) = (shape.map_or("random", |shape| shape.name), arrays[0].element.name);
        let declare = |(Variable { name, ty }, _): &(Variable, _)| {
            format!("    {} {name} = {};\n", ty.name, dice.one_of("0 | 0 | 1 | 3 | k"))
        };
        let declarations: String = outer.iter().map(declare).collect();
        let results = outer.iter().enumerate().filter(|(_, (_, operator))| operator.is_some() || dice.percent(60));
        let keep = |(place, (Variable { name, ty }, _)): (usize, &(Variable, _))| {
            format!("    {}[{place}] = {name};\n", if ty.is_float() { "reals" } else { "integers" })
        };
        let (results, body) = (results.map(keep).join(""), lines.join("\n"));
        let function = format!(
            "/* {name} */\nstatic void kernel{seed}({size} n, {size} m, {size} p, int k, {size} ld, {parameters}, \
             const int *{qualifier}w, long *integers, double *reals) {{\n    typedef {element} T;\n\
             {declarations}{body}\n{results}}}\n\
             static void call{seed}(const long *s, void *const *v) {{ \
             kernel{seed}(s[0], s[1], s[2], s[3], s[4], {arguments}, v[5], v[6], v[7]); }}\n"
        );
        let types: String = arrays.iter().map(|array| array.element.letter).collect();
        (function, format!("{{\"kernel{seed}\", call{seed}, \"{types}wld\", {}}}", u8::from(apart)))
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(format!("{}{}", "    ".repeat(self.indent), text.as_ref()));
        self.sets_errno = false;
    }

    /// Writes a block with a scope of its own.
    pub fn block(&mut self, header: &str, body: impl FnOnce(&mut Self)) {
        let scope = self.scope.clone();
        self.line(format!("{header} {{"));
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.line("}");
        self.scope = scope;
    }

    pub fn misbehaves(&mut self) -> bool {
        self.dice.percent(self.mischief)
    }

    pub fn varies(&mut self) -> bool {
        self.dice.percent(self.variety)
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn integer_type(&mut self) -> Type {
        self.dice.weighted(INTEGERS)
    }

    pub fn any_type(&mut self) -> Type {
        match self.varies() {
            true if self.dice.percent(50) => self.dice.weighted(FLOATS),
            true => self.integer_type(),
            false => self.arrays[self.dice.pick(&[0, 0, 3])].element,
        }
    }

    /// Declares a variable at the top of the function.
    pub fn declare_outer(&mut self, stem: &str, ty: Type, operator: Option<&'static str>) -> Variable {
        let variable = Variable { name: self.fresh(stem), ty };
        self.outer.push((variable.clone(), operator));
        variable
    }
}
