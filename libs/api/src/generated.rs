//! The files that are made from these types and committed: the chart's CRD and the field reference.

use std::fmt::Write;

use kube::CustomResourceExt;
use serde_json::{Value, json};

use crate::json::items;
use crate::merge::DIRECTIVE;
use crate::status::Classes;
use crate::{Kind, Mirror, Reason, names};

const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

/// Each file's path from the repository's root, and its content.
pub fn files() -> [(&'static str, String); 3] {
    let crd = crd();
    let yaml = |crd: &Value| {
        let yaml = serde_saphyr::to_string(crd).expect("any JSON value is valid YAML");
        format!("# Made by `make generate` from libs/api.\n{yaml}")
    };
    [
        ("charts/falcon/crds/mirrors.yaml", yaml(&crd)),
        ("charts/falcon/crds/mirrorprofiles.yaml", yaml(&profile_crd())),
        ("docs/reference.md", reference(crd.pointer(SCHEMA).expect("the CRD has one version"))),
    ]
}

pub fn crd() -> Value {
    let mut crd = serde_json::to_value(Mirror::crd()).expect("a CRD has only string keys");
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = json!([
        {"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"},
        {"name": "Active PVC", "type": "string", "jsonPath": ".status.activePVC"},
        {"name": "Last Sync", "type": "date", "jsonPath": ".status.lastSync.finishedAt"},
        {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        {"name": "Phase", "type": "string", "jsonPath": ".status.sync.phase", "priority": 1},
        {"name": "Degraded", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Degraded\")].reason", "priority": 1},
    ]);
    let schema = crd.pointer_mut(SCHEMA).expect("the CRD has one version");
    tidy(schema);
    allow_directives(&mut schema["properties"]["spec"]["properties"]);
    schema["x-kubernetes-validations"] = Classes::default().by_field().map(|(field, _)| frozen(field)).into();
    crd
}

/// A Mirror's spec, less what only a Mirror may have.
pub fn profile_crd() -> Value {
    let mut crd = crd();
    let mut spec = crd.pointer(SCHEMA).map(|schema| schema["properties"]["spec"].clone()).unwrap_or_default();
    spec["properties"]
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|name, _| name != "profiles" && name != "trigger"));
    spec["description"] = json!(
        "Any part of a Mirror's spec. {{name}} stands for the Mirror's name, and {{upstream}} in an env value for its upstream."
    );
    crd["metadata"]["name"] = json!(names::PROFILE_CRD);
    crd["spec"]["names"] =
        json!({"kind": Kind::Profile.as_str(), "plural": Kind::Profile.plural(), "singular": "mirrorprofile"});
    let description = "Settings that Mirrors share by naming it in spec.profiles.";
    let schema =
        json!({"type": "object", "description": description, "required": ["spec"], "properties": {"spec": spec}});
    let version = crd["spec"]["versions"][0]["name"].clone();
    crd["spec"]["versions"] =
        json!([{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]);
    crd
}

/// Without this, the API server would drop or refuse a `$patch` outside a template.
fn allow_directives(fields: &mut Value) {
    for field in fields.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Some(inner) = field.get_mut("properties") {
            allow_directives(inner);
            inner[DIRECTIVE] = json!({"type": "string", "enum": ["delete", "replace"], "description": "Removes or replaces what the profiles set here."});
        }
    }
}

/// On the root, so that removing a field, or all of `storage`, counts as changing it.
fn frozen(field: &str) -> Value {
    // Spelled with `has`: the API server can't bound the cost of CEL's optional syntax, and refuses the CRD.
    let [old, new] = ["oldSelf.spec.storage", "self.spec.storage"]
        .map(|storage| format!("(has({storage}) && has({storage}.{field}) ? {storage}.{field} : '')"));
    let may_be_filled_in = if field == "publishStorageClassName" { format!(" || {old} == ''") } else { String::new() };
    // A profile may take the field over, and `resolve` then keeps the accepted class. So it may also be written again.
    let left_to_profiles =
        format!("(has(self.spec.profiles) && {new} == '') || (has(oldSelf.spec.profiles) && {old} == '')");
    json!({
        "rule": format!("!has(oldSelf.status) || !has(oldSelf.status.storageClassFingerprint) || {new} == {old}{may_be_filled_in} || {left_to_profiles}"),
        "fieldPath": format!(".spec.storage.{field}"),
        "message": "frozen once the Mirror is accepted; to change it, delete the Mirror and create it again",
    })
}

/// Lets the API server drop nulls, and joins descriptions that were wrapped as comments.
fn tidy(schema: &mut Value) {
    let Some(node) = schema.as_object_mut() else { return };
    node.remove("nullable");
    node.remove("default");
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    node.get_mut("items").into_iter().for_each(tidy);
    node.get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|map| map.values_mut())
        .for_each(tidy);
}

/// Every field below `schema`, parents first, with its path.
fn fields<'a>(path: &str, schema: &'a Value, found: &mut Vec<(String, &'a Value)>) {
    if schema["type"] == "array" {
        return fields(&format!("{path}[]"), &schema["items"], found);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
        found.push((path.clone(), field));
        fields(&path, field, found);
    }
}

/// The first field of the CRD `ours` that the API server would drop under an installed one with this `spec`.
pub fn first_pruned_field(ours: &Value, installed_spec: &Value) -> Option<String> {
    let version = items(&installed_spec["versions"])
        .iter()
        .find(|version| version["name"] == ours["spec"]["versions"][0]["name"]);
    let (mut wanted, mut present) = (Vec::new(), Vec::new());
    fields("", ours.pointer(SCHEMA)?, &mut wanted);
    fields("", version.map_or(&Value::Null, |version| &version["schema"]["openAPIV3Schema"]), &mut present);
    wanted.into_iter().map(|(path, _)| path).find(|path| !present.iter().any(|(other, _)| other == path))
}

fn reference(schema: &Value) -> String {
    let mut page = String::from("<!-- Made by `make generate` from libs/api. -->\n\n# Mirror reference\n\n");
    page += "`apiVersion: mirrors.zjusct.io/v1alpha1`, `kind: Mirror`. [Lifecycle](lifecycle.md) explains how the fields work together.\n";
    for part in ["spec", "status"] {
        let node = &schema["properties"][part];
        let _ = write!(
            page,
            "\n## {part}\n\n{}\n\n| field | type | meaning |\n|---|---|---|\n",
            text(&node["description"])
        );
        let mut found = Vec::new();
        fields("", node, &mut found);
        for (path, field) in found.into_iter().filter(|(path, _)| !path.ends_with(DIRECTIVE)) {
            let _ = writeln!(page, "| `{path}` | {} | {} |", type_of(field), text(&field["description"]));
        }
    }
    page += "\n## Reasons\n\nThese appear in conditions, in `status.sync.reason` and in Events.\n\n| reason | meaning |\n|---|---|\n";
    for reason in Reason::ALL {
        let _ = writeln!(page, "| `{reason}` | {} |", reason.meaning());
    }
    page
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn type_of(field: &Value) -> String {
    let choices: Vec<_> = items(&field["enum"]).iter().map(|choice| format!("`{}`", text(choice))).collect();
    let number = |key: &str| field[key].as_f64();
    match (text(&field["type"]), number("minimum"), number("maximum").or(number("maxItems"))) {
        _ if !choices.is_empty() => choices.join(", "),
        _ if field["format"] == "date-time" => "time".into(),
        ("array", _, Some(most)) => format!("list, at most {most}"),
        ("array", ..) => "list".into(),
        (kind, Some(least), Some(most)) => format!("{kind}, {least} to {most}"),
        (kind, Some(least), None) => format!("{kind}, at least {least}"),
        (kind, ..) => kind.into(),
    }
}
