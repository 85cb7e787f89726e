//! Writes what Kubernetes' controllers, a kubelet, a storage driver and a gateway would, for the fleet's objects alone.
//!
//! Its pods are real objects that no node runs. Every Job succeeds and every rollout finishes at once.

use std::collections::BTreeSet;
use std::time::Duration;

use falcon_api::names::{self, Protocol};
use falcon_api::{Kind, Time};
use falcon_e2e::CLIENT;
use falcon_e2e::sandbox::var;
use futures::{StreamExt, future, stream};
use kube::api::{DeleteParams, DynamicObject, Patch};
use kube::runtime::watcher::{Config, Event, watcher};
use kube::{Api, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::manifest::PREFIX;

const KINDS: [Kind; 5] = [Kind::Claim, Kind::Snapshot, Kind::Job, Kind::Deployment, Kind::Route];
/// For each kind.
const AT_ONCE: usize = 4;
/// With a pause after each, these outlast the API server's longest absence.
const ATTEMPTS: usize = 300;
pub const PAUSE: Duration = Duration::from_secs(1);

pub fn api(kind: Kind) -> Api<DynamicObject> {
    Api::namespaced_with(CLIENT.clone(), &var("FALCON_NAMESPACE"), &kind.resource())
}

/// Never ends.
pub async fn run() {
    future::join_all(KINDS.map(async |kind| {
        let (mut known, mut unlisted) = (BTreeSet::new(), BTreeSet::new());
        // kube's backoff would sleep through up to a minute of the recovery from an outage.
        let events = watcher(api(kind), Config::default()).then(async |event| {
            if event.is_err() {
                tokio::time::sleep(PAUSE).await;
            }
            event
        });
        // Each object with whether it is gone. A list after an outage shows that only by leaving it out.
        let changes = events.flat_map(|event| {
            stream::iter(match event {
                Ok(Event::Apply(object) | Event::InitApply(object)) => {
                    unlisted.remove(&object.name_any());
                    known.insert(object.name_any());
                    vec![(json!(object), false)]
                }
                Ok(Event::Delete(object)) => {
                    known.remove(&object.name_any());
                    vec![(json!(object), true)]
                }
                Ok(Event::Init) => {
                    unlisted.append(&mut known);
                    Vec::new()
                }
                Ok(Event::InitDone) => {
                    let gone = std::mem::take(&mut unlisted).into_iter();
                    gone.map(|name| (json!({"metadata": {"name": name}}), true)).collect()
                }
                Err(_) => Vec::new(),
            })
        });
        changes.for_each_concurrent(AT_ONCE, |(object, gone)| advance(kind, object, gone)).await
    }))
    .await;
}

/// What garbage collection does once a Mirror is gone.
pub async fn collect(mirror: &str) {
    delete(Kind::Service, &names::workload(mirror, Protocol::Http)).await;
    delete(Kind::Route, &names::route(mirror)).await;
}

async fn advance(kind: Kind, object: Value, gone: bool) {
    let (metadata, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
    let Some(name) = metadata["name"].as_str().filter(|name| name.starts_with(PREFIX)) else { return };
    let (generation, now) = (&metadata["generation"], Time::from(jiff::Timestamp::now()));
    // A Job's pod, or the one that a Deployment has rolled out.
    let pod = format!("{name}-{}", status["observedGeneration"].as_i64().unwrap_or_default());
    let condition =
        |kind| json!({"type": kind, "status": "True", "reason": "Done", "message": "", "lastTransitionTime": now});

    let is_deleting = !metadata["deletionTimestamp"].is_null();
    if gone || is_deleting {
        if matches!(kind, Kind::Job | Kind::Deployment) && gone != is_deleting {
            delete(Kind::Pod, &pod).await;
        }
        let release = Patch::Merge(json!({"metadata": {"finalizers": null}}));
        if !gone {
            insist(|| async { api(kind).patch(name, &Default::default(), &release).await.map(drop) }).await;
        }
        return;
    }
    let status = match kind {
        Kind::Claim if status["phase"] != "Bound" => {
            json!({"phase": "Bound", "capacity": spec["resources"]["requests"]})
        }
        Kind::Snapshot if status.is_null() => json!({"readyToUse": true, "restoreSize": "1Gi"}),
        Kind::Job if spec["suspend"] != true && status["completionTime"].is_null() => {
            let report = json!({"sizeBytes": 1 << 30, "measure": "Walk"}).to_string();
            let ended = json!({"terminated": {"exitCode": 0, "message": report, "startedAt": now, "finishedAt": now}});
            run_pod(&pod, kind, &object, "Succeeded", ended).await;
            let conditions = ["SuccessCriteriaMet", "Complete"].map(condition);
            json!({"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions})
        }
        Kind::Deployment if status["observedGeneration"] != *generation => {
            run_pod(&format!("{name}-{generation}"), kind, &object, "Running", json!({"running": {"startedAt": now}}))
                .await;
            if !status["observedGeneration"].is_null() {
                delete(Kind::Pod, &pod).await;
            }
            json!({
                "observedGeneration": generation,
                "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
                "conditions": (["Available", "Progressing"].map(condition)),
            })
        }
        Kind::Route if status["parents"][0]["conditions"][0]["observedGeneration"] != *generation => {
            let mut conditions = ["Accepted", "ResolvedRefs"].map(condition);
            conditions.iter_mut().for_each(|condition| condition["observedGeneration"] = generation.clone());
            let controller = "traefik.io/gateway-controller";
            json!({"parents": [{"parentRef": spec["parentRefs"][0], "controllerName": controller, "conditions": conditions}]})
        }
        _ => return,
    };
    write_status(kind, name, status).await;
}

async fn run_pod(name: &str, kind: Kind, owner: &Value, phase: &str, state: Value) {
    let (mut pod, metadata) = (owner["spec"]["template"].clone(), &owner["metadata"]);
    pod["metadata"]["name"] = json!(name);
    pod["metadata"]["ownerReferences"] = json!([{
        "apiVersion": kind.api_version(), "kind": kind.as_str(),
        "name": metadata["name"], "uid": metadata["uid"], "controller": true,
    }]);
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    let main = &pod["spec"]["containers"][0];
    let container = json!({"name": main["name"], "image": main["image"], "state": state});
    let pod = DynamicObject::deserialize(&pod).expect("a pod");
    insist(|| async { api(Kind::Pod).create(&Default::default(), &pod).await.map(drop) }).await;
    write_status(Kind::Pod, name, json!({"phase": phase, "containerStatuses": [container]})).await;
}

pub async fn write_status(kind: Kind, name: &str, status: Value) {
    let patch = Patch::Merge(json!({"status": status}));
    insist(|| async { api(kind).patch_status(name, &Default::default(), &patch).await.map(drop) }).await;
}

pub async fn delete(kind: Kind, name: &str) {
    insist(|| async { api(kind).delete(name, &DeleteParams::background()).await.map(drop) }).await;
}

/// Until the API server has taken the write, or it is moot.
pub async fn insist<F: Future<Output = kube::Result<()>>>(write: impl Fn() -> F) {
    for _ in 0..ATTEMPTS {
        match write().await {
            Ok(()) => return,
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => return,
            // A write that landed before its reply was lost can't always be repeated.
            Err(kube::Error::Api(status)) if matches!(status.code, 400 | 422) => {
                return eprintln!("  refused: {}", status.message);
            }
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
    panic!("the API server stayed away");
}
