//! The one way to open a watch: it retries for ever, and turns each new list into the changes since the last.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use falcon_api::{Kind, RawObject};
use falcon_planner::view::Resolver;
use falcon_planner::{Change, Object};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use kube::Api;
use kube::runtime::watcher::{self, Event};
use tokio::time::{Instant, sleep_until, timeout};
use tracing::warn;

use crate::connection::Connection;
use crate::{Cluster, clock};

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// A watch that has lasted this long was healthy, even if it was quiet.
const HEALTHY_AFTER: Duration = Duration::from_mins(1);
/// kube gives a list no deadline.
const PAGE_TIMEOUT: Duration = Duration::from_mins(2);
/// Bounds the memory of a relist: a page is held as text and as objects at once.
const PAGE_SIZE: u32 = 25;
/// Changes that have arrived together are taken together, and planned for once.
const MAX_BATCH: usize = 64;

/// Which objects of a kind to watch, in the instance's namespace unless the kind has none.
#[derive(Clone)]
pub struct Selection {
    kind: Kind,
    config: watcher::Config,
    connection: Connection,
}

impl Selection {
    pub fn all(kind: Kind) -> Selection {
        Selection { kind, config: watcher::Config::default().page_size(PAGE_SIZE), connection: Connection::Own }
    }

    pub fn labels(self, selector: &str) -> Selection {
        Selection { config: self.config.labels(selector), ..self }
    }

    pub fn fields(self, selector: &str) -> Selection {
        Selection { config: self.config.fields(selector), ..self }
    }

    /// For the few watches that last as long as the service.
    pub(crate) fn lasting(self) -> Selection {
        Selection { connection: Connection::Shared, ..self }
    }
}

pub enum Update {
    Put(Box<RawObject>),
    Remove(String),
    /// Everything that exists has been put. It comes again after each relist.
    Listed,
}

enum Decoded {
    Change(Option<Change>),
    Listed(Kind),
}

/// What several watches have reported since the last batch.
pub struct Batch {
    pub changes: Vec<Change>,
    /// Every watch has listed. Until then, a cache only looks empty.
    pub listed: bool,
}

impl Cluster {
    /// Never ends.
    pub fn watch(&self, selection: Selection) -> BoxStream<'static, Update> {
        let watch = Watch {
            events: open(self, &selection),
            cluster: self.clone(),
            selection,
            known: BTreeSet::new(),
            unlisted: None,
            failures: 0,
            failed_at: Instant::now(),
        };
        let batches = stream::unfold(watch, async |mut watch| Some((stream::iter(watch.next().await), watch)));
        batches.flatten().boxed()
    }

    /// For the service that renders pods. It must come before [`Cluster::changes`].
    pub fn keep_pod_templates(&self) {
        self.api.resolver.update(|resolver| *resolver = Resolver::default());
    }

    /// One watch for each selection, as planners take them: Mirrors come with their profiles merged. Never ends.
    pub fn changes(
        &self,
        selections: impl IntoIterator<Item = Selection>,
    ) -> impl Stream<Item = Batch> + Unpin + 'static {
        let mut waiting = BTreeSet::new();
        let api = Arc::clone(&self.api);
        let mut selections = Vec::from_iter(selections);
        if selections.iter().any(|selection| selection.kind == Kind::Mirror) {
            selections.push(Selection::all(Kind::Profile));
        }
        let watches = selections.into_iter().map(|selection| {
            let kind = selection.kind;
            waiting.insert(kind);
            // Decoded one by one, as a view takes a fraction of the memory.
            self.watch(selection.lasting()).map(move |update| match update {
                Update::Put(raw) => Decoded::Change(Object::decode(kind, &raw).map(Change::Put)),
                Update::Remove(name) => Decoded::Change(Some(Change::Remove(kind, name))),
                Update::Listed => Decoded::Listed(kind),
            })
        });
        stream::select_all(watches).ready_chunks(MAX_BATCH).map(move |updates| {
            let mut changes = Vec::new();
            for update in updates {
                match update {
                    Decoded::Change(change) => changes.extend(change),
                    Decoded::Listed(kind) => drop(waiting.remove(&kind)),
                }
            }
            let changes =
                api.resolver.update(|resolver| changes.into_iter().flat_map(|change| resolver.apply(change)).collect());
            Batch { changes, listed: waiting.is_empty() }
        })
    }
}

type Events = BoxStream<'static, watcher::Result<Event<RawObject>>>;

fn open(cluster: &Cluster, selection: &Selection) -> Events {
    let resource = selection.kind.resource();
    let client = cluster.client_with(selection.connection);
    let api = match selection.kind {
        Kind::Crd | Kind::Volume | Kind::SnapshotContent => Api::all_with(client, &resource),
        _ => Api::namespaced_with(client, cluster.namespace(), &resource),
    };
    watcher::watcher(api, selection.config.clone()).boxed()
}

struct Watch {
    cluster: Cluster,
    selection: Selection,
    events: Events,
    known: BTreeSet<String>,
    /// During a list: the known names that it hasn't shown yet.
    unlisted: Option<BTreeSet<String>>,
    failures: u32,
    failed_at: Instant,
}

impl Watch {
    async fn next(&mut self) -> Vec<Update> {
        let event = match self.unlisted {
            Some(_) => timeout(PAGE_TIMEOUT, self.events.next()).await.ok().flatten(),
            None => self.events.next().await,
        };
        match event {
            Some(Ok(event)) => return self.translate(event),
            Some(Err(error)) => self.back_off(explain(self.selection.kind, &error)).await,
            None => {
                self.events = open(&self.cluster, &self.selection);
                self.back_off("the list got no reply".into()).await;
            }
        }
        Vec::new()
    }

    fn translate(&mut self, event: Event<RawObject>) -> Vec<Update> {
        match event {
            Event::Init => {
                self.unlisted = Some(self.known.clone());
                Vec::new()
            }
            Event::InitApply(object) | Event::Apply(object) => {
                self.unlisted.as_mut().map(|unlisted| unlisted.remove(object.name()));
                self.known.insert(object.name().into());
                vec![Update::Put(Box::new(object))]
            }
            Event::Delete(object) => self.known.take(object.name()).map(Update::Remove).into_iter().collect(),
            Event::InitDone => {
                let gone = self.unlisted.take().unwrap_or_default();
                self.known.retain(|name| !gone.contains(name));
                gone.into_iter().map(Update::Remove).chain([Update::Listed]).collect()
            }
        }
    }

    async fn back_off(&mut self, error: String) {
        let resource = self.selection.kind.plural();
        self.cluster.api.watch_errors.get_or_create(&[("resource", resource)]).inc();
        self.failures = if self.failed_at.elapsed() > HEALTHY_AFTER { 0 } else { self.failures + 1 };
        self.failed_at = Instant::now();
        // One break is routine: the API server expires old watches.
        if self.failures > 0 {
            warn!(resource, error, "watch failed");
        }
        sleep_until(self.failed_at + clock::backoff(self.failures, LONGEST_BACKOFF)).await;
    }
}

fn explain(kind: Kind, error: &watcher::Error) -> String {
    match error {
        watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404 => {
            format!(
                "the cluster has no {kind} in {}; install that CRD, and Falcon goes on by itself",
                kind.api_version()
            )
        }
        watcher::Error::InitialListFailed(kube::Error::Api(status))
        | watcher::Error::WatchStartFailed(kube::Error::Api(status)) => status.message.clone(),
        other => other.to_string(),
    }
}
