//! The steps that give a host's programs the kubeconfigs of their service accounts.

use std::net::IpAddr;
use std::time::Duration;

use super::applying::Applying;
use super::step::{Action, Content, Script, Steps, Upload, words};
use crate::calico::rollout::HostRequirements;
use crate::format::Command;
use crate::format::systemd::{Phase, Relation, Restart, ServiceUnit, UNIT_DIRECTORY};
use crate::model::Owner;
use crate::rule::{Error, rules};
use crate::value::{Mode, UnitName};
use crate::{path, unit};

rules! {
    BY_HAND = warning(
        "export-credentials-by-hand",
        "these hosts have no kubelet whose credentials could fetch tokens, and only Ansible can copy a token to them \
         without logging it",
        "give each host an identity by hand, once, as \"Calico's tokens\" in `docs/security.md` describes, or use \
         `export ansible`",
        "Salt keeps every job's arguments and results on the master, and first-boot data is written before there is a token",
    );
}

/// The service that renews the tokens.
pub(super) const UNIT: UnitName = unit!("calico-dsl-credentials.service");

pub(super) const SCRIPT: &str = include_str!("fixed/credentials.sh");

fn script(arguments: Vec<String>) -> Result<Script, Error> {
    Ok(Script { source: Upload::state("credentials.sh", Content::Shared(SCRIPT))?, arguments })
}

/// The kubeconfigs that one host gets.
#[derive(Clone)]
pub(super) struct Credentials {
    /// What follows the script's verb.
    arguments: Vec<String>,
}

/// The script's arguments with which that host issues an identity.
pub(super) fn issuing(applying: &Applying<'_>) -> Vec<String> {
    let address = match applying.host.address() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => format!("[{address}]"),
    };
    let server = applying.cluster.api_server.as_deref().unwrap_or_default();
    [words(["issue", server, &address]), applying.kubectl.clone()].concat()
}

impl Credentials {
    /// `None` if the host needs none.
    pub fn of(requirements: &HostRequirements, lifetime: Duration) -> Option<Self> {
        let mut arguments = words([&*lifetime.as_secs().to_string(), requirements.kubelet_kubeconfig.as_str()]);
        for credential in &requirements.credentials {
            arguments.extend(words([credential.account, credential.kubeconfig.as_str()]));
        }
        (!requirements.credentials.is_empty()).then_some(Self { arguments })
    }

    /// The script with that verb.
    pub fn verb(&self, verb: &str) -> Result<Script, Error> {
        script([words([verb]), self.arguments.clone()].concat())
    }

    /// The script and the unit of [`UNIT`], each with its text.
    pub fn files(&self) -> Result<[(Upload, String); 2], Error> {
        let Script { source, arguments } = self.verb("keep")?;
        let command = Command::new(path!("/bin/sh")).with_argument(source.path.as_str()).with_arguments(arguments);
        let text = ServiceUnit::new(UNIT)
            .with_description("Renew the tokens in Calico's kubeconfigs")
            .with_relation(Relation::WantedBy, unit!("multi-user.target"))
            .with_command(Phase::Start, command)
            .with_restart(Restart::Always, Duration::from_secs(10))
            .render()?;
        let (path, content) = (UNIT_DIRECTORY.join(UNIT.as_str())?, Content::Fixed(text.as_str().into()));
        Ok([(source, SCRIPT.to_owned()), (Upload { path, mode: Mode::READABLE, owner: Owner::ROOT, content }, text)])
    }

    /// Adds the steps after which the kubeconfigs work. A kubelet that `is_starting` may have yet to get its own.
    pub fn ensure(&self, steps: &mut Steps, is_starting: bool) -> Result<(), Error> {
        let verb = if is_starting { "await" } else { "ensure" };
        steps.add("Fetch the tokens of Calico's accounts", Action::Script(self.verb(verb)?));
        Ok(())
    }
}
