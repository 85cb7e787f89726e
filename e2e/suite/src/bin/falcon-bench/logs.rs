//! A long log through `falconctl logs`, beside `kubectl logs`, and what it does to the gateway's memory.
//!
//! The log is written into the node's file for a sync container that has ended, which the kubelet doesn't rotate.

use std::process::{Command, Stdio};
use std::time::Instant;

use falcon_api::Kind;
use falcon_api::names::component;
use falcon_e2e::{Object, Site, eventually, sandbox};

use crate::figure::{Figure, percentile};
use crate::fleet::services;

const SMALL_MB: u64 = 10;
const LARGE_MB: u64 = 100;
/// The kubelet flushes each line, so with short ones it alone would set the speed of both clients.
const LINE_BYTES: u64 = 2000;
/// With the two clients in turn. The median counts.
const ROUNDS: usize = 3;
/// Flat: holding a tenth of the large log would pass this.
const GROWTH_MIB: f64 = 8.0;

pub fn measure(seed: u64) -> Vec<Figure> {
    let site = Site::own().install();
    let mirror = site.mirror("chatty").sync_only().create();
    mirror.wait_synced();
    site.service_pod("admin-gateway");
    let peak_mib = || services::usage_of(&site.namespace, "admin-gateway").peak_kib / 1024.0;
    let pod = mirror.children(Kind::Pod).into_iter().find(|pod| pod.component() == component::SYNC);
    let pod = pod.expect("the sync's pod is kept");
    let falconctl = || site.falconctl_command(&["logs", &mirror.name]);
    let kubectl = || {
        let mut command = Command::new("kubectl");
        command.args(["--namespace", &site.namespace, "logs", pod.name()]);
        command
    };
    eventually("the gateway to know the run", || falconctl().output().ok().filter(|it| it.status.success()).ok_or(()));

    write_log(&pod, SMALL_MB, seed);
    let [ours, theirs] = [falconctl(), kubectl()].map(|mut client| client.output().expect("starting a client").stdout);
    assert!(ours.len() as u64 == SMALL_MB * 1_000_000 && ours == theirs, "both print the whole log");
    let peak_before = peak_mib();

    write_log(&pod, LARGE_MB, seed);
    let rounds = [(); ROUNDS].map(|()| [falconctl(), kubectl()].map(megabytes_per_second));
    let [ours, theirs] = [0, 1].map(|client| percentile(&rounds.map(|round| round[client]), 50));
    vec![
        Figure::at_least_against("logs/speed".into(), ours, "MB/s", theirs, 0.9),
        Figure::at_most("logs/memory-growth", peak_mib() - peak_before, "MiB", GROWTH_MIB),
    ]
}

/// In the container runtime's format.
fn write_log(pod: &Object, megabytes: u64, seed: u64) {
    let file = format!("/var/log/pods/{}_{}_{}/sync/0.log", pod.namespace(), pod.name(), pod.uid());
    let (lines, digits) = (megabytes * 1_000_000 / LINE_BYTES, LINE_BYTES - 1);
    let program = format!(
        r#"BEGIN {{
            srand({seed})
            for (n = 0; n < {lines}; n++) printf "2026-01-01T00:00:00.%09dZ stdout F %0{digits}d\n", n, rand() * 1e9 >"{file}"
        }}"#
    );
    sandbox::run("in-node", &["awk", &program]);
}

fn megabytes_per_second(mut client: Command) -> f64 {
    let began = Instant::now();
    let mut child = client.stdout(Stdio::piped()).spawn().expect("starting a client");
    let bytes = std::io::copy(&mut child.stdout.take().expect("it is piped"), &mut std::io::sink());
    assert!(child.wait().expect("waiting for a client").success(), "{client:?} failed");
    assert_eq!(bytes.expect("reading the log"), LARGE_MB * 1_000_000, "{client:?} prints the whole log");
    LARGE_MB as f64 / began.elapsed().as_secs_f64()
}
