//! Holds back every write while the Go Falcon may still be acting, or the installed CRD would drop our fields.

use std::collections::BTreeSet;

use falcon_api::Kind;
use falcon_api::generated::{self, first_pruned_field};
use falcon_api::names::{self, component, label};
use falcon_api::object::part;
use futures::{Stream, StreamExt, stream};
use tracing::{info, warn};

use crate::Cluster;
use crate::watch::{Selection, Update};

#[derive(Default)]
struct Seen {
    listed: BTreeSet<Kind>,
    go_pods: BTreeSet<String>,
    pruned_field: Option<String>,
    reported: Option<String>,
}

/// Whether writing is allowed, each time that may have changed. It isn't before the first item. Never ends.
pub fn permission(cluster: &Cluster) -> impl Stream<Item = bool> + Unpin + 'static {
    // Other charts call their pods "controller" too, so the name counts: ours, which `nameOverride` may have changed.
    let app = std::env::var("FALCON_APP_NAME").unwrap_or_else(|_| label::NAME_VALUE.into());
    let selector =
        format!("{}={},{} in ({},{app})", label::COMPONENT, component::GO_CONTROLLER, label::NAME, label::NAME_VALUE);
    let pods = Selection::all(Kind::Pod).labels(&selector).fields("status.phase!=Succeeded,status.phase!=Failed");
    let crd = Selection::all(Kind::Crd).fields(&format!("metadata.name={}", names::CRD));
    let updates = stream::select(
        cluster.watch(pods.lasting()).map(|update| (Kind::Pod, update)),
        cluster.watch(crd.lasting()).map(|update| (Kind::Crd, update)),
    );
    let mut seen = Seen::default();
    updates.map(move |(kind, update)| seen.take(kind, update))
}

impl Seen {
    fn take(&mut self, kind: Kind, update: Update) -> bool {
        match (kind, update) {
            (_, Update::Listed) => drop(self.listed.insert(kind)),
            (Kind::Pod, Update::Put(pod)) => drop(self.go_pods.insert(pod.name().into())),
            (Kind::Pod, Update::Remove(name)) => drop(self.go_pods.remove(&name)),
            (_, Update::Put(crd)) => self.pruned_field = first_pruned_field(&generated::crd(), &part(&crd.spec)),
            (_, Update::Remove(_)) => {}
        }
        let obstacle = self.obstacle();
        if obstacle != self.reported {
            match &obstacle {
                Some(why) => warn!(why, "writing nothing"),
                None => info!("writing again"),
            }
            self.reported = obstacle;
        }
        self.listed.len() == 2 && self.reported.is_none()
    }

    fn obstacle(&self) -> Option<String> {
        let pod =
            self.go_pods.first().map(|pod| format!("the Go Falcon's pod {pod} still exists; remove its Deployment"));
        let cure = "apply the chart's crds/ with `kubectl apply --server-side --force-conflicts`";
        pod.or_else(|| Some(format!("the installed CRD {} lacks {}; {cure}", names::CRD, self.pruned_field.as_ref()?)))
    }
}
