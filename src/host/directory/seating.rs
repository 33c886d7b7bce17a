//! Who has a seat in one room, and who waits for one.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    time::Duration,
};

use crate::{
    host::quotas::Origin,
    protocol::{LinkId, PlayerId, Refusal, SeatId, limits},
    room::{Settings, mail::Sitting},
};

/// Watchers are numbered after the last seat, and do not keep a room awake.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Player,
    Watcher,
}

pub(super) struct Seat {
    pub sitting: Sitting,
    pub origin: Origin,
    /// The room knows of it.
    pub has_arrived: bool,
    /// The newest link that has connected, and the one ticket that still may.
    pub link: Option<LinkId>,
    pub ticket: Option<LinkId>,
    /// The stay in another room that it was given in place of.
    pub moved_from: Option<u64>,
}

pub(crate) struct Seating {
    /// How many numbers each part has.
    sizes: [u32; 2],
    pub(super) seats: BTreeMap<SeatId, Seat>,
    by_player: HashMap<(PlayerId, Part), SeatId>,
    taken: [u32; 2],
    /// Each part's numbers from here on have never been given out.
    unused: [u32; 2],
    vacated: BTreeSet<SeatId>,
    /// Among the players. They do not keep a room awake.
    pub(super) agents: u32,
    /// For NPCs.
    pub(super) reserved: u32,
    pub(super) empty_since: Duration,
    /// Each with when they last asked.
    line: VecDeque<(PlayerId, Duration)>,
}

impl Seating {
    pub(super) fn new(settings: &Settings, now: Duration) -> Self {
        let (seats, by_player, taken, vacated, line) = Default::default();
        Self {
            sizes: [settings.seats, settings.watchers],
            seats,
            by_player,
            taken,
            unused: [0, settings.seats],
            vacated,
            agents: 0,
            reserved: 0,
            empty_since: now,
            line,
        }
    }

    pub(super) fn part_of(&self, seat: SeatId) -> Part {
        if u32::from(seat.0) < self.sizes[0] { Part::Player } else { Part::Watcher }
    }

    pub fn players(&self) -> impl Iterator<Item = &Sitting> {
        self.everyone().filter(|sitting| self.part_of(sitting.seat) == Part::Player)
    }

    pub fn watchers(&self) -> impl Iterator<Item = &Sitting> {
        self.everyone().filter(|sitting| self.part_of(sitting.seat) == Part::Watcher)
    }

    pub(super) fn player_count(&self) -> u32 {
        self.taken[Part::Player as usize]
    }

    pub(super) fn everyone(&self) -> impl Iterator<Item = &Sitting> {
        self.seats.values().map(|seat| &seat.sitting)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.player_count() == self.agents
    }

    pub(super) fn free(&self) -> usize {
        self.sizes[0].saturating_sub(self.taken[Part::Player as usize] + self.reserved) as usize
    }

    pub(super) fn seat_of(&self, player: &PlayerId, part: Part) -> Option<SeatId> {
        self.by_player.get(&(player.clone(), part)).copied()
    }

    /// The lowest that is free.
    pub(super) fn next_number(&self, part: Part) -> Result<SeatId, Refusal> {
        let first = match part {
            Part::Player if self.free() == 0 => return Err(Refusal::RoomFull),
            Part::Watcher if self.taken[1] >= self.sizes[1] => {
                return Err(Refusal::NoWatchers(self.sizes[1]));
            }
            Part::Player => 0,
            Part::Watcher => self.sizes[0],
        };
        let unused = SeatId(self.unused[part as usize] as u16);
        Ok(self.vacated.range(SeatId(first as u16)..unused).next().copied().unwrap_or(unused))
    }

    pub(super) fn seat(&mut self, sitting: Sitting, origin: Origin, has_arrived: bool) {
        let (id, part) = (sitting.seat, self.part_of(sitting.seat));
        let unused = &mut self.unused[part as usize];
        self.vacated.extend((*unused..id.0.into()).map(|skipped| SeatId(skipped as u16)));
        self.vacated.remove(&id);
        *unused = (*unused).max(u32::from(id.0) + 1);
        self.taken[part as usize] += 1;
        self.agents += u32::from(sitting.player.is_agent());
        self.by_player.insert((sitting.player.clone(), part), id);
        self.seats.insert(
            id,
            Seat { sitting, origin, has_arrived, link: None, ticket: None, moved_from: None },
        );
    }

    /// Gives its player, and the origin that it counted against.
    pub(super) fn vacate(&mut self, id: SeatId, now: Duration) -> Option<(PlayerId, Origin)> {
        let (seat, part) = (self.seats.remove(&id)?, self.part_of(id));
        let player = seat.sitting.player;
        self.by_player.remove(&(player.clone(), part));
        self.agents -= u32::from(player.is_agent());
        self.taken[part as usize] -= 1;
        self.vacated.insert(id);
        if part == Part::Player && !player.is_agent() {
            self.empty_since = now;
        }
        Some((player, seat.origin))
    }

    /// How many are in line ahead of the player.
    pub(super) fn ahead_of(&self, player: &PlayerId) -> usize {
        self.line.iter().take_while(|(other, _)| other != player).count()
    }

    /// Gives the player's place in line, or none if a seat is theirs.
    pub(super) fn line_up(
        &mut self,
        player: &PlayerId,
        longest: u32,
        now: Duration,
    ) -> Result<Option<u32>, Refusal> {
        self.line.retain(|(_, asked)| now < *asked + limits::LINE_SILENCE);
        let ahead = self.ahead_of(player);
        let Some(place) = ahead.checked_sub(self.free()) else {
            self.line.remove(ahead);
            return Ok(None);
        };
        match self.line.get_mut(ahead) {
            Some((_, asked)) => *asked = now,
            None if ahead >= longest as usize => return Err(Refusal::RoomFull),
            None => self.line.push_back((player.clone(), now)),
        }
        Ok(Some(place as u32 + 1))
    }
}
