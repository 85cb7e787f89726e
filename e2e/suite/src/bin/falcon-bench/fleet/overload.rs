//! Too many readers, and an API server that throttles Falcon or is away.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, Instant};

use falcon_e2e::sandbox::{block_on, var};
use falcon_proto::admin::v1::{WatchMirrorsRequest, WatchMirrorsResponse};
use futures::{StreamExt, future};
use serde_json::json;
use tokio::sync::mpsc;

use super::manifest::name;
use super::services::{self, Pod, Usage, kubectl};
use super::site::{Fleet, Held};
use crate::admin::Admin;
use crate::figure::Figure;

const STREAMS: usize = 500;
const STREAMS_PER_CONNECTION: usize = 20;
const UNREAD_STREAMS: usize = 100;
/// The Mirrors that are in a cycle when each trouble strikes.
const AT_WORK: usize = 200;
const THROTTLED: Duration = Duration::from_secs(30);
const AWAY: Duration = Duration::from_mins(2);
/// For all four services together. A single controller of Kubernetes may make as many when all is well.
const MAX_RETRIES_PER_SECOND: f64 = 20.0;
/// To converge is the target; the API server sets the pace.
const MAX_SECONDS: f64 = 900.0;

pub struct Flood {
    pub what: &'static str,
    pub took: Duration,
    pub slowest_request: Duration,
}

impl Flood {
    pub fn figures(&self) -> [Figure; 2] {
        let millis = self.slowest_request.as_secs_f64() * 1000.0;
        [
            settled(self.what, self.took),
            Figure::at_most(format!("overload/{}-request", self.what), millis, "ms", 1000.0),
        ]
    }
}

fn settled(what: &str, took: Duration) -> Figure {
    Figure::at_most(format!("overload/{what}"), took.as_secs_f64(), "s", MAX_SECONDS)
}

pub fn disturb(fleet: &Fleet, size: usize) -> Vec<Figure> {
    let pids = || Vec::from_iter(services::usage().iter().map(|service| service.pid));
    let before = pids();
    let figures = [streams(fleet, size), recover(fleet, "throttled", throttle), recover(fleet, "away", stay_away)];
    assert_eq!(pids(), before, "a service has restarted");
    figures.into_iter().flatten().collect()
}

/// The most that each service has held, against the chart's limit.
pub fn peaks(earlier: &[Usage], later: &[Usage]) -> Vec<Figure> {
    let peak = |(earlier, later): (&Usage, &Usage)| {
        let limit = Pod::of(later.service).expect("a service's pod").memory_limit_mib().unwrap_or_default();
        let mib = earlier.peak_kib.max(later.peak_kib) / 1024.0;
        Figure::at_most(format!("overload/peak-{}", later.service), mib, "MiB", limit)
    };
    earlier.iter().zip(later).map(peak).collect()
}

/// Each reader must get the whole site, and then the last change, whatever the unread streams do.
fn streams(fleet: &Fleet, size: usize) -> [Figure; 2] {
    let clients = [(); STREAMS / STREAMS_PER_CONNECTION].map(|()| fleet.admin.reconnect());
    let open = async |client: &Admin| {
        let opened = client.client().watch_mirrors(client.request(WatchMirrorsRequest::default())).await;
        opened.expect("opening a stream").into_inner()
    };
    let mut streams = block_on(future::join_all((0..STREAMS).map(|n| open(&clients[n / STREAMS_PER_CONNECTION]))));
    let (listed, mut all_listed) = mpsc::channel::<()>(1);
    let read = |mut stream: tonic::Streaming<WatchMirrorsResponse>| {
        let mut listing = Some(listed.clone());
        tokio::spawn(async move {
            let mut rows = BTreeMap::new();
            while rows.get(&name(0)) != Some(&true) {
                let batch = stream.next().await.expect("the stream stays open").expect("the stream doesn't fail");
                listing.take_if(|_| batch.complete);
                rows.extend(batch.mirrors.into_iter().map(|row| (row.name, row.labels.contains_key("last"))));
            }
            assert!(rows.len() >= size, "a reader got {} Mirrors", rows.len());
        })
    };
    let readers = block_on(async { Vec::from_iter(streams.split_off(UNREAD_STREAMS).into_iter().map(read)) });
    // Decoding their first lists takes all of this process's threads, which would then time their own delay.
    drop(listed);
    block_on(all_listed.recv());
    let flood = fleet.flood("watched", 0..AT_WORK.min(size) / 4, Fleet::request);
    block_on(async {
        fleet.patch(&name(0), json!({"metadata": {"labels": {"last": "true"}}})).await;
        let done = tokio::time::timeout(Duration::from_mins(2), future::try_join_all(readers)).await;
        done.expect("every reader sees the last change").expect("no reader fails");
    });
    flood.figures()
}

/// `trouble` gives the calls that failed in each of its seconds.
fn recover(fleet: &Fleet, what: &str, trouble: fn() -> f64) -> [Figure; 2] {
    let names = Vec::from_iter((0..AT_WORK).map(name));
    let (rate, ended) = fleet.converge_after(&names, || {
        fleet.for_each(&names, Fleet::request);
        (trouble(), Instant::now())
    });
    assert!(rate > 0.0, "no call failed while the API server was {what}");
    eprintln!("  {what}: settled {} s later", ended.elapsed().as_secs());
    [
        settled(what, ended.elapsed()),
        Figure::at_most(format!("overload/{what}-retries"), rate, "a second", MAX_RETRIES_PER_SECOND),
    ]
}

/// The API server's own flow control answers 429 to all of Falcon's requests but one at a time.
fn throttle() -> f64 {
    let (version, metadata) = ("flowcontrol.apiserver.k8s.io/v1", json!({"name": "falcon-bench"}));
    let limited =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let rule = json!({
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"name": "*", "namespace": var("FALCON_NAMESPACE")}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}],
    });
    let objects = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": version, "kind": "PriorityLevelConfiguration", "metadata": metadata,
            "spec": {"type": "Limited", "limited": limited}},
        {"apiVersion": version, "kind": "FlowSchema", "metadata": metadata,
            "spec": {"matchingPrecedence": 100, "priorityLevelConfiguration": metadata, "rules": [rule]}},
    ]});
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(objects.to_string().as_bytes()).expect("writing the manifest");
    let manifest = format!("--filename={}", file.path().display());
    let rejected = || {
        let metrics = kubectl(&["get", "--raw", "/metrics"]).expect("reading the API server's metrics");
        total(&metrics, "apiserver_flowcontrol_rejected_requests_total", "falcon-bench")
    };
    let before = rejected();
    kubectl(&["create", &manifest]).expect("throttling Falcon");
    std::thread::sleep(THROTTLED);
    kubectl(&["delete", &manifest]).expect("ending the throttle");
    (rejected() - before) / THROTTLED.as_secs_f64()
}

fn stay_away() -> f64 {
    let pods = services::usage().into_iter().map(|usage| Pod::of(usage.service).expect("a service's pod"));
    let (pods, publisher) = (Vec::from_iter(pods), Pod::of("mirrorz-publisher").expect("the publisher's pod"));
    let failures = || {
        let metrics = String::from_iter(pods.iter().map(|pod| pod.fetch(8080, "/metrics")));
        total(&metrics, "falcon_api_requests_total", r#"code="none""#)
            + total(&metrics, "falcon_watch_errors_total", "")
    };
    let listed = || publisher.fetch(8082, "/mirrorz.json").matches("\"cname\"").count();
    let before = (failures(), listed());
    let _api_server = Held::stop(&["kube-apiserver"]);
    std::thread::sleep(AWAY);
    assert_eq!(listed(), before.1, "mirrorz.json lists what it did");
    (failures() - before.0) / AWAY.as_secs_f64()
}

/// The sum of a metric's series that have this text among their labels.
fn total(metrics: &str, name: &str, label: &str) -> f64 {
    let series = metrics.lines().filter(|line| line.starts_with(name) && line.contains(label));
    series.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}
