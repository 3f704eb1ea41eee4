//! The argv that systemd gives rkt. No distribution has rkt any more, so a stand-in receives it.

use std::collections::BTreeSet;

use calico_dsl::format::systemd::Phase;
use calico_dsl::prelude::*;
use calico_dsl_lab::Node;
use calico_dsl_lab::stand_in::{self, Record};

use crate::support::clusters::{self, NAME};
use crate::support::output::Output;

#[test]
fn the_example_gives_rkt_a_whole_command() {
    let plan = crate::support::example("rkt-kubelet");
    let has_kubelet = |host: &&Host| plan.host(host.name()).unwrap().unit("kubelet.service").is_some();
    let host = plan.hosts().find(has_kubelet).unwrap();
    let (node, flags) = start(&plan, host.name().as_str());
    assert!(flags.contains(&format!("--hostname-override={}", host.name())), "{flags:?}");
    assert!(flags.contains(&format!("--node-ip={}", host.address())), "{flags:?}");
    assert!(flags.contains(&"--network-plugin=cni".to_owned()), "{flags:?}");

    node.run(["systemctl", "stop", "kubelet"]);
    let calls: Vec<_> = Record::all_in(&node.journal("kubelet")).into_iter().map(|run| run.argv).collect();
    assert_eq!(calls.iter().map(|argv| argv[1].as_str()).collect::<Vec<_>>(), ["rm", "run", "stop"]);
    assert!(calls[1].contains(&"--uuid-file-save=/var/run/kubelet.uuid".to_owned()));
    assert_eq!([&calls[0][2..], &calls[2][2..]], [["--uuid-file=/var/run/kubelet.uuid"]; 2]);
}

#[test]
fn an_awkward_flag_crosses_the_environment_file_as_one_word() {
    #[derive(NodeRole)]
    struct Worker {
        runtime: Docker,
        kubelet: RktKubelet,
    }
    #[derive(Cluster)]
    #[cluster(kubernetes = "1.11.2", waive = ["kubelet-no-dns", "kubelet-no-network"])]
    struct Lab {
        workers: Nodes<Worker>,
    }
    let text = r#"a  b 'c' "d" \e $HOME ${HOME} %n `f` #g"#;
    let kubelet = RktKubelet::default()
        .with_flag("provider-id", text)
        .with_local_volumes(path!("/mnt/my disks"), path!("/mnt/50% $off"));
    let cluster = Lab::builder().workers(Worker::builder().kubelet(kubelet).build().on([clusters::host()])).build();
    let (_node, flags) = start(&cluster.plan().unwrap(), NAME);
    assert!(flags.contains(&format!("--provider-id={text}")), "{flags:?}");
}

/// Starts the unit, holds rkt's own arguments to the typed unit and to rkt's rules, and returns the kubelet's.
fn start(plan: &Plan, host: &str) -> (Node, Vec<String>) {
    let node = Node::boot("machine");
    node.write("/usr/bin/rkt", stand_in::program("", &format!("[ $1 = run ] || exit 0\n{}", stand_in::STAY)), 0o755);
    Output::of(plan).install(host, &node);
    node.run(["systemctl", "start", "kubelet"]);
    let run = node.wait_for("rkt run", || {
        let journal = node.journal("kubelet");
        Record::all_in(&journal).into_iter().find(|run| run.argv[1] == "run").ok_or(journal)
    });
    let (own, flags) = run.argv[1..].split_at(run.argv.iter().position(|word| word == "--").unwrap());

    let planned = plan.host(host).unwrap();
    let command = planned.unit("kubelet.service").unwrap().commands(Phase::Start).next().unwrap();
    let typed: Vec<_> = command.arguments().iter().map_while(|argument| argument.as_text()).collect();
    assert_eq!(own, typed);

    let values =
        |flag: &str| own.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].as_str()).collect::<Vec<_>>();
    let names = |values: &[&str]| -> BTreeSet<_> {
        values.iter().map(|value| value.trim_start_matches("volume=").split(',').next().unwrap().to_owned()).collect()
    };
    let volumes = values("--volume");
    assert_eq!(names(&volumes), names(&values("--mount")));
    assert_eq!(names(&volumes).len(), volumes.len());
    for volume in volumes {
        let source = volume.split(',').find_map(|field| field.strip_prefix("source=")).unwrap();
        assert!(node.exists(source), "rkt refuses a missing source, and there is no {source}");
    }
    assert!(flags.iter().all(|flag| flag.starts_with("--") && flag.contains('=')), "{flags:?}");
    (node, flags.to_owned())
}
