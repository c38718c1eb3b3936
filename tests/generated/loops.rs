//! Random loops: their counters, bounds and ways of counting.

use crate::kernel::{INT, Kernel, SIZES};

impl Kernel {
    /// A loop one deeper than the scope.
    pub fn counted(&mut self, body: impl FnOnce(&mut Self)) {
        let depth = self.scope.counters.len();
        let ty = if self.varies() { self.integer_type() } else { INT };
        let ty = if ty.name == "_Bool" { INT } else { ty };
        let stem = ["i", "j", "l", "h"][depth];
        let (counter, declared) = match self.varies() {
            true => (self.declare_outer(stem, ty, None).name, String::new()),
            false => (self.fresh(stem), format!("{} ", ty.name)),
        };
        let [start, end] = self.bounds(depth);
        let header = match self.varies() {
            false => "for (%# = START; # < END; #++)",
            true => self.dice.one_of(
                "for (%# = START; # <= END; #++) | for (%# = START; # < END; # += 2) \
                 | for (%# = START; # + 3 <= END; # += 3) | for (%# = END; # > START; #--) \
                 | for (%# = END - 1; (long)# >= (long)(START); #--) | for (%# = END; #-- > START;) \
                 | for (%# = END; # > START + 4; # -= 5) | for (%# = START; # != END; ++#)",
            ),
        };
        let header = header.replace('%', &declared).replace('#', &counter).replace("START", &start);
        self.block(&header.replace("END", &end), |kernel| {
            kernel.scope.counters.push(counter);
            body(kernel);
        });
    }

    fn bounds(&mut self, depth: usize) -> [String; 2] {
        let size = if self.dice.percent(80) { SIZES[depth] } else { self.dice.pick(&SIZES) };
        let mut bounds = [self.dice.one_of("0 | 0 | 0 | 1").to_string(), size.into()];
        if depth > 0 && self.dice.percent(25) {
            bounds[self.dice.below(2)] = self.formula("@ | @ | @ + 1", "");
        }
        if self.varies() {
            bounds[0] = self.formula("k | 2 | # / 2 | @ / 2 | MAX(@, 3) - 3 | 2 * @ | (¤ & 7)", size);
        }
        if self.varies() {
            let ends = "# - 1 | # - @ | # / 2 | MIN(@ + 4, #) | MIN(n, m) | @ + k | 3 | 8 | (¤ & 15) | @ % 5 | # + k";
            bounds[1] = self.formula(ends, size);
        }
        if !self.scope.indexes.is_empty() && self.varies() {
            bounds[self.dice.below(2)] = self.dice.pick(&self.scope.indexes);
        }
        bounds
    }

    /// A loop that runs for a number of rounds that depends on data.
    pub fn uncounted(&mut self) {
        let rounds = self.fresh("u");
        let first = self.formula("¤ & 63 | @ | k + 4", "");
        self.line(format!("unsigned {rounds} = {first};"));
        let test = self.formula("# > 1 | # > 1 && (£) | #", &rounds);
        self.block(&format!("while ({test})"), |kernel| {
            let step = kernel.formula("# /= 2; | # = # * 2 / 3;", &rounds);
            kernel.line(step);
            kernel.scope.indexes.push(rounds.clone());
            kernel.statement();
        });
        self.scope.indexes.push(rounds);
    }
}
