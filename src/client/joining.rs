//! How a client gets a seat, loses it and gets another: its side of `POST /join`.

use std::{mem, time::Duration};

use super::{Client, ClientEvent, Join, Status};
use crate::protocol::{
    PlayerId, Refusal,
    join::{Admission, CODE_MARK, JoinRequest, is_marked},
};

impl Client {
    /// Whether it has a seat.
    pub fn status(&self) -> &Status {
        &self.standing.status
    }

    /// The room's name, once it has a seat or a place in line.
    pub fn room(&self) -> Option<&str> {
        self.room.as_deref()
    }

    /// The code of a private room, for others to give to [`Join::code`].
    pub fn code(&self) -> Option<&str> {
        self.room()?.strip_prefix(CODE_MARK)
    }

    /// Who the server takes it for, once that has answered.
    pub fn player_id(&self) -> Option<&PlayerId> {
        self.id.as_ref()
    }

    /// A secret that names this guest. Save it, and give it to [`Join::identity`] next time.
    pub fn identity(&self) -> Option<&str> {
        self.join.request.identity.as_deref()
    }

    /// A secret that gets this seat back from another process, through [`Join::resume`]. The client
    /// itself resumes without being asked.
    pub fn resume_token(&self) -> Option<&str> {
        self.join.request.resume.as_deref()
    }

    /// A request for a new match as the same player: from the queue that made the last, or else as it first asked.
    pub fn play_again(&self) -> Join {
        let (mut join, offer) = (self.join.clone(), self.status());
        let request = &mut join.request;
        request.resume = None;
        request.room.take_if(|name| is_marked(name));
        if let Status::Ended(Refusal::MatchOver(Some(queue))) = offer {
            (request.queue, request.room, request.options, request.private) =
                (Some(queue.clone()), None, None, false);
        }
        request.watch &= request.room.is_some();
        join
    }

    /// A request to make of the server. The driver drops its old link without a word.
    pub(crate) fn poll_join(&mut self, now: Duration) -> Option<JoinRequest> {
        let cancel = mem::take(&mut self.join.request.cancel);
        (cancel || self.standing.should_ask(now))
            .then(|| JoinRequest { cancel, ..self.join.request.clone() })
    }

    pub(crate) fn handle_admission(&mut self, now: Duration, answer: Result<Admission, Refusal>) {
        self.now = now;
        let Admission { room, player, identity, resume, place } = match answer {
            _ if self.standing.is_over() => return,
            Ok(admission) => admission,
            Err(refusal) => return self.fail(refusal),
        };
        if self.session.is_some() && room != self.room {
            self.begin_afresh();
        }
        let request = &mut self.join.request;
        request.identity.take_if(|_| mem::take(&mut request.link));
        (request.identity, request.resume) = (identity.or(request.identity.take()), resume);
        match (&room, place) {
            (None, _) => self.standing.queued(now),
            (_, Some(place)) => self.standing.lined_up(now, place),
            _ => self.standing.ticketed(now),
        }
        (self.room, self.id) = (room, player);
    }

    /// Nothing that it knows of one room holds in another.
    fn begin_afresh(&mut self) {
        self.view.clear(&mut self.changes);
        self.writes.abandon(&mut self.events);
        self.requests.fail((&Refusal::Moved, true), self.now, &mut self.events);
        self.events.push_back(ClientEvent::Moved);
        let old = mem::replace(self, Self::new(self.join.clone()));
        (self.events, self.changes, self.is_mirrored, self.traffic) =
            (old.events, old.changes, old.is_mirrored, old.traffic);
        (self.now, self.input, self.offer, *self.prediction) =
            (old.now, old.input, old.offer, old.prediction.renewed());
        self.standing = old.standing;
    }

    pub(super) fn fail(&mut self, why: Refusal) {
        if self.standing.is_over() {
            return;
        }
        let (was_playing, request) =
            (self.standing.status == Status::Playing, &mut self.join.request);
        request.cancel =
            why == Refusal::Left && self.standing.status == Status::Queued && self.room.is_none();
        // A new join can be handed the seat that this player is just leaving, or one in a room that then ends.
        let is_lost = match why {
            Refusal::SeatGone => true,
            Refusal::MatchOver(_) | Refusal::RoomClosed(_) => {
                request.resume.is_some() && request.room.is_none()
            }
            _ => false,
        };
        let is_fresh = is_lost && self.session.is_none() && !self.began_with_seat;
        request.resume.take_if(|_| is_fresh);
        let why = if is_fresh { Refusal::LinkDropped } else { why };
        self.standing.failed(self.now, why.clone());
        self.outgoing.clear();
        let is_end = self.standing.is_over();
        let has_failed = matches!(why, Refusal::StoreFailed(_) | Refusal::RoomRestoring);
        let is_named =
            is_end || has_failed || matches!(why, Refusal::ServerStopping | Refusal::Moved);
        self.requests.fail(
            (if is_named { &why } else { &Refusal::LinkDropped }, is_end),
            self.now,
            &mut self.events,
        );
        if is_end {
            self.events.push_back(ClientEvent::Ended(why));
        } else if was_playing && why != Refusal::Moved {
            self.events.extend(
                has_failed
                    .then_some(ClientEvent::Notice(why))
                    .into_iter()
                    .chain([ClientEvent::Dropped]),
            );
        }
    }
}
