//! Runs an export against all hosts from the switch: Ansible over SSH, or Salt's orchestration through a master.

use std::path::Path;

use calico_dsl::Plan;
use calico_dsl::output::Tree;
use calico_dsl::output::export::Engine;
use calico_dsl_lab::Outcome;
use serde_json::{Map, Value, json};

use super::{Site, addresses};
use crate::deploy::engines::EXPORT;

/// How every token of a service account begins.
const TOKEN: &str = "eyJhbGciOi";

impl Site {
    /// Rolls a plan out, which must succeed, and returns what the engine printed.
    #[track_caller]
    pub fn roll_out(&self, engine: Engine, plan: &Plan) -> String {
        self.deliver(engine, plan);
        self.run(engine, "site", &[]).into_result().unwrap_or_else(|outcome| panic!("{outcome}"))
    }

    /// Rolls the first plan out. The network must then work, and `status` find nothing.
    #[track_caller]
    pub fn install(&self, engine: Engine, plan: &Plan) {
        self.roll_out(engine, plan);
        self.assert_works();
        self.assert_is_clean(plan);
    }

    /// The folder of that engine's exports. Each goes over the last, so the guards see every change.
    pub fn tree(&self, engine: Engine) -> Tree {
        Tree::new(self.exports.path().join(engine.to_string()))
    }

    /// Puts the export on the switch.
    #[track_caller]
    pub fn deliver(&self, engine: Engine, plan: &Plan) {
        self.deliver_through(&self.tree(engine), engine, plan);
    }

    /// The same with a [`tree`](Self::tree) that acknowledges migrations.
    #[track_caller]
    pub fn deliver_through(&self, tree: &Tree, engine: Engine, plan: &Plan) {
        tree.export(plan, engine).unwrap_or_else(|error| panic!("{error}"));
        self.deliver_folder(&self.exports.path().join(engine.to_string()));
    }

    /// Puts an export that was made elsewhere on the switch.
    pub fn deliver_folder(&self, folder: &Path) {
        self.switch.run(["rm", "-rf", EXPORT]);
        self.switch.copy_in(folder, EXPORT);
    }

    /// Runs `site` or `retire-host` of the delivered export, with these variables. `check` asks for a dry run,
    /// and `limit` is Ansible's option.
    pub fn run(&self, engine: Engine, what: &str, variables: &[(&str, &str)]) -> Outcome {
        let mut all: Map<_, _> = [("calico_patience", "100")]
            .iter()
            .chain(variables)
            .map(|(key, value)| (key.to_string(), json!(value)))
            .collect();
        let is_check = all.remove("check").is_some();
        let limit = all.remove("limit").map(|hosts| format!("--limit={}", hosts.as_str().unwrap()));
        let variables = Value::Object(all).to_string();
        let outcome = if engine == Engine::Salt {
            self.start_salt();
            let state = if what == "site" { "calico_dsl.rollout" } else { "calico_dsl.retire_host" };
            self.switch.run(["/opt/salt/bin/salt-run", "fileserver.clear_file_list_cache"]);
            let run = self.switch.command(["/opt/salt/bin/salt-run", "--no-color", "state.orchestrate", state]);
            run.args([format!("pillar={variables}")]).args(is_check.then_some("test=True")).attempt()
        } else {
            self.start_ssh();
            let run =
                self.switch.command(["ansible-playbook", &format!("{EXPORT}/{what}.yml"), "--extra-vars", &variables]);
            run.args(is_check.then_some("--check")).args(limit).attempt()
        };
        assert!(!outcome.to_string().contains(TOKEN), "the engine has printed a token");
        outcome
    }

    /// Runs the delivered playbook, and kills it as soon as it has printed `text`.
    #[track_caller]
    pub fn interrupt_at(&self, text: &str) {
        let script = r#"PYTHONUNBUFFERED=1 setsid ansible-playbook "$1/site.yml" >/run/playbook 2>&1 &
            until grep -qF "$0" /run/playbook; do kill -0 $! || { cat /run/playbook; exit 1; }; sleep 0.05; done; sleep 0.7
            kill -KILL -- -$!; rm /run/playbook"#;
        self.switch.run(["bash", "-c", script, text, EXPORT]);
    }

    /// Rolls a plan out, which must fail with all these words, and returns what the engine printed.
    #[track_caller]
    pub fn fail_to_roll_out(&self, engine: Engine, plan: &Plan, patience: &str, words: &[&str]) -> String {
        self.deliver(engine, plan);
        let outcome = self.run(engine, "site", &[("calico_patience", patience)]).into_result().unwrap_err();
        assert!(words.iter().all(|word| outcome.contains(word)), "{words:?} in {outcome}");
        outcome
    }

    /// Pulls a host's cable, or plugs it in again.
    pub fn set_link(&self, number: u8, state: &str) {
        self.switch.shell(&format!("ip link set n{number} {state}; rm -rf /root/.ansible/cp"));
    }

    /// Asserts that no token is in the export, or in any log of the engines or the hosts.
    pub fn assert_no_token_is_logged(&self) {
        let places = format!("/var/log /var/cache/salt {EXPORT}");
        let script =
            format!("{{ journalctl --all --output=verbose | grep {TOKEN}; grep -rl {TOKEN} {places}; }} 2>/dev/null");
        for node in self.hosts.iter().chain([&self.switch]) {
            assert_eq!(node.attempt(["sh", "-c", &script]).stdout, "", "on {}", node.name());
        }
    }

    fn start_ssh(&self) {
        if self.switch.exists("/etc/ansible/hosts") {
            return;
        }
        let key = self.switch.shell("ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519; cat /root/.ssh/*.pub");
        let mut inventory = String::new();
        for (number, host) in (1..).zip(&self.hosts) {
            host.write("/root/.ssh/authorized_keys", &key, 0o600);
            host.write("/etc/ssh/sshd_config.d/lab.conf", "UsePAM no\n", 0o644);
            host.run(["systemctl", "enable", "--now", "ssh"]);
            inventory += &format!("{} ansible_host={}\n", host.name(), addresses(number)[0]);
        }
        self.switch.write("/etc/ansible/hosts", inventory, 0o644);
        let settings = "remote_user = root\nhost_key_checking = false\npipelining = true\ninterpreter_python = /usr/bin/python3\n\
                        internal_poll_interval = 0.01";
        self.switch.write("/etc/ansible/ansible.cfg", format!("[defaults]\n{settings}\n"), 0o644);
    }

    fn start_salt(&self) {
        if self.switch.exists("/etc/salt/master") {
            return;
        }
        let master = json!({
            "interface": "10.0.0.1", "auto_accept": true, "worker_threads": 3, "timeout": 10, "gather_job_timeout": 15,
            "file_roots": { "base": [EXPORT] },
        });
        self.switch.write("/etc/salt/master", master.to_string(), 0o644);
        self.switch.spawn("salt-master", ["/opt/salt/bin/salt-master"]);
        for host in &self.hosts {
            let minion = json!({ "master": "10.0.0.1", "id": host.name(), "acceptance_wait_time": 2, "enable_fqdns_grains": false });
            host.write("/etc/salt/minion", minion.to_string(), 0o644);
            host.spawn("salt-minion", ["/opt/salt/bin/salt-minion"]);
        }
        let minions: Vec<_> = self.hosts.iter().map(|host| host.name()).collect();
        self.switch.wait_for("the minions", || {
            let answer =
                self.switch.attempt(["/opt/salt/bin/salt", "--timeout=5", "--list", &minions.join(","), "test.ping"]);
            (answer.stdout.matches("True").count() == minions.len()).then_some(()).ok_or(answer)
        });
    }
}
