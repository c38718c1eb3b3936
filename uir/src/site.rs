//! How a lifted function attaches to the file that it came from. The front end fills this in and the back end
//! splices by it; to UIR it is offsets and opaque text.

/// A place between two tokens of the user's file, outside any macro invocation, comment or directive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub offset: usize,
    /// What `__LINE__` is there.
    pub line: u32,
    /// What `__FILE__` is there, as a C string literal with its quotes.
    pub file: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// Before the loop statement and its leading pragmas.
    pub start: Position,
    /// After the statement's last token, in the same conditional group as `start`.
    pub end: Position,
    /// One C expression per parameter of the function, in order, safe to evaluate at `start` and without effects:
    /// the value of a `Value`, a modifiable lvalue for a `Result`, a pointer of any type to a `Buffer`.
    pub arguments: Vec<Vec<u8>>,
    /// The positions of the `Result` parameters that stand for pointers, as `U64`. The argument of each is the address of
    /// the pointer instead, or null if the fast code cannot run.
    pub pointers: Vec<usize>,
    /// Integer constant expressions that are true at `start` if types, sizes and offsets are as the lift assumed.
    pub checks: Vec<Vec<u8>>,
    /// The macros on which the lift depends, as they must stand before the file's first line.
    pub macros: Vec<Macro>,
    /// If a directive stands at `start`, the ends of the later `#elif`, `#else` and `#endif` lines around it. A build
    /// that skips the site counts the lines added there, so the numbering must be restored at these.
    pub group_ends: Vec<Position>,
    /// The positions of the `Result` parameters that another thread could be using. Only a change is stored to them.
    pub shared: Vec<usize>,
    /// The positions of the `Result` parameters that are not read at the site, since they may have no value yet.
    pub fresh: Vec<usize>,
    /// The ways out of the loop, each with the position of the `Result` parameter that is set if it was taken.
    pub jumps: Vec<(usize, Jump)>,
    /// Whether OpenMP, if it is on, runs the original on several threads.
    pub has_threads: bool,
    /// Whether the file is free of intrinsics, vector types and `fma`, which tie it to what `-march` enables.
    pub in_portable_file: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Macro {
    pub name: String,
    pub state: MacroState,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MacroState {
    Undefined,
    /// Defined; only that matters.
    Defined,
    /// Defined, and stringifying `probe` after expansion gives `literal`, a C string literal with its quotes. The
    /// probe is the name, followed by sample arguments if the macro takes any.
    Expands {
        probe: String,
        literal: Vec<u8>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Jump {
    /// With the position of the `Result` parameter that holds the value.
    Return(Option<usize>),
    Goto(String),
}
