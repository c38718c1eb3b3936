//! The libm functions that UIR can call, with their effects.

/// A function whose arguments and result share one floating type.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Routine {
    /// The name of the `double` version.
    pub name: &'static str,
    pub arity: usize,
    /// Whether it can set `errno` to `EDOM`.
    pub domain_error: bool,
    /// Whether it can set `errno` to `ERANGE`.
    pub range_error: bool,
    /// Whether IEEE 754 fixes its result, so that a compiler which folds a call gets the bits that libm would.
    pub exact: bool,
    /// Whether a nearby result will do: that of a vector library, or for `fma` a product that is rounded first.
    pub relaxed: bool,
}

impl Routine {
    pub fn sets_errno(&self) -> bool {
        self.domain_error || self.range_error
    }

    /// Its name in UIR's text.
    pub fn spelling(&self) -> String {
        if self.relaxed { format!("{RELAXED_PREFIX}{}", self.name) } else { self.name.into() }
    }
}

pub fn routine(name: &str) -> Option<&'static Routine> {
    ROUTINES.iter().find(|routine| routine.name == name)
}

/// The relaxed form of a libm function, if it has one.
pub fn relaxed(name: &str) -> Option<&'static Routine> {
    RELAXED.iter().find(|routine| routine.name == name)
}

/// The routine with a [`Routine::spelling`].
pub fn spelled(word: &str) -> Option<&'static Routine> {
    word.strip_prefix(RELAXED_PREFIX).map_or_else(|| routine(word), relaxed)
}

const RELAXED_PREFIX: &str = "relaxed_";

const NONE: (bool, bool) = (false, false);
const DOMAIN: (bool, bool) = (true, false);
const RANGE: (bool, bool) = (false, true);
const BOTH: (bool, bool) = (true, true);

const fn exact(name: &'static str, arity: usize, errors: (bool, bool)) -> Routine {
    Routine { name, arity, domain_error: errors.0, range_error: errors.1, exact: true, relaxed: false }
}

const fn rounded(name: &'static str, arity: usize, errors: (bool, bool)) -> Routine {
    Routine { exact: false, ..exact(name, arity, errors) }
}

const fn nearly(name: &'static str, arity: usize) -> Routine {
    Routine { relaxed: true, ..rounded(name, arity, NONE) }
}

/// Besides `fma`, those that every release of glibc's libmvec has.
const RELAXED: &[Routine] =
    &[nearly("fma", 3), nearly("sin", 1), nearly("cos", 1), nearly("exp", 1), nearly("log", 1), nearly("pow", 2)];

pub const ROUTINES: &[Routine] = &[
    exact("fabs", 1, NONE),
    exact("copysign", 2, NONE),
    exact("floor", 1, NONE),
    exact("ceil", 1, NONE),
    exact("trunc", 1, NONE),
    exact("round", 1, NONE),
    exact("rint", 1, NONE),
    exact("nearbyint", 1, NONE),
    exact("fmin", 2, NONE),
    exact("fmax", 2, NONE),
    exact("fma", 3, NONE),
    exact("fdim", 2, RANGE),
    exact("sqrt", 1, DOMAIN),
    exact("fmod", 2, DOMAIN),
    exact("remainder", 2, DOMAIN),
    rounded("cbrt", 1, NONE),
    rounded("atan", 1, NONE),
    rounded("tanh", 1, NONE),
    rounded("asinh", 1, NONE),
    rounded("erf", 1, NONE),
    rounded("sin", 1, DOMAIN),
    rounded("cos", 1, DOMAIN),
    rounded("tan", 1, DOMAIN),
    rounded("asin", 1, DOMAIN),
    rounded("acos", 1, DOMAIN),
    rounded("acosh", 1, DOMAIN),
    rounded("exp", 1, RANGE),
    rounded("exp2", 1, RANGE),
    rounded("expm1", 1, RANGE),
    rounded("sinh", 1, RANGE),
    rounded("cosh", 1, RANGE),
    rounded("erfc", 1, RANGE),
    rounded("hypot", 2, RANGE),
    rounded("atan2", 2, RANGE),
    rounded("log", 1, BOTH),
    rounded("log2", 1, BOTH),
    rounded("log10", 1, BOTH),
    rounded("log1p", 1, BOTH),
    rounded("atanh", 1, BOTH),
    rounded("tgamma", 1, BOTH),
    rounded("pow", 2, BOTH),
];
