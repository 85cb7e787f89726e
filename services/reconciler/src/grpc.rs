//! `falcon.reconciler.v1`.

use std::sync::Arc;

use falcon_api::Time;
use falcon_planner::Inventory;
use falcon_planner::command::Command;
use falcon_planner::explain::explain;
use falcon_planner::view::Mirror;
use falcon_proto::admin::v1::CommandResult;
use falcon_proto::reconciler::v1::reconciler_service_server::{ReconcilerService, ReconcilerServiceServer};
use falcon_proto::reconciler::v1::*;
use falcon_runtime::grpc::{MAX_REQUEST_BYTES, convert, no_such_mirror};
use falcon_runtime::{Cluster, Runtime, Shared, clock};
use tonic::{Request, Response, Result};

struct Service {
    cluster: Cluster,
    inventory: Shared<Inventory>,
}

pub async fn serve(runtime: &Runtime, inventory: Shared<Inventory>) -> anyhow::Result<()> {
    let service = Service { cluster: runtime.cluster.clone(), inventory };
    runtime.serve_gateway(ReconcilerServiceServer::new(service).max_decoding_message_size(MAX_REQUEST_BYTES)).await
}

fn meant(generation: i64) -> Option<Time> {
    (generation != 0).then_some(Time(generation))
}

impl Service {
    async fn command(&self, name: &str, command: Command, caller: &str) -> Result<(CommandResult, Arc<Mirror>)> {
        let cached = self.inventory.read().mirror(name);
        self.cluster.command(name, cached, command, caller).await
    }
}

#[tonic::async_trait]
impl ReconcilerService for Service {
    async fn abort(&self, request: Request<AbortRequest>) -> Result<Response<AbortResponse>> {
        let AbortRequest { name, caller, generation } = request.into_inner();
        let (result, _) = self.command(&name, Command::Abort { generation: meant(generation) }, &caller).await?;
        Ok(Response::new(AbortResponse { result: Some(result) }))
    }

    async fn approve(&self, request: Request<ApproveRequest>) -> Result<Response<ApproveResponse>> {
        let ApproveRequest { name, caller, generation } = request.into_inner();
        let (result, _) = self.command(&name, Command::Approve { generation: meant(generation) }, &caller).await?;
        Ok(Response::new(ApproveResponse { result: Some(result) }))
    }

    async fn pin(&self, request: Request<PinRequest>) -> Result<Response<PinResponse>> {
        let PinRequest { name, caller, generation } = request.into_inner();
        let (result, _) = self.command(&name, Command::Pin { generation: meant(generation) }, &caller).await?;
        Ok(Response::new(PinResponse { result: Some(result) }))
    }

    async fn unpin(&self, request: Request<UnpinRequest>) -> Result<Response<UnpinResponse>> {
        let UnpinRequest { name, caller } = request.into_inner();
        let (result, _) = self.command(&name, Command::Unpin, &caller).await?;
        Ok(Response::new(UnpinResponse { result: Some(result) }))
    }

    async fn explain(&self, request: Request<ExplainRequest>) -> Result<Response<ExplainResponse>> {
        let name = request.into_inner().name;
        let mirror = self.inventory.read().mirror(&name).ok_or_else(|| no_such_mirror(&name))?;
        let findings = explain(&mirror, clock::now()).into_iter().map(convert::finding).collect();
        Ok(Response::new(ExplainResponse { findings }))
    }
}
