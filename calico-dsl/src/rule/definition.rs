//! What a rule is: a stable code, a problem, its fix and its source.

/// Whether a broken rule stops the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The plan goes on. A warning can be waived by its code.
    Warning,
    /// Nothing is written, unless the cluster waives the rule by its code. The result is broken or exposed, except where
    /// something outside the plan makes it right.
    Refusal,
    /// Nothing is written, and no waiver changes that.
    Error,
}

/// Something that a configuration must, or should, keep to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    code: &'static str,
    severity: Severity,
    problem: &'static str,
    fix: &'static str,
    source: &'static str,
    steps: &'static [&'static str],
}

impl Rule {
    /// A rule against what cannot work. Messages read "`problem`; `fix`".
    pub const fn error(code: &'static str, problem: &'static str, fix: &'static str) -> Self {
        Self { code, severity: Severity::Error, problem, fix, source: "", steps: &[] }
    }

    /// A rule against what is broken unless something outside the plan makes it right, so that a cluster can waive it.
    /// It stops `plan()`, and never compilation.
    pub const fn refusal(code: &'static str, problem: &'static str, fix: &'static str) -> Self {
        Self { code, severity: Severity::Refusal, problem, fix, source: "", steps: &[] }
    }

    /// A rule against what is likely a mistake. It never stops compilation.
    pub const fn warning(code: &'static str, problem: &'static str, fix: &'static str) -> Self {
        Self { code, severity: Severity::Warning, problem, fix, source: "", steps: &[] }
    }

    /// Names the source code or manual that the rule rests on.
    #[must_use]
    pub const fn with_source(self, source: &'static str) -> Self {
        Self { source, ..self }
    }

    pub(crate) const fn with_steps(self, steps: &'static [&'static str]) -> Self {
        Self { steps, ..self }
    }

    /// The code, which never changes.
    pub const fn code(&self) -> &'static str {
        self.code
    }

    /// How strict the rule is.
    pub const fn severity(&self) -> Severity {
        self.severity
    }

    /// What is wrong.
    pub const fn problem(&self) -> &'static str {
        self.problem
    }

    /// What to do instead.
    pub const fn fix(&self) -> &'static str {
        self.fix
    }

    /// For a migration, what to do, in order. Other rules have no steps beyond their [`fix`](Self::fix).
    pub const fn steps(&self) -> &'static [&'static str] {
        self.steps
    }

    /// What the rule rests on; empty if it names nothing.
    pub const fn source(&self) -> &'static str {
        self.source
    }
}

/// Declares a file's rules, and `RULES`, the list of them that the catalogue reads.
macro_rules! rules {
    ($($name:ident = $severity:ident($code:literal, $problem:expr, $fix:expr, $source:expr $(, steps = $steps:expr)? $(,)?);)*) => {
        $(pub(crate) const $name: $crate::rule::Rule =
            $crate::rule::Rule::$severity($code, $problem, $fix).with_source($source)$(.with_steps(&$steps))?;)*
        pub(crate) const RULES: &[&$crate::rule::Rule] = &[$(&$name),*];
    };
}

pub(crate) use rules;
