//! One finding: a broken rule, and where it was broken.

use std::fmt;
use std::panic::{AssertUnwindSafe, Location};
use std::sync::Arc;

use super::{Rule, Severity};
use crate::value::Name;

/// The file and line where something was declared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    file: File,
    line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum File {
    Source(&'static str),
    Data(Arc<str>),
}

impl Origin {
    /// A line of a data file, counted from 1.
    pub fn new(file: impl Into<Arc<str>>, line: u32) -> Self {
        Self { file: File::Data(file.into()), line }
    }

    #[track_caller]
    pub(crate) fn caller() -> Self {
        let caller = Location::caller();
        Self::in_source(caller.file(), caller.line())
    }

    pub(crate) fn in_source(file: &'static str, line: u32) -> Self {
        Self { file: File::Source(file), line }
    }

    /// The file's path, as it was given.
    pub fn file(&self) -> &str {
        match &self.file {
            File::Source(file) => file,
            File::Data(file) => file,
        }
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line)
    }
}

/// An error or a warning. Its rule's code is stable; its wording is not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    rule: &'static Rule,
    detail: String,
    field: Option<&'static str>,
    field_origin: Option<Origin>,
    host: Option<Name>,
    origin: Option<Origin>,
    other_hosts: usize,
    steps: Vec<&'static str>,
    cause: Cause,
}

/// The error of another kind that a finding stands for. Its text is in the detail, so comparisons leave it out.
#[derive(Clone, Debug, Default)]
struct Cause(Option<Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>>);

impl PartialEq for Cause {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Cause {}

impl Diagnostic {
    /// A finding against `rule`. `detail` names the values at fault, and may be empty.
    pub fn new(rule: &'static Rule, detail: impl fmt::Display) -> Self {
        Self(Box::new(Inner {
            rule,
            detail: detail.to_string(),
            field: None,
            field_origin: None,
            host: None,
            origin: None,
            other_hosts: 0,
            steps: rule.steps().to_vec(),
            cause: Cause::default(),
        }))
    }

    pub(crate) fn in_field(mut self, field: &'static str) -> Self {
        self.0.field = self.0.field.or(Some(field).filter(|field| !field.is_empty()));
        self
    }

    pub(crate) fn set_field_origin(&mut self, origin: Option<Origin>) {
        self.0.field_origin = origin;
    }

    pub(crate) fn on_host(mut self, host: Name) -> Self {
        self.0.host = Some(host);
        self
    }

    pub(crate) fn at(mut self, origin: Origin) -> Self {
        self.0.origin = Some(origin);
        self
    }

    pub(crate) fn with_steps(mut self, steps: Vec<&'static str>) -> Self {
        self.0.steps = steps;
        self
    }

    /// Keeps the error that led to the finding, for `source()`.
    pub(crate) fn caused_by(mut self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.0.cause = Cause(Some(Arc::new(AssertUnwindSafe(cause.into()))));
        self
    }

    pub(super) fn cause(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.0.cause.0.as_ref()?.0)
    }

    /// Notes that the same holds for more hosts than the one named.
    pub(crate) fn add_hosts(&mut self, count: usize) {
        self.0.other_hosts += count;
    }

    /// The rule that is broken.
    pub fn rule(&self) -> &'static Rule {
        self.0.rule
    }

    /// The rule's code.
    pub fn code(&self) -> &'static str {
        self.0.rule.code()
    }

    /// Whether the finding stops the plan.
    pub fn is_error(&self) -> bool {
        self.0.rule.severity() != Severity::Warning
    }

    /// Whether no waiver lets it through, so that nothing need be planned of what it concerns.
    pub(crate) fn is_final(&self) -> bool {
        self.0.rule.severity() == Severity::Error
    }

    /// The values at fault; may be empty.
    pub fn detail(&self) -> &str {
        &self.0.detail
    }

    /// For a migration, those of its rule's [`steps`](Rule::steps) that lead from the old state to the new.
    pub fn steps(&self) -> &[&'static str] {
        &self.0.steps
    }

    /// The field that reported it, as `Worker.node`, or as `Master.monitoring.exporter` inside a bundle.
    pub fn field(&self) -> Option<&'static str> {
        self.0.field
    }

    /// For an error, where its [`field`](Self::field) is declared.
    pub fn field_origin(&self) -> Option<&Origin> {
        self.0.field_origin.as_ref()
    }

    /// The host that the finding concerns, or the first of them.
    pub fn host(&self) -> Option<&Name> {
        self.0.host.as_ref()
    }

    /// For how many hosts beyond [`host`](Self::host) the same was found.
    pub fn other_hosts(&self) -> usize {
        self.0.other_hosts
    }

    /// Where the host, or the input at fault, was declared.
    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    /// The field, the problem and the detail, on one line.
    pub fn message(&self) -> String {
        let field = self.0.field.map(|field| format!("`{field}`: ")).unwrap_or_default();
        let separator = if self.0.detail.is_empty() { "" } else { ": " };
        format!("{field}{}{separator}{}", self.0.rule.problem(), self.0.detail)
    }

    /// The severity and the code, as `error[pool-overlap]`.
    pub(crate) fn label(&self) -> String {
        format!("{}[{}]", if self.is_error() { "error" } else { "warning" }, self.code())
    }

    /// The lines below the message: where the rule is broken, if that is known, and the fix.
    pub(crate) fn notes(&self) -> String {
        let field = self.0.field_origin.as_ref().map(|origin| format!("\n  --> {origin}")).unwrap_or_default();
        let place = match (&self.0.origin, &self.0.host) {
            (Some(origin), Some(host)) => format!("\n  --> {origin}, host {host}"),
            (Some(origin), None) => format!("\n  --> {origin}"),
            (None, Some(host)) => format!("\n  --> host {host}"),
            (None, None) => String::new(),
        };
        let more = if self.0.other_hosts > 0 { format!(" and {} more", self.0.other_hosts) } else { String::new() };
        let waiver = match self.0.rule.severity() {
            Severity::Refusal => format!(
                "\n  note: if this is right for your cluster, add `waive = [\"{}\"]` to `#[cluster]`",
                self.code()
            ),
            Severity::Warning | Severity::Error => String::new(),
        };
        let steps: String = (1..).zip(self.steps()).map(|(number, step)| format!("\n    {number}. {step}")).collect();
        format!("{field}{place}{more}\n  help: {}{steps}{waiver}", self.0.rule.fix())
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}{}", self.label(), self.message(), self.notes())
    }
}
