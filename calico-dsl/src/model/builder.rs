//! The states of a field in a generated builder.

use super::Omittable;

/// A field that has no value yet.
#[derive(Debug)]
pub struct Unset;

/// A field that has its value.
#[derive(Debug)]
pub struct Set<T>(pub T);

/// A state from which `build()` can take a `T`.
pub trait Resolve<T> {
    /// The value that was set, or the default.
    fn resolve(self) -> T;
}

impl<T> Resolve<T> for Set<T> {
    fn resolve(self) -> T {
        self.0
    }
}

impl<T: Omittable> Resolve<T> for Unset {
    fn resolve(self) -> T {
        T::default()
    }
}
