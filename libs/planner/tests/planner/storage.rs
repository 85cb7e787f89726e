//! The sync volume, retention, kept Jobs, and the order of deletion.

use falcon_api::Kind::*;
use falcon_testkit::objects::*;
use falcon_testkit::rows;
use falcon_testkit::specs::{cache, patched};
use serde_json::{Value, json};

use crate::scene::Scene;
use crate::stages::*;

const SYNC: &str = "debian-sync";
const SIZE: &str = "spec/resources/requests/storage";
const KEPT_FOR: &str = "metadata/labels/mirrors.zjusct.io~1kept-for";

fn sized(scene: Scene, size: &str) -> Scene {
    scene.spec(json!({"storage": {"pvcTemplate": {"resources": {"requests": {"storage": size}}}}})).pass()
}

fn keeping(scene: Scene) -> Scene {
    scene.spec(json!({"storage": {"keepOnDelete": true}}))
}

fn kept_claim(mirror: &str) -> Value {
    patched(
        sync_claim(),
        json!({"metadata": {"ownerReferences": [], "labels": {"mirrors.zjusct.io/kept-for": mirror}}}),
    )
}

/// Generation 100 is one more than the default retention keeps.
fn surplus() -> Scene {
    served()
        .put(ready_snapshot(200))
        .put(ready_snapshot(300))
        .put(bound_clone(300))
        .pod_goes("server-100")
        .remove(Deployment, HTTP)
        .status(json!({"generations": null, "activePVC": "debian-snap-300", "activeSnapshot": "debian-snap-300",
            "lastSnapshot": {"name": "debian-snap-300", "queuedAt": time(300)}}))
        .put(serving(&[300]).get(Deployment, HTTP))
}

fn visitor(claim: &str) -> Value {
    patched(stranger(Pod, "visitor"), json!({"spec": mounting(claim), "status": {"phase": "Succeeded"}}))
}

fn with_jobs(keep: i32) -> Scene {
    let jobs = [complete_job(100), failed_job(200, "Error"), complete_job(300)];
    jobs.into_iter().fold(served(), Scene::put).spec(json!({"sync": {"keepJobs": keep}})).pass()
}

/// Being deleted, with its workloads gone.
fn stopped(scene: Scene) -> Scene {
    scene.deleted().remove(Deployment, HTTP).pod_goes("server-100")
}

rows! {
    the_first_run_creates_the_volume: accepted().remove(Claim, SYNC).pass()
        .wrote(&["create Claim debian-sync", "create Job debian-sync-900"]);
    an_empty_volume_is_never_made_for_a_snapshot: running().succeeds().remove(Claim, SYNC).pass().wrote(&[])
        .reports("Degraded=True/VolumeUnavailable", SYNC);
    a_strangers_volume_is_never_written: accepted().put(stranger(Claim, SYNC)).pass().wrote(&[])
        .reports("Degraded=True/DerivedResourceInvalid", SYNC);
    a_missing_class_is_named: served().edit(Claim, SYNC, json!({"status": {"phase": "Pending"}}))
        .put(warning(Claim, SYNC, "not found")).pass().reports("Degraded=True/VolumeUnavailable", "StorageClass sync");
    a_larger_request_expands: sized(served(), "2Gi").wrote(&["patch Claim debian-sync"]).shows(Claim, SYNC, SIZE, "2Gi")
        .emitted(&["VolumeExpanded"]);
    a_respelled_one_does_nothing: sized(served(), "1024Mi").wrote(&[]).not_degraded();
    a_smaller_one_is_reported: sized(served(), "1023Mi").wrote(&[]).reports("Degraded=True/VolumeShrinkIgnored", "1Gi");
    an_unbound_claim_is_not_expanded: sized(served().edit(Claim, SYNC, json!({"status": null})), "2Gi").wrote(&[]);
    nor_one_that_is_being_snapshotted: sized(snapshotting(), "2Gi").wrote(&[]);
    a_refused_expansion_is_reported: sized(served().refusing(Claim, false), "2Gi")
        .reports("Degraded=True/DerivedResourceInvalid", SYNC);
    a_cache_expands: sized(Scene::new("debian", cache()).pass()
        .edit(Claim, "debian-cache", json!({"status": {"phase": "Bound"}})), "2Gi").wrote(&["patch Claim debian-cache"]);
    a_clone_has_its_snapshots_size: sized(holding(&[100]), "5Gi").shows(Claim, "debian-snap-100", SIZE, "1Gi");
    or_else_the_sources_size_when_it_was_cut: sized(snapshotting()
        .put(reporting("inspector", "inspect", INSPECTION, json!({"sizeBytes": 1, "measure": "Walk"})))
        .edit(Snapshot, "debian-snap-900", json!({"status": {"readyToUse": true, "restoreSize": "0"}}))
        .edit(Claim, SYNC, json!({"status": {"capacity": {"storage": "5Gi"}}})), "5Gi")
        .shows(Claim, "debian-snap-900", SIZE, "1Gi");
    only_the_sync_claim_has_the_volume_name: accepted().remove(Claim, SYNC).remove(Claim, "debian-snap-100")
        .spec(json!({"storage": {"pvcTemplate": {"volumeName": "pv"}}})).pass()
        .shows(Claim, SYNC, "spec/volumeName", "pv").shows(Claim, "debian-snap-100", "spec/volumeName", ());
    keeping_swaps_the_owner_for_a_label: keeping(served()).pass().shows(Claim, SYNC, KEPT_FOR, "debian")
        .shows(Claim, SYNC, "metadata/ownerReferences", json!([]));
    a_kept_volume_is_adopted: served().put(kept_claim("debian")).pass().shows(Claim, SYNC, KEPT_FOR, ())
        .shows(Claim, SYNC, "metadata/ownerReferences/0/uid", "uid-debian");
    but_only_by_its_name: accepted().put(kept_claim("other")).pass().wrote(&[]);

    retention_drops_the_clone_and_then_the_snapshot: surplus().pass()
        .wrote(&["delete Claim debian-snap-100", "delete Snapshot debian-snap-100"]).emitted(&["GenerationPruned"]);
    retention_2_keeps_three: surplus().spec(json!({"storage": {"retention": 2}})).pass().wrote(&[]);
    a_draining_pod_keeps_its_generation: surplus().put(server_pod(100)).pass().wrote(&[]);
    so_does_one_that_the_cache_lacks: surplus().put(server_pod(100)).unseen(Pod, "server-100").pass().wrote(&[]);
    so_does_anybodys_pod: surplus().put(visitor("debian-snap-100")).pass().wrote(&[]);
    anybodys_clone_keeps_the_snapshot: surplus()
        .put(patched(stranger(Claim, "copy"), json!({"spec": bound_clone(100)["spec"]}))).pass()
        .wrote(&["delete Claim debian-snap-100"]);
    the_active_generation_stays_however_old: surplus()
        .status(json!({"activePVC": "debian-snap-100", "activeSnapshot": "debian-snap-100"}))
        .edit(Deployment, HTTP, json!({"status": {"replicas": 2}})).pass().wrote(&[]);
    an_invalid_spec_prunes_nothing: surplus().made_invalid().pass().wrote(&[]);
    a_strangers_snapshot_is_not_pruned: served().put(stranger(Snapshot, "debian-snap-50")).pass().wrote(&[]);
    a_sync_only_mirror_is_pruned_too: holding(&[100, 200, 300]).spec(json!({"publish": null})).pass()
        .wrote(&["delete Snapshot debian-snap-100"]);
    three_jobs_of_three_stay: with_jobs(3).wrote(&[]);
    the_oldest_job_goes_whatever_its_result: with_jobs(2).wrote(&["delete Job debian-sync-100"]);
    zero_keeps_no_job: with_jobs(0)
        .wrote(&["delete Job debian-sync-300", "delete Job debian-sync-200", "delete Job debian-sync-100"]);
    but_the_current_runs: snapshotting().spec(json!({"sync": {"keepJobs": 0}})).pass().wrote(&[]);

    deletion_stops_workloads_first: running().deleted().pass()
        .wrote(&["stop Job debian-sync-900", "stop Deployment debian-publish-http"])
        .reports("Ready=False/Deleting", "");
    it_waits_for_pods: stopped(served()).put(server_pod(100)).unseen(Pod, "server-100").pass().wrote(&[])
        .reports("Progressing=True/Deleting", "Pod server-100");
    then_clones_snapshots_and_the_sync_volume: stopped(served()).pass()
        .wrote(&["delete Claim debian-snap-100", "delete Snapshot debian-snap-100", "delete Claim debian-sync"])
        .shows(Mirror, "debian", "metadata/finalizers", json!([]));
    snapshots_go_one_at_a_time: stopped(served()).put(ready_snapshot(200))
        .edit(Snapshot, "debian-snap-100", json!({"metadata": {"deletionTimestamp": time(1000)}})).pass()
        .wrote(&["delete Claim debian-snap-100"]);
    a_visitor_holds_it_up: stopped(served()).put(visitor("debian-snap-100")).pass().wrote(&[])
        .reports("Progressing=True/Deleting", "Pod visitor");
    a_kept_volume_stays_even_if_the_spec_is_invalid: keeping(stopped(served())).made_invalid().pass()
        .wrote(&["patch Claim debian-sync", "delete Claim debian-snap-100", "delete Snapshot debian-snap-100"])
        .shows(Mirror, "debian", "metadata/finalizers", json!([]));
    orphaning_deletes_nothing: served().deleted()
        .edit_mirror(json!({"metadata": {"finalizers": ["mirrors.zjusct.io/storage-cleanup", "orphan"]}})).pass()
        .wrote(&[]).shows(Mirror, "debian", "metadata/finalizers", json!(["orphan"]));
}

#[test]
fn two_refused_deletions_are_each_tried_once_and_reported() {
    let scene = served().put(ready_snapshot(50)).put(ready_snapshot(60)).refusing(Snapshot, false).pass();
    scene
        .reports("Degraded=True/DerivedResourceInvalid", "debian-snap-50")
        .reports("Degraded=True/DerivedResourceInvalid", "debian-snap-60");
}

#[test]
fn an_orphaned_server_doesnt_hold_up_deletion() {
    let scene = Scene::new("debian", falcon_testkit::specs::synced()).pass().put(server_pod(100)).deleted().pass();
    scene.shows(Mirror, "debian", "metadata/finalizers", json!([]));
}

#[test]
fn a_profile_keeps_the_volume_of_an_invalid_mirror_too() {
    use falcon_planner::{Change, Object};
    let mut resolver = falcon_planner::view::Resolver::default();
    let profile = patched(stranger(Profile, "keep"), json!({"spec": {"storage": {"keepOnDelete": true}}}));
    resolver.apply(Change::Put(decode(&profile)));
    let Object::Mirror(invalid) = decode(&mirror("debian", json!({"profiles": ["keep", "gone"]}))) else {
        unreachable!()
    };
    assert!(resolver.resolved(invalid).keep_on_delete);
}

#[test]
fn a_resolver_without_pod_templates_keeps_none_from_a_mirror_or_its_profile() {
    use falcon_planner::view::Resolver;
    use falcon_planner::{Change, Object};
    let profile = patched(stranger(Profile, "all"), json!({"spec": falcon_testkit::specs::synced()}));
    for spec in [falcon_testkit::specs::synced(), json!({"profiles": ["all"]})] {
        let template_by = |mut resolver: Resolver| {
            resolver.apply(Change::Put(decode(&profile)));
            let Object::Mirror(mirror) = decode(&mirror("debian", spec.clone())) else { unreachable!() };
            resolver.resolved(mirror).synced().unwrap().pod_template.unpack()
        };
        assert!(template_by(Resolver::default()).is_object());
        assert!(template_by(Resolver::without_pod_templates()).is_null());
    }
}
