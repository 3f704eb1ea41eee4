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

/// A daemon's field that has no value yet.
#[derive(Debug)]
pub struct Blank;

/// A state from which `build()` can take a `T`, given the field's own default.
pub trait OrElse<T> {
    /// The value that was set, or the default.
    fn or_else(self, default: impl FnOnce() -> T) -> T;
}

impl<T> OrElse<T> for Set<T> {
    fn or_else(self, _: impl FnOnce() -> T) -> T {
        self.0
    }
}

impl<T> OrElse<T> for Blank {
    fn or_else(self, default: impl FnOnce() -> T) -> T {
        default()
    }
}
