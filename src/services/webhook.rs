//! Posts results to a team's backend, signed as the Standard Webhooks specification has it.

use std::time::Duration;

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::protocol::toml_file::KeyFault;

const SHORTEST_KEY: usize = 24;

pub(crate) struct Webhook {
    url: String,
    signer: Hmac<Sha256>,
}

impl Webhook {
    pub fn new(url: &str, secret: Option<&str>) -> Result<Self, KeyFault> {
        let key = secret
            .and_then(|secret| BASE64_STANDARD.decode(secret.trim().strip_prefix("whsec_")?).ok());
        let signer = key
            .filter(|key| key.len() >= SHORTEST_KEY)
            .and_then(|key| Hmac::new_from_slice(&key).ok());
        let needs = "needs HERONRY_WEBHOOK_SECRET to be `whsec_` and 24 or more bytes in Base64, as from `echo whsec_$(openssl rand -base64 32)`";
        Ok(Self { url: url.into(), signer: signer.ok_or_else(|| KeyFault::new("webhook", needs))? })
    }

    /// It blocks until the backend has answered. Only a 2xx status counts.
    pub fn post(&self, id: &str, json: &str, now: Duration) -> Result<(), String> {
        let seconds = now.as_secs();
        let signature = self
            .signer
            .clone()
            .chain_update(format!("{id}.{seconds}.{json}"))
            .finalize()
            .into_bytes();
        let request = super::AGENT
            .post(&self.url)
            .content_type("application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", seconds)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        match request.send(json).map_err(|error| error.to_string())?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("it answered {status}")),
        }
    }
}
