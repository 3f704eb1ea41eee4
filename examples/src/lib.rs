//! Example clusters.
