//! Whether a live value is already what the plan states. The roll-out's `fields.py` decides it in the same way.

use serde_json::Value;

use crate::calico::kinds::values::Period;
use crate::format::FieldPath;
use crate::state::difference::alike;
use crate::state::keyed::entries;
use crate::value::Quantity;

/// Servers add defaults, leave out what is empty, and respell quantities and durations.
pub(super) fn holds(live: &Value, stated: &Value, path: &FieldPath) -> bool {
    let is_below = |keys: &[&str]| path.keys().iter().any(|key| keys.contains(key));
    match (live, stated) {
        (Value::Null | Value::Object(_), Value::Object(_)) => {
            entries(stated).all(|(key, value)| holds(&live[key], value, &path.join(key)))
        }
        (Value::Null, _) => {
            stated.is_null() || *stated == false || *stated == 0 || *stated == "" || *stated == Value::Array(Vec::new())
        }
        // Kubernetes merges a pod's lists by name, so entries that others have added stay.
        (Value::Array(live), Value::Array(stated))
            if is_below(&["template"]) && stated.iter().all(|item| item.get("name").is_some()) =>
        {
            stated.iter().all(|item| live.iter().any(|other| holds(other, item, path)))
        }
        (Value::Array(live), Value::Array(stated)) => {
            live.len() == stated.len() && live.iter().zip(stated).all(|(live, stated)| holds(live, stated, path))
        }
        _ if live == stated => true,
        _ if is_below(&["resources"]) => alike([live, stated], |it: Quantity| (it.amount() * 1e6).round()),
        (Value::Number(live), Value::Number(stated)) => live.as_f64() == stated.as_f64(),
        (Value::String(_), Value::String(_)) if !is_below(&["metadata", "data", "env"]) => {
            alike([live, stated], |it: Period| it.seconds())
        }
        _ => false,
    }
}
