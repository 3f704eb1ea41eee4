//! Policy on real Calico: that the evaluator says what Felix does, and that a roll-out keeps the lifelines.

pub mod probes;
mod protected;
mod random;
mod services;
mod sets;
