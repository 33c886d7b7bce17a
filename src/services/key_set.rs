//! An issuer's published keys (a JWKS), kept fresh and kept through an outage.

use std::{sync::Arc, time::Duration};

use jsonwebtoken::{
    AlgorithmFamily, DecodingKey,
    jwk::{Jwk, PublicKeyUse},
};
use serde::Deserialize;
use tokio::{sync::Mutex, time::Instant};

use crate::protocol::Refusal;

/// Tokens that name unknown keys cause no more than one fetch in this time.
const PAUSE: Duration = Duration::from_secs(1);
/// How long keys are trusted while they cannot be fetched again.
const GRACE: Duration = Duration::from_secs(86_400);
const MOST_BYTES: u64 = 1 << 20;

type Keys = Vec<(Option<String>, DecodingKey)>;

pub(super) struct KeySet {
    url: String,
    keys: parking_lot::Mutex<Option<(Keys, Instant)>>,
    /// When the last fetch began, and whether it worked. It is locked while one runs.
    last_fetch: Mutex<Option<(Instant, bool)>>,
}

impl KeySet {
    pub fn new(url: String) -> Self {
        Self { url, keys: Default::default(), last_fetch: Default::default() }
    }

    /// Runs for ever, so that a key which is withdrawn stops working.
    pub async fn keep_fresh(self: Arc<Self>, every: Duration) {
        loop {
            let has_worked = self.fetch().await;
            tokio::time::sleep(if has_worked { every } else { every.min(10 * PAUSE) }).await;
        }
    }

    /// The keys that a token with this `kid` may be signed with.
    pub async fn keys(&self, kid: Option<&str>) -> Result<Vec<DecodingKey>, Refusal> {
        let known = self.known(kid);
        if !known.is_empty() {
            return Ok(known);
        }
        self.fetch().await.then(|| self.known(kid)).ok_or(Refusal::IssuerDown)
    }

    fn known(&self, kid: Option<&str>) -> Vec<DecodingKey> {
        let held = self.keys.lock();
        let trusted =
            held.iter().filter(|(_, fetched)| fetched.elapsed() < GRACE).flat_map(|(keys, _)| keys);
        trusted
            .filter(|(id, _)| kid.is_none() || id.as_deref() == kid)
            .map(|(_, key)| key.clone())
            .collect()
    }

    /// Whether a fetch that began after this call has worked. Those who call together share one.
    async fn fetch(&self) -> bool {
        let (asked, mut last) = (Instant::now(), self.last_fetch.lock().await);
        match *last {
            Some((began, has_worked)) if began >= asked => return has_worked,
            Some((began, _)) => tokio::time::sleep_until(began + PAUSE).await,
            None => {}
        }
        // A caller that hangs up has still had its turn.
        let (began, url) = (last.insert((Instant::now(), false)).0, self.url.clone());
        match tokio::task::spawn_blocking(move || download(&url))
            .await
            .unwrap_or_else(|error| Err(error.to_string()))
        {
            Ok(keys) => (*self.keys.lock(), *last) = (Some((keys, began)), Some((began, true))),
            Err(cause) => {
                tracing::warn!(url = self.url, cause, "an issuer's keys cannot be fetched")
            }
        }
        last.is_some_and(|(_, has_worked)| has_worked)
    }
}

/// Keys of kinds that cannot check a signature are passed over, and so are shared secrets, which anyone could read.
fn download(url: &str) -> Result<Keys, String> {
    #[derive(Deserialize)]
    struct Published {
        keys: Vec<serde_json::Value>,
    }
    let read = super::AGENT
        .get(url)
        .call()
        .and_then(|response| response.into_body().into_with_config().limit(MOST_BYTES).read_json());
    let Published { keys } = read.map_err(|error| error.to_string())?;
    let usable = |json| {
        let jwk = Jwk::deserialize(json)
            .ok()
            .filter(|jwk| jwk.common.public_key_use != Some(PublicKeyUse::Encryption))?;
        let key =
            DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some((jwk.common.key_id, key))
    };
    Ok(keys.iter().filter_map(usable).collect())
}
