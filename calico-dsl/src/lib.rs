//! Typed Calico node configuration.
