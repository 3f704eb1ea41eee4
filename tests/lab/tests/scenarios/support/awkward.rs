//! Strings that some reader of our files takes for syntax.

/// What means something to systemd, a shell, CSV, Kubernetes or a UTF-8 decoder.
const PIECES: &[&str] = &[
    " ",
    "  ",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\\",
    "\\\\",
    "\\\n",
    "\\n",
    "\\x41",
    "\\;",
    "\\ ",
    "\"",
    "'",
    "`",
    "\"\"",
    "$",
    "$$",
    "$X",
    "${X}",
    "${X:-d}",
    "$(X)",
    "$$(X)",
    "%",
    "%%",
    "%n",
    "%z",
    "%20",
    ";",
    "#",
    "\n#",
    "\n[Service]\n",
    "=",
    ",",
    ":",
    ": ",
    "-",
    "--",
    "@",
    "+",
    "!",
    "*",
    "?",
    "~",
    "&",
    "|",
    "<",
    ">",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "{{ x }}",
    "/",
    ".",
    "a",
    "Z",
    "0",
    "é",
    "日本",
    "🐈",
    "\u{1}",
    "\u{b}",
    "\u{c}",
    "\u{1b}",
    "\u{7f}",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{2029}",
    "\u{feff}",
];

/// Single words that YAML 1.1 or 1.2 reads as another type, or as syntax.
const YAML_WORDS: &str = "no No NO on On ON off Off OFF yes Yes YES y Y n N true True TRUE false False null Null NULL ~ \
    0 0123 089 0o17 0x1F 0X1F 0x_1 0b101 -0b1 +1 -1 1_000 1_ 1__0 0_7 64512 99999999999999999999 \
    1.0 1. .5 3.10 65000.1 1_0.5 1e3 1E3 1e+3 12e03456 .inf -.Inf .nan .NaN 12:30 190:20:30 \
    2001-01-01 2001-12-14T21:59:43Z 1:2:3:4:5:6:7:8 fd00::1 ::1 2001:db8:: 10.0.0.1 10.0.0.0/16 256M 100m \
    << --- ... [a] {a} a#b !has(a) &a *a !!str";

/// `count` strings, the same at every run: the empty one, each piece alone, and then mixtures.
pub fn strings(count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(179);
    let mixture = || (0..random.usize(2..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
    let mut seen = std::collections::HashSet::new();
    let all = [""].iter().chain(PIECES).map(|piece| (*piece).to_owned()).chain(std::iter::repeat_with(mixture));
    all.filter(|text| seen.insert(text.clone())).take(count).collect()
}

/// Strings that YAML writers get wrong: look-alikes of other types, indicators, and lines that folding changes.
pub fn yaml_strings() -> Vec<String> {
    let phrases = " a|a |a: b|a #b|- a|a\nb|a\n|a\n\n| a\nb|a \nb|\ta\nb|a\n---\nb|has(a) && b == 'c'|\u{fffe}";
    let long = ["x ".repeat(90) + "y", "a  b ".repeat(40) + "c"];
    YAML_WORDS.split(' ').chain(phrases.split('|')).map(String::from).chain(long).collect()
}
