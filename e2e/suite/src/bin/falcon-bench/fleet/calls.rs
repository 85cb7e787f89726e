//! Every page of the WebUI, every `falconctl` command, with only a kubeconfig, and every RPC, on an open connection.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use falcon_e2e::Running;
use falcon_e2e::sandbox::{self, block_on};
use falcon_proto::admin::v1::*;
use tempfile::TempDir;
use tonic::Code;

use super::manifest;
use super::site::Fleet;
use crate::admin::Admin;
use crate::figure::{Figure, percentile};

/// The median counts.
const ROUNDS: usize = 5;
const MAX_MILLIS: f64 = 200.0;
/// These parse every manifest whole, 20 MB or more at 2,000 Mirrors, so they need only be linear.
const LINEAR: [&str; 3] = ["doctor", "validate", "render"];

/// Each call's name and milliseconds.
pub type Times = Vec<(String, f64)>;

/// `growth` is how many times larger the large site is.
pub fn compare(large: Times, small: &Times, growth: f64) -> impl Iterator<Item = Figure> {
    large.into_iter().zip(small).map(move |((call, millis), (_, at_small))| {
        let name = format!("calls/{call}");
        match LINEAR.contains(&call.as_str()) {
            true => Figure::against(name, millis, "ms", *at_small, growth),
            false => Figure::at_most(name, millis, "ms", MAX_MILLIS).beside(*at_small),
        }
    })
}

pub fn time(fleet: &Fleet, size: usize) -> Times {
    // The last call of each kind starts a cycle.
    let names = |first| Vec::from_iter((first..first + ROUNDS).map(manifest::name));
    let mut times = pages(&fleet.admin, size);
    times.extend(fleet.converge_after(&names(0), || commands(fleet, size)));
    times.extend(fleet.converge_after(&names(ROUNDS), || rpcs(&fleet.admin)));
    times
}

/// Each round has a Mirror of its own, so that a command changes something every time.
fn median(name: String, call: impl Fn(usize)) -> (String, f64) {
    let millis = (0..ROUNDS).map(|round| {
        let began = Instant::now();
        call(round);
        began.elapsed().as_secs_f64() * 1000.0
    });
    (name, percentile(&Vec::from_iter(millis), 50))
}

fn pages(admin: &Admin, size: usize) -> Times {
    let mut script = Command::new("node");
    script.arg(sandbox::checkout("web/e2e/bench-pages.js")).args([&size.to_string(), manifest::PREFIX]);
    script.env("FALCON_LINK", admin.link()).stdin(Stdio::null());
    let samples: BTreeMap<String, Vec<f64>> =
        serde_json::from_str(&Running::start(&mut script).ends_with(0).out).expect("the samples");
    samples.into_iter().map(|(page, millis)| (format!("page-{page}"), percentile(&millis, 50))).collect()
}

fn commands(fleet: &Fleet, size: usize) -> Times {
    let files = TempDir::new().expect("a temporary directory");
    let names = || (0..size).map(manifest::name);
    let document =
        |name: String| serde_saphyr::to_string(&manifest::mirror(&name, fleet.seed)).expect("YAML") + "---\n";
    let job =
        |name| format!("[[mirrors]]\nname = '{name}'\nprovider = 'rsync'\nupstream = 'rsync://a.invalid/{name}/'\n");
    let tunasync = format!("[global]\ninterval = 60\n{}", String::from_iter(names().map(job)));
    for (file, text) in [("mirrors.yaml", names().map(document).collect()), ("worker.conf", tunasync)] {
        std::fs::write(files.path().join(file), text).expect("writing a file");
    }
    let start = |line: &str, round| {
        let mut command = Command::new("falconctl");
        command.args(line.replace("NAME", &manifest::name(round)).split(' ')).current_dir(&files).stdin(Stdio::null());
        command
    };
    // With no run in progress, nothing held and no agent, these go all the way to be refused.
    let may_fail = ["abort NAME", "approve NAME", "storage", "doctor"];
    let lines = [
        "list",
        "get NAME",
        "explain NAME",
        "logs NAME",
        "history NAME",
        "generations NAME",
        "queue",
        "charts",
        "hook NAME",
        "token",
        "completions bash",
        "validate mirrors.yaml",
        "render mirrors.yaml",
        "import tunasync worker.conf",
        "pause NAME",
        "resume NAME",
        "rollback NAME",
        "unpin NAME",
        "sync NAME",
    ];
    let name = |line: &str| line.split(' ').next().unwrap_or_default().to_owned();
    let ended = may_fail.iter().chain(&lines).map(|line| {
        median(name(line), |round| {
            let output = start(line, round).output().expect("starting falconctl");
            let is_refused = may_fail.contains(line) && output.status.code() == Some(1);
            assert!(output.status.success() || is_refused, "{line}: {}", String::from_utf8_lossy(&output.stderr));
        })
    });
    let endless = [("watch", size), ("ui --no-open", 1)].map(|(line, lines)| {
        median(name(line), |round| {
            let mut child =
                start(line, round).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("starting falconctl");
            let printed = BufReader::new(child.stdout.take().expect("it is piped")).lines().take(lines).count();
            let _ = child.kill();
            child.wait().expect("ending falconctl");
            assert_eq!(printed, lines, "{line}");
        })
    });
    endless.into_iter().chain(ended).collect()
}

fn rpcs(admin: &Admin) -> Times {
    let mirror = |round| manifest::name(ROUNDS + round);
    macro_rules! unary {
        ($method:ident, $request:expr) => {
            median(stringify!($method).into(), |round| {
                let reply = block_on(admin.client().$method(admin.request($request(mirror(round)))));
                // As above, some are refused.
                assert!(
                    reply.as_ref().err().is_none_or(|status| status.code() == Code::FailedPrecondition),
                    "{reply:?}"
                );
            })
        };
    }
    macro_rules! stream {
        ($method:ident, $request:expr, $is_enough:expr) => {
            median(stringify!($method).into(), |round| {
                let reply = block_on(admin.client().$method(admin.request($request(mirror(round)))));
                let mut messages = reply.expect("opening a stream").into_inner();
                while block_on(messages.message()).expect("reading a stream").is_some_and(|it| !$is_enough(it)) {}
            })
        };
    }
    let earliest = |name| {
        let reply = block_on(admin.client().list_generations(admin.request(ListGenerationsRequest { name })));
        reply.expect("listing generations").into_inner().generations.last().map_or(0, |it| it.generation)
    };
    // Of a request that the gateway has yet to see: it holds back the news of a served generation on purpose.
    let ticket = || Some(SyncTicket { revision: u64::MAX, earliest_generation: i64::MAX });
    vec![
        unary!(get_session, |_| GetSessionRequest {}),
        unary!(list_mirrors, |_| ListMirrorsRequest { page_size: 2000, ..Default::default() }),
        stream!(watch_mirrors, |_| WatchMirrorsRequest::default(), |it: WatchMirrorsResponse| it.complete),
        unary!(get_mirror, |name| GetMirrorRequest { name }),
        unary!(get_manifest, |name| GetManifestRequest { name, include_status: true }),
        unary!(explain_mirror, |name| ExplainMirrorRequest { name }),
        unary!(list_runs, |name| ListRunsRequest { name }),
        stream!(stream_logs, |name| StreamLogsRequest { name, ..Default::default() }, |_| false),
        unary!(list_events, |name| ListEventsRequest { name }),
        unary!(list_generations, |name| ListGenerationsRequest { name }),
        unary!(list_charts, |_| ListChartsRequest::default()),
        unary!(get_queue, |_| GetQueueRequest {}),
        unary!(get_forecast, |_| GetForecastRequest::default()),
        unary!(get_storage, |_| GetStorageRequest {}),
        unary!(get_mirror_storage, |name| GetMirrorStorageRequest { name }),
        stream!(wait_for_sync, |name| WaitForSyncRequest { name, ticket: ticket() }, |_| true),
        unary!(abort_sync, |name| AbortSyncRequest { name, generation: 0 }),
        unary!(approve_generation, |name| ApproveGenerationRequest { name, generation: 0 }),
        unary!(pause_mirror, |name| PauseMirrorRequest { name, reason: String::new() }),
        unary!(resume_mirror, |name| ResumeMirrorRequest { name }),
        unary!(pin_generation, |name: String| PinGenerationRequest { generation: earliest(name.clone()), name }),
        unary!(unpin_generation, |name| UnpinGenerationRequest { name }),
        unary!(sync_mirror, |name| SyncMirrorRequest { name }),
    ]
}
