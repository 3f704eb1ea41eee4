//! Tests of kubelet.
