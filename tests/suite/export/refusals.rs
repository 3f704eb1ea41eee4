//! What an engine cannot do is an error or a warning, never a roll-out that does something else.

use calico_dsl::format::{Argument, Command};
use calico_dsl::model::{Document, File, HostContext, SetupStep};
use calico_dsl::output::export::Engine;
use calico_dsl::prelude::*;

use super::support::{Export, Extra, Master, Site, Worker, master, masters, site, worker, workers};

/// Asserts that just these engines refuse the cluster, with that code and detail, and write nothing.
#[track_caller]
fn assert_refused(site: &Site, engines: &[Engine], code: &str, detail: &str) {
    let plan = site.plan().unwrap();
    for engine in crate::support::HOST_ENGINES {
        let directory = tempfile::tempdir().unwrap();
        let Err(error) = plan.export(*engine, directory.path()) else {
            assert!(!engines.contains(engine), "{engine} accepts it");
            continue;
        };
        let is_named = error.diagnostics().iter().any(|each| each.code() == code && each.detail().contains(detail));
        assert!(engines.contains(engine) && is_named, "{engine}: {error}");
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }
}

fn with_extra(plan: fn(&mut HostContext<'_>)) -> Site {
    Site { workers: Worker { extra: Some(Extra(plan)), ..worker() }.on(workers(1)), ..site() }
}

fn add_step(context: &mut HostContext<'_>, argument: impl Into<Argument>) {
    context.add_setup_step(SetupStep::new(Command::new(path!("/bin/echo")).with_argument(argument), path!("/done")));
}

#[test]
fn calico_resources_need_calicoctl_on_the_applying_host() {
    let site = Site { masters: Master { ctl: None, ..master() }.on(masters()), ..site() };
    assert_refused(&site, crate::support::HOST_ENGINES, "export-no-calicoctl", "20-calico-pools.yaml");
}

#[test]
fn an_inventory_name_must_mean_one_host() {
    let named = |name: &str| {
        let host = Host::new(name!("w1"), ip!("10.0.1.1")).with_inventory_name(name);
        Site { workers: worker().on([host]), ..site() }
    };
    for name in ["w*", "a,b", "a:b", "../w1", "..", "", "w 1", "{{ w }}", "cp2"] {
        assert_refused(&named(name), &[Engine::Salt, Engine::Ansible], "export-host-name", name);
    }
    for name in ["10.0.1.1", "fd00::1", "W_1.example.com"] {
        assert_refused(&named(name), &[], "", "");
    }
}

#[test]
fn a_setup_step_has_no_variables_and_no_nul() {
    let site = with_extra(|context| add_step(context, Argument::value(var!("HOME"))));
    assert!(site.plan().unwrap_err().diagnostics().iter().any(|finding| finding.code() == "inexpressible-value"));
    assert_refused(
        &with_extra(|context| add_step(context, "a\0b")),
        crate::support::HOST_ENGINES,
        "inexpressible-value",
        "NUL",
    );
}

#[test]
fn ignition_installs_no_program_in_usr() {
    let export = Export::new(&site(), Engine::Ignition);
    assert_eq!(export.warnings(), [""; 0]);
    let config = export.text("cp1.ign");
    assert!(config.contains("%3D/opt/bin/calicoctl%20apply") && !config.contains("%3D/usr/bin/calicoctl"), "{config}");

    let with_program = |path| {
        let ctl = Some(Calicoctl::default().with_program(path));
        Site { masters: Master { ctl, ..master() }.on(masters()), ..site() }
    };
    assert_eq!(
        Export::new(&with_program(path!("/usr/local/bin/calicoctl")), Engine::Ignition).warnings(),
        ["export-usr-local"]
    );
    let plan = with_program(path!("/usr/sbin/calicoctl")).plan().unwrap();
    let error = plan.export(Engine::Ignition, tempfile::tempdir().unwrap()).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "export-read-only-usr");

    let ctl = Some(Calicoctl::default().with_source(BinarySource::present()));
    let site = Site { masters: Master { ctl, ..master() }.on(masters()), ..site() };
    assert_eq!(Export::new(&site, Engine::Ignition).warnings(), [""; 0]);
}

#[test]
fn user_data_that_ec2_refuses_gets_a_compressed_copy() {
    let export = Export::new(&site(), Engine::CloudInit);
    let size = |name: &str| export.directory.path().join(name).metadata().unwrap().len();
    assert!(size("w1.yaml") > 16 << 10 && size("w1.yaml.gz") <= 16 << 10);

    let site = with_extra(|context| {
        let digits = (1..9000_u64).map(|number| number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_string());
        context.add_file(File::new(path!("/etc/digits"), Document::Text(digits.collect())));
    });
    assert!(Export::new(&site, Engine::CloudInit).warnings().contains(&"export-user-data-large"));
}
