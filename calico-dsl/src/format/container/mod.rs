//! A container, described once and written as ctr, Docker, Podman or rkt argv, or as a pod's container.
//!
//! ```
//! use calico_dsl::format::container::{Container, Launcher, Mount};
//! use calico_dsl::{image, name, path};
//!
//! let container = Container::new(name!("logs"), image!("busybox:1")).with_mount(Mount::read_only(path!("/var/log")));
//! let run = Launcher::docker().run(&container)?;
//! assert_eq!(
//!     run.argv().unwrap(),
//!     ["/usr/bin/docker", "run", "--name=logs", "-v", "/var/log:/var/log:ro", "docker.io/library/busybox:1"]
//! );
//! # Ok::<(), calico_dsl::Error>(())
//! ```

mod description;
mod launcher;
mod mount;
mod port;
pub mod rkt;
mod service;

pub use description::{Container, EnvValue};
pub use launcher::{Launcher, LauncherKind};
pub use mount::Mount;
pub use port::Port;

pub(crate) use description::own_directories;
pub(crate) use mount::{Presence, Source};
pub(crate) use port::{Binding, Transport};

crate::rule::rules! {
    VARIABLE_CLASH = error(
        "variable-clash",
        "a container gets one environment variable twice",
        "remove the `with_env` that adds it, and use the setter that the variable stands for",
        "ctr, Docker and Podman let the last value win; the API server refuses the pod",
    );
    PORT_UNREACHABLE = error(
        "port-unreachable",
        "nothing could reach this port of a container that has a network of its own",
        "put the container on the host's network, with `host_network` or `Container::on_host_network`",
        "ctr gives such a container only a loopback interface, and no launcher gives it the host's addresses",
    );
    MOUNT_CLASH = error(
        "mount-clash",
        "two different mounts have one target",
        "remove one of them, or mount it elsewhere",
        "Docker, Podman and the API server refuse a duplicate mount point",
    );
}
