//! The answer to one request.

use std::io::Write;
use std::sync::OnceLock;

use falcon_api::json::sha256;
use falcon_runtime::headers::{accepts_gzip, items};
use flate2::Compression;
use flate2::write::GzEncoder;
use http::header::{self, HeaderName};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::{Body, Bytes};
use serde_json::json;

use crate::Catalog;

const METHODS: &str = "GET, HEAD, OPTIONS";
/// Enough for a cache in front to absorb a crowd, and far less than the MirrorZ monitor's round.
const CACHE_CONTROL: &str = "public, max-age=5";

pub type Response = http::Response<Full<Bytes>>;

pub struct Document {
    plain: Representation,
    gzip: OnceLock<Representation>,
}

struct Representation {
    body: Bytes,
    /// Of the content, so that replicas agree.
    etag: HeaderValue,
}

pub fn to(request: &Request<impl Body>, catalog: &Catalog) -> Response {
    let path = request.uri().path();
    let mut response = match *request.method() {
        // The body stays unread, so its connection can't be used again.
        _ if !request.body().is_end_stream() && request.method().is_safe() => with(
            error(StatusCode::PAYLOAD_TOO_LARGE, "send the request without a body"),
            [(header::CONNECTION, "close")],
        ),
        _ if !catalog.is_enabled() => error(StatusCode::NOT_FOUND, "mirrorz.enabled is false"),
        _ if !matches!(path, "/mirrorz.json" | "/tunasync.json") => {
            error(StatusCode::NOT_FOUND, "the documents are /mirrorz.json and /tunasync.json")
        }
        Method::GET | Method::HEAD if !catalog.is_complete() => with(
            error(StatusCode::SERVICE_UNAVAILABLE, "the Mirrors haven't been read yet"),
            [(header::RETRY_AFTER, "1")],
        ),
        Method::GET | Method::HEAD if path == "/mirrorz.json" => {
            catalog.mirrorz(host(request)).answer(request.headers())
        }
        Method::GET | Method::HEAD => catalog.tunasync().answer(request.headers()),
        Method::OPTIONS => with(
            response(StatusCode::NO_CONTENT, Bytes::new()),
            [(header::ACCESS_CONTROL_ALLOW_METHODS, METHODS), (header::ACCESS_CONTROL_ALLOW_HEADERS, "*")],
        ),
        _ => with(error(StatusCode::METHOD_NOT_ALLOWED, "the documents are read-only"), [(header::ALLOW, METHODS)]),
    };
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    response
}

impl Document {
    pub fn new(text: String) -> Document {
        Document { plain: Representation::new(text.into()), gzip: OnceLock::new() }
    }

    fn answer(&self, request: &HeaderMap) -> Response {
        let gzip = accepts_gzip(request);
        let Representation { body, etag } =
            if gzip { self.gzip.get_or_init(|| self.plain.gzip()) } else { &self.plain };
        let is_current = |tag: &str| tag == "*" || tag.trim_start_matches("W/") == etag;
        let mut response = if items(request, header::IF_NONE_MATCH).any(is_current) {
            response(StatusCode::NOT_MODIFIED, Bytes::new())
        } else {
            with(json_response(StatusCode::OK, body.clone()), gzip.then_some((header::CONTENT_ENCODING, "gzip")))
        };
        response.headers_mut().insert(header::ETAG, etag.clone());
        with(response, [(header::CACHE_CONTROL, CACHE_CONTROL), (header::VARY, "Accept-Encoding")])
    }
}

impl Representation {
    fn new(body: Bytes) -> Representation {
        let etag = format!("\"{}\"", &sha256(&body)[..32]).try_into().expect("hex digits fit a header");
        Representation { body, etag }
    }

    fn gzip(&self) -> Representation {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let packed = encoder.write_all(&self.body).and_then(|()| encoder.finish());
        Representation::new(packed.expect("writing to memory succeeds").into())
    }
}

/// Without its port.
fn host<B>(request: &Request<B>) -> &str {
    let from_header = || request.headers().get(header::HOST)?.to_str().ok()?.split(':').next();
    request.uri().host().or_else(from_header).unwrap_or_default()
}

fn error(status: StatusCode, message: &str) -> Response {
    with(json_response(status, json!({"error": message}).to_string().into()), [(header::CACHE_CONTROL, "no-store")])
}

fn json_response(status: StatusCode, body: Bytes) -> Response {
    // Descriptions are users' text, which no browser may take for a page.
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")];
    with(response(status, body), headers)
}

fn response(status: StatusCode, body: Bytes) -> Response {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    response.headers_mut().reserve(8);
    response
}

fn with(mut response: Response, headers: impl IntoIterator<Item = (HeaderName, &'static str)>) -> Response {
    for (name, value) in headers {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
