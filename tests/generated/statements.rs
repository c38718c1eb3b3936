//! Random statements, and the bodies that they make up.

use itertools::Itertools;

use crate::kernel::{INT, Kernel, Layout, Type, Variable};

type Production = fn(&mut Kernel);

/// `#` is the variable and `~` the operand.
const REDUCTIONS: &str = "# += ~; | # += ~; | # -= ~; | # ^= ~; | # |= ~; | # &= ~; | # *= (~|1); | #++; \
                          | # = MIN(#, ~); | # = MAX(~, #); | if (~ > #) # = ~; | if (# >= ~) # = ~; | # = ~ + # + 1;";

impl Kernel {
    /// The body of a loop, which has further loops until the kernel's depth is reached.
    pub fn body(&mut self) {
        if self.scope.counters.len() == self.depth {
            self.statements(3);
            return self.store();
        }
        if self.dice.percent(45) {
            self.statements(2);
        }
        self.inner_loop();
        if self.statements_left > 1 && self.dice.percent(25) {
            self.inner_loop();
        }
        if self.dice.percent(35) {
            self.statements(2);
        }
    }

    fn statements(&mut self, most: usize) {
        for _ in 0..self.dice.below(most + 1).min(self.statements_left) {
            self.statement();
        }
    }

    fn inner_loop(&mut self) {
        if self.varies() && self.dice.percent(60) {
            let condition = self.condition(1);
            self.block(&format!("if ({condition})"), Self::inner_loop);
        } else if self.dice.percent(if self.scope.counters.len() + 1 == self.depth { 35 } else { 8 }) {
            self.accumulation();
        } else {
            self.counted(Self::body);
        }
    }

    /// A sum over an inner loop, which is then stored.
    fn accumulation(&mut self) {
        let sum = self.temporary("0 | 0 | $");
        self.counted(|kernel| {
            kernel.statements(1);
            if kernel.scope.counters.len() < kernel.depth {
                kernel.counted(|kernel| kernel.update(&sum.name, &sum));
            } else {
                kernel.update(&sum.name, &sum);
            }
        });
        let target = self.target();
        let operator = self.dice.one_of("= | = | +=");
        self.line(format!("{} {operator} {};", target.name, sum.name));
        self.scope.variables.push(sum);
    }

    pub fn statement(&mut self) {
        self.statements_left = self.statements_left.saturating_sub(1);
        let rare = self.variety / 8;
        let productions: &[(usize, Production)] = &[
            (8, Self::store),
            (5, Self::define),
            (2, Self::reassign),
            (3, Self::reduce),
            (if self.statements_left > 0 { 3 } else { 1 }, Self::branch),
            (1 + rare, Self::index),
            (rare, Self::induction),
            (rare, Self::jump),
            (rare.min(2), Self::uncounted),
            (rare.min(2), Self::scratch),
        ];
        self.dice.weighted(productions)(self);
    }

    /// An element to write, mostly of an array that the innermost loops do not all share.
    fn target(&mut self) -> Variable {
        let written = self.arrays.iter().positions(|array| array.written).collect_vec();
        let depth = self.scope.counters.len();
        let at_home = |number: &usize| self.arrays[*number].home.iter().all(|own| *own < depth);
        let suited = written.iter().copied().filter(at_home).collect_vec();
        let number = self.dice.pick(if suited.is_empty() { &written } else { &suited });
        Variable { name: self.element(number), ty: self.arrays[number].element }
    }

    fn store(&mut self) {
        let target = self.target();
        self.update(&target.name.clone(), &target);
    }

    fn update(&mut self, place: &str, Variable { ty, .. }: &Variable) {
        let pattern = self.dice.one_of("= $ | = $ | += $ | += $ * $ | += $ * $ | -= $ * $ | = # / 2 + $");
        let depth = self.dice.pick(&[0, 0, 1, 2]) + usize::from(pattern.matches('$').count() == 1);
        let value = self.fill(pattern, *ty, depth).replace('#', place);
        self.line(format!("{place} {value};"));
    }

    /// Gives a variable a value, and declares it here or at the top.
    fn temporary(&mut self, patterns: &'static str) -> Variable {
        let (ty, pattern) = (self.any_type(), self.dice.one_of(patterns));
        let value = self.fill(pattern, ty, 1);
        self.assign_new("t", ty, &value)
    }

    fn assign_new(&mut self, stem: &str, ty: Type, value: &str) -> Variable {
        let (variable, declared) = match self.dice.percent(35) {
            true => (self.declare_outer(stem, ty, None), String::new()),
            false => (Variable { name: self.fresh(stem), ty }, format!("{} ", ty.name)),
        };
        self.line(format!("{declared}{} = {value};", variable.name));
        variable
    }

    fn define(&mut self) {
        let variable = self.temporary("$");
        self.scope.variables.push(variable);
    }

    fn reassign(&mut self) {
        if !self.scope.indexes.is_empty() && self.dice.percent(40) {
            let index = self.dice.pick(&self.scope.indexes);
            let change = self.formula("#++; | # += 2; | # = (# * 5 + 1) % 7; | # = @; | #--;", &index);
            return self.line(change);
        }
        if self.scope.variables.is_empty() {
            return self.define();
        }
        let variable = self.dice.pick(&self.scope.variables);
        self.update(&variable.name, &variable);
    }

    fn reduce(&mut self) {
        let known = self.outer.iter().filter_map(|(variable, form)| Some((variable.clone(), (*form)?))).collect_vec();
        let (variable, mut form) = if known.is_empty() || self.dice.percent(60) {
            let ty = if self.misbehaves() { self.any_type() } else { self.integer_type() };
            let form = if ty.is_float() { "# += ~;" } else { self.dice.one_of(REDUCTIONS) };
            (self.declare_outer("r", ty, Some(form)), form)
        } else {
            self.dice.pick(&known)
        };
        if !variable.ty.is_float() && self.misbehaves() {
            form = self.dice.one_of(REDUCTIONS);
        }
        let cast = if self.dice.percent(60) { variable.ty.name } else { "int" };
        let operand = format!("({cast}){}", self.value(variable.ty, 1));
        self.line(form.replace('#', &variable.name).replace('~', &operand));
    }

    fn branch(&mut self) {
        let condition = self.condition(1);
        self.block(&format!("if ({condition})"), |kernel| {
            kernel.statements(1);
            kernel.statement();
        });
        if self.dice.percent(40) {
            self.block("else", Self::statement);
        }
    }

    fn index(&mut self) {
        let ty = if self.varies() { self.integer_type() } else { INT };
        let value = self.formula("@ + 1 | @ + k | k | 2 | § - @ | 2 * @ | ¤ & 31 | @ + @ | £ ? @ : 0", "");
        let index = self.assign_new("e", ty, &value).name;
        self.scope.indexes.push(index);
    }

    fn induction(&mut self) {
        let ty = if self.varies() { self.integer_type() } else { INT };
        let index = self.declare_outer("q", ty, None).name;
        let step = self.formula("#++; | #++; | # += 2; | # += k; | #--; | # += @; | if (k > 1) #++;", &index);
        self.line(step);
        self.scope.indexes.push(index.clone());
        if let Some(array) = self.arrays.iter().find(|array| array.written && array.layout == Layout::Flat) {
            let place = Variable { name: format!("{}[{index}]", array.name), ty: array.element };
            self.update(&place.name, &place);
        }
    }

    fn jump(&mut self) {
        let may_break = self.scope.counters.len() > 1 || self.misbehaves();
        let jump = self.formula(if may_break { "if (£) break; | if (£) continue;" } else { "if (£) continue;" }, "");
        self.line(jump);
    }

    /// An array of four elements that each iteration sets before it reads them.
    fn scratch(&mut self) {
        let (ty, name) = (self.any_type(), self.fresh("z"));
        let cleared = self.dice.percent(50);
        self.line(format!("{} {name}[4]{};", ty.name, if cleared { " = {0}" } else { "" }));
        let (pattern, counter) =
            (if cleared { "#[@ & 3] += $;" } else { "for (int ~ = 0; ~ < 4; ~++) #[~] = $ + ~;" }, self.fresh("s"));
        let filling = self.fill(&pattern.replace('#', &name).replace('~', &counter), ty, 1);
        self.line(filling);
        self.scope.scratch.push(Variable { name: format!("{name}[#]"), ty });
    }
}
