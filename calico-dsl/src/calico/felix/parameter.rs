//! Felix's parameters by name, and what the table says of each.

use std::fmt;

use serde_json::Value;

use super::choices::*;
use super::grammar::Grammar;
use super::table::with_table;
use crate::calico::release::{Feature, since};
use crate::value::Variable;

/// The text by which Felix clears a parameter, whatever its default.
pub(super) const NONE: &str = "none";

/// What the table says of one parameter.
pub(super) struct Row {
    pub name: &'static str,
    /// Its field in a FelixConfiguration; empty if it has none.
    pub field: &'static str,
    pub route: Route,
    /// The releases that have it. One that is older than the table counts from the table's first.
    pub releases: Feature,
    pub need: Need,
    pub grammar: Grammar,
}

/// How a setting reaches Felix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// In the FelixConfiguration, unless its schema refuses the value.
    Resource,
    /// Always as a variable: the parameter has no field, or its field does not do the job.
    Variable,
}

/// What Felix makes of the value `none`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// It exits.
    Required,
    /// It takes the type's zero.
    Clearable,
}

/// Each row of the table is `Name "Name" setter form(Type) "field" Route [Feature] "releases" Need Grammar;`.
macro_rules! parameters {
    ($($name:ident $text:literal $setter:ident $form:ident $type:tt $field:literal $route:ident
        [$releases:expr] $span:literal $need:ident $grammar:expr;)*) => {
        /// A parameter of any release, by its name in Felix's configuration file.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[expect(clippy::upper_case_acronyms, reason = "these are upstream's names")]
        pub(crate) enum Parameter {
            $($name),*
        }

        impl Parameter {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];
        }

        static ROWS: &[Row] = {
            use Grammar::*;
            &[$(Row {
                name: $text,
                field: $field,
                route: Route::$route,
                releases: $releases,
                need: Need::$need,
                grammar: $grammar,
            }),*]
        };
    };
}

with_table!(parameters);

impl Parameter {
    /// The two that choose between eBPF, nftables and iptables.
    pub(crate) const OF_DATA_PLANE: [Self; 2] = [Self::BPFEnabled, Self::NFTablesMode];

    pub(super) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The parameter that a variable sets. Felix ignores case.
    pub(crate) fn of_variable(variable: &Variable) -> Option<Self> {
        let name = after_prefix(variable)?;
        Self::ALL.iter().copied().find(|parameter| parameter.row().name.eq_ignore_ascii_case(name))
    }

    /// The parameter that a field of a FelixConfiguration sets.
    pub(crate) fn of_field(field: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|parameter| !field.is_empty() && parameter.row().field == field)
    }

    /// Its field in a FelixConfiguration; empty if it has none.
    pub(crate) fn field(self) -> &'static str {
        self.row().field
    }

    /// Its variable, in capitals as in upstream's manifests.
    pub(crate) fn variable(self) -> Option<Variable> {
        format!("FELIX_{}", self.row().name.to_uppercase()).parse().ok()
    }

    /// What the text of its variable means: the value that its field would have, or else the text in lower case.
    pub(crate) fn read(self, text: &str) -> Value {
        self.row().grammar.read(text).filter(|value| !value.is_null()).unwrap_or_else(|| text.to_lowercase().into())
    }

    /// The value of its field that means what `text` means in the variable, if there is one.
    pub(super) fn in_resource(self, text: &str) -> Option<Value> {
        let Row { route, grammar, .. } = self.row();
        let value = match grammar {
            // Of all empty lists, only these reach Felix as `none`; the others leave its default.
            Grammar::FailsafePorts if text == NONE => Value::Array(Vec::new()),
            _ if text == NONE => Value::Null,
            _ => grammar.read(text)?,
        };
        (*route == Route::Resource && !value.is_null()).then_some(value)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.row().name)
    }
}

/// What follows `FELIX_` in the name of a variable that starts so, in any case.
pub(super) fn after_prefix(variable: &Variable) -> Option<&str> {
    variable.as_str().split_once('_').filter(|(prefix, _)| prefix.eq_ignore_ascii_case("FELIX")).map(|(_, name)| name)
}
