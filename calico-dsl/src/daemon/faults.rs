//! The compile errors that a daemon's own declaration shows. The derive asks once for each literal and each field.

use super::declaration::{Declaration, Delivery, Kind, Slot};
use crate::rule::{Rule, rules, verdict};
use crate::value::hidden::Message;
use crate::value::{AbsolutePath, Account, Image, LinuxCapability, Name, ParseError, UnitName, Variable, scan};

rules! {
    RUNS_NOTHING = error(
        "daemon-runs-nothing",
        "the daemon has nothing to run",
        "add `image` to its attribute for a container, or `program` for a program of the host",
        "A unit needs a start command",
    );
    VARIABLE_TWICE = error(
        "daemon-variable-twice",
        "an earlier field sets this variable too",
        "keep one of the two fields, or correct its `env`",
        "ctr, Docker and Podman let the last value win; the API server refuses the pod",
    );
    PATH_TWICE = error(
        "daemon-path-twice",
        "an earlier field has a mount or a file at this path too",
        "keep one of the two fields, or give it another path; a file needs no `mount` beside it",
        "Docker, Podman and the API server refuse a duplicate mount point",
    );
    FLAG_TWICE = error(
        "daemon-flag-twice",
        "an earlier field sets this flag too",
        "keep one of the two fields; a `Vec` repeats a flag",
        "Programs let the last of two values win, or refuse to start",
    );
}

/// Leaves with the error of a text that does not parse.
macro_rules! parse {
    ($type:ident, $text:expr, $place:expr) => {
        match $type::__parse($text) {
            Ok(kept) => kept,
            Err(error) => return malformed($place, error),
        }
    };
}

const fn about(place: &str) -> Message {
    Message::EMPTY.and("`").and(place).and("`: ")
}

const fn malformed(place: &str, error: ParseError) -> Option<Message> {
    Some(about(place).and(error.__message().as_str()))
}

const fn unless(is_right: bool, place: &str, text: &str) -> Option<Message> {
    if is_right { None } else { Some(about(place).and(text)) }
}

const fn broken(place: &str, rule: &Rule, detail: &str) -> Option<Message> {
    let mut message = about(place);
    verdict::describe(rule, detail, &mut message);
    Some(message)
}

/// Kubernetes takes no larger user or group.
const fn is_id(number: Option<u32>) -> bool {
    !matches!(number, Some(number) if number > i32::MAX as u32)
}

#[allow(missing_docs)]
impl Declaration {
    pub const fn whole_fault(&self) -> Option<Message> {
        if self.has_image() || self.program.is_some() { None } else { broken(self.owner, &RUNS_NOTHING, "") }
    }

    pub const fn name_fault(&self) -> Option<Message> {
        let name = parse!(Name, self.name, self.owner);
        // Docker refuses a name of one character, and a pod's container needs one DNS label.
        let is_label = name.len() >= 2 && name.len() <= 63 && !scan::has(name, b'.');
        unless(
            is_label,
            self.owner,
            "a daemon's name has 2 to 63 characters and no dot; its unit gets `.service` by itself",
        )
    }

    pub const fn image_fault(&self) -> Option<Message> {
        if let Some(image) = self.image {
            parse!(Image, image, self.owner);
        }
        None
    }

    pub const fn program_fault(&self) -> Option<Message> {
        let Some(program) = self.program else { return None };
        parse!(AbsolutePath, program, self.owner);
        unless(!scan::has(program, b' '), self.owner, "`program` is a path alone; put what follows it into `arguments`")
    }

    pub const fn user_fault(&self) -> Option<Message> {
        let Some(account) = self.account else {
            return unless(is_id(self.user), self.owner, "a user's number is at most 2147483647");
        };
        let text = "a container's user is a number without quotes, since a pod takes no name; `nobody` is 65534";
        if self.has_image() {
            return unless(false, self.owner, text);
        }
        parse!(Account, account, self.owner);
        None
    }

    pub const fn group_fault(&self) -> Option<Message> {
        let text = "`group` is a number up to 2147483647, beside a `user` that is a number";
        unless(self.user.is_some() && is_id(self.group), self.owner, text)
    }

    pub const fn capabilities_fault(&self, at: usize) -> Option<Message> {
        if let Some(names) = self.capabilities {
            parse!(LinuxCapability, names[at], self.owner);
        }
        unless(at > 0 || !self.privileged, self.owner, "`privileged` gives all capabilities; remove it, or the list")
    }

    pub const fn after_fault(&self, at: usize) -> Option<Message> {
        parse!(UnitName, self.after[at], self.owner);
        None
    }

    pub const fn tcp_fault(&self, at: usize) -> Option<Message> {
        unless(self.tcp[at] != 0, self.owner, "a port is a number from 1 to 65535")
    }

    pub const fn udp_fault(&self, at: usize) -> Option<Message> {
        unless(self.udp[at] != 0, self.owner, "a port is a number from 1 to 65535")
    }

    pub const fn field_fault(&self, at: usize) -> Option<Message> {
        let slot = &self.slots[at];
        if let found @ Some(_) = self.own_fault(slot) {
            return found;
        }
        let mut earlier = 0;
        while earlier < at {
            // A field with an error of its own is not compared, so that one mistake is one error.
            if self.own_fault(&self.slots[earlier]).is_none()
                && let found @ Some(_) = clash(&self.slots[earlier], slot)
            {
                return found;
            }
            earlier += 1;
        }
        None
    }

    const fn own_fault(&self, slot: &Slot) -> Option<Message> {
        if let Some(path) = slot.kind.path()
            && parse!(AbsolutePath, path, slot.name).len() == 1
        {
            return unless(
                false,
                slot.name,
                "nothing can be mounted at `/`; this path is the one that the program sees",
            );
        }
        match (slot.delivery, slot.kind) {
            (Delivery::Variable(name), _) => {
                parse!(Variable, name, slot.name);
                None
            }
            (Delivery::Flag { name, .. }, _) => {
                let is_flag =
                    matches!(name.as_bytes(), [b'-', _, ..]) && !scan::has(name, b'=') && !scan::has(name, b' ');
                unless(is_flag, slot.name, "write the flag with its dashes, and without `=`, a space or a value")
            }
            (_, Kind::Image) => {
                unless(self.image.is_none(), slot.name, "the struct names an image too; move that one into `default`")
            }
            (_, Kind::Source) => {
                unless(!self.has_image(), slot.name, "`source` installs a program of the host; remove it, or the image")
            }
            _ => None,
        }
    }
}

const fn clash(earlier: &Slot, slot: &Slot) -> Option<Message> {
    if let (Some(first), Some(second)) = (earlier.kind.path(), slot.kind.path())
        && scan::equal(parse!(AbsolutePath, first, slot.name), parse!(AbsolutePath, second, slot.name))
    {
        return broken(slot.name, &PATH_TWICE, second);
    }
    match ((earlier.delivery, earlier.kind), (slot.delivery, slot.kind)) {
        ((Delivery::Variable(first), _), (Delivery::Variable(second), _)) if scan::equal(first, second) => {
            broken(slot.name, &VARIABLE_TWICE, second)
        }
        // Several files may follow one flag, as HAProxy's do, and no `Vec` could hold them.
        ((_, Kind::File(_) | Kind::Mount { .. }), (_, Kind::File(_) | Kind::Mount { .. })) => None,
        ((Delivery::Flag { name: first, .. }, _), (Delivery::Flag { name: second, .. }, _))
            if scan::equal(first, second) =>
        {
            broken(slot.name, &FLAG_TWICE, second)
        }
        ((_, Kind::Image), (_, Kind::Image)) | ((_, Kind::Source), (_, Kind::Source)) => {
            unless(false, slot.name, "an earlier field says this too; keep one")
        }
        _ => None,
    }
}
