//! `images`: every image and download that a plan needs, with the public original of each mirrored one.

use std::collections::HashSet;

use serde::Serialize;

use super::console::{Console, table};
use crate::calico::Release;
use crate::format::Data;
use crate::format::kubernetes::Object;
use crate::model::{AirGap, Manifest, Plan, Remote, Supply};
use crate::rule::Error;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Entry {
    kind: &'static str,
    name: String,
    original: Option<String>,
    checksum: Option<String>,
}

pub(super) fn run(console: &mut Console, plan: &Plan, as_json: bool) -> Result<(), Error> {
    let mut entries: Vec<_> = supplies(plan)?.iter().map(|supply| entry(plan, supply)).collect();
    entries.sort();
    if as_json {
        console.print_raw(Data::new(&entries)?.to_json()?);
        return Ok(());
    }
    let cell = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let mut rows = vec![["KIND", "NAME", "ORIGINAL", "CHECKSUM"].map(String::from)];
    rows.extend(entries.into_iter().map(|it| [it.kind.to_owned(), it.name, cell(it.original), cell(it.checksum)]));
    console.print(table(&rows));
    Ok(())
}

fn supplies(plan: &Plan) -> Result<HashSet<Supply>, Error> {
    let of_pods = plan.manifests().iter().flat_map(Manifest::objects).flat_map(Object::images).map(Supply::Image);
    let mut all: HashSet<_> = of_pods.chain(plan.remotes().iter().map(Remote::supply)).collect();
    let workloads = plan.remotes().iter().flat_map(|remote| &remote.workload);
    all.extend(workloads.flat_map(|it| it.others.iter().cloned().chain(it.patch.images())).map(Supply::Image));
    for at in 0..plan.hosts().len() {
        all.extend(plan.render_host(at)?.profile.supplies.iter().cloned());
    }
    Ok(all)
}

fn entry(plan: &Plan, supply: &Supply) -> Entry {
    let (cluster, name) = (plan.cluster(), supply.to_string());
    match supply {
        Supply::Image(image) => {
            let original = cluster.get::<Release>().and_then(|release| release.original(image));
            let checksum = image.digest().map(str::to_owned);
            Entry { kind: "image", name, original: original.map(|image| image.to_string()), checksum }
        }
        Supply::Download(url, checksum) => {
            let original = cluster.get::<AirGap>().and_then(|air_gap| air_gap.original(url));
            let checksum = checksum.as_ref().map(ToString::to_string);
            Entry { kind: "download", name, original: original.map(|url| url.to_string()), checksum }
        }
    }
}
