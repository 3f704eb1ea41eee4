//! Checking, planning and rendering in memory, beside minijinja.
//!
//! The templates are cut from our own files, so both sides always give the same bytes. They have no
//! condition and no filter, which favours minijinja.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use calico_dsl::Plan;
use minijinja::{Environment, context};

use crate::measure::{compare, cost, medians};
use crate::workload::{self, HOSTS, MASTERS, Machine, Nameplate};

/// The cluster's values, as a template's author would keep them in variables.
const SHARED: [(&str, &str); 6] = [
    ("ca_file", "/etc/ssl/etcd/ca.pem"),
    ("cert_file", "/etc/ssl/etcd/client.pem"),
    ("key_file", "/etc/ssl/etcd/client-key.pem"),
    ("registry", "quay.io"),
    ("version", "v3.32.1"),
    ("backend", "bird"),
];

const ENDPOINTS: &str =
    "{% for member in members %}https://{{ member }}:{{ port }}{% if not loop.last %},{% endif %}{% endfor %}";

/// Where one of a host's files comes from.
enum Source {
    /// Text that is the same on all hosts.
    Ready(String),
    /// The template of that name.
    Template(String),
}

struct Templates {
    environment: Environment<'static>,
    files: Vec<Source>,
}

impl Templates {
    /// With `is_whole`, the cluster's values are evaluated again for each host.
    fn cut(plan: &Plan, machines: &[Machine], is_whole: bool) -> Result<Self> {
        let members: Vec<_> = machines[..MASTERS as usize].iter().map(|master| master.address.to_string()).collect();
        let endpoints: Vec<_> = members.iter().map(|member| format!("https://{member}:2379")).collect();
        let model = plan.render().last().context("there are no hosts")?;
        let (mut environment, mut files) = (Environment::empty(), Vec::new());
        environment.set_keep_trailing_newline(true);
        for (path, text) in model.files() {
            let mut source = text.replace(model.host().name().as_str(), "{{ name }}");
            source = source.replace(&model.host().address().to_string(), "{{ address }}");
            if is_whole {
                source = source.replace(&endpoints.join(","), ENDPOINTS);
                source = SHARED
                    .iter()
                    .fold(source, |source, (key, value)| source.replace(value, &format!("{{{{ {key} }}}}")));
            }
            if source == text {
                files.push(Source::Ready(source));
            } else {
                environment.add_template_owned(path.to_string(), source)?;
                files.push(Source::Template(path.to_string()));
            }
        }
        SHARED.into_iter().for_each(|(key, value)| environment.add_global(key, value));
        environment.add_global("members", members);
        environment.add_global("port", 2379);
        Ok(Self { environment, files })
    }

    fn render(&self, machine: &Machine, mut take: impl FnMut(&str)) -> Result<()> {
        let values = context! { name => machine.name, address => machine.address.to_string() };
        for file in &self.files {
            match file {
                Source::Ready(text) => take(text),
                Source::Template(name) => take(&self.environment.get_template(name)?.render(&values)?),
            }
        }
        Ok(())
    }

    fn verify(&self, plan: &Plan) -> Result<()> {
        for ours in plan.render() {
            let machine = Machine { name: ours.host().name().to_string(), address: ours.host().address() };
            let mut theirs = Vec::new();
            self.render(&machine, |text| theirs.push(text.to_owned()))?;
            ensure!(ours.files().map(|(_, text)| text).eq(&theirs), "the templates differ on {}", machine.name);
        }
        Ok(())
    }
}

fn ours(machines: &[Machine], nameplate: Option<Nameplate>) -> Result<()> {
    let plan = workload::plan(machines, nameplate)?;
    plan.render().for_each(|host| drop(black_box(host)));
    plan.manifests().iter().try_for_each(|manifest| manifest.render().map(|text| drop(black_box(text))))?;
    Ok(())
}

fn theirs(machines: &[Machine], templates: &Templates) -> Result<()> {
    machines.iter().try_for_each(|machine| templates.render(machine, |text| _ = black_box(text)))
}

/// Hosts that are planned together.
pub fn together() -> Result<()> {
    let machines = workload::machines(HOSTS);
    let plan = workload::plan(&machines, None)?;
    let (whole, once) = (Templates::cut(&plan, &machines, true)?, Templates::cut(&plan, &machines, false)?);
    whole.verify(&plan)?;
    once.verify(&plan)?;
    let theirs = |templates| cost(|| theirs(&machines, templates));
    let [ours, whole, once] = medians(21, || Ok([cost(|| ours(&machines, None))?, theirs(&whole)?, theirs(&once)?]))?;
    let measure = "Check, plan and render 10,000 hosts in memory, CPU";
    compare(measure, ours.cpu, "minijinja, whole templates", whole.cpu, Some(0.7));
    compare("The same", ours.cpu, "minijinja, shared parts rendered once", once.cpu, None);
    Ok(())
}

/// Hosts whose role has a component that reads the host.
pub fn alone() -> Result<()> {
    let machines = workload::machines(HOSTS);
    let plan = workload::plan(&machines, Some(Nameplate))?;
    let whole = Templates::cut(&plan, &machines, true)?;
    whole.verify(&plan)?;
    let [ours, whole] =
        medians(7, || Ok([cost(|| ours(&machines, Some(Nameplate)))?, cost(|| theirs(&machines, &whole))?]))?;
    let measure = "10,000 hosts in memory with a component that reads the host, CPU";
    compare(measure, ours.cpu, "minijinja, whole templates", whole.cpu, Some(10.0));
    Ok(())
}

#[test]
fn both_kinds_of_template_give_our_bytes() -> Result<()> {
    let machines = workload::machines(12);
    for (nameplate, files) in [(None, 3), (Some(Nameplate), 4)] {
        let plan = workload::plan(&machines, nameplate)?;
        for is_whole in [true, false] {
            let templates = Templates::cut(&plan, &machines, is_whole)?;
            // The unit's three scripts hold no value of the cluster.
            assert_eq!(templates.files.len(), files + 3);
            let cut = templates.files.iter().filter(|file| matches!(file, Source::Template(_)));
            assert_eq!(cut.count() == files, is_whole);
            templates.verify(&plan)?;
        }
    }
    Ok(())
}
