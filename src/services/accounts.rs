//! Checks the JWTs of a team's own accounts.

use std::{path::PathBuf, sync::Arc, time::Duration};

use jsonwebtoken::{DecodingKey, Validation, dangerous::insecure_decode_claims, errors::ErrorKind};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::key_set::KeySet;
use crate::protocol::{
    Claims, PlayerId, Refusal, limits,
    toml_file::{KeyFault, in_range},
};

const SHORTEST_SECRET: usize = 32;
/// As OpenID Connect has it.
const LONGEST_SUBJECT: usize = 255;
/// How far the issuer's clock may be off, in seconds.
const LEEWAY: u64 = 10;

/// Whose tokens are taken as accounts: one `[[accounts]]` table of the config file. It needs one source of keys.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    /// What a token's `iss` must be.
    pub issuer: String,
    /// What its `aud` must be or include.
    pub audience: String,
    /// A shared secret of 32 bytes or more. It has no place in a file.
    #[serde(skip)]
    pub secret: Option<String>,
    /// The environment variable that holds such a secret.
    pub secret_env: Option<String>,
    /// A PEM file with an RSA, P-256, P-384 or Ed25519 public key.
    pub public_key: Option<PathBuf>,
    /// The address of the issuer's key set.
    pub jwks: Option<String>,
    /// How often that is fetched: by default every 5 minutes.
    #[serde(default, with = "humantime_serde")]
    pub jwks_refresh: Option<Duration>,
    /// The claim that holds the player's name: by default `name`.
    pub name_claim: Option<String>,
}

/// A token that has passed.
#[derive(Clone, Debug)]
pub(crate) struct Account {
    pub player: PlayerId,
    pub name: Option<String>,
    pub claims: Claims,
}

impl Account {
    pub fn new(player: PlayerId, claims: &Value, name_claim: Option<&str>) -> Self {
        let name = claims[name_claim.unwrap_or("name")].as_str().map(Into::into);
        Self { player, name, claims: Claims(claims.to_string()) }
    }
}

enum Source {
    Fixed(DecodingKey),
    Published(Arc<KeySet>, Duration),
}

pub(crate) struct Accounts(Vec<(Issuer, Source)>);

impl Issuer {
    /// What can be checked without its secret or its key.
    pub(crate) fn check(&self, earlier: &[Self]) -> Result<(), KeyFault> {
        let overlaps = |other: &str| {
            let (own, other) = (format!("{}:", self.issuer), format!("{other}:"));
            own.starts_with(&other) || other.starts_with(&own)
        };
        if self.issuer.is_empty()
            || PlayerId::KINDS
                .into_iter()
                .chain(earlier.iter().map(|other| &*other.issuer))
                .any(overlaps)
        {
            return Err(KeyFault::new(
                "issuer",
                "must not be empty, or give ids that `guest`, `agent`, `npc` or another issuer could give",
            ));
        }
        if self.audience.is_empty() {
            return Err(KeyFault::new("audience", "must not be empty"));
        }
        let sources = [
            self.secret.is_some(),
            self.secret_env.is_some(),
            self.public_key.is_some(),
            self.jwks.is_some(),
        ];
        if sources.iter().filter(|is_given| **is_given).count() != 1 {
            return Err(KeyFault::new(
                "issuer",
                "needs exactly one of `secret_env`, `public_key` and `jwks`",
            ));
        }
        self.jwks
            .as_deref()
            .map_or(Ok(()), super::check_url)
            .map_err(|problem| KeyFault::new("jwks", problem))?;
        in_range(
            "jwks_refresh",
            self.refresh(),
            Duration::from_secs(1)..=Duration::from_secs(43_200),
        )
    }

    fn refresh(&self) -> Duration {
        self.jwks_refresh.unwrap_or(Duration::from_secs(300))
    }

    fn source(&self) -> Result<Source, String> {
        if let Some(url) = &self.jwks {
            return Ok(Source::Published(KeySet::new(url.clone()).into(), self.refresh()));
        }
        if let Some(path) = &self.public_key {
            let pem =
                std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
            let readers =
                [DecodingKey::from_rsa_pem, DecodingKey::from_ec_pem, DecodingKey::from_ed_pem];
            let key = readers
                .into_iter()
                .find_map(|read| read(&pem).ok())
                .filter(|_| !pem.windows(11).any(|text| text == b"PRIVATE KEY"));
            return key.map(Source::Fixed).ok_or_else(|| {
                format!("{} is not an RSA, EC or Ed25519 public key in PEM form", path.display())
            });
        }
        let variable = self.secret_env.as_deref().unwrap_or("the secret");
        let secret = self
            .secret
            .clone()
            .or_else(|| std::env::var(variable).ok())
            .filter(|secret| secret.len() >= SHORTEST_SECRET);
        let key = secret.and_then(|secret| DecodingKey::from_secret(secret.as_bytes()).ok());
        key.map(Source::Fixed)
            .ok_or_else(|| format!("{variable} must be set, to {SHORTEST_SECRET} bytes or more"))
    }

    fn verify(&self, token: &str, key: &DecodingKey) -> Result<Account, Refusal> {
        // The key decides the family, so a public key cannot be passed off as a shared secret.
        let mut validation = Validation::new_for_family(key.family());
        validation.set_issuer(&[&self.issuer]);
        validation.set_audience(&[&self.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.leeway, validation.validate_nbf) = (LEEWAY, true);
        let decoded = jsonwebtoken::decode::<Value>(token, key, &validation);
        let claims = decoded.map(|token| token.claims).map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => Refusal::TokenExpired,
            ErrorKind::ImmatureSignature => Refusal::TokenEarly,
            ErrorKind::InvalidAudience => Refusal::WrongAudience,
            ErrorKind::MissingRequiredClaim(claim) if claim == "aud" => Refusal::WrongAudience,
            ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
                Refusal::TokenMalformed(format!("`{claim}` is missing or of the wrong type"))
            }
            _ => Refusal::TokenForged,
        })?;
        let subject = claims["sub"].as_str().filter(|subject| {
            (1..=LONGEST_SUBJECT).contains(&subject.len()) && !subject.contains(char::is_control)
        });
        let subject = subject.ok_or_else(|| {
            Refusal::TokenMalformed(
                "`sub` must be 1 to 255 bytes with no control characters".into(),
            )
        })?;
        Ok(Account::new(
            PlayerId(format!("{}:{subject}", self.issuer)),
            &claims,
            self.name_claim.as_deref(),
        ))
    }
}

impl Accounts {
    /// The issuers must have passed their checks.
    pub fn new(issuers: Vec<Issuer>) -> Result<Self, String> {
        let open = |issuer: Issuer| match issuer.source() {
            Ok(source) => Ok((issuer, source)),
            Err(problem) => Err(format!("accounts of {:?}: {problem}", issuer.issuer)),
        };
        issuers.into_iter().map(open).collect::<Result<_, _>>().map(Self)
    }

    pub fn keep_fresh(&self, runtime: &tokio::runtime::Handle) {
        for (_, source) in &self.0 {
            if let Source::Published(keys, every) = source {
                runtime.spawn(keys.clone().keep_fresh(*every));
            }
        }
    }

    pub async fn verify(&self, token: &str) -> Result<Account, Refusal> {
        if token.len() > limits::TOKEN_BYTES {
            return Err(Refusal::TooLarge("the account's token".into()));
        }
        // Nothing here is believed. It only says whose keys to try.
        let unchecked: Map<_, _> = insecure_decode_claims(token).map_err(|_| {
            Refusal::TokenMalformed("it does not have three parts with JSON in the second".into())
        })?;
        if token.ends_with('.') {
            return Err(Refusal::TokenUnsigned);
        }
        let header = jsonwebtoken::decode_header(token).map_err(|_| Refusal::TokenForged)?;
        let named = unchecked.get("iss").and_then(Value::as_str);
        let (issuer, source) = self
            .0
            .iter()
            .find(|(known, _)| named == Some(&known.issuer))
            .ok_or(Refusal::UnknownIssuer)?;
        let keys = match source {
            Source::Fixed(key) => return issuer.verify(token, key),
            Source::Published(keys, _) => keys.keys(header.kid.as_deref()).await?,
        };
        let mut verdicts = keys.iter().map(|key| issuer.verify(token, key));
        verdicts
            .find(|verdict| !matches!(verdict, Err(Refusal::TokenForged)))
            .unwrap_or(Err(Refusal::TokenForged))
    }
}
