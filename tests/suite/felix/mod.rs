//! Tests of felix.
