//! Whole programs, compiled and rolled out as they are: the README's, and one that release 1.1.0 rolled out first.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use calico_dsl::output::export::Engine::Ansible;
use tempfile::TempDir;

use super::crates;
use super::site::{Site, addresses, announce, connects};

const RELEASE: &str = "a694a44";

/// That release does not find the Python that the lab's `ansible.cfg` names.
const PYTHON: &[(&str, &str)] = &[("ansible_python_interpreter", "/usr/bin/python3")];

#[track_caller]
fn roll_out(site: &Site, program: &Path) -> String {
    site.deliver_folder(&program.join("ansible"));
    site.run(Ansible, "site", PYTHON).into_result().unwrap_or_else(|outcome| panic!("{outcome}"))
}

#[test]
fn the_readme_s_cluster_works_and_is_closed() {
    let Some(site) = Site::boot(3, 3) else { return };
    site.serve_public_names();
    let readme = include_str!("../../../../../README.md");
    let (folder, stranger) = (TempDir::new().unwrap(), site.stranger());
    let program = readme.split("```").find_map(|block| block.strip_prefix("rust,no_run\n")).unwrap();
    crates::write(folder.path(), "readme", &crates::checkout(), program);
    assert_eq!(crates::run(folder.path(), [""; 0]), ["", ""], "it has findings");
    roll_out(&site, folder.path());
    site.assert_works();
    for port in [22, 9100, 10250] {
        assert!(connects(site.host(1), addresses(2)[0], port) && !connects(&stranger, addresses(2)[0], port), "{port}");
    }

    // A node gets the tokens that a DaemonSet would give it, and none that outlasts its own credentials.
    let token = |account: &str, duration: &str| {
        let kubelet = ["kubectl", "--kubeconfig=/etc/kubernetes/kubelet.conf", "--namespace=kube-system"];
        let request = ["--as=system:serviceaccount:kube-system:calico-credentials", "create", "token", account];
        site.host(2).command(kubelet).args(request).args(["--duration", duration]).attempt().succeeded()
    };
    assert!(token("calico-node", "24h") && !token("calico-node", "25h"));
    assert!(!token("calico-credentials", "1h") && !token("calico-identity", "1h"));
}

fn take_over(installer: &str) {
    let Some(site) = Site::boot(2, 2) else { return };
    site.serve_public_names();
    let (folder, stranger) = (TempDir::new().unwrap(), site.stranger());
    let release = crates::checkout().join("target").join(RELEASE);
    let unpack = r#"[ -d "$1" ] || { mkdir "$1.$$" && git archive "$0" | tar -xC "$1.$$" && mv -T "$1.$$" "$1"; } || [ -d "$1" ]"#;
    let unpacked =
        Command::new("sh").args(["-c", unpack, RELEASE]).arg(&release).current_dir(crates::checkout()).status();
    assert!(unpacked.unwrap().success(), "this needs the commit {RELEASE} in the checkout's history");
    let export_with = |checkout: &Path, more: &str| {
        crates::write(folder.path(), installer, checkout, include_str!("earlier_program.rs"));
        crates::run(folder.path(), [installer, more]);
    };
    // The seconds of a roll-out with no change and of one with a new Felix setting, and a worker's tasks in the first.
    let measure = |checkout: &Path| {
        let timed = |more| {
            export_with(checkout, more);
            site.deliver_folder(&folder.path().join("ansible"));
            let start = Instant::now();
            let printed = site.run(Ansible, "site", PYTHON).into_result().unwrap();
            (start.elapsed().as_secs_f64(), printed.matches(": [n2]").count())
        };
        let [(same, tasks), (felix, _), _] = ["", "felix", ""].map(timed);
        ([same, felix], tasks)
    };
    let reaches_typha = |from| [1, 2].iter().any(|number| connects(from, addresses(*number)[0], 5473));

    export_with(&release, "");
    roll_out(&site, folder.path());
    site.assert_works();
    assert!(reaches_typha(&stranger));
    let earlier = (installer == "units").then(|| measure(&release));

    export_with(&crates::checkout(), "");
    site.assert_no_loss("taken over from 1.1.0", &site.pods(), || drop(roll_out(&site, folder.path())));
    site.recreate_pods();
    site.assert_works();
    assert!(reaches_typha(site.host(2)) && !reaches_typha(&stranger));
    let record = site.get(["configmap", "calico-dsl-record", "--namespace=kube-system"]);
    assert!(record["data"]["baseline"].as_str().unwrap().contains(&format!("{installer}::Prod")), "{record}");

    if let Some((before, their_tasks)) = earlier {
        let (ours, tasks) = measure(&crates::checkout());
        for (title, ours, before) in [("no change", ours[0], before[0]), ("a Felix setting", ours[1], before[1])] {
            announce(format_args!("{title}: {ours:.1} s beside {before:.1} s of 1.1.0, {:.2}x", ours / before));
        }
        announce(format_args!("no change: {tasks} tasks on a worker, beside {their_tasks}"));
        assert!(tasks <= 8);
    }
}

#[test]
fn pods_of_release_1_1_are_taken_over() {
    take_over("pods");
}

#[test]
fn units_of_release_1_1_are_taken_over() {
    take_over("units");
}
