//! Calico's CRD accepts this selector, and then it matches nothing.

use calico_dsl::prelude::*;

fn main() {
    let _ = selector!("rack = 'a'");
}
