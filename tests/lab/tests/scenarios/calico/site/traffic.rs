//! Counts the connections between pods that fail while something else happens.

use calico_dsl_lab::Node;

use super::checks::Pod;
use super::{Site, announce};

/// The connections that were tried during some work.
pub struct Traffic {
    pub tried: usize,
    /// The host, the address and the time of each that failed.
    pub failed: Vec<String>,
}

impl Site {
    /// Has each of these pods open a connection to each other one every 0.2 s, for as long as `work` takes.
    pub fn count_during(&self, pods: &[Pod<'_>], work: impl FnOnce()) -> Traffic {
        for from in pods {
            let others = pods.iter().filter(|to| to.addresses != from.addresses).flat_map(|to| &to.addresses);
            let start = [
                "sh",
                "-c",
                r#"exec nsenter "$0" python3 -c "$@" >/run/traffic"#,
                &from.network,
                include_str!("traffic.py"),
            ];
            from.host.spawn("traffic", start.map(String::from).into_iter().chain(others.map(ToString::to_string)));
        }
        work();
        // A change that the roll-out did not wait for would show now.
        std::thread::sleep(std::time::Duration::from_secs(5));
        let mut traffic = Traffic { tried: 0, failed: Vec::new() };
        for Pod { host, .. } in pods {
            let log = host.shell("systemctl stop traffic; cat /run/traffic");
            assert!(!log.is_empty(), "{} has tried no connection", host.name());
            traffic.tried += log.lines().count();
            traffic.failed.extend(
                log.lines().filter(|line| line.starts_with("failed")).map(|line| format!("{} {line}", host.name())),
            );
        }
        traffic
    }

    /// Asserts that no connection between these pods fails during a change, and prints how many were tried.
    #[track_caller]
    pub fn assert_no_loss(&self, change: &str, pods: &[Pod<'_>], work: impl FnOnce()) {
        let watch = "exec ip -tshort monitor route rule >/run/routes";
        self.hosts.iter().for_each(|host| host.spawn("routes", ["sh", "-c", watch]));
        let Traffic { tried, failed } = self.count_during(pods, work);
        let of_host =
            |host: &Node| host.attempt(["sh", "-c", "systemctl stop routes; hostname; cat /run/routes"]).stdout;
        let routes: String = self.hosts.iter().map(of_host).collect();
        announce(format_args!("{change}: {} of {tried} connections failed", failed.len()));
        assert!(failed.is_empty(), "{change}: {failed:#?}\n{routes}");
    }
}
