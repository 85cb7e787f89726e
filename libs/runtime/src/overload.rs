//! Going easy on an API server that is overloaded or away.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use kube::Client;
use kube::client::retry::RetryPolicy;
use tower::retry::Retry;
use tower::{BoxError, service_fn};

use crate::clock;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const RETRIES: u32 = 5;

/// Sends a request again after a 429, 503 or 504, so that a long list or pass keeps its progress. The waits grow, have
/// jitter, and are never below the server's `Retry-After`. kube's default starts at 5 ms and goes on for minutes.
pub fn patient(client: Client) -> anyhow::Result<Client> {
    let namespace = client.default_namespace().to_owned();
    let send = service_fn(move |request| {
        let client = client.clone();
        async move { client.send(request).await.map_err(BoxError::from) }
    });
    Ok(Client::new(Retry::new(RetryPolicy::new(FIRST_RETRY, LONGEST_WAIT, RETRIES, true)?, send), namespace))
}

/// The calls in a row, for any Mirror, that the API server didn't take.
#[derive(Default)]
pub struct Outage(AtomicU32);

impl Outage {
    pub fn record(&self, turned_away: bool) {
        let failures = if turned_away { self.0.load(Ordering::Relaxed).saturating_add(1) } else { 0 };
        self.0.store(failures, Ordering::Relaxed);
    }

    /// A service has only so many callers at once, so their waiting bounds its calls however many Mirrors have work.
    pub async fn sit_out(&self) {
        if let failures @ 1.. = self.0.load(Ordering::Relaxed) {
            tokio::time::sleep(clock::backoff(failures, LONGEST_WAIT)).await;
        }
    }
}

#[cfg(test)]
mod tests;
