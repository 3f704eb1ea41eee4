//! The datastore.

use quote::quote;

use crate::calico::{Etcd, EtcdTls, EtcdV2, KubernetesDatastore};
use crate::import::code::{Code, call, set};
use crate::import::problem::INCOMPLETE;
use crate::import::sketch::{Sketch, field};
use crate::model::HostPath;
use crate::path;
use crate::rule::Error;
use crate::state::found::{Found, parsed};
use crate::state::keyed::entries;
use crate::value::{AbsolutePath, Endpoint};

const FILES: [&str; 3] = ["ETCD_CA_CERT_FILE", "ETCD_CERT_FILE", "ETCD_KEY_FILE"];

pub(super) fn add(sketch: &mut Sketch, found: &Found<'_>) -> Result<(), Error> {
    if found.is_on_kubernetes() {
        sketch.add(field!(datastore: KubernetesDatastore));
        return Ok(());
    }
    let member = |url: &String| url.split_once("://")?.1.trim_end_matches('/').parse::<Endpoint>().ok();
    let members: Option<Vec<_>> = found.running.etcd_members().iter().map(member).collect();
    let members = members.filter(|members| !members.is_empty());
    let members = members.ok_or_else(|| Error::new(&INCOMPLETE, "a workload with etcd's URLs in `ETCD_ENDPOINTS`"))?;
    let tls = tls(sketch, found);
    if found.running.datastore() == Some("etcdv2") {
        let mut etcd = call!(EtcdV2::on(members));
        set!(etcd.with_tls <- tls);
        sketch.add(field!(datastore: EtcdV2 = etcd));
    } else {
        let mut etcd = call!(Etcd::on(members));
        set!(etcd.with_tls <- tls);
        sketch.add(field!(datastore: Etcd = etcd));
    }
    Ok(())
}

fn tls(sketch: &mut Sketch, found: &Found<'_>) -> Option<Code<EtcdTls>> {
    let client = found.running.node.as_ref().or(found.running.controller.as_ref())?;
    let inside = FILES.map(|name| client.variable(name));
    let has_client = inside[1].is_some() && inside[2].is_some();
    let on_host = |file: Option<&str>| {
        let mut mounts = entries(&client.container()["volumeMounts"]);
        mounts.find_map(|(at, mount)| {
            let below =
                file?.strip_prefix(at.trim_end_matches('/')).filter(|it| it.is_empty() || it.starts_with('/'))?;
            format!("{}{below}", mount["hostPath"]["path"].as_str()?).parse::<AbsolutePath>().ok()
        })
    };
    inside[0]?;
    let [ca, certificate, key] = match (inside.map(on_host), &found.running.node) {
        (files @ [Some(_), ..], Some(_)) => {
            sketch.assume(
                "the nodes read etcd's certificates from their own files, and the program's patches keep it that way. \
                 The roll-out still copies the certificates of the host that applies the manifests into the Secret \
                 `calico-etcd-secrets`, which nothing mounts",
            );
            files
        }
        (files @ [Some(_), ..], None) => files,
        (_, Some(node)) => {
            sketch.assume("etcd's certificates are named by the copies that the CNI installer keeps; name the originals in `EtcdTls`");
            let installer = &node.fields["spec"]["template"]["spec"]["initContainers"]["install-cni"];
            let directory = parsed(&installer["env"]["CNI_NET_DIR"]).unwrap_or(path!("/etc/cni/net.d"));
            ["etcd-ca", "etcd-cert", "etcd-key"].map(|file| directory.join(&format!("calico-tls/{file}")).ok())
        }
        (_, None) => {
            sketch.assume("etcd's certificates are taken to be where Kubespray puts them; name yours in `EtcdTls`");
            let own = |suffix: &str| {
                call!(HostPath::per_host(path!("/etc/ssl/etcd/ssl"), "node-".to_owned(), suffix.to_owned()))
            };
            let mut tls = call!(EtcdTls::new(path!("/etc/ssl/etcd/ssl/ca.pem")));
            set!(tls.with_client(own(".pem"), own("-key.pem")) if has_client);
            return Some(sketch.function("etcd_tls", "", quote!(EtcdTls), tls));
        }
    };
    let mut tls = call!(EtcdTls::new(ca?));
    set!(tls.with_client(certificate, key) for (certificate, key) in certificate.zip(key).filter(|_| has_client));
    Some(sketch.function("etcd_tls", "", quote!(EtcdTls), tls))
}
