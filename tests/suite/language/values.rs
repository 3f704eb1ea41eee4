//! Holds the `const` parsers to std, ipnet and oci-spec.

use std::net::IpAddr;

use calico_dsl::__private::parse_ip;
use calico_dsl::prelude::*;
use calico_dsl::value::{
    AbsolutePath, AsNumber, Checksum, Cidr, Endpoint, Image, Label, Name, Quantity, Taint, UnitName, Url, Variable,
};
use oci_spec::distribution::Reference;
use proptest::prelude::*;

use crate::support::seeded;

/// Real addresses, and near misses of both families.
fn address_text() -> impl Strategy<Value = String> {
    prop_oneof![
        any::<IpAddr>().prop_map(|address| address.to_string()),
        "[0-2+]?[0-9]{0,2}(\\.[0-2]?[0-9]{0,2}){2,4}",
        "(::?)?([0-9a-fA-F]{1,5}::?){0,8}([0-9a-g+]{0,4}|[01]{1,2}(\\.[0-9]{1,3}){3})(::|%1)?",
        "[0-9a:. é]{0,12}",
    ]
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn addresses_parse_as_in_std(text in address_text()) {
        prop_assert_eq!(parse_ip(&text).ok(), text.parse::<IpAddr>().ok());
    }

    #[test]
    fn ranges_parse_as_in_ipnet(address: IpAddr, prefix in 0..140_u8, is_masked: bool) {
        let masked = ipnet::IpNet::new(address, prefix).ok().filter(|_| is_masked).map(|net| net.network());
        let text = format!("{}/{prefix}", masked.unwrap_or(address));
        match (text.parse::<Cidr>(), text.parse::<ipnet::IpNet>()) {
            (Ok(ours), Ok(theirs)) => prop_assert_eq!(ours.to_string(), theirs.trunc().to_string()),
            (Err(error), Ok(theirs)) => {
                prop_assert_ne!(theirs, theirs.trunc());
                let meant = error.to_string().rsplit(' ').next().unwrap().parse::<ipnet::IpNet>();
                prop_assert_eq!(meant, Ok(theirs.trunc()));
            }
            (ours, Err(_)) => prop_assert!(ours.is_err()),
        }
    }

    #[test]
    fn ranges_nest_as_in_ipnet(a: u8, b: u8, a_prefix in 0..10_u8, b_prefix in 0..10_u8) {
        let both = |first: u8, prefix| {
            let address = IpAddr::from([first, 0, 0, 0]);
            (Cidr::containing(address, prefix).unwrap(), ipnet::IpNet::new(address, prefix).unwrap().trunc())
        };
        let ((a, their_a), (b, their_b)) = (both(a, a_prefix), both(b, b_prefix));
        prop_assert_eq!(a.covers(b), their_a.contains(&their_b));
        prop_assert_eq!(a.overlaps(b), their_a.contains(&their_b) || their_b.contains(&their_a));
    }

    #[test]
    fn images_parse_as_in_oci_spec(
        text in "((localhost|[a-z]{1,3}\\.[a-z]{2})(:[0-9]{1,4})?/)?[a-c0-9]{1,3}([-_./]{1,2}[a-cA0-9]{0,3}){0,3}(:[-_.vV0-9]{0,4}){0,2}(@sha256:[0-9a-f]{63,64})?"
    ) {
        // They default to `latest`, which we refuse to, and take any dotted first word for a registry.
        let is_pinned = text.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let theirs = text.parse::<Reference>().ok().filter(|theirs| is_pinned && !theirs.registry().contains('_'));
        prop_assert_eq!(text.parse::<Image>().ok().map(|image| image.to_string()), theirs.map(|theirs| theirs.whole()));
    }

    #[test]
    fn no_parser_panics(text in "\\PC{0,12}|[\\[\\]:/@.=a-z0-9é'\"(){}!&| -]{0,16}") {
        fn round_trips<T: std::str::FromStr + ToString + PartialEq>(text: &str) -> bool {
            text.parse::<T>().ok().is_none_or(|value| value.to_string().parse::<T>().ok() == Some(value))
        }
        let all = [
            round_trips::<Name>, round_trips::<AbsolutePath>, round_trips::<Image>, round_trips::<Cidr>, round_trips::<Endpoint>,
            round_trips::<Url>, round_trips::<Label>, round_trips::<Taint>, round_trips::<Quantity>, round_trips::<Checksum>,
            round_trips::<UnitName>, round_trips::<Variable>, round_trips::<calico_dsl::value::Selector>, round_trips::<Autodetection>,
        ];
        prop_assert!(all.iter().all(|check| check(&text)));
    }
}

#[test]
fn images_are_shown_in_full() {
    assert_eq!(image!("calico/node:v3.14.1").to_string(), "docker.io/calico/node:v3.14.1");
    assert_eq!(image!("busybox:1"), image!("docker.io/library/busybox:1"));
    assert_eq!(image!("[::1]:5000/calico/node:v3").registry(), "[::1]:5000");
}

#[test]
fn paths_have_one_spelling_and_nest_by_components() {
    assert_eq!(path!("/var/lib/etcd/"), path!("/var/lib/etcd"));
    assert!(path!("/mnt/disks/a").starts_with(&path!("/mnt/disks")) && path!("/mnt").starts_with(&path!("/")));
    assert!(!path!("/mnt/disks2").starts_with(&path!("/mnt/disks")));
    for bad in ["", "etc", "/a/../b", "/a//b", "/./a", "/a\n"] {
        assert!(bad.parse::<AbsolutePath>().is_err(), "{bad:?}");
    }
}

#[test]
fn endpoints_put_ipv6_in_brackets() {
    for (text, authority) in
        [("fd00::1", "[fd00::1]:1"), ("[fd00::1]:9", "[fd00::1]:9"), ("10.0.0.1", "10.0.0.1:1"), ("a.b:9", "a.b:9")]
    {
        assert_eq!(text.parse::<Endpoint>().unwrap().authority(1), authority);
    }
    for bad in ["10.0.0.256", "10.0.1", "https://a", "a:0", "a:65536", "a,b", "[a]:1", "[::1]1", ""] {
        assert!(bad.parse::<Endpoint>().is_err(), "{bad:?}");
    }
}

#[test]
fn serde_runs_the_same_parsers() {
    assert_eq!(serde_json::from_str::<AsNumber>("\"65000.1\"").unwrap().get(), 65000 * 65536 + 1);
    assert_eq!(serde_json::from_str::<AsNumber>("4200000000").unwrap().get(), 4_200_000_000);
    assert!(serde_json::from_str::<Name>("\"Node_1\"").unwrap_err().to_string().contains("lower case"));
    let error = calico_dsl::Error::from("https://user:secret@a".parse::<Url>().unwrap_err());
    assert_eq!(error.diagnostics()[0].code(), "bad-value");
    assert!(!error.to_string().contains("secret"));
}
