//! What can be wrong with an inventory.
//!
//! Inventories hold passwords, and one missing quote makes a password part of another value. So a
//! diagnostic names files, lines, hosts, groups and variables, and never repeats a value.

use std::fmt::Display;

use crate::rule::{Diagnostic, Error, Origin, Rule, rules};

rules! {
    UNREADABLE = error(
        "inventory-unreadable",
        "an inventory file cannot be read",
        "give the path of a readable UTF-8 text file",
        "Ansible and Salt read and write UTF-8",
    );
    SYNTAX = error(
        "inventory-syntax",
        "the inventory is malformed",
        "correct it; it must be an Ansible inventory (INI, YAML or `ansible-inventory --list`) or the output of \
         `salt '*' pillar.items`",
        "Ansible's `ini`, `yaml` and `script` inventory plugins",
    );
    LIMIT = error(
        "inventory-limit",
        "the inventory is larger or more deeply nested than calico-dsl reads",
        "look for a mistyped range or a loop, or keep one inventory for each cluster",
        "The limits in the API documentation of the module `inventory`",
    );
    UNRESOLVED = error(
        "inventory-unresolved",
        "a variable that is needed is still a template",
        "write the value itself, or load resolved data: the output of `salt '*' pillar.items --out=json`, or of \
         `ansible-inventory --list` with a `constructed` source that composes the variable",
        "Templates are evaluated by Ansible and by Salt's reclass, with data that the file does not hold",
    );
    BAD_VARIABLE = error(
        "inventory-value",
        "a host's data cannot be used",
        "correct the host's variable in the inventory",
        "Kubespray's `ip`, `ip6`, `local_as`, `node_labels` and `kube_override_hostname`; the Salt formula's pillar",
    );
    NO_ADDRESS = error(
        "inventory-no-address",
        "a host has no address",
        "give the host, in the inventory, the address by which the other nodes reach it",
        "Names are not looked up, so that the same inventory gives the same output everywhere",
    );
    SILENT_MINION = error(
        "inventory-no-pillar",
        "a minion gave no pillar, so its roles are unknown",
        "repair the minion or leave it out of the target, and run `pillar.items` again",
        "Salt prints a message, or a pillar with `_errors`, in place of the data",
    );
    UNKNOWN_GROUP = error(
        "unknown-group",
        "the inventory has no such group",
        "correct the group's name in the program, or add the group to the inventory; a group may be empty",
        "A misspelt group would plan no hosts",
    );
    IGNORED = warning(
        "inventory-ignored",
        "part of the inventory is ignored, as Ansible ignores it",
        "correct or remove it",
        "Ansible warns of unexpected and repeated keys, and goes on",
    );
    NO_GROUP = warning(
        "inventory-no-such-group",
        "variables are named for a group that the inventory lacks, so no host gets them",
        "correct the name, or add the group; waive this if a playbook makes the group when it runs",
        "Ansible reads `group_vars` only for the groups that exist",
    );
    NOT_BESIDE = warning(
        "inventory-variables-elsewhere",
        "the working directory has variables that Ansible reads too, and only those beside the inventory are read here",
        "move them beside the inventory, or load the output of `ansible-inventory --list --playbook-dir .`",
        "Ansible's `host_group_vars` plugin also reads the playbook's folder, whose variables hide the inventory's",
    );
    MINION_TWICE = warning(
        "inventory-minion-twice",
        "a minion's pillar is given twice, and the later one hides the earlier",
        "remove the one that is out of date, or give two machines two minion ids",
        "Salt prints one document for each answer, and a file that is appended to keeps the old ones",
    );
    LOCAL_MINION = warning(
        "inventory-local-minion",
        "a minion is named `local`, as `salt-call` names every minion",
        "replace `local` with the minion's id, or run `salt '*' pillar.items` on the master",
        "`salt-call` prints its result under the key `local` (`salt/cli/caller.py`)",
    );
    ENCRYPTED = warning(
        "inventory-encrypted",
        "a file of variables is encrypted and was not read",
        "waive this if it sets nothing that the cluster reads; otherwise load the output of \
         `ansible-inventory --list --ask-vault-pass`",
        "No key or token passes through calico-dsl",
    );
}

pub(super) fn at(origin: Origin, rule: &'static Rule, detail: impl Display) -> Diagnostic {
    Diagnostic::new(rule, detail).at(origin)
}

/// What is found while loading. Reading goes on after an error, so that one run shows them all.
#[derive(Default)]
pub(super) struct Problems(Vec<Diagnostic>);

impl Problems {
    /// A file of another kind altogether is wrong on every line.
    const MOST: usize = 100;

    pub(super) fn add(&mut self, problem: Diagnostic) {
        let alike = self.0.iter().filter(|known| known.is_error() == problem.is_error()).count();
        if alike < Self::MOST && !self.0.contains(&problem) {
            self.0.push(problem);
        }
    }

    /// Goes on after any error but a limit.
    pub(super) fn recover(&mut self, outcome: Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        match outcome {
            Err(problem) if problem.code() != LIMIT.code() => self.add(problem),
            other => return other,
        }
        Ok(())
    }

    /// A warning. `plan()` shows equal messages once, so the message holds the line.
    pub(super) fn ignore(&mut self, origin: Origin, why: &str) {
        let detail = format!("on line {}, {why}", origin.line());
        self.add(at(origin, &IGNORED, detail));
    }

    pub(super) fn ignore_repeated_key(&mut self, origin: Origin) {
        self.ignore(origin, "a key is given again, which hides the earlier one");
    }

    /// What reading gave and the warnings, if there is no error.
    pub(super) fn finish<T>(mut self, outcome: Result<T, Diagnostic>) -> Result<(T, Vec<Diagnostic>), Error> {
        match outcome {
            Ok(read) => Ok((read, Error::check(self.0)?)),
            Err(problem) => {
                self.0.push(problem);
                Err(Error::of_all(self.0))
            }
        }
    }
}
