//! Browsers that have signed in to the dashboard, and the links that let one do so.

use std::{collections::VecDeque, time::Duration};

use parking_lot::Mutex;

pub(super) const SESSION_LIFE: Duration = Duration::from_secs(12 * 3_600);
/// Of each kind. Past this the oldest ends.
const MOST: usize = 64;

/// Hashes, which compare in constant time, each with when it ends.
#[derive(Default)]
struct Secrets(Mutex<VecDeque<(blake3::Hash, Duration)>>);

impl Secrets {
    fn add(&self, now: Duration) -> String {
        let (secret, mut all) = (format!("{:032x}", rand::random::<u128>()), self.0.lock());
        all.truncate(MOST - 1);
        all.push_front((blake3::hash(secret.as_bytes()), now + SESSION_LIFE));
        secret
    }

    fn find(&self, secret: &str, is_spent: bool, now: Duration) -> bool {
        let (hash, mut all) = (blake3::hash(secret.as_bytes()), self.0.lock());
        let found = all.iter().position(|(known, until)| *known == hash && now < *until);
        found.filter(|_| is_spent).map(|at| all.remove(at));
        found.is_some()
    }
}

#[derive(Default)]
pub(crate) struct Sessions {
    invitations: Secrets,
    open: Secrets,
}

impl Sessions {
    pub fn invite(&self, now: Duration) -> String {
        self.invitations.add(now)
    }

    pub(super) fn take_invitation(&self, code: &str, now: Duration) -> bool {
        self.invitations.find(code, true, now)
    }

    pub(super) fn begin(&self, now: Duration) -> String {
        self.open.add(now)
    }

    pub(super) fn has(&self, session: &str, now: Duration) -> bool {
        self.open.find(session, false, now)
    }

    pub(super) fn end(&self, session: &str, now: Duration) {
        self.open.find(session, true, now);
    }
}
