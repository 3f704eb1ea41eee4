//! Standard output for results, standard error for diagnostics and progress, and the exit status.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use clap::{ArgMatches, Command};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::output::Tree;
use crate::rule::{Diagnostic, Error};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    #[default]
    Success = 0,
    Findings = 1,
    Usage = 2,
}

/// anstream drops the colours where `NO_COLOR` is set or the stream is no terminal.
#[derive(Default)]
pub(super) struct Console {
    status: Status,
    /// Why standard output takes no more. The command goes on, so that its exit status stays true.
    output_error: Option<io::Error>,
}

impl Console {
    fn write(&mut self, mut stream: impl Write, bytes: &[u8]) {
        if self.output_error.is_none() {
            self.output_error = stream.write_all(bytes).and_then(|()| stream.flush()).err();
        }
    }

    /// The options, or `None` after printing the help or what is wrong with them.
    pub(super) fn parse(&mut self, command: Command, arguments: impl Iterator<Item = OsString>) -> Option<ArgMatches> {
        match command.try_get_matches_from(arguments) {
            Ok(matches) => return Some(matches),
            Err(outcome) if outcome.use_stderr() => {
                self.note(outcome.render().ansi());
                self.fail(Status::Usage);
            }
            Err(help) => self.print(help.render().ansi()),
        }
        None
    }

    /// Prints text that may be coloured.
    pub(super) fn print(&mut self, text: impl Display) {
        self.write(anstream::stdout(), text.to_string().as_bytes());
    }

    /// Prints a document byte for byte.
    pub(super) fn print_raw(&mut self, document: impl AsRef<[u8]>) {
        self.write(io::stdout(), document.as_ref());
    }

    pub(super) fn note(&mut self, text: impl Display) {
        // There is nowhere left to report that standard error is closed.
        let _ = anstream::stderr().write_all(text.to_string().as_bytes());
    }

    pub(super) fn fail(&mut self, status: Status) {
        self.status = self.status.max(status);
    }

    pub(super) fn error(&mut self, status: Status, message: impl Display) {
        self.note(format_args!("{}: {message}\n", paint(RED.bold(), "error")));
        self.fail(status);
    }

    pub(super) fn misuse(&mut self, message: impl Display) {
        self.error(Status::Usage, message);
    }

    /// No line of the input is quoted, since it can hold a password.
    pub(super) fn report(&mut self, findings: &[Diagnostic]) {
        findings.iter().for_each(|finding| self.note(described(finding)));
    }

    /// The line below findings that stopped a command.
    pub(super) fn conclude(&mut self, cluster: &str, findings: &[Diagnostic]) {
        self.error(Status::Findings, format_args!("{}stopped by {}", prefix(cluster), tally(findings)));
    }

    /// Reports what has stopped a command that is about no cluster.
    pub(super) fn stop(&mut self, error: &Error) {
        self.report(error.diagnostics());
        self.conclude("", error.diagnostics());
    }

    pub(super) fn finish(mut self) -> ExitCode {
        // A reader such as `head` closes the pipe when it has seen enough.
        if let Some(error) = self.output_error.take().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.error(Status::Findings, format_args!("standard output cannot be written: {error}"));
        }
        ExitCode::from(self.status as u8)
    }
}

/// A tree whose work shows a progress bar, if it takes long and standard error is a terminal. The bar goes
/// when the tree is dropped.
pub(super) fn tree_with_progress(directory: &Path) -> Tree {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} hosts");
    let bar = style.into_iter().fold(ProgressBar::hidden(), ProgressBar::with_style);
    let bar = bar.with_finish(ProgressFinish::AndClear);
    Tree::new(directory).with_progress(move |done, all| {
        if bar.is_hidden() && bar.elapsed() > Duration::from_millis(250) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    })
}

pub(super) fn described(finding: &Diagnostic) -> String {
    let label = paint(if finding.is_error() { RED } else { YELLOW }.bold(), finding.label());
    format!("{label}: {}{}\n\n", paint(BOLD, finding.message()), finding.notes())
}

pub(super) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// `name: `, or nothing for a program's only cluster.
pub(super) fn prefix(cluster: &str) -> String {
    if cluster.is_empty() { String::new() } else { format!("{cluster}: ") }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn tally(findings: &[Diagnostic]) -> String {
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    format!("{}, {}", count(errors, "error"), count(findings.len() - errors, "warning"))
}

/// The first few names, and how many more there are.
pub(super) fn some_of(names: impl ExactSizeIterator<Item = impl Display>, most: usize) -> String {
    let more = names.len().saturating_sub(most);
    let shown = names.take(most).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}

/// Rows with their columns aligned.
pub(super) fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |row: &[String; COLUMNS]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
