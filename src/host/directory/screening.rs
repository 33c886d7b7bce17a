//! The part of a join that needs no room: who it is from, whether it is sound, and how that player stands.

use std::{sync::Arc, time::Duration};

use rand::RngExt;
use serde_json::Value;

use super::{Action, Caller, Directory, Phase, Purpose, life::silent};
use crate::{
    host::{
        quotas::{Act, Holding, Origin},
        tokens::{Claim, SeatClaim},
    },
    protocol::{
        Claims, PlayerId, Refusal, clean_text,
        join::{CODE_MARK, JoinRequest, PartyRequest, spell_room},
        limits,
        text::check_key,
    },
    room::{Blueprint, mail::Turn},
    services::accounts::Account,
    store::{Done, Order, Outcome, RoomKey, Standing},
};

/// What a join asks for.
pub(super) enum Wish {
    Seat,
    Watch,
    /// A new room with a code.
    Private,
    Resume(SeatClaim),
    Queue(String, Option<PartyRequest>),
    Visit(Turn),
}

/// A join that has passed the checks that need no room.
pub(super) struct Applicant {
    pub caller: Caller,
    pub since: Duration,
    pub origin: Origin,
    pub game: Arc<Blueprint>,
    pub player: PlayerId,
    pub name: Option<String>,
    pub claims: Option<Claims>,
    /// To link to the player.
    pub guest: Option<PlayerId>,
    pub standing: Standing,
    pub wish: Wish,
    /// With none, any that has a free seat.
    pub room: Option<String>,
    pub options: Value,
    /// It has asked for those, so a room with others will not do.
    pub has_options: bool,
}

impl Applicant {
    pub fn new(
        caller: Caller,
        origin: Origin,
        game: Arc<Blueprint>,
        player: PlayerId,
        wish: Wish,
        now: Duration,
    ) -> Self {
        let (name, claims, guest, standing, room, options, has_options) = Default::default();
        Self {
            caller,
            since: now,
            origin,
            game,
            player,
            name,
            claims,
            guest,
            standing,
            wish,
            room,
            options,
            has_options,
        }
    }

    pub fn refusal(self, why: &Refusal) -> Action {
        let why = match (why, &self.wish) {
            (Refusal::NoSuchRoom, Wish::Resume(claim)) => Refusal::MatchOver(claim.queue.clone()),
            _ => why.for_players(),
        };
        match self.wish {
            Wish::Visit(_) => Action::Reply(self.caller, Err(why)),
            _ => Action::Admit(self.caller, Err(why)),
        }
    }

    pub fn check_bans(&self, room: &str, now: Duration) -> Result<(), Refusal> {
        let ban = self.standing.bans.iter().find(|ban| ban.covers(room) && ban.until > now);
        ban.map_or(Ok(()), |ban| Err(ban.refusal()))
    }
}

impl Directory {
    /// The answer is an [`Action::Admit`], now or later. `account` is what the request's token has turned out to be.
    pub fn join(
        &mut self,
        caller: Caller,
        request: JoinRequest,
        account: Option<Account>,
        origin: Origin,
        now: Duration,
    ) {
        let claim = request.resume.as_deref().map(|token| self.signer.verify(token));
        let screened = match claim {
            Some(Ok(Claim::Queue(claim))) => {
                let answer = self.poll_queue(&claim, request.cancel, origin, now);
                return self.actions.push_back(Action::Admit(caller, answer));
            }
            claim => self
                .count_join(origin, now)
                .and_then(|()| self.quotas.check(origin, Holding::Ticket))
                .and_then(|()| match claim {
                    None => self.screen(caller, request, account, origin, now),
                    Some(Ok(Claim::Seat(claim))) => {
                        self.resume(caller, &request, claim, origin, now)
                    }
                    Some(_) => Err(Refusal::BadToken),
                }),
        };
        self.actions.extend(screened.err().map(|why| Action::Admit(caller, Err(why))));
    }

    pub fn count_join(&mut self, origin: Origin, now: Duration) -> Result<(), Refusal> {
        self.quotas.spend(origin, Act::Join, now.as_secs_f64())
    }

    /// A ban takes the seat away, as does a recheck when the room wakes, so the store need not be asked.
    fn resume(
        &mut self,
        caller: Caller,
        request: &JoinRequest,
        claim: SeatClaim,
        origin: Origin,
        now: Duration,
    ) -> Result<(), Refusal> {
        let (game, claim) = (self.blueprint(&claim.game)?, self.forward(claim));
        game.registry.fingerprint.check(&request.fingerprint)?;
        let (room, player) = (Some(claim.room.clone()), claim.player.clone());
        self.place(
            Applicant {
                room,
                ..Applicant::new(caller, origin, game, player, Wish::Resume(claim), now)
            },
            now,
        );
        Ok(())
    }

    fn screen(
        &mut self,
        caller: Caller,
        request: JoinRequest,
        account: Option<Account>,
        origin: Origin,
        now: Duration,
    ) -> Result<(), Refusal> {
        let game = self.blueprint(&request.game)?;
        game.registry.fingerprint.check(&request.fingerprint)?;
        if account.is_none() && !game.settings.guests && origin != Origin::Operator {
            return Err(Refusal::AccountNeeded);
        }
        let wish = wish(&request, &game)?;
        let identity = request.identity.as_deref().filter(|_| account.is_none() || request.link);
        let guest = identity.map(|token| self.signer.guest(token)).transpose()?;
        let is_known = account.is_some() || guest.is_some();
        let (player, guest, account_name, claims) = match account {
            Some(Account { player, name, claims }) => (player, guest, name, Some(claims)),
            None if request.link => {
                return Err(Refusal::BadRequest("a link needs an account".into()));
            }
            None => (
                guest.unwrap_or_else(|| {
                    PlayerId(format!("guest:{:032x}", self.rng.random::<u128>()))
                }),
                None,
                None,
                None,
            ),
        };
        let names =
            request.name.filter(|_| game.settings.typed_names).into_iter().chain(account_name);
        let applicant = Applicant {
            guest,
            name: names
                .map(|name| clean_text(&name, limits::NAME_CHARS))
                .find(|name| !name.is_empty()),
            claims,
            options: game.options(request.options.as_ref())?,
            has_options: request.options.is_some(),
            room: self.named_room(&game, request.room, origin, now)?,
            ..Applicant::new(caller, origin, game, player, wish, now)
        };
        if is_known {
            self.vet(applicant, now)
        } else {
            self.place(applicant, now)
        }
        Ok(())
    }

    /// Checks a name that a client has given, and counts a code against its address.
    pub(super) fn named_room(
        &mut self,
        game: &Blueprint,
        name: Option<String>,
        origin: Origin,
        now: Duration,
    ) -> Result<Option<String>, Refusal> {
        let Some(name) = name.map(spell_room) else { return Ok(None) };
        check_key("a room's name", &name)?;
        if name.starts_with(CODE_MARK) {
            let found = self.find(&RoomKey { game: game.name.clone(), name: name.clone() });
            let is_right = found.is_some_and(|(_, entry)| entry.phase == Phase::Running);
            self.quotas.guess(origin, is_right, now.as_secs_f64())?;
        }
        Ok(Some(name))
    }

    pub(super) fn vet(&mut self, applicant: Applicant, now: Duration) {
        let guest = applicant
            .guest
            .clone()
            .map(|guest| (guest.clone(), self.whereabouts.contains_key(&guest)));
        let queue =
            if let Wish::Queue(name, _) = &applicant.wish { Some(name.clone()) } else { None };
        self.last_id += 1;
        let order = Order::Vet {
            game: applicant.game.name.clone(),
            player: applicant.player.clone(),
            guest,
            queue,
            now,
        };
        self.order(Purpose::Vet(self.last_id), order);
        self.vetting.insert(self.last_id, applicant);
    }

    pub(super) fn vetted(&mut self, number: u64, outcome: Outcome, now: Duration) {
        let Some(mut applicant) = self.vetting.remove(&number) else { return };
        // A seat's identity never changes, so a guest whose link would be taken gives up any that it has.
        if let Some(guest) = applicant.guest.take().filter(|_| {
            matches!(outcome, Ok(_) | Err(Refusal::StillSeated | Refusal::Banned { .. }))
        }) {
            self.put_out(&guest, &Refusal::Linked, now);
        }
        match outcome {
            Ok(Done::Standing(standing)) => self.place(Applicant { standing, ..applicant }, now),
            other => self.actions.push_back(applicant.refusal(&other.err().unwrap_or_else(silent))),
        }
    }

    pub(super) fn give_up_vetting(&mut self, now: Duration) {
        while let Some(oldest) = self
            .vetting
            .first_entry()
            .filter(|oldest| now >= oldest.get().since + limits::STORE_PATIENCE)
        {
            self.actions.push_back(oldest.remove().refusal(&silent()));
        }
    }
}

fn wish(request: &JoinRequest, game: &Blueprint) -> Result<Wish, Refusal> {
    let bad = |problem: &str| Err(Refusal::BadRequest(problem.into()));
    match request {
        JoinRequest {
            queue: Some(name),
            party,
            room: None,
            options: None,
            watch: false,
            private: false,
            ..
        } => {
            let (name, queue) = game.settings.queue(name)?;
            if let Some(PartyRequest { key, size }) = party {
                check_key("a party's key", key)?;
                if !(1..=queue.team_size()).contains(size) {
                    return bad(&format!(
                        "a party in this queue has 1 to {} players",
                        queue.team_size()
                    ));
                }
            }
            Ok(Wish::Queue(name.into(), party.clone()))
        }
        JoinRequest { queue: Some(_), .. } => bad("a queue chooses the room and its options"),
        JoinRequest { party: Some(_), .. } => bad("a party needs a queue"),
        JoinRequest { private: true, room: None, .. } => Ok(Wish::Private),
        JoinRequest { private: true, .. } => bad("a private room gets its name from the server"),
        JoinRequest { watch: true, room: None, .. } => Err(Refusal::NoSuchRoom),
        JoinRequest { watch: true, .. } => Ok(Wish::Watch),
        _ => Ok(Wish::Seat),
    }
}
