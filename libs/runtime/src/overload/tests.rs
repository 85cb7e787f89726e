use std::sync::Arc;

use axum::Router;
use futures::FutureExt;
use http::StatusCode;

use super::*;
use crate::connection::{Connection, client};

/// Gives the code that the caller sees, and how many requests a server got that answers the first with `code`.
async fn first_answered(code: StatusCode) -> (u16, u32) {
    crate::install_tls_provider();
    let requests = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&requests);
    let answer = async move || if counter.fetch_add(1, Ordering::Relaxed) == 0 { code } else { StatusCode::OK };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    let client = patient(client(&kube::Config::new(url.parse().unwrap()), Connection::Shared).unwrap()).unwrap();
    let seen = match client.request_text(http::Request::put("/").body(b"{}".to_vec()).unwrap()).await {
        Ok(_) => 200,
        Err(kube::Error::Api(status)) => status.code,
        Err(other) => panic!("{other}"),
    };
    (seen, requests.load(Ordering::Relaxed))
}

#[tokio::test]
async fn a_throttled_request_is_sent_again_and_a_refused_one_is_not() {
    assert_eq!(first_answered(StatusCode::TOO_MANY_REQUESTS).await, (200, 2));
    assert_eq!(first_answered(StatusCode::CONFLICT).await, (409, 1));
}

#[tokio::test]
async fn callers_wait_only_until_the_server_takes_a_call_again() {
    let outage = Outage::default();
    outage.record(true);
    assert_eq!(outage.sit_out().now_or_never(), None);
    outage.record(false);
    assert_eq!(outage.sit_out().now_or_never(), Some(()));
}
