//! The typed documents, used alone.

use dsl::format::container::{Container, Launcher};
use dsl::format::kubernetes::{PodContainer, Workload};
use dsl::format::systemd::{EnvironmentFile, Phase, Section, ServiceUnit};
use dsl::format::{Argument, Command, Data};
use dsl::prelude::*;
use dsl::value::Version;
use dsl::Error;

/// The text of one of each.
pub fn all() -> Result<[String; 5], Error> {
    let command = Command::new(path!("/bin/echo"))
        .with_argument("a b")
        .with_arguments([Argument::concat([String::from("--x=").into(), Argument::value(var!("X"))])]);
    let unit = ServiceUnit::new(unit!("a.service")).with_command(Phase::Start, command).with_setting(
        Section::Service,
        "Nice",
        "1",
    );
    let environment = EnvironmentFile::new().with_env(var!("X"), "1").with_words(var!("Y"), ["a", "b"]);
    let container =
        Container::new(name!("app"), image!("example/app:1")).with_env(var!("X"), "1").with_arguments(["run"]);
    let workload = Workload::daemon_set(name!("default"), PodContainer::from(container.clone()))
        .with_init_container(Container::new(name!("init"), image!("example/app:1")));
    let replicas = Workload::deployment(name!("default"), container.clone(), 2)
        .object(Version::new(1, 34, 0))?
        .data()
        .get::<u8>("/spec/replicas");
    Ok([
        unit.render()?,
        environment.render()?,
        Launcher::podman().service(&container)?.render()?,
        workload.object(Version::new(1, 34, 0))?.kind().to_owned(),
        Data::new(replicas)?.to_json()?,
    ])
}
