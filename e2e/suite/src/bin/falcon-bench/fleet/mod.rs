//! The rows that need a whole large site at work. They share it, since building it takes minutes.
//!
//! Falcon's own pods take every Mirror through two cycles, with the real API server. The node holds 110 pods, so
//! Kubernetes' controllers are stopped meanwhile, and [`stand_in`] writes what they would.

mod calls;
mod manifest;
mod overload;
pub mod services;
mod site;
mod stand_in;

use std::time::{Duration, Instant};

use falcon_e2e::sandbox::{self, block_on, var};
use falcon_e2e::{Audit, eventually};
use serde_json::json;

use self::services::Usage;
use self::site::Fleet;
use crate::figure::{self, Figure};

pub const ROWS: [&str; 5] = ["memory", "restart", "event", "calls", "overload"];

const TINY: usize = 20;
const SMALL: usize = 200;
const EVENTS: usize = 1000;
/// Long enough for a pass over every Mirror, and for the last Events to be recorded.
const QUIET: Duration = Duration::from_secs(5);
const KINDS: &str = "mirrors,mirrorprofiles,jobs,pods,pvc,volumesnapshots,deployments,services,httproutes";

pub fn measure(rows: &[&str], seed: u64, large: usize) -> Vec<Figure> {
    let wants = |row| rows.contains(&row);
    let (fleet, mut figures) = (Fleet::start(seed), Vec::new());

    let few_calls = wants("calls").then(|| fleet.with(TINY, || calls::time(&fleet, TINY)));
    let at_rest = |size| {
        wait_for_rest();
        (services::usage(), if wants("event") { micros_per_event(&fleet, size) } else { 0.0 })
    };
    let small = (wants("memory") || wants("event")).then(|| fleet.with(SMALL, || at_rest(SMALL)));

    let floods = [fleet.flood("applied", 0..large, Fleet::apply), fleet.flood("requested", 0..large, Fleet::request)];
    if let Some((small, small_micros)) = small {
        let (usage, micros) = at_rest(large);
        figures.extend(wants("memory").then(|| memory(&small, &usage, large)).into_iter().flatten());
        figures.extend(wants("event").then(|| Figure::against("event", micros, "µs", small_micros, 1.5)));
    }
    if let Some(few) = few_calls {
        figures.extend(calls::compare(calls::time(&fleet, large), &few, large as f64 / TINY as f64));
    }
    if wants("overload") {
        figures.extend(overload::disturb(&fleet, large));
    }
    let before_restart = services::usage();
    if wants("restart") {
        figures.extend(restart());
    }
    figures.extend(floods.iter().filter(|_| wants("overload")).flat_map(overload::Flood::figures));
    // In case the rest fails, as this took long to get.
    eprint!("{}", figure::table(&figures));
    let deleted = fleet.flood("deleted", 0..large, Fleet::delete);
    if wants("overload") {
        figures.extend(deleted.figures());
        figures.extend(overload::peaks(&before_restart, &services::usage()));
    }
    figures
}

/// Pruning and the recording of Events go on after every Mirror's status has settled.
fn wait_for_rest() {
    let mut audit = Audit::in_namespace(&var("FALCON_NAMESPACE"));
    eventually("the site to be at rest", || {
        std::thread::sleep(QUIET);
        audit.take().is_empty().then_some(()).ok_or("Falcon still makes requests")
    });
}

fn memory(small: &[Usage], large: &[Usage], size: usize) -> [Figure; 2] {
    let total_kib = |usage: &[Usage]| usage.iter().map(|service| service.pss_kib).sum::<f64>();
    for (small, large) in small.iter().zip(large) {
        let [at_small, at_large] = [small, large].map(|usage| usage.pss_kib / 1024.0);
        let (service, code) = (small.service, at_small - small.heap_kib / 1024.0);
        eprintln!(
            "  {service}: {at_small:.1} MiB at {SMALL} Mirrors, {code:.1} of it code; {at_large:.1} MiB at {size}"
        );
    }
    let added_kib = (total_kib(large) - total_kib(small)) / (size - SMALL) as f64;
    [
        Figure::at_most(format!("memory/{SMALL}"), total_kib(small) / 1024.0, "MiB", 40.0),
        Figure::at_most("memory/added-mirror", added_kib, "KiB", 60.0),
    ]
}

/// The four services' CPU time for an edit of a Mirror's label, which each of them has to look at.
fn micros_per_event(fleet: &Fleet, size: usize) -> f64 {
    let cpu_micros = || services::usage().iter().map(|service| service.cpu_micros).sum::<f64>();
    let before = cpu_micros();
    for event in 0..EVENTS {
        let label = json!({"metadata": {"labels": {"touched": event.to_string()}}});
        block_on(fleet.patch(&manifest::name(event * size.div_ceil(EVENTS) % size), label));
    }
    std::thread::sleep(Duration::from_secs(1));
    (cpu_micros() - before) / EVENTS as f64
}

/// All four services start at once, and the last to be ready counts.
fn restart() -> [Figure; 2] {
    let namespace = var("FALCON_NAMESPACE");
    wait_for_rest();
    let mut audit = Audit::in_namespace(&namespace);
    let starts = services::kill_all().map(|pod| eventually("a restarted service", || pod.seconds_to_ready()));
    std::thread::sleep(QUIET);
    let requests = audit.take();
    assert!(requests.iter().any(|request| request.starts_with("list ")), "the audit log shows nothing of the start");
    let is_write = |request: &&String| !request.starts_with("list ") && !request.starts_with("get ");
    let writes = requests.iter().filter(is_write).inspect(|write| eprintln!("  after the restart: {write}")).count();

    let began = Instant::now();
    let listing = r#"kubectl get --namespace "$1" --output json "$2" >/dev/null"#;
    sandbox::run("in-node", &["sh", "-c", listing, "sh", &namespace, KINDS]);
    let slowest = starts.into_iter().fold(0.0, f64::max);
    [
        Figure::against("restart/ready", slowest, "s", began.elapsed().as_secs_f64(), 0.5),
        Figure::at_most("restart/writes", writes as f64, "writes", 0.0),
    ]
}
