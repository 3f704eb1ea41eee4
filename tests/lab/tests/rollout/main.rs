//! Roll-out scenarios: real engines take a bare node to a running calico-node.
