//! Collects all that precedes the user's text: the runtime, types, inline operations and outlined functions.
//! Each is emitted once, and only if something uses it.

use std::collections::{BTreeSet, HashMap, HashSet};

use uir::{Isa, Scalar, Type};

use crate::value::{Kind, integer, padded_lanes, scalar_name, scalar_tag};

/// The optional files of the runtime, in the order in which they build on one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runtime {
    Lock,
    FloatTraps,
    Fork,
    Errors,
    Scratch,
    Guard,
    Rows,
    Region,
    Trial,
}

impl Runtime {
    fn text(self) -> &'static str {
        match self {
            Self::Lock => include_str!("../runtime/lock.c"),
            Self::FloatTraps => include_str!("../runtime/float_traps.c"),
            Self::Fork => include_str!("../runtime/fork.c"),
            Self::Errors => include_str!("../runtime/errors.c"),
            Self::Scratch => include_str!("../runtime/scratch.c"),
            Self::Guard => include_str!("../runtime/guard.c"),
            Self::Rows => include_str!("../runtime/rows.c"),
            Self::Region => include_str!("../runtime/region.c"),
            Self::Trial => include_str!("../runtime/trial.c"),
        }
    }
}

/// The only names in the prelude that a `-D` macro is likely to share: the pool's settings and its pragma.
const PLAIN_NAMES: [&str; 7] = ["ready", "threads", "isa", "force", "trace", "parallel", "num_threads"];

/// What surrounds the pool. It defines the function that chunks run through.
const ALONE: (&str, &str) = ("", "#define UIR_V1_PARALLEL_FOR uir_parallel_for\n");

/// One file cannot define a function twice, even weakly, so here the default takes another name.
const BESIDE_HOST: (&str, &str) = (
    "#define uir_parallel_for uir_v1_default_parallel_for\n",
    "#undef uir_parallel_for\n__attribute__((__weak__)) void uir_parallel_for(int, void (*)(int, void *), void *);\n\
     #define UIR_V1_PARALLEL_FOR (uir_parallel_for ? uir_parallel_for : uir_v1_default_parallel_for)\n",
);

/// What tells one inline operation from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub operation: String,
    pub isa: Isa,
    pub result: Kind,
    pub params: Vec<Kind>,
}

#[derive(Default)]
pub struct Prelude {
    runtime: BTreeSet<Runtime>,
    typedefs: BTreeSet<String>,
    names: HashSet<String>,
    pub operations: HashMap<Signature, String>,
    /// The definitions of the operations, those that every processor has first.
    definitions: [String; 2],
    pub functions: String,
    /// The longest `order` of any call.
    pub order_length: usize,
    /// Whether the user's file names `uir_parallel_for`, and so may define it.
    pub may_be_host: bool,
    /// Whether the user's text can be compiled for fewer instructions than `-march` allows.
    pub is_portable: bool,
}

impl Prelude {
    pub fn include(&mut self, part: Runtime) {
        if matches!(part, Runtime::Fork | Runtime::Errors | Runtime::Scratch) {
            self.runtime.insert(Runtime::Lock);
        }
        if part == Runtime::Rows {
            self.runtime.insert(Runtime::Guard);
        }
        self.runtime.insert(part);
    }

    /// `wanted`, numbered if it is taken.
    pub fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_string();
        for number in 2.. {
            if self.names.insert(name.clone()) {
                break;
            }
            name = format!("{wanted}_{number}");
        }
        name
    }

    pub fn define_operation(&mut self, isa: Isa, definition: &str) {
        self.definitions[usize::from(isa != Isa::Baseline)] += definition;
    }

    pub fn type_name(&mut self, kind: impl Into<Kind>) -> String {
        match kind.into() {
            Kind::Data(ty) | Kind::Mask(ty) if ty.is_vector() => self.vector_name(ty, "", ""),
            Kind::Data(ty) | Kind::Mask(ty) => scalar_name(ty.scalar).into(),
            Kind::Bits(lanes) => scalar_name(integer(lanes / 8, false)).into(),
            Kind::Pointer(element) => format!("{} *", self.memory_name(element.into())),
            Kind::Errors => "struct uir_v1_errors *".into(),
            Kind::Void => "void".into(),
        }
    }

    /// The type through which memory is accessed: at any alignment, whatever type the user gave it.
    pub fn memory_name(&mut self, ty: Type) -> String {
        const LOOSE: &str = "__aligned__(1), __may_alias__";
        if ty.is_vector() {
            return self.vector_name(ty, "_u", &format!(", {LOOSE}"));
        }
        let name = format!("uir_{}_u", scalar_tag(ty.scalar));
        self.typedef(ty.scalar, name, LOOSE)
    }

    fn vector_name(&mut self, ty: Type, suffix: &str, attributes: &str) -> String {
        let lanes = padded_lanes(ty);
        let name = format!("uir_{}x{lanes}{suffix}", scalar_tag(ty.scalar));
        self.typedef(ty.scalar, name, &format!("__vector_size__({}){attributes}", lanes * ty.scalar.bytes()))
    }

    fn typedef(&mut self, scalar: Scalar, name: String, attributes: &str) -> String {
        self.typedefs.insert(format!("typedef {} {name} __attribute__(({attributes}));\n", scalar_name(scalar)));
        name
    }

    /// The whole text. `tail` comes last, where `-D` macros stand as given but warnings are still off.
    pub fn render(&self, tail: &[u8]) -> Vec<u8> {
        let mut text = String::from("/* Generated by uirc-c. */\n\n");
        text.extend(self.is_portable.then_some("#define UIR_V1_PORTABLE_TEXT\n\n"));
        text += include_str!("../runtime/prologue.c");
        text.extend(PLAIN_NAMES.map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n")));
        let (before, after) = if self.may_be_host { BESIDE_HOST } else { ALONE };
        text.extend(["\n", before, include_str!("../runtime/pool.c"), after, "\n"]);
        if self.runtime.contains(&Runtime::Errors) {
            text += &format!("enum {{ uir_v1_order_length = {} }};\n\n", self.order_length.max(1));
        }
        text.extend(self.runtime.iter().flat_map(|part| [part.text(), "\n"]));
        text += "/* ---- Types and operations ---- */\n\n";
        text.extend(self.typedefs.iter().map(String::as_str));
        text.extend(["\n", &self.definitions[0], &only_for(Isa::Avx2, &self.definitions[1])]);
        text.extend(["/* ---- Loops ---- */\n\n", &self.functions]);
        text.extend(PLAIN_NAMES.map(|name| format!("#pragma pop_macro(\"{name}\")\n")));
        [text.as_bytes(), tail, include_bytes!("../runtime/epilogue.c")].concat()
    }
}

/// Definitions, compiled out where the architecture lacks the instruction set.
pub fn only_for(isa: Isa, definitions: &str) -> String {
    if isa == Isa::Baseline || definitions.is_empty() {
        return definitions.into();
    }
    format!("#ifdef __x86_64__\n{}\n#endif\n\n", definitions.trim_end())
}

/// The attribute that compiles a function for an instruction set, with a space before it.
pub fn target(isa: Isa) -> &'static str {
    match isa {
        Isa::Baseline => "",
        Isa::Avx2 => " UIR_V1_AVX2",
        Isa::Avx512 => " UIR_V1_AVX512",
    }
}
