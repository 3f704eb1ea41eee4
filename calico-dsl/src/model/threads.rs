//! Shares work among all cores, or does it on the calling thread where no other can start.

use std::error::Error;
use std::sync::LazyLock;

use rayon::prelude::*;

/// rayon panics on first use if it cannot start its pool, so the pool is started here, where that is an error. One
/// without a source only says that the user's program has started the pool already.
static HAS_POOL: LazyLock<bool> =
    LazyLock::new(|| !rayon::ThreadPoolBuilder::new().build_global().is_err_and(|error| error.source().is_some()));

/// The result of `work` for each item, in the items' order.
pub(crate) fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Send + Sync) -> Vec<R> {
    if items.len() > 1 && (rayon::current_thread_index().is_some() || *HAS_POOL) {
        items.into_par_iter().map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}
