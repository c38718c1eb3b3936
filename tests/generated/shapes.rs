//! Kernels that follow an outline from `shapes.txt`, with random statements and subscripts mixed in.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::dice::Dice;
use crate::kernel::Kernel;

const ARRAYS: &str = "abcxy";

/// An outline whose choices have been made.
pub struct Shape {
    pub name: &'static str,
    /// The kinds of the two types of elements.
    pub kinds: [&'static str; 2],
    text: String,
}

impl Shape {
    /// Numbers take the outlines in turn.
    pub fn new(number: usize, dice: &mut Dice) -> Self {
        let outlines = include_str!("shapes.txt").split("\n= ").skip(1).collect_vec();
        let (title, text) = outlines[number % outlines.len()].split_once('\n').unwrap();
        let (name, kinds) = title.split_once(": ").unwrap();
        let (mut text, mut made) = (text.to_string(), BTreeMap::new());
        while let Some(end) = text.find('}') {
            let start = text[..end].rfind('{').unwrap();
            let inside = &text[start + 1..end];
            let labelled = inside.split_once(": ").filter(|(label, _)| label.len() == 1);
            let choices = labelled.map_or(inside, |(_, choices)| choices).split(" | ").collect_vec();
            let own = dice.below(choices.len());
            let choice = choices[labelled.map_or(own, |(label, _)| *made.entry(label.to_string()).or_insert(own))];
            text = [&text[..start], choice.trim(), &text[end + 1..]].concat();
        }
        Self { name, kinds: kinds.split_once(' ').unwrap().into(), text }
    }

    /// How many subscripts an array has here, if it is used.
    pub fn rank(&self, array: &str) -> Option<usize> {
        (0..self.text.len())
            .find_map(|at| element_at(&self.text, at).filter(|_| self.text[at..].starts_with(array)))
            .map(|(subscripts, _)| subscripts.len())
    }

    pub fn swaps(&self) -> bool {
        self.text.contains("SWAP") || self.text.contains("ROTATE")
    }
}

/// The subscripts of the array element that starts at a place, and where it ends.
fn element_at(text: &str, at: usize) -> Option<(Vec<&str>, usize)> {
    let rest = text.get(at..)?.strip_prefix(|letter| ARRAYS.contains(letter))?.strip_prefix('[')?;
    if text[..at].ends_with(char::is_alphanumeric) {
        return None;
    }
    let (mut depth, mut start, mut subscripts) = (0, 0, Vec::new());
    for (place, letter) in rest.char_indices() {
        match letter {
            ',' | ']' if depth == 0 => {
                subscripts.push(rest[std::mem::replace(&mut start, place + 1)..place].trim());
                if letter == ']' {
                    break;
                }
            }
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ => {}
        }
    }
    Some((subscripts, at + 2 + start))
}

impl Kernel {
    pub fn follow(&mut self, shape: &Shape) {
        let counter = self.dice.one_of("int | int | int | long");
        let declared = if self.dice.percent(30) { "" } else { counter };
        if declared.is_empty() {
            self.line(format!("{counter} i, j, l, h, t;"));
        }
        self.outline(&shape.text.lines().collect_vec(), declared);
    }

    fn outline(&mut self, mut lines: &[&str], declared: &str) {
        let indent = |line: &str| line.len() - line.trim_start().len();
        while let [first, rest @ ..] = lines {
            let (inside, later) = rest.split_at(rest.iter().take_while(|line| indent(line) > indent(first)).count());
            lines = later;
            if !self.scope.counters.is_empty() && self.dice.percent(self.mischief + self.variety / 4) {
                self.statement();
            }
            let text = self.spelled(first.trim());
            match text.strip_prefix("for ").and_then(|header| header.split_once(" in ")) {
                Some((counter, range)) => {
                    let header = self.header(&format!("{declared} {counter}"), counter, range);
                    self.block(&header, |kernel| {
                        kernel.scope.counters.push(counter.into());
                        kernel.outline(inside, declared);
                    });
                }
                None if text.is_empty() => {}
                None if text.ends_with(';') => self.line(text),
                None => self.block(&text, |kernel| kernel.outline(inside, declared)),
            }
        }
    }

    fn header(&mut self, declaration: &str, counter: &str, range: &str) -> String {
        let (start, end) = range.trim_end_matches("reversed").split_once(" .. ").unwrap();
        let form = match (range.ends_with("reversed") != self.misbehaves(), self.misbehaves()) {
            (false, false) => "% = START; # < END; #++",
            (false, true) => {
                self.dice.one_of("% = START; # <= END; #++ | % = START; # < END; # += 2 | % = START + 1; # < END; #++")
            }
            (true, _) => self.dice.one_of("% = END - 1; # >= (long)START; #-- | % = END; #-- > (long)START;"),
        };
        let form = form.replace('%', declaration.trim()).replace('#', counter);
        format!("for ({})", form.replace("START", &format!("({start})")).replace("END", &format!("({})", end.trim())))
    }

    /// A line as C, with its holes filled.
    fn spelled(&mut self, line: &str) -> String {
        let line = self.with_elements(line);
        self.fill(&line, self.arrays[0].element, 1)
    }

    fn with_elements(&mut self, text: &str) -> String {
        let Some((at, (subscripts, end))) = (0..text.len()).find_map(|at| Some((at, element_at(text, at)?))) else {
            return text.into();
        };
        let subscript = |subscript: &str| {
            let subscript = self.with_elements(subscript);
            match self.dice.percent(self.mischief / 2) {
                true => self
                    .formula("# + 1 | # - 1 | # + 1 | # - 1 | # + 2 | # + k | @ | # + 17", &format!("({subscript})")),
                false => subscript,
            }
        };
        let subscripts = subscripts.into_iter().map(subscript).collect();
        let element = self.arrays[ARRAYS.find(&text[at..=at]).unwrap()].element_at(subscripts);
        [&text[..at], &element, &self.with_elements(&text[end..])].concat()
    }
}
