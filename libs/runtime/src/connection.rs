//! Connections to the API server. kube's own client speaks only HTTP/1.

use std::time::Duration;

use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};

/// The API server's default limit. A further request waits for one of these to end.
const MAX_STREAMS: u32 = 100;
/// What a stream may hold unread. A busy server is slow to see that there is room again, so with less a watch lags.
const STREAM_WINDOW_BYTES: u32 = 1 << 20;
/// As in client-go.
const PING_AFTER: Duration = Duration::from_secs(30);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub enum Connection {
    /// One of HTTP/2, for a planner's watches and calls. A burst then needs no TLS handshakes with a server that is
    /// already busy, nor buffers for each, and pings tell a quiet watch from one whose server has vanished.
    Shared,
    /// One of HTTP/1 for each request, for what users ask: there may be any number, and a log may stay open for days.
    Own,
}

pub fn client(config: &Config, connection: Connection) -> anyhow::Result<Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    let mut tls = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let mut http = legacy::Client::builder(TokioExecutor::new());
    let connector = match connection {
        Connection::Shared => {
            // The pool takes a connection for idle while it carries only watches.
            http.pool_idle_timeout(None);
            tls.enable_all_versions().wrap_connector(tcp)
        }
        Connection::Own => tls.enable_http1().wrap_connector(tcp),
    };
    let http = http
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .http2_keep_alive_interval(PING_AFTER)
        .http2_keep_alive_timeout(PING_TIMEOUT)
        .http2_initial_stream_window_size(STREAM_WINDOW_BYTES)
        // So that no stream can starve the others.
        .http2_initial_connection_window_size(MAX_STREAMS * STREAM_WINDOW_BYTES)
        .build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}
