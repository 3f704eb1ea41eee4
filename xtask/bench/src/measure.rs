//! Takes times, and prints them as rows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use tempfile::TempDir;

/// What some work took.
#[derive(Clone, Copy)]
pub struct Cost {
    /// User and system time, of all threads and child processes.
    pub cpu: Duration,
    pub wall: Duration,
}

fn cpu_time() -> Result<Duration> {
    let mut microseconds = 0;
    for who in [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN] {
        let usage = getrusage(who)?;
        microseconds += (usage.user_time() + usage.system_time()).num_microseconds();
    }
    Ok(Duration::from_micros(microseconds.try_into()?))
}

pub fn cost(work: impl FnOnce() -> Result<()>) -> Result<Cost> {
    let (cpu, start) = (cpu_time()?, Instant::now());
    work()?;
    Ok(Cost { wall: start.elapsed(), cpu: cpu_time()? - cpu })
}

/// The median of each cost over some rounds. A round runs every contender, so that a busy spell hits all alike.
pub fn medians<const N: usize>(rounds: usize, mut round: impl FnMut() -> Result<[Cost; N]>) -> Result<[Cost; N]> {
    let rounds = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    let median = |at: usize, time: fn(Cost) -> Duration| {
        let mut times: Vec<_> = rounds.iter().map(|round| time(round[at])).collect();
        times.sort();
        times[times.len() / 2]
    };
    Ok(std::array::from_fn(|at| Cost { cpu: median(at, |cost| cost.cpu), wall: median(at, |cost| cost.wall) }))
}

pub fn tmpfs_folder() -> Result<TempDir> {
    tempfile::tempdir_in("/dev/shm").context("the benchmarks write to the tmpfs at /dev/shm")
}

pub fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds => format!("{:.1} ms", seconds * 1e3),
    }
}

fn verdict(value: f64, most: f64, unit: &str) -> String {
    format!("at most {most}{unit}: {}", if value <= most { "met" } else { "**missed**" })
}

/// A row that sets our time beside another.
pub fn compare(measure: &str, ours: Duration, beside: &str, baseline: Duration, most: Option<f64>) {
    let ratio = ours.div_duration_f64(baseline);
    let target = most.map(|most| verdict(ratio, most, "x")).unwrap_or_default();
    println!("| {measure} | {} | {beside} | {} | {ratio:.2}x | {target} |", time(ours), time(baseline));
}

/// A row with a figure that has a limit.
pub fn limit(measure: &str, value: f64, most: f64, unit: &str) {
    println!("| {measure} | {value:.0}{unit} | | | | {} |", verdict(value, most, unit));
}

/// A row with a figure alone.
pub fn state(measure: &str, value: impl std::fmt::Display) {
    println!("| {measure} | {value} | | | | |");
}
