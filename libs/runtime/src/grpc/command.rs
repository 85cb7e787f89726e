//! Carries out a person's command: read the Mirror, decide, and patch the version that was read.

use std::sync::Arc;
use std::time::Duration;

use falcon_api::Kind;
use falcon_planner::command::{self, Command, Refusal};
use falcon_planner::view::Mirror;
use falcon_planner::{Object, Reply, Request};
use falcon_proto::admin::v1::CommandResult;
use tonic::Status;

use crate::Cluster;

/// A conflict or a clean-up passes in milliseconds; these attempts span about two seconds.
const ATTEMPTS: u32 = 12;
const PAUSE_STEP: Duration = Duration::from_millis(25);
const MAX_NAME_BYTES: usize = 253;

pub fn no_such_mirror(name: &str) -> Status {
    match name {
        "" => Status::invalid_argument("name: is empty; name a Mirror"),
        _ => Status::not_found(format!("There is no Mirror {:?}.", falcon_planner::report::clip(name, MAX_NAME_BYTES))),
    }
}

impl Cluster {
    /// As the API server has it now.
    pub async fn read_mirror(&self, name: &str) -> Result<Arc<Mirror>, Status> {
        // The name becomes part of a URL.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '.' || c == '-';
        if name.len() > MAX_NAME_BYTES || !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
            return Err(no_such_mirror(name));
        }
        mirror_in(self.send(&Request::get(Kind::Mirror, name)).await, name)
    }

    /// Also gives the Mirror with the command in it. `cached` saves a read: the patch fails if it is out of date.
    pub async fn command(
        &self,
        name: &str,
        cached: Option<Arc<Mirror>>,
        command: Command,
        caller: &str,
    ) -> Result<(CommandResult, Arc<Mirror>), Status> {
        // Nothing would show that a refusal, or having nothing to do, came from a cache that lags.
        let leads_to_patch =
            |mirror: &Mirror| command::decide(mirror, &command, caller).is_ok_and(|it| it.patch.is_some());
        let mut cached = cached.filter(|mirror| leads_to_patch(mirror));
        let mut obstacle = Status::ok("");
        for attempt in 0..ATTEMPTS {
            tokio::time::sleep(PAUSE_STEP * attempt).await;
            let mut mirror = match cached.take() {
                Some(mirror) => mirror,
                None => self.read_mirror(name).await?,
            };
            let accepted = match command::decide(&mirror, &command, caller) {
                Ok(accepted) => accepted,
                Err(Refusal::BadArgument(why)) => return Err(Status::invalid_argument(why)),
                Err(Refusal::NotNow(why)) => return Err(Status::failed_precondition(why)),
                Err(Refusal::NotYet(why)) => {
                    obstacle = Status::failed_precondition(why);
                    continue;
                }
            };
            if let Some(patch) = &accepted.patch {
                match self.send(patch).await {
                    Reply::Conflict => {
                        obstacle = Status::aborted(format!("{name} keeps changing; try again."));
                        continue;
                    }
                    reply => mirror = mirror_in(reply, name)?,
                }
            }
            self.events.push(&mirror.meta, &accepted.event);
            let (changed, revision) = (accepted.patch.is_some(), mirror.meta.revision());
            return Ok((CommandResult { changed, message: accepted.message, revision }, mirror));
        }
        Err(obstacle)
    }
}

fn mirror_in(reply: Reply, name: &str) -> Result<Arc<Mirror>, Status> {
    match reply {
        Reply::Object(Object::Mirror(mirror)) => Ok(mirror),
        Reply::Refused { message, .. } => Err(Status::failed_precondition(format!("Kubernetes refused it: {message}"))),
        Reply::Failed(error) => Err(Status::unavailable(format!("The Kubernetes API server failed: {error}"))),
        _ => Err(no_such_mirror(name)),
    }
}
