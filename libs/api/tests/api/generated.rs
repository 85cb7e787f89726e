//! The committed CRD and reference, and the check of an installed CRD.

use std::path::Path;

use falcon_api::generated::{crd, files, first_pruned_field};
use falcon_testkit::rows;
use serde_json::json;

use crate::with;

#[test]
fn the_committed_files_are_current() {
    for (path, content) in files() {
        let committed = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path));
        assert!(committed.unwrap() == content, "{path} is out of date; run `make generate`");
    }
}

fn pruned_without(parent: &str, field: &str) -> Option<String> {
    let mut spec = crd()["spec"].take();
    let fields = spec.pointer_mut(&format!("/versions/0/schema/openAPIV3Schema/properties/{parent}/properties"));
    fields.unwrap().as_object_mut().unwrap().remove(field).unwrap();
    first_pruned_field(&crd(), &spec)
}

rows! {
    kubectl_apply_can_store_the_crd: assert!(crd().to_string().len() < 256 * 1024);
    our_own_crd_prunes_nothing: assert_eq!(first_pruned_field(&crd(), &crd()["spec"]), None);
    a_newer_crd_prunes_nothing: assert_eq!(
        first_pruned_field(&crd(), &with(
            crd()["spec"].take(), "versions.0.schema.openAPIV3Schema.properties.spec.properties.new", json!({}))),
        None);
    a_missing_field_is_named:
        assert_eq!(pruned_without("status/properties/currentSync", "jobUID").unwrap(), "status.currentSync.jobUID");
    a_missing_field_of_a_list_is_named: assert_eq!(
        pruned_without("status/properties/generations/items", "snapshot").unwrap(), "status.generations[].snapshot");
    another_version_prunes_everything:
        assert_eq!(first_pruned_field(&crd(), &with(crd()["spec"].take(), "versions.0.name", "v2")).unwrap(), "spec");
}
