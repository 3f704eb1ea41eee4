//! A program reads any variable as its own type.

use calico_dsl::prelude::*;
use calico_dsl::value::{AsNumber, Cidr};
use serde::Deserialize;

use super::{findings, host, ini, yaml};

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Manager {
    Docker,
    Containerd,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Uplink {
    subnet: Cidr,
    mtu: u16,
    vlans: Vec<u16>,
}

#[test]
fn variables_are_read_as_the_type_asked_for() {
    let inventory = yaml(
        "all:\n hosts:\n  a:\n   manager: docker\n   version: 1.10\n   local_as: '65000.10'\n   metrics: 'yes'\n   \
         unset: ~\n   uplink: {subnet: 10.0.0.0/24, mtu: '9000', vlans: [7], note: '{{ not read }}'}",
    );
    let a = host(&inventory, "a");
    assert_eq!(inventory.variable(&a, "manager"), Ok(Some(Manager::Docker)));
    assert_eq!(inventory.variable(&a, "version"), Ok(Some("1.10".to_owned())));
    assert_eq!(inventory.variable(&a, "metrics"), Ok(Some(true)));
    let uplink = Uplink { subnet: cidr!("10.0.0.0/24"), mtu: 9000, vlans: vec![7] };
    assert_eq!(inventory.variable(&a, "uplink"), Ok(Some(uplink)));
    assert_eq!(inventory.variable(&a, "uplink:mtu"), Ok(Some(9000)));
    assert_eq!(a.as_number(), Some(AsNumber::new(65000 << 16 | 10)));
    for missing in ["unset", "absent", "uplink:absent", "manager:below"] {
        assert_eq!(inventory.variable::<String>(&a, missing), Ok(None), "{missing}");
    }
    assert_eq!(inventory.variable::<String>(&Host::new(name!("b"), ip!("10.0.0.2")), "manager"), Ok(None));
}

#[test]
fn a_renamed_host_keeps_its_variables() {
    let inventory = ini("a ip=10.0.0.1 manager=containerd");
    let renamed = host(&inventory, "a").with_domain(name!("example.com"));
    assert_eq!(inventory.variable(&renamed, "manager"), Ok(Some(Manager::Containerd)));
}

#[test]
fn a_variable_of_the_wrong_type_shows_its_line_and_not_its_value() {
    let inventory = ini("a\n[all:vars]\nmanager=hunter2\nmtu={{ hunter2 }}");
    let a = host(&inventory, "a");
    let errors = [
        (inventory.variable::<Manager>(&a, "manager").unwrap_err(), "inventory-value", 3, "`docker`, `containerd`"),
        (inventory.variable::<u16>(&a, "manager").unwrap_err(), "inventory-value", 3, "expected u16"),
        (inventory.variable::<u16>(&a, "mtu").unwrap_err(), "inventory-unresolved", 4, "`mtu`"),
    ];
    for (error, code, line, hint) in errors {
        assert_eq!(findings(&error), [(code, line, "a")]);
        assert!(error.to_string().contains(hint) && !error.to_string().contains("hunter2"), "{error}");
    }
}

#[test]
fn unsafe_text_is_no_template_and_a_vault_is_no_text() {
    let inventory =
        yaml("all:\n hosts:\n  a:\n   kept: !unsafe '{{ x }}'\n   locked: !vault |\n    $ANSIBLE_VAULT;1.1");
    let a = host(&inventory, "a");
    assert_eq!(inventory.variable(&a, "kept"), Ok(Some("{{ x }}".to_owned())));
    assert!(inventory.variable::<String>(&a, "locked").unwrap_err().to_string().contains("encrypted"));
}

#[test]
fn a_prefix_on_an_address_is_the_host_s_subnet() {
    let host = |variables: &str| {
        let inventory = Inventory::from_text("hosts.ini", &format!("[all]\nw1 {variables}")).unwrap();
        inventory.group("all").unwrap().iter().collect::<Vec<_>>()
    };
    let both = Host::new(name!("w1"), ip!("10.0.1.11")).with_address(ip!("fd00::3"));
    assert_eq!(
        host("ip=10.0.1.11/24 ip6=fd00::3/64"),
        [both.with_subnet(cidr!("10.0.1.0/24")).with_subnet(cidr!("fd00::/64"))]
    );
    let sketch = crate::support::Sketch::bird("3.32").workers(host("ip=10.0.1.11/33"));
    assert!(sketch.refused(&["inventory-value"]).contains("prefix length"));
}

#[test]
fn the_manual_s_diagnostic_is_real() {
    let text = format!("{}[all]\nw03 ip=10.0.1.300", "\n".repeat(12));
    let hosts = Inventory::from_text("inventory/hosts.ini", &text).unwrap().group("all").unwrap();
    let error = crate::support::Sketch::bird("3.32").role(Vec::new(), &hosts).refused(&["inventory-value"]);
    assert!(
        include_str!("../../../calico-dsl/src/doc/inventory.md").contains(&format!("```text\n{error}\n```")),
        "{error}"
    );
}
