//! Judges typed settings and raw `FELIX_` variables against the declared release.

use super::choices::IptablesBackend;
use super::grammar::Grammar;
use super::parameter::{NONE, Need, Parameter, Row, after_prefix};
use super::settings::Felix;
use super::table::{LAST_COMPLETE, TYPED};
use crate::calico::release::line::{self, NEWEST};
use crate::calico::release::since;
use crate::rule::{Error, Rule, rules};
use crate::value::hidden::Message;
use crate::value::{Variable, Version};

const LATER_OR_VARIABLES: Message = line::later_or(TYPED, "set `FELIX_` variables with `CalicoNode::with_env`");

rules! {
    NO_LIST = error(
        "felix-before-3-30",
        "Felix's parameters are not typed for this Calico release",
        LATER_OR_VARIABLES.as_str(),
        "The table of parameters covers the lines whose CRDs it is checked against, which begin earlier than this code says",
    );
    UNKNOWN = error(
        "felix-unknown-parameter",
        "Felix has no such parameter, and would ignore it",
        "correct the name, or use its typed setter on `Felix`",
        "Calico `felix/config/config_params.go`, `resolve`",
    );
    NOT_IN_RELEASE = error(
        "felix-not-in-release",
        "the declared release of Felix lacks this setting, and would ignore it",
        "remove the setting, or declare a release that has it",
        "Calico `felix/config/config_params.go` of each release",
    );
    BAD_VALUE = error(
        "felix-bad-value",
        "Felix cannot use this value",
        "give a value that the parameter takes",
        "Calico `felix/config/param_types.go`, and `validateFelixConfigSpec` in its validator",
    );
    TWO_TABLE_SETTINGS = error(
        "felix-route-tables-twice",
        "`RouteTableRange` and `RouteTableRanges` exclude each other",
        "remove the call to `with_route_table_range`, and list every range in `with_route_table_ranges`",
        "Calico `libcalico-go/lib/validator/v3/validator.go`, `validateFelixConfigSpec`",
    );
    PARTIAL_TYPHA_TLS = error(
        "felix-partial-typha-tls",
        "Felix does not start with only some of its TLS settings for Typha",
        "set the CA, the certificate, the key, and a common name or a URI SAN; or none of them",
        "Calico `felix/config/config_params.go`, `Validate`",
    );
}

type Finding = (&'static Rule, String);

/// Felix reads these straight from its environment, or had them only before it listed its parameters.
const UNLISTED: [&str; 3] = ["FELIX_EARLYLOGSEVERITYSCREEN", "FELIX_DebugSkipCTLBCleanup", "FELIX_BPFIPV6SUPPORT"];

/// Checks a variable that a user passes to calico-node as text. `value` is `None` if it is not known here.
///
/// Only `FELIX_` variables are judged, and only on the releases that the table covers: on a later one this
/// is the way to set what is new.
pub(crate) fn check_variable(variable: &Variable, value: Option<&str>, calico: Version) -> Result<(), Error> {
    let Some(name) = after_prefix(variable) else { return Ok(()) };
    let is_listed = TYPED.is_in(calico) && calico.line() <= NEWEST.number && !UNLISTED.contains(&variable.as_str());
    if !is_listed {
        return Ok(());
    }
    let Some(parameter) = Parameter::of_variable(variable) else {
        if calico.line() > LAST_COMPLETE {
            return Ok(());
        }
        let hint =
            nearest(name, calico).map(|near| format!("; did you mean `FELIX_{}` ({near})?", near.to_uppercase()));
        return Err(Error::new(&UNKNOWN, format_args!("`{variable}`{}", hint.unwrap_or_default())));
    };
    // Felix skips an empty variable.
    judge(parameter, value.filter(|text| !text.is_empty()), calico).map_err(|(rule, detail)| Error::new(rule, detail))
}

fn nearest(name: &str, calico: Version) -> Option<&'static str> {
    let name = name.replace('_', "").to_lowercase();
    let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase());
    let known =
        Parameter::ALL.iter().map(|parameter| parameter.row()).filter(|parameter| parameter.releases.is_in(calico));
    // A resource's field is an easy mistake for the variable's name: `ipipEnabled` for `IpInIpEnabled`.
    let scored = known.map(|parameter| (likeness(parameter.name).max(likeness(parameter.field)), parameter.name));
    scored.filter(|(score, _)| *score > 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// All that is wrong with the settings in that release.
pub(crate) fn findings(felix: &Felix, calico: Version) -> Vec<Finding> {
    let mut findings = Vec::new();
    for setting in felix.settings() {
        let (name, text) = (setting.parameter, setting.text.as_str());
        let fault = match name {
            _ if setting.is_split => Some("has a comma inside an item, where Felix would split it"),
            _ if text.is_empty() => Some("is empty, which Felix reads as unset"),
            // iptables matches at most 15 ports at once, and a range counts as two.
            Parameter::KubeNodePortRanges if text.split(',').count() > 7 => Some("has more than 7 ranges"),
            Parameter::ExternalNodesCIDRList if text.contains(':') => Some("takes only IPv4 ranges"),
            _ => None,
        };
        findings.extend(match fault {
            Some(fault) => Some((&BAD_VALUE, format!("`{name}` {fault}"))),
            None => judge(name, Some(text), calico).err(),
        });
    }

    // The variable has always taken it.
    if felix.is(Parameter::IptablesBackend, IptablesBackend::Auto)
        && let Some(absence) = since(3, 25, 0).absence(calico)
    {
        findings.push((
            &NOT_IN_RELEASE,
            format!("`Auto`, the default, in the field `iptablesBackend` on {calico}; {absence}"),
        ));
    }
    let is_set = |parameter: &Parameter| felix.get(*parameter).is_some_and(|setting| setting.text != NONE);
    if [Parameter::RouteTableRange, Parameter::RouteTableRanges].iter().all(is_set) {
        findings.push((&TWO_TABLE_SETTINGS, String::new()));
    }
    let tls: [&[Parameter]; 4] = [
        &[Parameter::TyphaCAFile],
        &[Parameter::TyphaCertFile],
        &[Parameter::TyphaKeyFile],
        &[Parameter::TyphaCN, Parameter::TyphaURISAN],
    ];
    let either = |choice: &&[Parameter]| choice.iter().map(Parameter::to_string).collect::<Vec<_>>().join("` or `");
    let missing: Vec<_> = tls.iter().filter(|choice| !choice.iter().any(is_set)).map(either).collect();
    if (1..tls.len()).contains(&missing.len()) {
        findings.push((&PARTIAL_TYPHA_TLS, format!("it lacks `{}`", missing.join("`, `"))));
    }
    findings
}

fn judge(parameter: Parameter, text: Option<&str>, calico: Version) -> Result<(), Finding> {
    let Row { name, releases, need, grammar, .. } = parameter.row();
    if let Some(absence) = releases.absence(calico) {
        return Err((&NOT_IN_RELEASE, format!("`{name}` on {calico}; {absence}")));
    }
    let Some(text) = text else { return Ok(()) };
    let refusal =
        |rule| Err((rule, format!("`{name}` is {text:?}; in Calico {calico} it takes {}", grammar.expected(calico))));
    if text.eq_ignore_ascii_case(NONE) {
        return if *need == Need::Required { refusal(&BAD_VALUE) } else { Ok(()) };
    }
    if let Grammar::Choice(choices) = grammar
        && let Some(choice) = choices.iter().find(|choice| choice.text.eq_ignore_ascii_case(text))
        && let Some(absence) = choice.releases.and_then(|releases| releases.absence(calico))
    {
        let others = grammar.expected(calico);
        return Err((
            &NOT_IN_RELEASE,
            format!("{text:?} for `{name}` on {calico}; {absence}, and here it takes {others}"),
        ));
    }
    if grammar.read(text).is_some() { Ok(()) } else { refusal(&BAD_VALUE) }
}
