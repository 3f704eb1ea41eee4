//! `cargo xtask docs`.

pub fn run(_: &[std::ffi::OsString]) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
