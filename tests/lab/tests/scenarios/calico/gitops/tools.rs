//! The controllers of Flux and of Argo CD. They run on the switch, since the cluster has no pod network before the sync.

use std::path::Path;

use serde_json::{Value, json};

use crate::calico::site::{ADMIN, Site};

const KUBECONFIG: &str = "/lab/admin.conf";

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Flux,
    ArgoCd,
}

impl Tool {
    /// The option of `cargo xtask lab` that gives its programs, and the export's file for it.
    pub fn name(self) -> &'static str {
        if self == Self::Flux { "flux" } else { "argocd" }
    }

    fn namespace(self) -> &'static str {
        if self == Self::Flux { "flux-system" } else { "argocd" }
    }

    /// Sets it up as its own installer would, with its default settings but for addresses and Flux's intervals.
    pub fn start(self, site: &Site, folder: &Path) {
        let (switch, namespace) = (&site.switch, self.namespace());
        switch.copy_in(folder, "/usr/local/bin");
        switch.write(KUBECONFIG, site.host(1).read(ADMIN), 0o600);
        site.host(1).copy_in(&folder.join("manifests"), "/lab/tool");
        site.kubectl(["create", "namespace", namespace]).run();
        site.kubectl(["create", "--namespace", namespace, "--filename=/lab/tool"]).run();
        let create = |api: &str, kind: &str, name: &str, spec: Value| {
            let object = json!({ "apiVersion": api, "kind": kind, "metadata": { "name": name }, "spec": spec });
            let command =
                || site.kubectl(["create", "--namespace", namespace, "--filename=-"]).stdin(object.to_string());
            switch.wait_for("its kinds to be served", || command().attempt().into_result());
        };
        let spawn = |unit, line: &str| {
            let variables = ["env".to_owned(), format!("KUBECONFIG={KUBECONFIG}"), "HOME=/root".to_owned()];
            switch.spawn(unit, variables.into_iter().chain(line.split_whitespace().map(str::to_owned)));
        };
        if self == Self::Flux {
            switch.run(["mkdir", "/data"]);
            let source =
                json!({ "url": "https://git.example.com/clusters.git", "ref": { "branch": "main" }, "interval": "3s" });
            create("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", source);
            let (quiet, storage) = ("--metrics-addr=0 --health-addr=0", "127.0.0.1:9090");
            spawn(
                "source",
                &format!("source-controller {quiet} --storage-addr={storage} --storage-adv-addr={storage}"),
            );
            return spawn("applier", &format!("kustomize-controller {quiet} --requeue-dependency=2s"));
        }
        let key = r#"{"stringData": {"server.secretkey": "lab"}}"#;
        site.kubectl(["patch", "secret", "argocd-secret", "--namespace", namespace, "--patch", key]).run();
        let anywhere = json!({
            "sourceRepos": ["*"],
            "destinations": [{ "server": "*", "namespace": "*" }],
            "clusterResourceWhitelist": [{ "group": "*", "kind": "*" }],
        });
        create("argoproj.io/v1alpha1", "AppProject", "default", anywhere);
        spawn("cache", "redis-server --bind 127.0.0.1");
        let argocd = |program: &str| {
            format!(
                "ARGOCD_FAKE_IN_CLUSTER=true ARGOCD_GPG_ENABLED=false ARGOCD_BINARY_NAME=argocd-{program} argocd --redis=127.0.0.1:6379"
            )
        };
        spawn("source", &argocd("repo-server"));
        spawn(
            "applier",
            &format!("{} --namespace=argocd --repo-server=127.0.0.1:8081", argocd("application-controller")),
        );
    }

    /// Does what a Git server's webhook does. Flux polls.
    pub fn notify(self, site: &Site) {
        let refresh = ["annotate", "--overwrite", "application/calico", "argocd.argoproj.io/refresh=normal"];
        if self == Self::ArgoCd {
            site.kubectl(refresh).args(["--namespace=argocd"]).run();
        }
    }

    /// Whether it says that the commit is applied and healthy, or what it says instead.
    pub fn has_synced(self, site: &Site, commit: &str) -> Result<(), String> {
        if self == Self::ArgoCd {
            let status = application(site);
            let said = [&status["sync"]["status"], &status["health"]["status"], &status["operationState"]["phase"]];
            let others = status["resources"].as_array().into_iter().flatten().filter(|it| it["status"] != "Synced");
            let is_done = said == ["Synced", "Healthy", "Succeeded"] && status["sync"]["revision"] == commit;
            let story =
                || json!([said, status["operationState"]["message"], status["conditions"], Vec::from_iter(others)]);
            return is_done.then_some(()).ok_or_else(|| story().to_string());
        }
        let chain = site.get(["kustomizations", "--namespace=flux-system"])["items"].take();
        let is_done = |link: &Value| {
            let mut conditions = link["status"]["conditions"].as_array().into_iter().flatten();
            conditions
                .any(|it| it["type"] == "Ready" && it["status"] == "True" && it["message"].to_string().contains(commit))
        };
        let story = || site.kubectl(["get", "gitrepositories,kustomizations", "--namespace=flux-system"]).run();
        chain.as_array().unwrap().iter().all(is_done).then_some(()).ok_or_else(story)
    }

    /// Something that changes whenever it writes to the cluster.
    pub fn writes(self, site: &Site) -> String {
        if self == Self::ArgoCd {
            return application(site)["operationState"]["startedAt"].to_string();
        }
        let log = site.switch.journal("applier");
        let words = log
            .split(',')
            .filter(|it| ["created", "configured", "deleted"].iter().any(|verb| it.contains(&format!(":\"{verb}\""))));
        words.collect::<Vec<_>>().join("\n")
    }
}

fn application(site: &Site) -> Value {
    site.get(["application/calico", "--namespace=argocd"])["status"].take()
}
