//! Spells Calico's resources as its API server returns them.
//!
//! That server keeps an object in a Go struct, which drops some zero values and respells each duration. Argo CD takes
//! either for a difference, and would apply the object for ever.

use serde_json::{Value, json};

use crate::calico::felix::FelixSpec;
use crate::calico::kinds::Kind;
use crate::calico::kinds::values::Period;

/// The switches and numbers that are `omitempty` and no pointers, in `api/pkg/apis/projectcalico/v3`.
const PLAIN: &str =
    "applyOnForward disableBGPExport disabled doNotTrack keepOriginalNextHop maxBlocksPerHost natOutgoing preDNAT";

/// How the names of the durations there end.
const TIMES: [&str; 9] = ["After", "Alive", "Delay", "Interval", "Period", "TTL", "Time", "Timeout", "timeout"];

pub(super) fn respell(kind: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| respell(kind, item)),
        Value::Object(fields) => fields.retain(|key, value| {
            // The keys of these are the user's.
            if ["annotations", "labels", "matchLabels"].contains(&key.as_str()) {
                return true;
            }
            respell(kind, value);
            let time = value.as_str().filter(|_| TIMES.iter().any(|end| key.ends_with(end)));
            if let Some(time) = time.and_then(|text| text.parse::<Period>().ok()) {
                *value = time.canonical().into();
            }
            let is_zero = PLAIN.split(' ').any(|plain| plain == key) && (*value == false || *value == 0);
            // Felix's lists are pointers, so an empty one stays.
            let is_empty = kind != FelixSpec::NAME && (*value == "" || *value == json!([]));
            !is_zero && !is_empty
        }),
        _ => {}
    }
}
