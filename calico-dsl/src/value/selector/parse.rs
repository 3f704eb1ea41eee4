//! The `const` parser of Calico's selector grammar (`libcalico-go/lib/selector`).

use crate::value::ParseError;
use crate::value::scan::{self, attempt, ensure};

/// The compiler allows `const fn` calls 128 deep, and each level of parentheses takes three.
const MOST_NESTING: usize = 32;

/// One instruction of a selector in postfix order.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction<'a> {
    All,
    Global,
    Has(&'a str),
    /// A key, and the text between the quotes, or for a set between the braces.
    Compare(&'a str, Comparison, &'a str),
    Not,
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    In,
    Contains,
    StartsWith,
    EndsWith,
}

struct Parser<'a, 's> {
    rest: &'a str,
    instructions: &'s mut [Instruction<'a>],
    count: usize,
}

/// Fills `instructions` as far as it reaches, and returns how many instructions the selector has.
pub(super) const fn parse<'a>(text: &'a str, instructions: &mut [Instruction<'a>]) -> Result<usize, ParseError> {
    ensure!(text.len() <= 4096, "a selector has at most 4096 characters");
    let mut parser = Parser { rest: text, instructions, count: 0 };
    parser.skip_blanks();
    if parser.rest.is_empty() {
        parser.emit(Instruction::All);
    } else {
        attempt!(parser.any_of(0));
    }
    ensure!(parser.rest.is_empty(), "text is left after the selector; join conditions with `&&` or `||`");
    Ok(parser.count)
}

const fn label_length(text: &str) -> usize {
    let mut length = 0;
    while length < text.len()
        && matches!(text.as_bytes()[length], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'/' | b'-')
    {
        length += 1;
    }
    length
}

impl<'a> Parser<'a, '_> {
    const fn emit(&mut self, instruction: Instruction<'a>) {
        if self.count < self.instructions.len() {
            self.instructions[self.count] = instruction;
        }
        self.count += 1;
    }

    const fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', ..] = self.rest.as_bytes() {
            self.rest = self.rest.split_at(1).1;
        }
    }

    const fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = scan::strip(self.rest, token) else { return false };
        self.rest = rest;
        self.skip_blanks();
        true
    }

    /// Takes an operator of one or two words, which must not run into a label.
    const fn eat_words(&mut self, first: &str, last: &str) -> bool {
        let before = self.rest;
        if self.eat(first) && label_length(self.rest) == last.len() && self.eat(last) {
            return true;
        }
        self.rest = before;
        false
    }

    const fn any_of(&mut self, depth: usize) -> Result<(), ParseError> {
        ensure!(depth <= MOST_NESTING, "a selector has at most 32 levels of parentheses");
        attempt!(self.all_of(depth));
        while self.eat("||") {
            attempt!(self.all_of(depth));
            self.emit(Instruction::Or);
        }
        Ok(())
    }

    const fn all_of(&mut self, depth: usize) -> Result<(), ParseError> {
        attempt!(self.condition(depth));
        while self.eat("&&") {
            attempt!(self.condition(depth));
            self.emit(Instruction::And);
        }
        Ok(())
    }

    const fn condition(&mut self, depth: usize) -> Result<(), ParseError> {
        let mut negated = false;
        while self.eat("!") {
            negated = !negated;
        }
        let mut is_open = true;
        if self.eat("(") {
            attempt!(self.any_of(depth + 1));
        } else if self.eat("all(") {
            self.emit(Instruction::All);
        } else if self.eat("global(") {
            self.emit(Instruction::Global);
        } else if self.eat("has(") {
            let key = attempt!(self.label());
            self.emit(Instruction::Has(key));
        } else {
            attempt!(self.comparison());
            is_open = false;
        }
        ensure!(!is_open || self.eat(")"), "the selector lacks a closing `)`");
        if negated {
            self.emit(Instruction::Not);
        }
        Ok(())
    }

    const fn comparison(&mut self) -> Result<(), ParseError> {
        let key = attempt!(self.label());
        let (comparison, negated) = if self.eat("==") {
            (Comparison::Equal, false)
        } else if self.eat("!=") {
            (Comparison::Equal, true)
        } else if self.eat_words("", "in") {
            (Comparison::In, false)
        } else if self.eat_words("not", "in") {
            (Comparison::In, true)
        } else if self.eat_words("", "contains") {
            (Comparison::Contains, false)
        } else if self.eat_words("starts", "with") {
            (Comparison::StartsWith, false)
        } else if self.eat_words("ends", "with") {
            (Comparison::EndsWith, false)
        } else {
            return Err(ParseError::new(
                "after a label a selector needs `==`, `!=`, `in`, `not in`, `contains`, `starts with` or `ends with`",
            ));
        };
        let operand = attempt!(if let Comparison::In = comparison { self.set() } else { self.string() });
        self.emit(Instruction::Compare(key, comparison, operand));
        if negated {
            self.emit(Instruction::Not);
        }
        Ok(())
    }

    const fn label(&mut self) -> Result<&'a str, ParseError> {
        let (label, rest) = self.rest.split_at(label_length(self.rest));
        ensure!(!label.is_empty(), "the selector needs a condition here, such as `rack == 'a'` or `has(rack)`");
        ensure!(label.len() <= 512, "a label in a selector has at most 512 characters");
        self.rest = rest;
        self.skip_blanks();
        Ok(label)
    }

    const fn string(&mut self) -> Result<&'a str, ParseError> {
        let Some((value, rest)) = quoted(self.rest) else {
            return Err(ParseError::new("a value in a selector stands between quotes, as in `rack == '1'`"));
        };
        self.rest = rest;
        self.skip_blanks();
        Ok(value)
    }

    const fn set(&mut self) -> Result<&'a str, ParseError> {
        const FORM: &str = "write a set as `{'a', 'b'}`";
        ensure!(self.eat("{"), FORM);
        let members = self.rest;
        while !matches!(self.rest.as_bytes(), [b'}', ..]) {
            attempt!(self.string());
            if !self.eat(",") {
                break;
            }
        }
        let members = members.split_at(members.len() - self.rest.len()).0;
        ensure!(self.eat("}"), FORM);
        Ok(members)
    }
}

/// The string at the start of `text`, and what follows it. Strings have no escapes.
pub(super) const fn quoted(text: &str) -> Option<(&str, &str)> {
    let [quote @ (b'\'' | b'"'), ..] = text.as_bytes() else { return None };
    match scan::split(text.split_at(1).1, *quote) {
        (value, Some(rest)) => Some((value, rest)),
        _ => None,
    }
}
