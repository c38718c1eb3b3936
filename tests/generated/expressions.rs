//! Random subscripts, values and conditions.

use itertools::Itertools;

use crate::kernel::{INT, Kernel, SIZES, Type};

impl Kernel {
    /// Fills the holes of a pattern: `$` with a value of type `ty`, `£` with a condition, `@` with a counter, `§`
    /// with a size and `¤` with an integer from memory. Values nest at most `depth` deep.
    pub fn fill(&mut self, pattern: &str, ty: Type, depth: usize) -> String {
        let hole = |letter| match letter {
            '$' => self.value(ty, depth),
            '£' => self.condition(depth),
            '@' => self.counter(),
            '§' => self.dice.pick(&SIZES).into(),
            '¤' => format!("w[{}]", self.counter()),
            _ => letter.into(),
        };
        pattern.chars().map(hole).collect()
    }

    /// Fills in one of some patterns for integers, with `#` standing for `own`.
    pub fn formula(&mut self, patterns: &'static str, own: &str) -> String {
        let pattern = self.dice.one_of(patterns).replace('#', own);
        self.fill(&pattern, INT, 0)
    }

    fn counter(&mut self) -> String {
        if self.scope.counters.is_empty() { "k".into() } else { self.dice.pick(&self.scope.counters) }
    }

    fn subscript(&mut self, depth: usize, departs: bool) -> String {
        let own = self.scope.counters.get(depth).cloned();
        let own = own.unwrap_or_else(|| self.formula("@ | @ | @ | 0 | k", ""));
        if !departs {
            return own;
        }
        if !self.scope.indexes.is_empty() && self.dice.percent(50) {
            return self.dice.pick(&self.scope.indexes);
        }
        let patterns = match self.dice.below(10) {
            0..4 => "# + 1 | # - 1 | # + 1 | # - 1 | # + 2 | # - 4 | # + 8 | # - 16 | # + 33 | # + k | # - k",
            4..6 => "@ | @ | @ | k | 0 | § - 1",
            6..8 => "§ - 1 - # | 2 * # | 2 * # + 1 | 3 * # + k | # + @ | # - @ | # + § | # * k | -(long)#",
            _ => {
                "# / 2 | # % 4 | (# & 7) | (# >> 1) | (# ^ 1) | (¤ & 31) | # + (¤ & 3) | (unsigned char)(# + 200) \
                  | MIN(# + 1, § - 1) | MAX(#, 1) - 1 | (# + 1) % (§ + 1) | (# ? # - 1 : §) | # * @"
            }
        };
        self.formula(patterns, &own)
    }

    /// An element of an array. One that is written mostly stays at home, which keeps the loops parallel.
    pub fn element(&mut self, number: usize) -> String {
        let (mut home, written) = (self.arrays[number].home.clone(), self.arrays[number].written);
        if self.dice.percent(if written { self.mischief } else { 40 }) {
            home = self.dice.distinct(home.len(), self.depth);
        }
        let chance = if written { 2 * self.mischief } else { self.variety };
        let subscript = |depth: &usize| {
            let departs = self.dice.percent(chance);
            self.subscript(*depth, departs)
        };
        let subscripts = home.iter().map(subscript).collect();
        self.arrays[number].element_at(subscripts)
    }

    fn leaf(&mut self, ty: Type) -> String {
        let mut variables = self.scope.variables.clone();
        if self.misbehaves() {
            variables.extend(self.outer.iter().map(|(variable, _)| variable.clone()));
        }
        // Most floats are out of an integer's range sooner or later.
        let suits = |other: Type| ty.is_float() || !other.is_float();
        variables.retain(|variable| suits(variable.ty));
        let scratch = self.scope.scratch.iter().filter(|array| suits(array.ty)).cloned().collect_vec();
        let arrays =
            [0, 1, 1, 1, 2, 2, 2, 3, 4, 4].into_iter().filter(|r| suits(self.arrays[*r].element)).collect_vec();
        if !scratch.is_empty() && self.dice.percent(50) {
            let subscript = self.formula("0 | 3 | @ & 3 | ¤ & 3", "");
            self.dice.pick(&scratch).name.replace('#', &subscript)
        } else if !variables.is_empty() && self.dice.percent(40) {
            self.dice.pick(&variables).name
        } else if arrays.is_empty() || self.dice.percent(12) {
            format!("({}){}", ty.name, self.formula("2 | 3 | -1 | 0.3 | 100 | k | @ | @ | (¤ & 63) | (¤ & 63)", ""))
        } else {
            let number = self.dice.pick(&arrays);
            self.element(number)
        }
    }

    pub fn value(&mut self, ty: Type, depth: usize) -> String {
        if depth == 0 || self.dice.percent(25) {
            return self.leaf(ty);
        }
        let pattern = match (self.varies(), ty.is_float(), self.dice.below(3)) {
            (false, ..) => self.dice.one_of("($ + $) | ($ - $) | ($ * $)").into(),
            (true, _, 0) => self.guarded(ty),
            (true, true, 1) if !std::mem::replace(&mut self.sets_errno, true) => {
                self.dice.one_of("sqrt($) | sqrtf($) | sqrt($) | log($) | expf(90 * $) | acos($) | pow($, 1.5)").into()
            }
            (true, true, _) => self.dice.one_of("($ / $) | (- $) | fabs($) | floorf($) | (float)$ | MIN($, $)").into(),
            (true, false, 1) => format!("({}){}", self.integer_type().name, self.leaf(ty)),
            (true, false, _) => {
                let patterns = "($ ^ $) | ($ & $) | ($|$) | ($ >> 2) | ($ >> (@ & 7)) | ((unsigned)$ << 3) | ($ / 3) \
                                | ($ % 5) | (~$) | (- $) | (£) | !$";
                self.dice.one_of(patterns).into()
            }
        };
        self.fill(&pattern, ty, depth - 1)
    }

    /// A pattern in which evaluating the side that is not chosen could fault.
    fn guarded(&mut self, ty: Type) -> String {
        let (own, index) = (self.leaf(INT), self.formula("¤ | ¤ | w[k]", ""));
        let patterns = "(£ ? $ : $) | (£ ? $ : $) | (# ? 1000 / # : $) | (# && 77 % # > 1) | (k ? @ / k : $) \
                        | (^ < 64 ? w[^] : $) | (^ > 63 || w[^] > 9) | MAX(#, 2) | (k > 1 ? $ : $)";
        format!("({}){}", ty.name, self.dice.one_of(patterns).replace('^', &index).replace('#', &own))
    }

    pub fn condition(&mut self, depth: usize) -> String {
        let patterns = match self.dice.below(10) {
            0..4 => {
                "@ < @ | @ == @ | @ != @ | @ >= @ | @ > 0 | @ == 0 | @ < § - 1 | @ > k | @ == k | @ + @ < § \
                     | k > 1 | @ == 2 * @ | @ % 2 | @ % 3 == 1 | @ < § / 2 | @ == § - 1"
            }
            4..8 => "$ > 0 | $ < $ | $ >= $ | $ != 0 | ¤ > 12 | ¤ & 1 | ¤ < 2 | w[0] > 15",
            _ => "(£) && (£) | (£) || (£) | !(£)",
        };
        let (pattern, ty) = (self.dice.one_of(patterns), self.any_type());
        self.fill(pattern, ty, depth.saturating_sub(1))
    }
}
