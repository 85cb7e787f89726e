//! The scheduler: decides when Mirrors sync. It feeds the watches to its planner, and sends that planner's orders.

mod grpc;
mod metrics;

use std::process::ExitCode;

use falcon_api::Kind;
use falcon_api::names::{component, label};
use falcon_planner::Reply;
use falcon_planner::schedule::{Lane, Order, Scheduler};
use falcon_runtime::watch::Selection;
use falcon_runtime::{Cluster, Runtime, Shared, clock, takeover};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::Semaphore;
use tracing::warn;

use self::metrics::Metrics;

/// For each lane, so that a flood in one delays no other.
const MAX_CALLS: usize = 8;
/// More than the requests that clients send at once, or one that comes during a flood of them would wait for its end.
/// All lanes and watches must fit in the 100 streams of one connection.
const MAX_REQUESTED_CALLS: usize = 64;

fn main() -> ExitCode {
    falcon_runtime::run("scheduler", async |runtime| {
        let scheduler = Shared::new(Scheduler::new(runtime.site()));
        tokio::try_join!(grpc::serve(&runtime, scheduler.clone()), schedule(&runtime, scheduler)).map(drop)
    })
}

async fn schedule(runtime: &Runtime, scheduler: Shared<Scheduler>) -> anyhow::Result<()> {
    let cluster = &runtime.cluster;
    let of_syncs = |kind| Selection::all(kind).labels(&format!("{}={}", label::COMPONENT, component::SYNC));
    let mut changes = cluster.changes([Selection::all(Kind::Mirror), of_syncs(Kind::Job), of_syncs(Kind::Pod)]);
    let mut permission = takeover::permission(cluster);
    let metrics = Metrics::register(runtime, scheduler.clone());
    let [handovers, requested, routine] = [MAX_CALLS, MAX_REQUESTED_CALLS, MAX_CALLS].map(Semaphore::new);
    let mut calls = FuturesUnordered::new();
    let (mut listed, mut permitted) = (false, false);
    loop {
        let mut wake_at = None;
        if listed && permitted {
            let plan = metrics.planning.time(|| scheduler.update(|scheduler| scheduler.plan(clock::now())));
            wake_at = plan.wake_at;
            calls.extend(plan.orders.into_iter().map(|order| {
                let turn = match order.lane() {
                    Lane::Handover => &handovers,
                    Lane::Requested => &requested,
                    Lane::Routine => &routine,
                };
                send(cluster, order, turn)
            }));
        }
        tokio::select! {
            Some(batch) = changes.next() => {
                scheduler.update(|scheduler| batch.changes.into_iter().for_each(|change| scheduler.observe(change)));
                listed = batch.listed;
                if listed {
                    runtime.readiness.set();
                }
            }
            Some((order, reply)) = calls.next() => {
                metrics.record(&order, &reply, clock::now());
                scheduler.update(|scheduler| scheduler.settle(&order, &reply, clock::now()));
            }
            Some(allowed) = permission.next() => permitted = allowed,
            () = clock::sleep_until(wake_at) => {}
            () = runtime.stop.cancelled() => break,
        }
    }
    calls.count().await;
    Ok(())
}

async fn send(cluster: &Cluster, order: Order, turn: &Semaphore) -> (Order, Reply) {
    let _turn = turn.acquire().await;
    // Boxed, or each of thousands of waiting orders would have room for a whole call.
    let reply = Box::pin(cluster.perform(&order.mirror, &order.action)).await;
    if let Reply::Refused { message: error, .. } | Reply::Failed(error) = &reply {
        warn!(mirror = order.mirror.name, object = order.action.request.name, error, "write failed");
    }
    (order, reply)
}
