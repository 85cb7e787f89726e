//! Kubernetes' version, and the kinds that it must serve.

use falcon_api::Kind;
use falcon_api::generated::{self, first_pruned_field};
use falcon_api::json::items;
use serde_json::Value;

use super::finding::Topic::Cluster;
use super::{Finding, Observed, Seen, services, text};
use crate::chart;

const APPLY_CRDS: &str =
    "Helm never upgrades a CRD: run `kubectl apply --server-side --force-conflicts -f` on this version's crds/.";

pub fn check(seen: &Observed) -> Vec<Finding> {
    vec![
        version(&seen.version),
        own_crd(seen, &generated::crd(), &seen.mirror_crd),
        own_crd(seen, &generated::profile_crd(), &seen.profile_crd),
        serves(
            &seen.gateway_api,
            Kind::Route,
            "Gateway",
            "Install the Gateway API's CRDs, 1.0 or later, and a gateway controller.",
        ),
        serves(
            &seen.snapshot_api,
            Kind::Snapshot,
            "VolumeSnapshotClass",
            "Install external-snapshotter's CRDs and its snapshot controller.",
        ),
    ]
}

fn version(version: &Seen) -> Finding {
    let running = match version {
        Ok(version) => text(&version["gitVersion"]),
        Err(why) => return Cluster.skipped("Kubernetes' version", why),
    };
    let (major, minor) = major_and_minor(&chart::kube_version()).expect("the chart names its oldest Kubernetes");
    match major_and_minor(running) {
        Some(running_numbers) if running_numbers >= (major, minor) => Cluster.ok(format!("Kubernetes is {running}.")),
        Some(_) => Cluster.problem(
            format!("Kubernetes is {running}, and the chart refuses it."),
            format!("Upgrade the cluster to {major}.{minor} or later."),
        ),
        None => Cluster.notice(
            format!("Kubernetes calls its version {running:?}."),
            format!("Check that it is {major}.{minor} or later."),
        ),
    }
}

fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    Some((numbers.next()?, numbers.next()?))
}

fn own_crd(seen: &Observed, ours: &Value, installed: &Seen) -> Finding {
    let name = text(&ours["metadata"]["name"]);
    match installed {
        Err(why) => Cluster.skipped(&format!("the CRD {name}"), why),
        Ok(Value::Null) if services::has_release(seen) => {
            Cluster.problem(format!("The CRD {name} is missing."), APPLY_CRDS)
        }
        Ok(Value::Null) => Cluster
            .notice(format!("The CRD {name} is not installed yet."), "`helm install` adds it; don't pass --skip-crds."),
        Ok(crd) => match first_pruned_field(ours, &crd["spec"]) {
            None => Cluster.ok(format!("The CRD {name} has every field of this version.")),
            Some(field) => {
                Cluster.problem(format!("The CRD {name} is too old: the API server would drop {field}."), APPLY_CRDS)
            }
        },
    }
}

fn serves(discovery: &Seen, kind: Kind, companion: &str, cure: &str) -> Finding {
    let api = kind.api_version();
    let resources = match discovery {
        Ok(discovery) => items(&discovery["resources"]),
        Err(why) => return Cluster.skipped(api, why),
    };
    let mut missing = vec![kind.as_str(), companion];
    missing.retain(|kind| !resources.iter().any(|resource| resource["kind"] == *kind));
    if missing.is_empty() {
        return Cluster.ok(format!("{api} has {kind} and {companion}."));
    }
    Cluster.problem(format!("The cluster has no {} in {api}.", missing.join(" or ")), cure)
}
