//! Listing 2,000 Mirrors with `falconctl` and by gRPC, beside `kubectl get mirrors`.
//!
//! Each Mirror has the demo's spec and a full history. The scheduler and the reconciler don't run, so there are no pods.

use std::time::{Duration, Instant};

use falcon_api::{Kind, Time, names};
use falcon_e2e::sandbox::block_on;
use falcon_e2e::{Site, eventually};
use falcon_proto::admin::v1::ListMirrorsRequest;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::admin::Admin;
use crate::figure::{Figure, percentile};
use crate::mirrorz::{in_parallel, name};

const SIZES: [usize; 2] = [200, 2000];
/// With the three clients in turn. The median counts.
const ROUNDS: usize = 5;
const INTERVAL: Duration = Duration::from_hours(6);
const HISTORY: u32 = 20;

pub fn measure(seed: u64) -> Vec<Figure> {
    let site = site_without_writers();
    // Like the other two clients, this one goes through the API server.
    let mut forward = site.start_falconctl(&["ui", "--viewer", "--no-open"]);
    let admin = Admin::by_link(&forward.wait_output("\n"));
    let served_by_grpc = || {
        let request = admin.request(ListMirrorsRequest { page_size: 2000, ..Default::default() });
        let mirrors = block_on(admin.client().list_mirrors(request)).expect("listing by gRPC").into_inner().mirrors;
        mirrors.iter().filter(|mirror| mirror.served_generation != 0).count()
    };
    let rows_of_falconctl = || {
        let output = site.falconctl_command(&["list"]).output().expect("starting falconctl");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).lines().count() - 1
    };
    let rows_of_kubectl = || site.kubectl(&["get", "mirrors"]).lines().count() - 1;

    let (spec, mut count, mut figures) = (site.mirror("model").manifest["spec"].take(), 0, Vec::new());
    for size in SIZES {
        in_parallel(count..size, |index| add_mirror(&site, &spec, index, seed));
        count = size;
        eventually("the gateway to have every status", || Some(served_by_grpc()).filter(|it| *it == size).ok_or(()));
        let clients: [&dyn Fn() -> usize; 3] = [&rows_of_falconctl, &served_by_grpc, &rows_of_kubectl];
        let rounds = [(); ROUNDS].map(|()| clients.map(|list| millis(list, size)));
        let [falconctl, grpc, kubectl] = [0, 1, 2].map(|client| percentile(&rounds.map(|round| round[client]), 50));
        eprintln!("  {size} Mirrors: falconctl {falconctl:.0} ms, gRPC {grpc:.0} ms, kubectl {kubectl:.0} ms");
        // The target is for the large site, where starting a process and a tunnel is not most of the time.
        figures = Vec::from([("list/falconctl", falconctl), ("list/grpc", grpc)].map(|(name, ours)| {
            Figure::at_least_against(name.into(), 1000.0 / ours, "lists/s", 1000.0 / kubectl, 5.0)
        }));
    }
    // The site's own clean-up is one call, which would time out on so many.
    in_parallel(0..count, |index| site.delete(Kind::Mirror, &name(index)));
    figures
}

pub fn site_without_writers() -> Site {
    let site = Site::own().install();
    site.kubectl(&["delete", "deployment", "falcon-scheduler", "falcon-reconciler"]);
    site.wait("the writers to stop", |seen| {
        !seen.all(Kind::Pod).any(|pod| matches!(pod.component(), "scheduler" | "reconciler"))
    });
    site.service_pod("admin-gateway");
    site
}

fn millis(list: &dyn Fn() -> usize, size: usize) -> f64 {
    let began = Instant::now();
    assert_eq!(list(), size, "every Mirror is listed");
    began.elapsed().as_secs_f64() * 1000.0
}

pub fn add_mirror(site: &Site, spec: &Value, index: usize, seed: u64) {
    let mut random = ChaCha8Rng::seed_from_u64(seed.rotate_left(32) ^ index as u64);
    let (name, now) = (name(index), Time::from(jiff::Timestamp::now()));
    site.create(&json!({"apiVersion": names::API_VERSION, "kind": "Mirror", "metadata": {"name": name}, "spec": spec}));

    let (took, age) = (Duration::from_secs(random.random_range(10..3000)), random.random_range(3000..20_000));
    let ago = |runs: u32| Time(now.0 - age - (INTERVAL * runs).as_secs() as i64);
    let run = |at: Time| json!({"queuedAt": at, "startedAt": at, "finishedAt": at + took, "phase": "Succeeded"});
    let (latest, snapshot) = (ago(0), names::snapshot(&name, ago(0)));
    let condition = |kind, is| json!({"type": kind, "status": is, "reason": "Published", "lastTransitionTime": latest});
    let status = json!({
        "conditions": [
            condition("Ready", "True"),
            condition("Progressing", "False"),
            condition("Degraded", "False"),
        ],
        "sync": {"phase": "Waiting"},
        "history": Value::from_iter((0..HISTORY).rev().map(|runs| run(ago(runs)))),
        "generations": [{"queuedAt": latest, "snapshot": snapshot, "succeededAt": latest + took}],
        "activeSnapshot": snapshot,
        "activePVC": snapshot,
        "lastSuccessfulSyncAt": latest + took,
        "nextSyncAt": latest + INTERVAL,
        "sizeBytes": random.random_range(1..1_i64 << 42),
    });
    site.patch_status(Kind::Mirror, &name, status);
}
