//! What every service shares. A `main` calls [`run`], opens its watches on the [`Cluster`], and loops until told to stop.

pub mod clock;
pub mod cluster;
pub mod config;
mod connection;
mod events;
pub mod grpc;
pub mod headers;
pub mod metrics;
mod overload;
pub mod probes;
mod shared;
pub mod takeover;
pub mod traces;
pub mod watch;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::{CommandFactory, FromArgMatches, Parser};
use falcon_planner::Site;
use futures::FutureExt;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::{error, info};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

pub use self::cluster::Cluster;
pub use self::config::Config;
use self::metrics::Metrics;
use self::probes::Readiness;
pub use self::shared::Shared;

/// Within the pod's grace period. Any call may be cut off safely; this only spares the successor some work.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The config file
    #[arg(long, default_value = "/etc/falcon/config.yaml")]
    config: PathBuf,
}

pub struct Runtime {
    pub config: Config,
    pub cluster: Cluster,
    pub metrics: Metrics,
    pub readiness: Readiness,
    /// Cancelled by SIGTERM or SIGINT.
    pub stop: CancellationToken,
}

impl Runtime {
    pub fn site(&self) -> Site {
        let (sync, publish) = (self.config.sync.clone(), self.config.publish.clone());
        Site { namespace: self.cluster.namespace().into(), sync, publish, tools: self.config.tools.clone() }
    }
}

/// Runs a service to its end, on one thread: the work is waiting for the API server.
pub fn run(name: &'static str, service: impl AsyncFnOnce(Runtime) -> anyhow::Result<()>) -> ExitCode {
    let arguments = Arguments::from_arg_matches(&Arguments::command().name(name).get_matches())
        .unwrap_or_else(|error| error.exit());
    let config = match Config::load(&arguments.config) {
        Ok(config) => config,
        Err(error) => {
            eprintln!("{name}: {error:#}");
            return ExitCode::FAILURE;
        }
    };
    install_tls_provider();
    let threads = tokio::runtime::Builder::new_current_thread().enable_all().build().context("starting the runtime");
    match threads.and_then(|threads| threads.block_on(observed(name, config, service))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!(error = format!("{error:#}"), "stopped");
            ExitCode::FAILURE
        }
    }
}

/// Must precede the first TLS client, in tests too.
pub fn install_tls_provider() {
    #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, and needs no C toolchain")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// The exporter's gRPC client must be made inside the runtime, and needs it running to send its last spans.
async fn observed(
    name: &'static str,
    config: Config,
    service: impl AsyncFnOnce(Runtime) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let provider = traces::provider(name);
    start_logging(config.log.level.into(), provider.as_ref().ok().and_then(Option::as_ref));
    let provider = provider?;
    let result = supervise(name, config, service).await;
    if let Some(provider) = provider {
        let _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_TIMEOUT)).await;
    }
    result
}

pub fn start_logging(level: LevelFilter, traces: Option<&SdkTracerProvider>) {
    // Libraries log each retry, and at debug level whole objects.
    let own = ["falcon", "scheduler", "reconciler", "mirrorz_publisher", "admin_gateway", "zfs_agent"];
    let filter = Targets::new()
        .with_default(LevelFilter::ERROR)
        .with_target("kube_client", LevelFilter::OFF)
        .with_targets(own.map(|target| (target, level)));
    let format = tracing_subscriber::fmt::layer().with_target(false);
    let format =
        if std::io::stdout().is_terminal() { format.boxed() } else { format.json().flatten_event(true).boxed() };
    tracing_subscriber::registry().with(format.with_filter(filter)).with(traces.map(traces::layer)).init();
}

/// If a listener or the service ends unasked, the process ends.
async fn supervise(
    name: &'static str,
    config: Config,
    service: impl AsyncFnOnce(Runtime) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let namespace = std::env::var("POD_NAMESPACE").ok().filter(|namespace| !namespace.is_empty());
    let namespace = namespace.context("POD_NAMESPACE is not set; set it to the namespace that holds the Mirrors")?;
    let (readiness, stop) = (Readiness::default(), CancellationToken::new());
    let stopping = stop_on_signal(stop.clone())?;
    let metrics = Metrics::new(name, readiness.clone());
    let (cluster, recorder) = Cluster::connect(name, namespace, &metrics).await?;
    let listeners = probes::serve(config.api.clone(), readiness.clone(), metrics.clone());
    info!(version = env!("CARGO_PKG_VERSION"), namespace = cluster.namespace(), "starting");

    let runtime = Runtime { config, cluster, metrics, readiness, stop: stop.clone() };
    let work = async {
        // The recorder ends when the service has dropped its last handle and the queued Events are out.
        tokio::try_join!(service(runtime), recorder.run().map(Ok))?;
        if !stop.is_cancelled() {
            bail!("the service ended unasked");
        }
        Ok(())
    };
    tokio::select! {
        result = work => result,
        error = listeners => Err(error),
        () = stopping => Ok(()),
    }
}

/// Listens from now on. At SIGTERM or SIGINT it cancels `stop`, and it ends when the time for stopping is up.
pub fn stop_on_signal(stop: CancellationToken) -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        info!("stopping");
        stop.cancel();
        tokio::time::sleep(STOP_TIMEOUT).await;
    })
}
