//! Reads a plan's text as systemd, rkt and the kubelet would, without the code that wrote it.

use std::collections::BTreeMap;

use calico_dsl::Plan;
use serde_json::Value;

/// The text of one file of the first host.
pub fn text(plan: &Plan, path: &str) -> Option<String> {
    let host = plan.render().next().expect("a host");
    host.files().find(|(own, _)| own.as_str() == path).map(|(_, text)| text.to_owned())
}

pub fn configuration(plan: &Plan) -> Value {
    serde_saphyr::from_str(&text(plan, "/etc/kubernetes/kubelet-config.yaml").expect("a configuration")).unwrap()
}

/// Splits at spaces outside double quotes, and drops the quotes and the backslash before a character.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted, mut chars) = (Vec::new(), None::<String>, false, text.chars());
    while let Some(c) = chars.next() {
        match c {
            ' ' if !is_quoted => words.extend(word.take()),
            '"' => (is_quoted, _) = (!is_quoted, word.get_or_insert_default()),
            '\\' => word.get_or_insert_default().extend(chars.next()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.into_iter().chain(word).collect()
}

/// `kubelet.service`, with its environment file.
pub struct Service {
    settings: Vec<(String, String)>,
    pub environment: BTreeMap<String, String>,
}

impl Service {
    pub fn of(plan: &Plan) -> Self {
        let unit = text(plan, "/etc/systemd/system/kubelet.service").expect("a unit").replace("\\\n", " ");
        let pairs = unit.lines().filter_map(|line| line.split_once('='));
        let settings = pairs.map(|(key, value)| (key.to_owned(), value.replace("%%", "%"))).collect();
        let mut this = Self { settings, environment: BTreeMap::new() };
        if let [path] = this.values("EnvironmentFile")[..] {
            for line in text(plan, path).expect("the unit's environment file").lines() {
                let (name, value) = line.split_once('=').expect("every line is a whole assignment");
                let [value] = words(value).try_into().expect("a value is one word");
                this.environment.insert(name.to_owned(), value);
            }
        }
        this
    }

    pub fn values(&self, key: &str) -> Vec<&str> {
        self.settings.iter().filter(|(own, _)| own == key).map(|(_, value)| value.as_str()).collect()
    }

    /// The commands under that key, with their variables expanded. An undefined variable fails the test.
    pub fn commands(&self, key: &str) -> Vec<Vec<String>> {
        let expand = |word: String| match word.strip_prefix('$') {
            Some(name) if !name.starts_with('$') => words(&self.environment[name]),
            _ => vec![word.replace("$$", "$")],
        };
        self.values(key).into_iter().map(|line| words(line).into_iter().flat_map(expand).collect()).collect()
    }

    pub fn start(&self) -> Vec<String> {
        let [start] = self.commands("ExecStart").try_into().expect("one start command");
        start
    }

    /// The kubelet's flags by name. One that is given twice fails the test.
    pub fn flags(&self) -> BTreeMap<String, String> {
        let start = self.start();
        let arguments = &start[start.iter().position(|word| word == "--").unwrap_or(0) + 1..];
        let pair = |word: &String| word.strip_prefix("--")?.split_once('=').map(|(a, b)| (a.to_owned(), b.to_owned()));
        let flags: BTreeMap<_, _> = arguments.iter().map(|word| pair(word).expect("`--flag=value`")).collect();
        assert_eq!(flags.len(), arguments.len(), "a flag is repeated in {arguments:?}");
        flags
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub source: String,
    pub read_only: bool,
    pub recursive: bool,
}

/// What `rkt run` makes of its arguments under the fly stage 1. What rkt 1.30 refuses fails the test.
#[derive(Debug, Default)]
pub struct Pod {
    /// By target.
    pub mounts: BTreeMap<String, Volume>,
    pub flags: Vec<String>,
    pub image: String,
    pub arguments: Vec<String>,
}

impl Pod {
    pub fn parse(argv: &[impl AsRef<str>]) -> Self {
        let (mut pod, mut volumes, mut mounts) = (Self::default(), BTreeMap::new(), Vec::new());
        let mut argv = argv.iter().map(AsRef::as_ref).skip(1).filter(|word| !word.is_empty());
        assert_eq!(argv.next(), Some("run"));
        while let Some(word) = argv.next() {
            let flag = word.split('=').next().unwrap();
            match flag {
                "--volume" => {
                    let (name, volume) = volume(argv.next().unwrap());
                    assert!(volumes.insert(name, volume).is_none(), "two volumes are called {name}");
                }
                "--mount" => mounts.push(argv.next().unwrap()),
                "--" => pod.arguments.extend(argv.by_ref().take_while(|word| *word != "---").map(str::to_owned)),
                "--exec" | "--set-env" | "--uuid-file-save" | "--debug" | "--insecure-options"
                | "--stage1-from-dir" => {
                    assert!(flag != "--exec" || !pod.image.is_empty(), "an app's flag follows its image");
                    pod.flags.push(word.to_owned());
                }
                _ => {
                    assert!(
                        !word.starts_with('-') && pod.image.is_empty(),
                        "{word} is no flag, and fly runs one image"
                    );
                    pod.image = word.to_owned();
                }
            }
            assert!(pod.arguments.is_empty() || !pod.image.is_empty(), "arguments follow an image");
        }
        for mount in mounts {
            let mut keys = record(mount.split([',', '&', ';']));
            let volume = volumes.remove(keys.remove("volume").unwrap()).expect("a declared volume, mounted once");
            assert!(pod.mounts.insert(query_decoded(keys.remove("target").unwrap()), volume).is_none());
            assert!(keys.is_empty(), "unknown keys in {mount}");
        }
        assert!(volumes.is_empty(), "unused: {volumes:?}");
        assert_eq!(pod.flags.iter().filter(|flag| flag.starts_with("--stage1-")).count(), 1);
        assert_eq!(pod.image.starts_with("docker://"), pod.flags.iter().any(|flag| flag == "--insecure-options=image"));
        pod.flags.sort();
        pod
    }

    /// The host's path that is seen at `path`, and how, with inner mounts on top.
    pub fn view(&self, path: &str) -> Option<Volume> {
        let within = |(target, volume): (&String, &Volume)| {
            let rest = path.strip_prefix(target).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(Volume { source: format!("{}{rest}", volume.source), ..volume.clone() })
        };
        self.mounts.iter().rev().find_map(within)
    }
}

fn record<'a>(parts: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, &'a str> {
    let mut keys = BTreeMap::new();
    for (key, value) in parts.map(|part| part.split_once('=').expect("`key=value`")) {
        assert!(keys.insert(key, value).is_none(), "{key} is repeated");
    }
    keys
}

fn volume(text: &str) -> (&str, Volume) {
    let (name, rest) = text.split_once(',').unwrap();
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    assert!(name.split('-').all(is_word), "{name} is not a volume's name");
    let mut keys = record(rest.split(','));
    assert_eq!(keys.remove("kind"), Some("host"));
    let source = keys.remove("source").filter(|source| source.starts_with('/')).expect("an absolute source").to_owned();
    let [read_only, recursive] =
        ["readOnly", "recursive"].map(|key| keys.remove(key).is_some_and(|is| is.parse().unwrap()));
    assert!(keys.is_empty(), "unknown keys in {text}");
    (name, Volume { source, read_only, recursive })
}

fn query_decoded(text: &str) -> String {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |out, piece| {
        out + &char::from(u8::from_str_radix(&piece[..2], 16).unwrap()).to_string() + &piece[2..]
    })
}
