//! Lowers a container to `rkt run` under the fly stage 1.
