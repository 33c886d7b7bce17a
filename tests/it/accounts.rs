//! Real JWTs, against a real server.

use std::time::SystemTime;

use aws_lc_rs::{encoding::AsDer, rsa, signature::KeyPair};
use base64::prelude::*;
use heronry::{Config, Issuer};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};

use crate::{common::*, live::*};

const SECRET: &str = "0123456789abcdef0123456789abcdef";

fn issuer() -> Issuer {
    Issuer {
        issuer: "https://shop.example".into(),
        audience: "heronry".into(),
        ..Issuer::default()
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// Good claims, with these laid over them. A null takes one out.
fn claims(changes: Value) -> Value {
    let mut claims = json!({ "iss": issuer().issuer, "aud": ["other", "heronry"], "sub": "ada", "exp": now() + 600, "name": "Ada" });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    claims
}

fn with_secret(secret: &[u8], claims: &Value) -> String {
    jsonwebtoken::encode(&Header::default(), claims, &EncodingKey::from_secret(secret).unwrap())
        .unwrap()
}

fn pem(label: &str, der: &[u8]) -> String {
    format!(
        "-----BEGIN {label} KEY-----\n{}\n-----END {label} KEY-----\n",
        BASE64_STANDARD.encode(der)
    )
}

struct Key {
    id: &'static str,
    private: EncodingKey,
    public_pem: String,
}

impl Key {
    fn new(id: &'static str) -> Self {
        let pair = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
        let private =
            EncodingKey::from_rsa_pem(pem("PRIVATE", pair.as_der().unwrap().as_ref()).as_bytes())
                .unwrap();
        Self {
            id,
            private,
            public_pem: pem("PUBLIC", pair.public_key().as_der().unwrap().as_ref()),
        }
    }

    fn token(&self) -> String {
        let mut header = Header::new(Algorithm::RS256);
        header.kid = Some(self.id.into());
        jsonwebtoken::encode(&header, &claims(json!({})), &self.private).unwrap()
    }

    fn jwk(&self) -> Jwk {
        let mut jwk = Jwk::from_encoding_key(&self.private, Algorithm::RS256).unwrap();
        jwk.common.key_id = Some(self.id.into());
        jwk
    }
}

fn sign_in(live: &Live, token: &str) -> Result<String, &'static str> {
    let joined = live.try_join(game().join().unwrap().account(token)).map_err(|why| why.name())?;
    Ok(format!(
        "{} {}",
        joined.player_id().unwrap(),
        joined.player().unwrap().get::<Player>().unwrap().name()
    ))
}

fn ada() -> Result<String, &'static str> {
    Ok("https://shop.example:ada Ada".into())
}

#[test]
fn forged_expired_unsigned_and_wrong_audience_tokens_are_refused_by_name() {
    let live = serve(game(), |config| {
        config.accounts = vec![Issuer { secret: Some(SECRET.into()), ..issuer() }]
    });
    let signed = |changes| with_secret(SECRET.as_bytes(), &claims(changes));
    let (good, part) =
        (signed(json!({})), |json: Value| BASE64_URL_SAFE_NO_PAD.encode(json.to_string()));
    let [header, body, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(sign_in(&live, &good), ada());
    for (token, refusal) in [
        (with_secret(&[7; 32], &claims(json!({}))), "token_forged"),
        (
            format!("{header}.{}.{signature}", part(claims(json!({ "sub": "boss" })))),
            "token_forged",
        ),
        (format!("{}.{body}.{signature}", part(json!({ "alg": "none" }))), "token_forged"),
        (format!("{}.{body}.", part(json!({ "alg": "none" }))), "token_unsigned"),
        (format!("{header}.{body}."), "token_unsigned"),
        (signed(json!({ "exp": now() - 30 })), "token_expired"),
        (signed(json!({ "nbf": now() + 300 })), "token_early"),
        (signed(json!({ "aud": "other" })), "wrong_audience"),
        (signed(json!({ "aud": null })), "wrong_audience"),
        (signed(json!({ "iss": "https://other.example" })), "unknown_issuer"),
        (signed(json!({ "exp": null })), "token_malformed"),
        (signed(json!({ "sub": "" })), "token_malformed"),
        ("hello".into(), "token_malformed"),
        (signed(json!({ "bio": "x".repeat(9_000) })), "too_large"),
    ] {
        assert_eq!(sign_in(&live, &token), Err(refusal), "{token}");
    }
}

#[test]
fn a_public_key_checks_its_own_tokens_and_is_not_taken_as_a_shared_secret() {
    let (key, folder) = (Key::new("one"), tempfile::tempdir().unwrap());
    let file = folder.path().join("key.pem");
    std::fs::write(&file, format!("\u{feff}{}", key.public_pem.replace('\n', "\r\n"))).unwrap();
    let live = serve(game(), |config| {
        config.accounts = vec![Issuer { public_key: Some(file), ..issuer() }]
    });
    assert_eq!(sign_in(&live, &key.token()), ada());
    assert_eq!(
        sign_in(&live, &with_secret(key.public_pem.as_bytes(), &claims(json!({})))),
        Err("token_forged")
    );
}

#[test]
fn a_key_set_follows_rotation_and_outlasts_an_outage() {
    let [old, new] = ["old", "new"].map(Key::new);
    let publish = |keys: &[&Key]| json!({ "keys": keys.iter().map(|key| json!(key.jwk())).chain([json!({ "kty": "strange" })]).collect::<Vec<_>>() });
    let backend = Backend::new(200, publish(&[&old]));
    let start = |jwks_refresh| {
        serve(game(), |config| {
            config.accounts =
                vec![Issuer { jwks: Some(backend.url.clone()), jwks_refresh, ..issuer() }]
        })
    };
    let live = start(None);
    assert_eq!([&old, &old].map(|key| sign_in(&live, &key.token())), [ada(), ada()]);
    assert!(backend.requests().len() <= 2);
    assert_eq!(sign_in(&live, &new.token()), Err("token_forged"));

    backend.answer(503, "down");
    let mut body: Value = crate::network::join_body().parse().unwrap();
    body["account"] = new.token().into();
    let (status, answer) = live.json("/join", &[], Some(body));
    assert_eq!(
        (status, &answer["error"], sign_in(&live, &old.token())),
        (503, &json!("issuer_down"), ada())
    );
    backend.answer(200, publish(&[&old, &new]));
    assert_eq!([&new, &old].map(|key| sign_in(&live, &key.token())), [ada(), ada()]);

    // One that starts in an outage recovers, and drops a key that is withdrawn.
    backend.answer(200, "<html>");
    let (fetches, live) = (backend.requests().len(), start(Some(seconds(1))));
    wait_until(|| backend.requests().len() > fetches);
    backend.answer(200, publish(&[&old, &new]));
    assert_eq!(sign_in(&live, &old.token()), ada());
    backend.answer(200, publish(&[&new]));
    let fetches = backend.requests().len();
    wait_until(|| backend.requests().len() > fetches + 1);
    assert_eq!([&old, &new].map(|key| sign_in(&live, &key.token())), [Err("token_forged"), ada()]);
}

#[test]
fn an_unsafe_issuer_stops_the_start() {
    let secret = || Issuer { secret: Some(SECRET.into()), ..issuer() };
    for (accounts, words) in [
        (vec![Issuer { secret: Some("hunter2".into()), ..issuer() }], "32 bytes"),
        (
            vec![Issuer { secret_env: Some("HERONRY_NO_SUCH_SECRET".into()), ..issuer() }],
            "HERONRY_NO_SUCH_SECRET must be set",
        ),
        (vec![Issuer { jwks: Some("http://shop.example/keys".into()), ..issuer() }], "https://"),
        (vec![Issuer { issuer: "guest".into(), ..secret() }], "`guest`"),
        (vec![secret(), Issuer { issuer: "https".into(), ..secret() }], "another issuer"),
        (vec![issuer()], "exactly one"),
    ] {
        let error = Server::new()
            .game(game())
            .start(Config { accounts, ..Config::default() })
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(words), "{error}");
    }
}
