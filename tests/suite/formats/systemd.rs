//! Units and environment files. The expected text is what real systemd was seen to read back unchanged.

use std::time::Duration;

use calico_dsl::format::systemd::{EnvironmentFile, Phase, Relation, Restart, Section, ServiceType, ServiceUnit};
use calico_dsl::format::{Argument, Command};
use calico_dsl::{name, path, unit, var};

fn running(argument: impl Into<Argument>) -> ServiceUnit {
    ServiceUnit::new(unit!("a.service"))
        .with_command(Phase::Start, Command::new(path!("/bin/p")).with_argument(argument))
}

fn code<T: std::fmt::Debug>(result: Result<T, calico_dsl::Error>) -> &'static str {
    result.unwrap_err().diagnostics()[0].code()
}

#[test]
fn text_stays_text_in_a_command() {
    let cases = [
        ("A=k8s,bgp", "A=k8s,bgp"),
        ("", r#""""#),
        ("a b", r#""a b""#),
        ("it's", r#""it's""#),
        ("fe80::1%eth0", r#""fe80::1%%eth0""#),
        ("$X ${Y} $(id)", r#""$$X $${Y} $$(id)""#),
        (";", r#"";""#),
        ("#a", r##""#a""##),
        ("a\"\\", r#""a\"\\""#),
        ("a\r\nb", r#""a\x0d\x0ab""#),
        ("é\u{fffe}", r#""é\xef\xbf\xbe""#),
    ];
    for (text, written) in cases {
        assert_eq!(running(text).render().unwrap(), format!("[Service]\nExecStart=/bin/p {written}\n"));
    }
}

#[test]
fn references_are_split_or_whole_as_typed() {
    let flag = Argument::concat(["--ip=$".into(), Argument::words(var!("IP"))]);
    for (argument, written) in
        [(Argument::words(var!("X")), "$X"), (Argument::value(var!("X")), "\"${X}\""), (flag, "\"--ip=$$${IP}\"")]
    {
        assert_eq!(running(argument).render().unwrap(), format!("[Service]\nExecStart=/bin/p {written}\n"));
    }
}

#[test]
fn what_systemd_cannot_read_is_refused() {
    let start = || Command::new(path!("/bin/p"));
    let units = [
        running("a\0"),
        running("a".repeat(200_000)),
        running("a").with_description("two\nlines"),
        running("a").with_description("joins\\"),
        running("a").with_environment_file(path!("/etc/*.env")),
        running("a").with_command(Phase::Stop, Command::new(path!("/bin/it's"))),
        running("a").with_setting(Section::Service, "User=x\nNice", "1"),
    ];
    for unit in units {
        assert_eq!(code(unit.render()), "inexpressible-value");
    }
    for (unit, expected) in [
        (ServiceUnit::new(unit!("a.service")), "unit-without-start"),
        (running("a").with_command(Phase::Start, start()), "unit-with-several-starts"),
        (
            running("a").with_type(ServiceType::Oneshot).with_restart(Restart::Always, Duration::ZERO),
            "unit-oneshot-restarts",
        ),
        (ServiceUnit::new(unit!("a.target")).with_command(Phase::Start, start()), "unit-not-a-service"),
    ] {
        assert_eq!(code(unit.render()), expected);
    }
    assert_eq!(code(running("a").with_setting(Section::Service, "Restart", "10").render()), "setting-clash");
    assert_eq!(
        code(EnvironmentFile::new().with_env(var!("A"), "1").with_env(var!("A"), "2").render()),
        "setting-clash"
    );
}

#[test]
fn a_drop_in_replaces_the_start_command() {
    let drop_in = running("b")
        .with_env(var!("A"), "5% $B")
        .with_relation(Relation::After, unit!("x.target"))
        .into_drop_in(name!("own"));
    let expected = "[Unit]\nAfter=x.target\n\n[Service]\nEnvironment=\"A=5%% $B\"\nExecStart=\nExecStart=/bin/p b\n";
    assert_eq!(drop_in.render().unwrap(), expected);
}

#[test]
fn environment_files_have_their_own_quoting() {
    let file = EnvironmentFile::new()
        .with_env(var!("A"), "10.0.0.1")
        .with_env(var!("B"), "%n $C `d` \"\\\n")
        .with_words(var!("W"), ["--a=b c", "d"]);
    assert_eq!(file.render().unwrap(), "A=10.0.0.1\nB=\"%n \\$C \\`d\\` \\\"\\\\\n\"\nW=\"\\\"--a=b c\\\" d\"\n");
}
