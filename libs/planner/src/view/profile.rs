use std::collections::BTreeMap;
use std::sync::Arc;

use falcon_api::json::Packed;
use falcon_api::object::part;
use falcon_api::{Kind, Profiles, RawObject, profiles, resolve};
use serde_json::Value;

use super::{Change, Meta, Mirror, Object};

#[derive(Clone, Debug)]
pub struct Profile {
    pub meta: Meta,
    pub spec: Packed,
}

impl Profile {
    pub(super) fn decode(meta: Meta, raw: &RawObject) -> Profile {
        Profile { meta, spec: Packed::new(&part(&raw.spec)) }
    }
}

/// Stands between the watches and a planner, which sees a change to a profile as a change to each Mirror that names it.
#[derive(Default)]
pub struct Resolver {
    profiles: Profiles,
    users: BTreeMap<String, Arc<Mirror>>,
    forgets_pod_templates: bool,
}

impl Resolver {
    /// For whoever renders no pod.
    pub fn without_pod_templates() -> Resolver {
        Resolver { forgets_pod_templates: true, ..Resolver::default() }
    }

    pub fn profiles(&self) -> &Profiles {
        &self.profiles
    }

    pub fn apply(&mut self, change: Change) -> Vec<Change> {
        let profile = match change {
            Change::Put(Object::Profile(profile)) => {
                let old = self.profiles.insert(profile.meta.name.clone(), profile.spec.clone());
                (old.as_ref() != Some(&profile.spec)).then(|| profile.meta.name.clone())
            }
            Change::Remove(Kind::Profile, name) => self.profiles.remove(&name).map(|_| name),
            Change::Put(Object::Mirror(mirror)) => {
                let mirror = self.resolved(mirror);
                match mirror.written {
                    Some(_) => self.users.insert(mirror.name().into(), Arc::clone(&mirror)),
                    None => self.users.remove(mirror.name()),
                };
                return vec![Change::Put(Object::Mirror(mirror))];
            }
            Change::Remove(Kind::Mirror, ref name) => {
                self.users.remove(name);
                return vec![change];
            }
            other => return vec![other],
        };
        let Some(profile) = profile else { return Vec::new() };
        let names_it = |mirror: &&Arc<Mirror>| {
            mirror.written.iter().any(|spec| profiles::names(&spec.unpack()).any(|name| name == profile))
        };
        let affected: Vec<_> = self.users.values().filter(names_it).cloned().collect();
        affected.into_iter().flat_map(|mirror| self.apply(Change::Put(Object::Mirror(mirror)))).collect()
    }

    /// Also for a Mirror that came as a reply, and not through a watch.
    pub fn resolved(&self, mut mirror: Arc<Mirror>) -> Arc<Mirror> {
        if let Some(written) = mirror.written.as_ref().map(Packed::unpack) {
            self.merge_profiles(Arc::make_mut(&mut mirror), &written);
        }
        if self.forgets_pod_templates
            && let Ok(spec) = &mut Arc::make_mut(&mut mirror).spec
        {
            spec.forget_pod_templates();
        }
        mirror
    }

    fn merge_profiles(&self, mirror: &mut Mirror, written: &Value) {
        mirror.spec = resolve(mirror.name(), written, &mirror.status, &self.profiles);
        // Of an invalid Mirror too, and with some profiles missing: the flag is what protects its data.
        let layers = profiles::names(written).filter_map(|name| self.profiles.get(name)).map(Packed::unpack);
        let asks_to_keep =
            || layers.chain([written.clone()]).filter_map(|layer| layer["storage"]["keepOnDelete"].as_bool()).last();
        mirror.keep_on_delete =
            mirror.spec.as_ref().map_or_else(|_| asks_to_keep() == Some(true), |spec| spec.keep_on_delete);
    }
}
