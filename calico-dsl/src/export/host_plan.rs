//! `host.json`: all that the program on one host is told. Its `steps.py` has a method for each action.

use serde_json::{Value, json};

use super::fleet::Fleet;
use super::rollout_plan::OwnPart;
use super::step::{Action, Content, HostStep, Run, Upload};
use super::{credentials, first_boot, host, look};
use crate::format::Data;
use crate::model::{Owner, RenderedHost};
use crate::rule::Error;
use crate::value::Mode;

struct HostPlan<'a> {
    fleet: &'a Fleet<'a>,
    at: usize,
    host: RenderedHost<'a>,
}

/// The text for the host at that place, and a mode that is as private as the most private file in it.
pub(super) fn text(fleet: &Fleet<'_>, at: usize) -> Result<(String, Mode), Error> {
    let (group, own) = (fleet.group(at), HostPlan { fleet, at, host: fleet.plan.render_host(at)? });
    let applier = fleet.appliers.get(&at).map(|applying| {
        Ok::<_, Error>(json!({
            "plan": OwnPart::new(applying)?,
            "look": look::of_applier(applying, &group.profile)?,
            "tools": own.steps(&host::tools(&group.profile, applying)?)?,
            "issue": credentials::issuing(applying),
        }))
    });
    // A planned kubelet brings credentials of its own.
    let credentials = group.credentials.as_ref().filter(|_| group.profile.kubelet().is_none());
    let told = json!({
        "name": own.host.host().name(),
        "look": fleet.look(at, &own.host)?,
        "identity": credentials.map(|it| it.verb("lacks-identity")).transpose()?.map(|script| script.arguments),
        "steps": own.steps(&group.steps.list)?,
        "applier": applier.transpose()?,
    });
    let mode = own.uploads().map(Upload::export_mode).min().unwrap_or(Mode::READABLE);
    Ok((Data::from_json(told).to_json()?, mode))
}

fn access(mode: Mode, owner: &Owner) -> Value {
    json!({ "mode": mode.bits(), "user": owner.user(), "group": owner.group() })
}

impl HostPlan<'_> {
    fn uploads(&self) -> impl Iterator<Item = &Upload> {
        let actions = self.fleet.group(self.at).steps.list.iter().map(|step| &step.action);
        actions.filter_map(|action| if let Action::Write(upload) = action { Some(upload) } else { None })
    }

    fn text(&self, upload: &Upload) -> Result<String, Error> {
        self.fleet.text(upload, self.at, &self.host)
    }

    fn steps(&self, steps: &[HostStep]) -> Result<Vec<Value>, Error> {
        let told = |HostStep { title, action, triggers }: &HostStep| {
            let (method, arguments) = self.action(action)?;
            Ok(json!({ "title": title, "triggers": triggers, "do": method, "with": arguments }))
        };
        steps.iter().map(told).collect()
    }

    fn action(&self, action: &Action) -> Result<(&'static str, Value), Error> {
        Ok(match action {
            Action::Directory { path, access: stated } => {
                let stated = stated.as_ref().map(|(mode, owner)| access(*mode, owner));
                ("directory", json!({ "path": path, "access": stated }))
            }
            Action::Write(upload) => {
                let (key, value) = match upload.shared_name() {
                    Some(name) => ("script", name.to_owned()),
                    None => ("text", self.text(upload)?),
                };
                ("write", json!({ "path": upload.path, "access": access(upload.mode, &upload.owner), key: value }))
            }
            Action::Download { url, checksum, target } => {
                let algorithm = first_boot::algorithm(checksum);
                ("download", json!({ "url": url, "algorithm": algorithm, "digits": checksum.hex(), "target": target }))
            }
            Action::Install { source, target } => ("install", json!({ "source": source, "target": target })),
            Action::Run(Run { argv, creates, may_fail }) => {
                ("run", json!({ "argv": argv, "creates": creates, "may_fail": may_fail }))
            }
            Action::Compare(stamp) => ("compare", json!({ "path": stamp.path, "text": self.text(stamp)? })),
            Action::Probe(argv) => ("probe", json!({ "argv": argv })),
            Action::Script(script) => {
                ("script", json!({ "name": script.source.shared_name(), "arguments": script.arguments }))
            }
            Action::Call(name) => ("call", json!({ "name": name })),
            Action::Retire => {
                let record = self.uploads().find(|upload| matches!(upload.content, Content::Record(_)));
                ("retire", json!({ "record": record.map(|it| self.text(it)).transpose()? }))
            }
            Action::Stop(unit) => ("stop", json!({ "unit": unit })),
            Action::Reload => ("reload", json!({})),
            Action::TryRestart(unit) => ("try_restart", json!({ "unit": unit })),
            Action::Start { unit, enable } => ("start", json!({ "unit": unit, "enable": enable })),
            Action::Launch(unit) => ("launch", json!({ "unit": unit })),
        })
    }
}
