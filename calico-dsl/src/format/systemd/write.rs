//! The writer of unit files and drop-ins.

use std::time::Duration;

use super::quote::{self, Refusal};
use super::{BAD_DIRECTIVE, NO_START, NOT_A_SERVICE, ONESHOT_RESTARTS, SEVERAL_STARTS, directive};
use super::{Phase, Relation, Restart, Section, ServiceType, ServiceUnit};
use crate::format::{Command, INEXPRESSIBLE, SETTING_CLASH, repeated};
use crate::rule::Error;

const RELATIONS: [(Relation, Section, &str); 6] = [
    (Relation::After, Section::Unit, "After"),
    (Relation::Before, Section::Unit, "Before"),
    (Relation::Requires, Section::Unit, "Requires"),
    (Relation::Wants, Section::Unit, "Wants"),
    (Relation::PartOf, Section::Unit, "PartOf"),
    (Relation::WantedBy, Section::Install, "WantedBy"),
];

const PHASES: [(Phase, &str); 6] = [
    (Phase::StartPre, "ExecStartPre"),
    (Phase::Start, "ExecStart"),
    (Phase::StartPost, "ExecStartPost"),
    (Phase::Reload, "ExecReload"),
    (Phase::Stop, "ExecStop"),
    (Phase::StopPost, "ExecStopPost"),
];

const OTHER_TYPED_KEYS: [&str; 9] = [
    "Description",
    "Documentation",
    "Type",
    "Environment",
    "EnvironmentFile",
    "Restart",
    "RestartSec",
    "TimeoutStartSec",
    "LimitNOFILE",
];

/// A command with more arguments gets a line for each flag, which keeps diffs small. Counting arguments
/// rather than characters keeps the layout the same whatever a host is called.
const MOST_ON_ONE_LINE: usize = 8;

pub(super) fn unit(unit: &ServiceUnit) -> Result<String, Error> {
    let is_oneshot = unit.service_type == Some(ServiceType::Oneshot);
    let rule = match unit.commands(Phase::Start).count() {
        _ if !unit.name.as_str().ends_with(".service") => &NOT_A_SERVICE,
        0 => &NO_START,
        2.. if !is_oneshot => &SEVERAL_STARTS,
        _ if is_oneshot && matches!(unit.restart, Some((Restart::Always, _))) => &ONESHOT_RESTARTS,
        _ => return Writer::write(unit, false),
    };
    Err(Error::new(rule, format_args!("`{}`", unit.name)))
}

pub(super) fn drop_in(settings: &ServiceUnit) -> Result<String, Error> {
    Writer::write(settings, true)
}

struct Writer<'a> {
    unit: &'a ServiceUnit,
    sections: [String; 3],
}

impl<'a> Writer<'a> {
    fn write(unit: &'a ServiceUnit, is_drop_in: bool) -> Result<String, Error> {
        let mut writer = Self { unit, sections: Default::default() };
        writer.relations()?;
        writer.service(is_drop_in)?;
        writer.other_settings()?;
        let sections = ["Unit", "Service", "Install"].iter().zip(writer.sections).filter(|(_, body)| !body.is_empty());
        Ok(sections.map(|(name, body)| format!("[{name}]\n{body}")).collect::<Vec<_>>().join("\n"))
    }

    fn line(&mut self, section: Section, key: &str, value: &str) {
        self.sections[section as usize].extend([key, "=", value, "\n"]);
    }

    fn checked(&mut self, section: Section, key: &str, value: Result<String, Refusal>) -> Result<(), Error> {
        let refused =
            |why| Error::new(&INEXPRESSIBLE, format_args!("a value of `{key}` in `{}` {why}", self.unit.name));
        self.line(section, key, &value.map_err(refused)?);
        Ok(())
    }

    fn relations(&mut self) -> Result<(), Error> {
        let unit = self.unit;
        if let Some(description) = &unit.description {
            self.checked(Section::Unit, "Description", quote::plain(description))?;
        }
        for link in &unit.documentation {
            // The value is split like a command, so a quote in it must not look like one.
            self.checked(Section::Unit, "Documentation", quote::plain(&link.as_str().replace('\'', "%27")))?;
        }
        for (relation, section, key) in RELATIONS {
            let others: Vec<_> = unit.related(relation).map(|other| other.as_str()).collect();
            if !others.is_empty() {
                self.line(section, key, &others.join(" "));
            }
        }
        Ok(())
    }

    fn service(&mut self, is_drop_in: bool) -> Result<(), Error> {
        let unit = self.unit;
        if let Some(service_type) = unit.service_type {
            let name = match service_type {
                ServiceType::Simple => "simple",
                ServiceType::Oneshot => "oneshot",
                ServiceType::Notify => "notify",
                ServiceType::Forking => "forking",
            };
            self.line(Section::Service, "Type", name);
        }
        if let Some((variable, _)) = repeated(&unit.environment, |(variable, _)| variable) {
            return Err(Error::new(&SETTING_CLASH, format_args!("`{variable}` in `{}`", unit.name)));
        }
        for (variable, value) in unit.env() {
            self.checked(Section::Service, "Environment", quote::assignment(variable.as_str(), value))?;
        }
        for path in &unit.environment_files {
            let is_pattern = path.as_str().contains(['*', '?', '[', '\\']);
            let value = if is_pattern { Err("would be read as a pattern") } else { quote::plain(path.as_str()) };
            self.checked(Section::Service, "EnvironmentFile", value)?;
        }
        for (phase, key) in PHASES {
            for (at, each) in unit.commands(phase).enumerate() {
                if is_drop_in && phase == Phase::Start && at == 0 {
                    self.line(Section::Service, key, "");
                }
                self.checked(Section::Service, key, command(each))?;
            }
        }
        if let Some((restart, delay)) = unit.restart {
            let policy = match restart {
                Restart::No => "no",
                Restart::OnFailure => "on-failure",
                Restart::Always => "always",
            };
            self.line(Section::Service, "Restart", policy);
            self.line(Section::Service, "RestartSec", &span(delay));
        }
        if let Some(timeout) = unit.start_timeout {
            self.line(Section::Service, "TimeoutStartSec", &span(timeout));
        }
        if let Some(limit) = unit.open_file_limit {
            self.line(Section::Service, "LimitNOFILE", &limit.to_string());
        }
        Ok(())
    }

    fn other_settings(&mut self) -> Result<(), Error> {
        let (unit, mut findings) = (self.unit, Vec::new());
        for (section, key, value) in &unit.settings {
            let written = self.other_setting(*section, key, value);
            findings.extend(written.err().into_iter().flat_map(Error::into_diagnostics));
        }
        Error::check(findings).map(drop)
    }

    fn other_setting(&mut self, section: Section, key: &str, value: &str) -> Result<(), Error> {
        let name = &self.unit.name;
        let mut typed = RELATIONS.iter().map(|each| each.2).chain(PHASES.map(|each| each.1)).chain(OTHER_TYPED_KEYS);
        if typed.any(|typed| typed.eq_ignore_ascii_case(key)) {
            return Err(Error::new(&SETTING_CLASH, format_args!("`{key}` in `{name}` has a typed setter")));
        }
        if !key.starts_with(char::is_alphabetic) || !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return self.checked(section, key, Err("has a key that systemd cannot read"));
        }
        let grammar = directive::check(section, key, value)
            .map_err(|why| Error::new(&BAD_DIRECTIVE, format_args!("`{key}` in `{name}` {why}")))?;
        // Where systemd reads a share it expands no specifier, so it would not read `%%` back as `%`.
        let written = quote::plain(value).map(|text| if grammar.takes_share() { value.to_owned() } else { text });
        self.checked(section, key, written)
    }
}

fn command(command: &Command) -> Result<String, Refusal> {
    let program = command.program().as_str();
    if program.contains(['"', '\'', '\\', '$']) {
        return Err("names a program with a quote, a backslash or `$` in its path");
    }
    let mut out = String::from(if command.ignores_failure() { "-" } else { "" });
    out.extend(command.is_privileged.then_some('+'));
    quote::argument(&mut out, &program.into())?;
    let is_long = command.arguments().len() > MOST_ON_ONE_LINE;
    for (at, argument) in command.arguments().iter().enumerate() {
        let previous = at.checked_sub(1).and_then(|at| command.arguments()[at].as_text()).unwrap_or_default();
        let follows_flag = previous.starts_with('-') && !previous.contains('=') && previous != "--";
        let is_flag = argument.as_text().is_some_and(|text| text.starts_with('-'));
        if is_long && at > 0 && (is_flag || !follows_flag) {
            out.push_str(" \\\n ");
        }
        out.push(' ');
        quote::argument(&mut out, argument)?;
    }
    Ok(out)
}

pub(super) fn span(duration: Duration) -> String {
    match duration {
        Duration::ZERO => "0".to_owned(),
        _ if duration.subsec_nanos() == 0 => format!("{}s", duration.as_secs()),
        _ => format!("{}us", duration.as_micros().max(1)),
    }
}
