//! Everything that the reconciler's watches have shown, indexed so that no event costs more on a larger site.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use falcon_api::{Kind, names};

use crate::observed::Observed;
use crate::view::{Change, Claim, Mirror, Object, Store};

#[derive(Default)]
pub struct Inventory {
    store: Store,
    /// By undotted Mirror name: those Mirrors, and whatever has their label or a name that they would use.
    /// So a Mirror sees a stranger that is in its way, and is woken when that goes.
    groups: BTreeMap<String, Vec<Object>>,
    /// By their subject's UID.
    warnings: BTreeMap<String, Vec<Object>>,
    /// By public path: the Mirrors that want it or still route it.
    paths: BTreeMap<String, Vec<Object>>,
}

impl Inventory {
    /// What to watch, with no selector: a stranger's object can have a child's name, and its pod can mount a clone.
    pub const KINDS: [Kind; 8] =
        [Kind::Mirror, Kind::Job, Kind::Pod, Kind::Claim, Kind::Snapshot, Kind::Deployment, Kind::Service, Kind::Route];

    /// Gives the Mirrors that may now need something done.
    pub fn apply(&mut self, change: Change) -> BTreeSet<String> {
        let (old, new) = self.store.apply(change);
        let mut woken = BTreeSet::new();
        for (object, present) in [(old, false), (new, true)] {
            let Some(object) = object else { continue };
            if let Object::Warning(warning) = &object {
                refile(&mut self.warnings, warning.subject.uid.clone(), &object, present);
            }
            if let Object::Mirror(mirror) = &object {
                woken.insert(mirror.name().to_owned());
                for path in paths_of(mirror) {
                    woken.extend(mirrors_in(self.paths.get(&path)).map(|rival| rival.name().to_owned()));
                    refile(&mut self.paths, path, &object, present);
                }
            }
            for group in groups_of(&object) {
                refile(&mut self.groups, group, &object, present);
            }
            let concerned = self.subject_of(&object).into_iter().flat_map(groups_of);
            woken.extend(
                concerned.flat_map(|group| mirrors_in(self.groups.get(&group))).map(|mirror| mirror.name().to_owned()),
            );
        }
        woken
    }

    fn subject_of<'a>(&'a self, object: &'a Object) -> Option<&'a Object> {
        let Object::Warning(warning) = object else { return Some(object) };
        let kind =
            [Kind::Claim, Kind::Pod, Kind::Job].into_iter().find(|kind| kind.as_str() == warning.subject.kind)?;
        self.store.get(kind, &warning.subject.name)
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.store.get(kind, name)
    }

    pub fn mirror(&self, name: &str) -> Option<Arc<Mirror>> {
        let Object::Mirror(mirror) = self.store.get(Kind::Mirror, name)? else { return None };
        Some(Arc::clone(mirror))
    }

    pub fn mirrors(&self) -> impl Iterator<Item = &Mirror> {
        self.store.all()
    }

    /// The PVCs that the Mirror owns, or that are kept for it.
    pub fn claims_of<'a>(&'a self, mirror: &'a Mirror) -> impl Iterator<Item = &'a Claim> {
        let group = self.groups.get(&names::undotted(mirror.name())).into_iter().flatten();
        group.filter_map(|object| if let Object::Claim(claim) = object { Some(&**claim) } else { None }).filter(
            |claim| {
                claim.meta.owner.as_ref() == Some(&mirror.meta.uid) || claim.kept_for.as_deref() == Some(mirror.name())
            },
        )
    }

    /// The start of a pass over one Mirror.
    pub fn observe(&self, name: &str) -> Option<Observed> {
        let mirror = self.mirror(name)?;
        let group = self.groups.get(&names::undotted(name)).into_iter().flatten();
        let mut objects: Vec<_> = group.filter(|object| object.meta().kind != Kind::Mirror).cloned().collect();
        let latest_warning = |object: &Object| {
            self.warnings.get(&object.meta().uid)?.iter().max_by_key(|warning| warning.meta().revision()).cloned()
        };
        objects.extend(objects.iter().filter_map(latest_warning).collect::<Vec<_>>());
        Some(Observed::new(Arc::clone(&mirror), objects, self.lost_paths(&mirror)))
    }

    /// A canonical path wins, then the alias that is already routed, then the older Mirror.
    fn lost_paths(&self, mirror: &Mirror) -> BTreeMap<String, String> {
        let lost = |path: String| {
            let winner = mirrors_in(self.paths.get(&path)).min_by_key(|rival| {
                let canonical = names::canonical_path(rival.name()) == path;
                (!canonical, !routed_paths(rival).any(|routed| *routed == path), rival.meta.created_at, rival.name())
            })?;
            (winner.name() != mirror.name()).then(|| (path, winner.name().to_owned()))
        };
        paths_of(mirror).into_iter().filter_map(lost).collect()
    }
}

fn refile(index: &mut BTreeMap<String, Vec<Object>>, key: String, object: &Object, present: bool) {
    let mut filed = index.remove(&key).unwrap_or_default();
    filed.retain(|other| !other.is(object.meta().kind, &object.meta().name));
    filed.extend(present.then(|| object.clone()));
    if !filed.is_empty() {
        index.insert(key, filed);
    }
}

fn mirrors_in(objects: Option<&Vec<Object>>) -> impl Iterator<Item = &Mirror> {
    objects
        .into_iter()
        .flatten()
        .filter_map(|object| if let Object::Mirror(mirror) = object { Some(&**mirror) } else { None })
}

fn groups_of(object: &Object) -> BTreeSet<String> {
    let meta = object.meta();
    let children: Vec<&String> = match object {
        Object::Mirror(_) => return BTreeSet::from([names::undotted(&meta.name)]),
        Object::Warning(_) => return BTreeSet::new(),
        // Anybody's pod that mounts a clone, or PVC made from a snapshot, keeps it from being deleted.
        Object::Pod(pod) => pod.claims.iter().collect(),
        Object::Claim(claim) => claim.source.iter().chain([&meta.name]).collect(),
        _ => vec![&meta.name],
    };
    let by_name = children.into_iter().filter_map(|child| names::mirror_of(child));
    by_name.chain(meta.mirror.as_deref()).map(names::undotted).collect()
}

fn routed_paths(mirror: &Mirror) -> impl Iterator<Item = &String> {
    mirror.status.listing.iter().flat_map(|listing| &listing.aliases).map(|alias| &alias.path)
}

fn paths_of(mirror: &Mirror) -> BTreeSet<String> {
    let publish = mirror.spec.as_ref().ok().map(|spec| &spec.publish).filter(|publish| publish.wants_route());
    let wanted = publish.iter().flat_map(|publish| &publish.aliases).map(|alias| &alias.listed.path);
    let canonical =
        (publish.is_some() || mirror.status.listing.is_some()).then(|| names::canonical_path(mirror.name()));
    wanted.chain(routed_paths(mirror)).cloned().chain(canonical).collect()
}
