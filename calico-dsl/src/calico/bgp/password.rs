//! The password of BGP sessions, which stays in a Secret.

use super::rules::{BAD_SETTING, NEEDS_API, needs_api};
use crate::calico::kinds::bgp::Password;
use crate::model::ClusterContext;
use crate::value::scan::alphanumeric_or;

/// `owner` is what has the password, as a finding names it.
pub(super) fn check(context: &mut ClusterContext<'_>, password: &Password, owner: &str) {
    let Some(reference) = &password.secret_key_ref else { return };
    match &reference.name {
        None => context.report(&BAD_SETTING, format_args!("the password of {owner} names no Secret")),
        Some(secret) if reference.key.is_empty() || !alphanumeric_or(&reference.key, "-_.") => context.report(
            &BAD_SETTING,
            format_args!("{owner}: a key of the Secret `{secret}` holds only letters, digits and `-_.`"),
        ),
        Some(_) => {}
    }
    needs_api(context, &NEEDS_API, format_args!("the password of {owner}"));
}
