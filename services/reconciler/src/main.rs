//! The reconciler: decides what exists for each Mirror. Watches and timers wake Mirrors, and each gets a pass.

mod cache;
mod grpc;
mod metrics;
mod pass;
mod queue;

use std::process::ExitCode;

use falcon_api::Kind;
use falcon_planner::Inventory;
use falcon_runtime::watch::Selection;
use falcon_runtime::{Runtime, clock, takeover};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use self::cache::Cache;
use self::queue::Queue;

/// A pass makes one call at a time, so this bounds the load on the API server.
const MAX_PASSES: usize = 8;

fn main() -> ExitCode {
    falcon_runtime::run("reconciler", async |runtime| {
        let cache = Cache::default();
        tokio::try_join!(grpc::serve(&runtime, cache.0.clone()), reconcile(&runtime, cache)).map(drop)
    })
}

async fn reconcile(runtime: &Runtime, cache: Cache) -> anyhow::Result<()> {
    let warnings = Selection::all(Kind::Event).fields("type=Warning,involvedObject.kind!=Mirror");
    runtime.cluster.keep_pod_templates();
    let mut changes = runtime.cluster.changes(Inventory::KINDS.map(Selection::all).into_iter().chain([warnings]));
    let mut permission = takeover::permission(&runtime.cluster);
    let (site, mut queue) = (runtime.site(), Queue::default());
    let planning = metrics::register(runtime, cache.0.clone());
    let mut passes = FuturesUnordered::new();
    let (mut listed, mut permitted) = (false, false);
    loop {
        queue.wake_due(clock::now());
        while listed
            && permitted
            && passes.len() < MAX_PASSES
            && let Some(task) = queue.start()
        {
            passes.push(pass::run(task, &cache, &site, runtime, &planning));
        }
        tokio::select! {
            Some(batch) = changes.next() => {
                cache.apply(batch.changes).into_iter().for_each(|mirror| queue.wake(mirror));
                listed = batch.listed;
                if listed {
                    runtime.readiness.set();
                }
            }
            Some((task, end)) = passes.next() => queue.finish(task, end, clock::now()),
            Some(allowed) = permission.next() => permitted = allowed,
            () = clock::sleep_until(queue.next_timer()) => {}
            () = runtime.stop.cancelled() => break,
        }
    }
    passes.count().await;
    Ok(())
}
