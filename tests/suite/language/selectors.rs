//! Calico's selector grammar, and what each form matches.

use calico_dsl::label;
use calico_dsl::value::Selector;

#[test]
fn each_form_matches_as_in_calico() {
    let labels = [label!("rack=a1"), label!("in=x"), label!("has=y"), label!("example.com/empty=")];
    let cases = [
        ("", true),
        ("all( )", true),
        ("rack == \"a1\"", true),
        ("rack=='a'", false),
        ("zone != 'a'", true),
        ("zone not in {'a'}", true),
        ("rack notin {'b', 'a1',}", false),
        ("rack in {}", false),
        ("rack in{\"it's\",'a1'}", true),
        ("has( example.com/empty )", true),
        ("!has(zone)", true),
        ("!rack == 'a1'", false),
        ("! !(rack == 'a1')", true),
        ("rack contains '1' && rack starts with 'a' && rack endswith '1'", true),
        ("zone contains ''", false),
        ("in == 'x' && has == 'y'", true),
        ("has(rack) || has(zone) && has(zone)", true),
        ("(has(rack) || has(zone))\t&& has(zone)", false),
    ];
    for (text, expected) in cases {
        assert_eq!(text.parse::<Selector>().unwrap().matches(&labels), expected, "{text}");
    }
}

#[test]
fn what_calico_refuses_is_refused() {
    let deep = format!("{}all(){}", "(".repeat(1000), ")".repeat(1000));
    let cases = [
        "(((",
        "rack",
        "rack = 'a'",
        "rack == a",
        "rack == 1",
        "rack == 'a",
        "has (rack)",
        "has()",
        "ALL()",
        "a == 'b' & c == 'd'",
        "a == 'b' and c == 'd'",
        "a == 'b'\n",
        "a in {'b' 'c'}",
        "a in {,}",
        "a in 'b'",
        "a inside {'b'}",
        "all())",
        "!",
        &deep,
    ];
    for text in cases {
        assert!(text.parse::<Selector>().is_err(), "{text}");
    }
}
