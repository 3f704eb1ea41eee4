//! Reads the cluster as a user does, with `dump` on the first host, and asks for its status.

use std::path::Path;
use std::time::Duration;

use calico_dsl::Plan;
use calico_dsl::live::{Live, Status};
use calico_dsl_lab::NodeCommand;

use super::checks::within;
use super::{ADMIN, Site};

fn printed(status: &Status) -> String {
    status.findings().iter().map(|finding| format!("{finding}\n")).collect()
}

impl Site {
    /// A program of this machine, run on the first host with the administrator's kubeconfig.
    pub fn as_user(&self, program: &Path, words: &[&str]) -> NodeCommand {
        let (first, copy) = (self.host(1), format!("/root/{}", program.file_name().unwrap().display()));
        if !first.exists(&copy) {
            first.write(&copy, std::fs::read(program).unwrap(), 0o755);
        }
        first.command(["env", &format!("KUBECONFIG={ADMIN}"), &copy]).args(words)
    }

    /// The text of a new dump.
    #[track_caller]
    pub fn dump(&self) -> String {
        self.as_user(env!("CARGO_BIN_EXE_lab-user").as_ref(), &["dump", "--out", "/root/dump"]).run();
        self.host(1).read("/root/dump/cluster.json")
    }

    pub fn status(&self, plan: &Plan) -> Status {
        plan.status(&Live::from_text("cluster.json", &self.dump()).unwrap())
    }

    /// Waits until `status` finds nothing.
    #[track_caller]
    pub fn assert_is_clean(&self, plan: &Plan) -> Status {
        self.await_status(plan, |status| status.findings().is_empty())
    }

    /// Waits until `status` has a finding with all these words.
    #[track_caller]
    pub fn assert_finds(&self, plan: &Plan, words: &[&str]) {
        let has_words = |text: String| words.iter().all(|word| text.contains(word));
        let status = self.await_status(plan, |it| it.findings().iter().map(ToString::to_string).any(has_words));
        println!("{words:?}:\n{}", printed(&status));
    }

    #[track_caller]
    fn await_status(&self, plan: &Plan, holds: impl Fn(&Status) -> bool) -> Status {
        let probe = || {
            let status = self.status(plan);
            if holds(&status) { Ok(status) } else { Err(printed(&status)) }
        };
        within(Duration::from_secs(75), probe).unwrap_or_else(|found| panic!("`status` says:\n{found}"))
    }
}
