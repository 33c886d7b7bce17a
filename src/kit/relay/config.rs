//! A relay as the config file declares it.

use std::collections::BTreeMap;

use super::rules;
use crate::{
    kit::chat::{self, Chat},
    prelude::*,
    protocol::{
        limits,
        toml_file::{KeyFault, in_range},
    },
};

const WRITES_PER_SECOND: u32 = 35;

/// `[relays.NAME]`. `[games.NAME]` sets the rest, as for any game.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Relay {
    pub(super) collections: BTreeMap<String, Collection>,
    pub(super) chat: Chat,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Collection {
    pub made_by: Maker,
    transfer: Policy,
    #[serde(with = "humantime_serde")]
    pub hold: Duration,
    then: Option<End>,
    pub private: bool,
    pub records: Option<u32>,
    pub records_each: Option<u32>,
    pub record_bytes: Option<usize>,
    /// What each room starts with, or each player's record does.
    pub start: Vec<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Maker {
    #[default]
    Clients,
    /// It has only what it starts with.
    Room,
    /// Each player has one, from joining to leaving.
    Join,
}

/// The transfer policies that need neither bodies nor code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Policy {
    #[default]
    IfClaimable,
    Never,
    Free,
    Ask,
}

/// The same for the end of a hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum End {
    Release,
    Remove,
    Random,
}

impl Collection {
    pub fn transfer(&self) -> Transfer {
        match self.transfer {
            _ if self.made_by == Maker::Join => Transfer::Never,
            Policy::IfClaimable => Transfer::IfClaimable,
            Policy::Never => Transfer::Never,
            Policy::Free => Transfer::Free,
            Policy::Ask => Transfer::Ask,
        }
    }

    /// Whether a record that the server took would be beyond every client, and count for ever.
    fn strands(&self) -> bool {
        self.private || self.transfer() == Transfer::Never
    }

    pub fn hold(&self) -> Hold {
        let then = match self.then {
            Some(End::Random) => AfterHold::Random,
            Some(End::Remove) => AfterHold::Remove,
            None if self.strands() => AfterHold::Remove,
            Some(End::Release) | None => AfterHold::Release,
        };
        Hold { time: self.hold, then }
    }

    pub fn max_bytes(&self) -> usize {
        self.record_bytes.unwrap_or(4 << 10)
    }

    fn check(&self, is_hosted: bool) -> Result<(), KeyFault> {
        in_range("hold", self.hold, Duration::ZERO..=Duration::from_secs(30 * 86_400))?;
        in_range("records", self.records.unwrap_or(0), 0..=1_000_000)?;
        in_range(
            "records_each",
            self.records_each.unwrap_or(0),
            0..=self.records.unwrap_or(Settings::default().client_entities),
        )?;
        in_range("record_bytes", self.max_bytes(), 1..=limits::CLIENT_VALUE_BYTES - (1 << 10))?;
        let is_personal = self.made_by == Maker::Join;
        let is_kept = self.hold != Duration::ZERO || self.then.is_some();
        let faults = [
            (
                self.private && self.made_by == Maker::Room && !is_hosted,
                "private",
                "cannot go with `made_by = \"room\"`, since no player would see those records",
            ),
            (
                is_personal && !matches!(self.transfer, Policy::IfClaimable | Policy::Never),
                "transfer",
                "cannot go with `made_by = \"join\"`, whose records never change hands",
            ),
            (
                is_personal && is_kept,
                "made_by",
                "is \"join\", whose records go with their player; remove `hold` and `then`",
            ),
            (
                is_personal && self.start.len() > 1,
                "start",
                "has one value at most with `made_by = \"join\"`",
            ),
            (
                self.start.iter().any(|value| value.to_string().len() > self.max_bytes()),
                "start",
                "has a value over `record_bytes`",
            ),
        ];
        faults
            .into_iter()
            .find(|(is_faulty, ..)| *is_faulty)
            .map_or(Ok(()), |(_, key, problem)| Err(KeyFault::new(key, problem)))
    }
}

impl Relay {
    /// It runs in event mode, unless it has a player host.
    pub(crate) fn game(self, name: &str, is_hosted: bool) -> Result<Game, KeyFault> {
        for (name, collection) in &self.collections {
            in_range("name length", name.chars().count(), 1..=limits::NAME_CHARS)
                .and_then(|()| collection.check(is_hosted))
                .map_err(|fault| fault.within(name).within("collections"))?;
        }
        in_range("max_chars", self.chat.max_chars, 1..=chat::LONGEST_LINE)
            .and_then(|()| in_range("history", self.chat.history, 0..=200))
            .map_err(|fault| fault.within("chat"))?;
        let (relay, settings) = (std::sync::Arc::new(self), |settings: &mut Settings| {
            settings.mode = if is_hosted { Mode::Fixed } else { Mode::Event };
            settings.writes_per_second = Some(WRITES_PER_SECOND);
        });
        let script = rules::scribble(&relay);
        Ok(Game::new(name, super::protocol, move |app| rules::rules(app, relay.clone()))
            .settings(settings)
            .bot("scribble", script))
    }
}
