//! Many Mirrors in the sandbox's own instance: making them, asking things of all at once, and waiting for the result.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::pin::pin;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use falcon_api::names::annotation;
use falcon_api::status::ConditionType;
use falcon_api::{Kind, MirrorStatus, RawObject, Time};
use falcon_e2e::CLIENT;
use falcon_e2e::sandbox::{self, block_on, var};
use falcon_proto::admin::v1::SyncMirrorRequest;
use futures::{StreamExt, stream};
use kube::Api;
use kube::api::{DynamicObject, Patch};
use kube::runtime::watcher::{Config, Event, watcher};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::manifest::{self, PREFIX};
use super::overload::Flood;
use super::services;
use super::stand_in::{self, api, insist};
use crate::admin::Admin;

const CONTROLLERS: [&str; 5] = ["kube-controller-manager", "kube-scheduler", "kube-proxy", "traefik", "driver"];
const WRITERS: usize = 16;
/// Mirrors beside the counted ones, each of which gets one manual request during a flood.
const BYSTANDERS: usize = 5;
const BETWEEN_REQUESTS: Duration = Duration::from_secs(4);
/// A flood has failed if no Mirror settles for this long.
const PATIENCE: Duration = Duration::from_mins(15);
const POLL: Duration = Duration::from_millis(10);

pub struct Fleet {
    pub seed: u64,
    pub admin: Admin,
    states: Arc<Mutex<BTreeMap<String, State>>>,
    _tasks: JoinSet<()>,
    _controllers: Held,
}

#[derive(Clone, Copy)]
struct State {
    accepted_at: Option<Time>,
    is_settled: bool,
}

/// Components of the node that stay stopped until this is dropped, or the process ends.
pub struct Held(Child);

impl Held {
    pub fn stop(components: &[&str]) -> Held {
        let child = Command::new("sandbox-hold").args(components).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut held = Held(child.expect("starting sandbox-hold"));
        let said = BufReader::new(held.0.stdout.take().expect("it is piped")).lines().next();
        assert!(said.is_some(), "sandbox-hold failed");
        held
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // Waiting closes its input.
        let _ = self.0.wait();
    }
}

impl Fleet {
    pub fn start(seed: u64) -> Fleet {
        services::replace_pods();
        std::sync::LazyLock::force(&CLIENT);
        let (states, mut tasks) = (Arc::default(), JoinSet::new());
        let controllers = Held::stop(&CONTROLLERS);
        block_on(async {
            tasks.spawn(stand_in::run());
            tasks.spawn(follow(Arc::clone(&states)));
        });
        let fleet = Fleet { seed, admin: Admin::connect(), states, _tasks: tasks, _controllers: controllers };
        fleet.converge(&bystanders(), Fleet::apply);
        fleet
    }

    /// Measures something on a site of this size, whose Mirrors have two generations each.
    pub fn with<T>(&self, size: usize, measure: impl FnOnce() -> T) -> T {
        let names = Vec::from_iter((0..size).map(manifest::name));
        self.converge(&names, Fleet::apply);
        self.converge(&names, Fleet::request);
        let result = measure();
        self.converge(&names, Fleet::delete);
        result
    }

    /// Does the same to many Mirrors at once, and meanwhile asks for the sync of others.
    pub fn flood(&self, what: &'static str, mirrors: Range<usize>, act: impl AsyncFn(&Fleet, &str)) -> Flood {
        let (names, began) = (Vec::from_iter(mirrors.map(manifest::name)), Instant::now());
        let flood = std::thread::scope(|scope| {
            let waits = scope.spawn(|| bystanders().iter().map(|name| self.time_request(name)).max());
            self.converge(&names, act);
            let took = began.elapsed();
            Flood { what, took, slowest_request: waits.join().expect("the requests are accepted").unwrap_or_default() }
        });
        eprintln!("  {} Mirrors {what}: settled in {} s", names.len(), flood.took.as_secs());
        self.wait_until_settled();
        flood
    }

    fn converge(&self, names: &[String], act: impl AsyncFn(&Fleet, &str)) {
        self.converge_after(names, || self.for_each(names, act));
    }

    pub fn for_each(&self, names: &[String], act: impl AsyncFn(&Fleet, &str)) {
        block_on(stream::iter(names).for_each_concurrent(WRITERS, |name| act(self, name)));
    }

    /// Waits until each Mirror is gone, or has finished a cycle that wasn't accepted before `act`.
    pub fn converge_after<T>(&self, names: &[String], act: impl FnOnce() -> T) -> T {
        let before = Vec::from_iter(names.iter().map(|name| self.state(name).map(|state| state.accepted_at)));
        let result = act();
        for (name, before) in names.iter().zip(before) {
            self.wait(name, |state| match state {
                Some(state) => state.is_settled && Some(state.accepted_at) != before,
                None => before.is_some(),
            });
        }
        result
    }

    fn wait_until_settled(&self) {
        let names = Vec::from_iter(self.states.lock().expect("no holder panics").keys().cloned());
        names.iter().for_each(|name| self.wait(name, |state| state.is_none_or(|state| state.is_settled)));
    }

    /// From the call until the watch shows the run accepted.
    fn time_request(&self, name: &str) -> Duration {
        std::thread::sleep(BETWEEN_REQUESTS);
        let (before, began) = (self.state(name).and_then(|state| state.accepted_at), Instant::now());
        let request = self.admin.request(SyncMirrorRequest { name: name.into() });
        block_on(self.admin.client().sync_mirror(request)).expect("asking for a sync");
        self.wait(name, |state| state.is_some_and(|state| state.accepted_at != before));
        eprintln!("  a request was accepted in {} ms", began.elapsed().as_millis());
        began.elapsed()
    }

    pub async fn apply(&self, name: &str) {
        let mirror = DynamicObject::deserialize(manifest::mirror(name, self.seed)).expect("a Mirror");
        insist(|| async { api(Kind::Mirror).create(&Default::default(), &mirror).await.map(drop) }).await;
        let history = manifest::history(name, self.seed, jiff::Timestamp::now().into());
        stand_in::write_status(Kind::Mirror, name, json!({"history": history})).await;
    }

    pub async fn request(&self, name: &str) {
        self.patch(name, json!({"metadata": {"annotations": {annotation::SYNC_REQUEST: "true"}}})).await;
    }

    pub async fn delete(&self, name: &str) {
        stand_in::delete(Kind::Mirror, name).await;
    }

    pub async fn patch(&self, name: &str, patch: Value) {
        let patch = Patch::Merge(patch);
        insist(|| async { api(Kind::Mirror).patch(name, &Default::default(), &patch).await.map(drop) }).await;
    }

    fn state(&self, name: &str) -> Option<State> {
        self.states.lock().expect("no holder panics").get(name).copied()
    }

    fn wait(&self, name: &str, condition: impl Fn(Option<State>) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition(self.state(name)) {
            assert!(Instant::now() < deadline, "{name} didn't settle; `make down` removes what is left");
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.converge(&bystanders(), Fleet::delete);
            // They would burden the other rows, and the API server takes minutes to delete so many.
            let script = r#"curl --fail --silent --show-error http://127.0.0.1:2379/v3/kv/deleterange \
                --data "{\"key\": \"$(printf %s "$1" | base64)\", \"range_end\": \"$(printf %s "$1~" | base64)\"}""#;
            let events = format!("/registry/events/{}/{PREFIX}", var("FALCON_NAMESPACE"));
            sandbox::run("in-node", &["sh", "-c", script, "sh", &events]);
        }
    }
}

fn bystanders() -> Vec<String> {
    (0..BYSTANDERS).map(|index| format!("{PREFIX}bystander-{index}")).collect()
}

/// Never ends.
async fn follow(states: Arc<Mutex<BTreeMap<String, State>>>) {
    let mirrors = Api::<RawObject>::namespaced_with(CLIENT.clone(), &var("FALCON_NAMESPACE"), &Kind::Mirror.resource());
    let mut events = pin!(watcher(mirrors, Config::default()));
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(mirror) | Event::InitApply(mirror)) if mirror.name().starts_with(PREFIX) => {
                states.lock().expect("no holder panics").insert(mirror.name().into(), State::of(&mirror));
            }
            Ok(Event::Delete(mirror)) if mirror.name().starts_with(PREFIX) => {
                let states = Arc::clone(&states);
                tokio::spawn(async move {
                    stand_in::collect(mirror.name()).await;
                    states.lock().expect("no holder panics").remove(mirror.name());
                });
            }
            Ok(_) => {}
            Err(_) => tokio::time::sleep(stand_in::PAUSE).await,
        }
    }
}

impl State {
    fn of(mirror: &RawObject) -> State {
        let status = MirrorStatus::decode(mirror.status.as_deref());
        let is_busy = status.current_sync.is_some()
            || status.publication.is_some()
            || status.request_cleanup.is_some()
            || mirror.annotation(annotation::SYNC_REQUEST).is_some()
            || mirror.metadata.deletion_timestamp.is_some();
        let conditions = [ConditionType::Ready, ConditionType::Progressing, ConditionType::Degraded];
        let is_well = conditions.map(|kind| status.is(kind)) == [true, false, false];
        State { accepted_at: status.last_accepted_sync_at, is_settled: is_well && !is_busy }
    }
}
