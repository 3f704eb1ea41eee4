//! The derives of calico-dsl.
