//! Felix's log level is `Warning`, not `Warnig`.

use calico_dsl::calico::felix::{Felix, LogSeverity};

fn main() {
    let _ = Felix::new().with_log_severity_screen(LogSeverity::Warnig);
}
