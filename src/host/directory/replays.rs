//! Takes rooms' footage to the store, and reads replays for those who ask.

use std::time::Duration;

use super::{Action, Caller, Directory, Entry, Purpose, RoomId};
use crate::{
    host::quotas::{Act, Origin},
    protocol::{Refusal, ReplayId, save::Footage},
    room::mail::Inbound,
    store::{Bookmark, Order, Outcome, RoomKey, Shelving},
};

/// A burst of clips, and a few parts of a match.
const MOST_WAITING: u32 = 12;

impl Directory {
    pub(super) fn record(&mut self, room: RoomId, footage: Footage, now: Duration) {
        if footage.is_cut {
            return self.close_match(footage.id, now);
        }
        let Some(Entry { key, blueprint, recording, .. }) = self.rooms.get_mut(&room) else {
            return;
        };
        let (key, id, settings) = (key.clone(), footage.id, &blueprint.settings);
        let shelving = Shelving {
            quota_bytes: i64::from(self.quotas.limits.replay_mib) << 20,
            match_bytes: settings.match_bytes as i64,
            kept_for: settings.replay_retention,
        };
        *recording += 1;
        if *recording > MOST_WAITING {
            return self.recorded(
                (room, key),
                (id, footage.is_over),
                Err(Refusal::StoreFailed("it is too far behind".into())),
            );
        }
        self.order(
            Purpose::Record(room, key.clone(), id, footage.is_over),
            Order::Record { key, footage: footage.into(), shelving, now },
        );
    }

    pub(super) fn close_match(&mut self, id: ReplayId, now: Duration) {
        self.order(Purpose::Close(id), Order::CloseMatch(id, now));
    }

    pub(super) fn recorded(
        &mut self,
        (room, key): (RoomId, RoomKey),
        (id, is_over): (ReplayId, bool),
        outcome: Outcome,
    ) {
        self.rooms.entry(room).and_modify(|entry| entry.recording -= 1);
        match &outcome {
            Ok(_) if !is_over => return,
            Ok(_) => self.actions.push_back(Action::Count(key.game, "replays")),
            Err(why) => {
                self.unclosed.extend(is_over.then_some(id));
                self.fault(key, "replays_stopped", format!("no more of a replay is stored: {why}"))
            }
        }
        self.post(room, Inbound::ReplaySaved(id, outcome.map(drop)));
    }

    /// The answer is an [`Action::Reply`] with the next part of its file. Beginning one counts as a join.
    pub fn read_replay(
        &mut self,
        caller: Caller,
        (id, from): (ReplayId, Option<Bookmark>),
        origin: Origin,
        now: Duration,
    ) {
        match from
            .map_or_else(|| self.quotas.spend(origin, Act::Join, now.as_secs_f64()), |_| Ok(()))
        {
            Ok(()) => self.order(
                Purpose::Read(caller),
                Order::ReadReplay { id, from, is_operator: origin == Origin::Operator, now },
            ),
            Err(why) => self.actions.push_back(Action::Reply(caller, Err(why))),
        }
    }
}
