//! Sends a planner's requests to the API server, and sorts what comes back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use falcon_api::names::{FIELD_MANAGER, label};
use falcon_api::{Kind, RawObject};
use falcon_planner::request::Verb;
use falcon_planner::view::{Meta, Resolver};
use falcon_planner::{Action, Object, Reply, Request};
use futures::AsyncReadExt;
use http::Method;
use http::header::CONTENT_TYPE;
use kube::core::Status;
use kube::{Client, Resource};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use serde::Deserialize;
use tracing::{Instrument, debug, debug_span};

use crate::Shared;
use crate::connection::{self, Connection};
use crate::events::{self, EventQueue, Recorder};
use crate::metrics::Metrics;
use crate::overload::{self, Outage};

/// The client has no timeout of its own, as one would cut quiet watches.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const LOG_TAIL: &str = "tailLines=10&limitBytes=1048576";
const JSON: &str = "application/json";

#[derive(Clone)]
pub struct Cluster {
    pub(crate) api: Arc<Api>,
    pub(crate) events: EventQueue,
}

pub(crate) struct Api {
    shared: Client,
    own: Client,
    outage: Outage,
    pub namespace: String,
    /// Filled by [`Cluster::changes`], so that a Mirror in a reply is resolved as one from a watch is.
    pub resolver: Shared<Resolver>,
    pub service: &'static str,
    requests: Family<[(&'static str, String); 3], Counter>,
    pub watch_errors: Family<[(&'static str, &'static str); 1], Counter>,
}

#[derive(Deserialize)]
struct List {
    items: Vec<RawObject>,
}

impl Cluster {
    pub(crate) async fn connect(
        service: &'static str,
        namespace: String,
        metrics: &Metrics,
    ) -> anyhow::Result<(Cluster, Recorder)> {
        let config = kube::Config::infer().await.context("finding the API server")?;
        let client = |connection| {
            connection::client(&config, connection).and_then(overload::patient).context("making a Kubernetes client")
        };
        let api = Arc::new(Api {
            shared: client(Connection::Shared)?,
            own: client(Connection::Own)?,
            outage: Outage::default(),
            namespace,
            resolver: Shared::new(Resolver::without_pod_templates()),
            service,
            requests: metrics.register(
                "api_requests",
                "Requests to the Kubernetes API, watches aside",
                Family::default(),
            ),
            watch_errors: metrics.register("watch_errors", "Failed lists and broken watches", Family::default()),
        });
        let (events, recorder) = events::queue(Arc::clone(&api));
        Ok((Cluster { api, events }, recorder))
    }

    pub fn namespace(&self) -> &str {
        &self.api.namespace
    }

    pub fn client(&self) -> Client {
        self.client_with(Connection::Own)
    }

    pub(crate) fn client_with(&self, connection: Connection) -> Client {
        match connection {
            Connection::Shared => self.api.shared.clone(),
            Connection::Own => self.api.own.clone(),
        }
    }

    /// Sends the request, and if it takes effect records its Events on the Mirror.
    pub async fn perform(&self, mirror: &Meta, action: &Action) -> Reply {
        let request = &action.request;
        let reply = self.send(request).await;
        if reply.confirms(request) {
            action.events.iter().for_each(|event| self.events.push(mirror, event));
        } else if let Reply::Failed(_) = reply {
            self.api.outage.sit_out().await;
        }
        reply
    }

    pub(crate) async fn send(&self, request: &Request) -> Reply {
        let Request { kind, name, verb } = request;
        let collection = RawObject::url_path(&kind.resource(), Some(self.namespace()));
        let object = format!("{collection}/{name}");
        // Strict, or a misspelt field of a template would be dropped in silence.
        let options = format!("fieldManager=falcon-{}&fieldValidation=Strict", self.api.service);
        let (method, path, content_type) = match verb {
            Verb::Get => (Method::GET, object, JSON),
            Verb::List => (Method::GET, format!("{collection}?labelSelector={}%3D{name}", label::MIRROR), JSON),
            Verb::ReadLog { container } => {
                (Method::GET, format!("{object}/log?container={container}&{LOG_TAIL}"), JSON)
            }
            Verb::Create(_) => (Method::POST, format!("{collection}?{options}"), JSON),
            Verb::Apply(..) => {
                let path = format!("{object}?fieldManager={FIELD_MANAGER}&fieldValidation=Strict&force=true");
                (Method::PATCH, path, "application/apply-patch+yaml")
            }
            Verb::Patch(..) => (Method::PATCH, format!("{object}?{options}"), "application/merge-patch+json"),
            Verb::WriteStatus { .. } => (Method::PUT, format!("{object}/status?{options}"), JSON),
            Verb::Delete { .. } => (Method::DELETE, object, JSON),
        };
        debug!(%method, path, "calling");
        match self.api.call(*kind, method, &path, content_type, request.body().map(|body| body.to_string())).await {
            Ok(body) => match decode(request, &body) {
                Ok(Reply::Object(Object::Mirror(mirror))) => {
                    Reply::Object(Object::Mirror(self.api.resolver.read().resolved(mirror)))
                }
                Ok(reply) => reply,
                Err(error) => Reply::Failed(format!("unreadable reply about {kind} {name}: {error}")),
            },
            Err(Failure::Status(status)) => classify(verb, *status),
            Err(Failure::Transport(error)) => Reply::Failed(error),
        }
    }
}

pub(crate) enum Failure {
    Status(Box<Status>),
    Transport(String),
}

impl Api {
    pub async fn call(
        &self,
        kind: Kind,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<String>,
    ) -> Result<Vec<u8>, Failure> {
        let exchange = async {
            let body = body.unwrap_or_default().into_bytes();
            let request =
                http::Request::builder().method(&method).uri(path).header(CONTENT_TYPE, content_type).body(body);
            let mut reply = self.shared.request_stream(request.map_err(kube::Error::HttpError)?).await?;
            let mut bytes = Vec::new();
            reply.read_to_end(&mut bytes).await.map_err(kube::Error::ReadEvents)?;
            Ok(bytes)
        };
        let span = debug_span!("api", otel.name = format!("{method} {}", kind.plural()), otel.kind = "client", path);
        let result = match tokio::time::timeout(CALL_TIMEOUT, exchange).instrument(span).await {
            Ok(Ok(bytes)) => Ok(bytes),
            Ok(Err(kube::Error::Api(status))) => Err(Failure::Status(status)),
            Ok(Err(error)) => Err(Failure::Transport(format!("{:#}", anyhow::Error::new(error)))),
            Err(_) => Err(Failure::Transport(format!("no reply from the API server in {CALL_TIMEOUT:?}"))),
        };
        self.outage.record(match &result {
            Ok(_) => false,
            Err(Failure::Status(status)) => matches!(status.code, 429 | 503 | 504),
            Err(Failure::Transport(_)) => true,
        });
        let code = match &result {
            Ok(_) => "2xx".into(),
            Err(Failure::Status(status)) => status.code.to_string(),
            Err(Failure::Transport(_)) => "none".into(),
        };
        self.requests
            .get_or_create(&[("method", method.to_string()), ("resource", kind.plural().into()), ("code", code)])
            .inc();
        result
    }
}

fn decode(request: &Request, body: &[u8]) -> serde_json::Result<Reply> {
    let object = |raw: &RawObject| Object::decode(request.kind, raw);
    Ok(match request.verb {
        Verb::ReadLog { .. } => Reply::Text(String::from_utf8_lossy(body).into()),
        Verb::List => Reply::List(serde_json::from_slice::<List>(body)?.items.iter().filter_map(object).collect()),
        _ => {
            let raw: RawObject = serde_json::from_slice(body)?;
            // An object that went at once comes back as a Status, or as itself with no mark of deletion.
            let gone = matches!(request.verb, Verb::Delete { .. }) && raw.metadata.deletion_timestamp.is_none();
            object(&raw).filter(|_| !gone).map_or(Reply::Gone, Reply::Object)
        }
    })
}

fn classify(verb: &Verb, status: Status) -> Reply {
    let Status { code, message, .. } = status;
    let says = |phrase: &str| message.contains(phrase);
    match code {
        404 if matches!(verb, Verb::Create(_) | Verb::Apply(..) | Verb::List) => {
            Reply::Refused { message, lasting: false }
        }
        404 => Reply::Gone,
        409 => Reply::Conflict,
        // A UID in the body of a patch that meets another object of that name.
        422 if says("metadata.uid") => Reply::Conflict,
        400 | 413 | 422 => Reply::Refused { lasting: !says("denied"), message },
        403 => Reply::Refused { message, lasting: false },
        // How an apply reports an unknown field, a wrong type or a repeated key.
        500 if says("failed to create typed patch object") => Reply::Refused { message, lasting: true },
        500 if says("failed calling webhook") => Reply::Refused { message, lasting: false },
        _ => Reply::Failed(format!("{code}: {message}")),
    }
}
