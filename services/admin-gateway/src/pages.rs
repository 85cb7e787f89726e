//! The WebUI's files, and the headers that every response carries.

use axum::Router;
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use falcon_runtime::headers::accepts_gzip;
use http::header::{self, HeaderName, HeaderValue};
use http::{HeaderMap, Method, StatusCode, Uri};
use rust_embed::Embed;
use tonic::Status;

/// Empty until `make up` or `npm run build` has built the WebUI; the API works without it.
#[derive(Embed)]
#[folder = "../../web/dist/"]
#[allow_missing = true]
struct Files;

/// The bundler names these by their content, and writes a `.gz` beside each.
const ASSETS: &str = "assets/";
/// No client route begins like this.
const RESERVED: [&str; 3] = [ASSETS, "oauth/", "hooks/"];

const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; \
                      base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

/// Where a response sets none of its own. Browsers ignore Strict-Transport-Security over plain HTTP.
const HEADERS: [(HeaderName, &str); 8] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::STRICT_TRANSPORT_SECURITY, "max-age=31536000"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub fn around(routes: Router) -> Router {
    routes.fallback(file).layer(map_response(secure))
}

async fn secure(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn file(method: Method, uri: Uri, headers: HeaderMap) -> Response {
    if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
        return Status::unimplemented("The gateway serves falcon.admin.v1.").into_http();
    }
    if method != Method::GET && method != Method::HEAD {
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response();
    }
    let path = uri.path().trim_start_matches('/');
    let is_client_route = !RESERVED.iter().any(|prefix| path.starts_with(prefix));
    let Some(file) = Files::get(path).or_else(|| Files::get("index.html").filter(|_| is_client_route)) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let caching = if path.starts_with(ASSETS) { "public, max-age=31536000, immutable" } else { "no-cache" };
    let kind = file.metadata.mimetype();
    let about = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, caching), (header::VARY, "accept-encoding")];
    match Files::get(&format!("{path}.gz")).filter(|_| accepts_gzip(&headers)) {
        Some(packed) => (about, [(header::CONTENT_ENCODING, "gzip")], packed.data).into_response(),
        None => (about, file.data).into_response(),
    }
}
