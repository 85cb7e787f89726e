//! `falcon.scheduler.v1`.

use std::sync::Arc;

use falcon_api::status::RunPhase;
use falcon_planner::command::{Command, earliest_generation};
use falcon_planner::schedule::Scheduler;
use falcon_planner::view::Mirror;
use falcon_proto::admin::v1::{CommandResult, Queue, QueueEntry, SyncTicket};
use falcon_proto::scheduler::v1::scheduler_service_server::{SchedulerService, SchedulerServiceServer};
use falcon_proto::scheduler::v1::*;
use falcon_runtime::grpc::{MAX_REQUEST_BYTES, convert};
use falcon_runtime::{Cluster, Runtime, Shared, clock};
use tonic::{Request, Response, Result};

struct Service {
    cluster: Cluster,
    scheduler: Shared<Scheduler>,
    slots: usize,
}

pub async fn serve(runtime: &Runtime, scheduler: Shared<Scheduler>) -> anyhow::Result<()> {
    let service = Service { cluster: runtime.cluster.clone(), scheduler, slots: runtime.config.sync.max_concurrent };
    runtime.serve_gateway(SchedulerServiceServer::new(service).max_decoding_message_size(MAX_REQUEST_BYTES)).await
}

impl Service {
    async fn command(&self, name: &str, command: Command, caller: &str) -> Result<(CommandResult, Arc<Mirror>)> {
        let cached = self.scheduler.read().mirror(name);
        self.cluster.command(name, cached, command, caller).await
    }
}

#[tonic::async_trait]
impl SchedulerService for Service {
    async fn pause(&self, request: Request<PauseRequest>) -> Result<Response<PauseResponse>> {
        let PauseRequest { name, caller, reason } = request.into_inner();
        let (result, _) = self.command(&name, Command::Pause { reason }, &caller).await?;
        Ok(Response::new(PauseResponse { result: Some(result) }))
    }

    async fn resume(&self, request: Request<ResumeRequest>) -> Result<Response<ResumeResponse>> {
        let ResumeRequest { name, caller } = request.into_inner();
        let (result, _) = self.command(&name, Command::Resume, &caller).await?;
        Ok(Response::new(ResumeResponse { result: Some(result) }))
    }

    async fn request_sync(&self, request: Request<RequestSyncRequest>) -> Result<Response<RequestSyncResponse>> {
        let RequestSyncRequest { name, caller } = request.into_inner();
        let (result, mirror) = self.command(&name, Command::Sync, &caller).await?;
        let ticket = SyncTicket { revision: result.revision, earliest_generation: earliest_generation(&mirror).0 };
        Ok(Response::new(RequestSyncResponse { result: Some(result), ticket: Some(ticket) }))
    }

    async fn push(&self, request: Request<PushRequest>) -> Result<Response<PushResponse>> {
        let PushRequest { name, caller } = request.into_inner();
        let (result, _) = self.command(&name, Command::Push { at: clock::now() }, &caller).await?;
        Ok(Response::new(PushResponse { result: Some(result) }))
    }

    async fn get_queue(&self, _: Request<GetQueueRequest>) -> Result<Response<GetQueueResponse>> {
        let scheduler = self.scheduler.read();
        let runs = scheduler.mirrors().filter_map(|mirror| Some((mirror.name(), mirror.status.current_sync.as_ref()?)));
        let runs: std::collections::BTreeMap<_, _> = runs.collect();
        let entry =
            |name: &str| QueueEntry { name: name.into(), run: runs.get(name).map(|run| convert::current_run(run)) };
        let started = runs.iter().filter(|(_, run)| run.phase != RunPhase::Snapshotting);
        let mut running: Vec<_> = started.filter_map(|(name, run)| Some((run.started_at?, *name))).collect();
        running.sort_unstable();
        let queue = Queue {
            slots: convert::count(self.slots),
            slots_in_use: convert::count(scheduler.slots_in_use()),
            running: running.into_iter().map(|(_, name)| entry(name)).collect(),
            waiting: scheduler.queue().map(|(_, name)| entry(name)).collect(),
        };
        Ok(Response::new(GetQueueResponse { queue: Some(queue) }))
    }
}
