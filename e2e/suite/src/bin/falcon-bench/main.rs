//! `make bench`: measures each row, prints a table and writes `target/bench/results.json`.

mod admin;
mod cycle;
mod endurance;
mod figure;
mod fleet;
mod handover;
mod idle;
mod list;
mod logs;
mod mirrorz;
mod planner;
mod requests;
mod rollback;
mod rollout;
mod script;
mod spread;
mod toolbox;
mod ui;
mod zfs;

use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::figure::Figure;

/// Takes the seed of its generated input. Only a row that makes a `Site` needs the sandbox.
type Row = fn(u64) -> Vec<Figure>;

const ROWS: &[(&str, Row)] = &[
    ("cycle", cycle::measure),
    ("rollout", rollout::measure),
    ("requests", requests::measure),
    ("idle", idle::measure),
    ("handover", handover::measure),
    ("rollback", rollback::measure),
    ("endurance", endurance::measure),
    ("spread", spread::measure),
    ("planner", planner::measure),
    ("mirrorz", mirrorz::measure),
    ("list", list::measure),
    ("logs", logs::measure),
    ("ui", ui::measure),
    ("zfs", zfs::measure),
    ("walk", toolbox::walk::measure),
    ("check", toolbox::check::measure),
    ("helm", toolbox::helm::measure),
    ("rsync", toolbox::rsync::measure),
];

/// Measures Falcon against its targets. A missed target is reported, and is no error.
#[derive(Parser)]
struct Arguments {
    /// The rows to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(fleet::ROWS.iter().chain(ROWS.iter().map(|(name, _)| name))))]
    rows: Vec<String>,
    /// The seed of the generated inputs
    #[arg(long, env = "FALCON_SEED", default_value_t = 1)]
    seed: u64,
    /// The size of the large site in the rows memory, restart, event, calls and overload
    #[arg(long, env = "FALCON_MIRRORS", default_value_t = 2000, value_parser = clap::value_parser!(u16).range(201..=20_000))]
    mirrors: u16,
}

fn main() -> Result<()> {
    let Arguments { rows, seed, mirrors } = Arguments::parse();
    let is_wanted = |name: &str| rows.is_empty() || rows.iter().any(|row| row == name);
    let mut figures = Vec::new();
    // First: any `Site` starts watches that would keep every change of the large site.
    let shared = Vec::from_iter(fleet::ROWS.into_iter().filter(|name| is_wanted(name)));
    if !shared.is_empty() {
        eprintln!("Measuring {}", shared.join(", "));
        figures = fleet::measure(&shared, seed, mirrors.into());
    }
    for (name, measure) in ROWS.iter().filter(|(name, _)| is_wanted(name)) {
        let began = Instant::now();
        eprintln!("Measuring {name}");
        figures.extend(measure(seed));
        eprintln!("  took {} s", began.elapsed().as_secs());
    }
    print!("\n{}", figure::table(&figures));

    let directory = falcon_e2e::sandbox::checkout("target/bench");
    std::fs::create_dir_all(&directory)
        .and_then(|()| std::fs::write(directory.join("results.json"), serde_json::to_vec_pretty(&figures)?))
        .context("writing target/bench/results.json")
}
