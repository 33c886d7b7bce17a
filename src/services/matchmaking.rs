//! One pass over a queue's tickets. It is a plain function, so it can be tested and timed alone.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use crate::protocol::{Team, queue::Queue};

/// A ticket passes over at most this many that do not fit, so that a pass costs about as much as a sort.
const MISFITS: usize = 32;

/// One player, or a whole party.
#[derive(Clone, Debug, Default)]
pub struct Ticket {
    /// How long it has been in the queue.
    pub waited: Duration,
    /// The mean of its players'.
    pub rating: f64,
    /// How many players.
    pub size: u32,
    /// The openings that one of them is banned from.
    pub barred: Vec<usize>,
}

/// A room that takes backfill.
#[derive(Clone, Debug)]
pub struct Opening {
    /// The mean that it began with.
    pub rating: f64,
    /// Seats that may be filled.
    pub free: u32,
    /// How many it has in each team.
    pub teams: Vec<u32>,
}

/// Tickets that go to one room.
#[derive(Clone, Debug)]
pub struct Match {
    /// None is a new room.
    pub opening: Option<usize>,
    /// Each one's index and team.
    pub tickets: Vec<(usize, Option<Team>)>,
}

/// The tickets that are still free, by rating in hundredths.
struct Field<'a> {
    queue: &'a Queue,
    tickets: &'a [Ticket],
    /// Among equal ratings, the longest wait is first.
    by_rating: BTreeSet<(i64, usize)>,
    by_age: Vec<usize>,
}

fn hundredths(rating: f64) -> i64 {
    (rating * 100.0) as i64
}

/// Fills the openings, and then forms a match around each ticket that can have one, longest wait first.
pub fn pass(queue: &Queue, tickets: &[Ticket], openings: &[Opening]) -> Vec<Match> {
    let mut by_age: Vec<_> = (0..tickets.len()).collect();
    by_age.sort_by_key(|index| Reverse(tickets[*index].waited));
    let by_rating = by_age
        .iter()
        .enumerate()
        .map(|(age, index)| (hundredths(tickets[*index].rating), age))
        .collect();
    let (mut field, mut matches) = (Field { queue, tickets, by_rating, by_age }, Vec::new());
    for (index, opening) in openings.iter().enumerate() {
        let dealt = field.fill(index, opening);
        matches.extend(field.take(Some(index), dealt));
    }
    for age in 0..tickets.len() {
        let dealt = field.gather(age);
        matches.extend(field.take(None, dealt));
    }
    matches
}

/// Tickets by age, each with its team.
type Deal = Vec<(usize, usize)>;

impl Field<'_> {
    fn ticket(&self, age: usize) -> &Ticket {
        &self.tickets[self.by_age[age]]
    }

    fn reach(&self, age: usize) -> f64 {
        self.queue.window + self.queue.widening * self.ticket(age).waited.as_secs_f64()
    }

    /// The free tickets, nearest in rating first, each with how far off it is.
    fn nearest(&self, rating: f64) -> impl Iterator<Item = (usize, f64)> {
        let at = (hundredths(rating), 0);
        let (mut below, mut above) =
            (self.by_rating.range(..at).rev().peekable(), self.by_rating.range(at..).peekable());
        std::iter::from_fn(move || {
            let is_nearer = |low: &&(i64, usize)| {
                above.peek().is_none_or(|high| low.0.abs_diff(at.0) < high.0.abs_diff(at.0))
            };
            let (rating, age) = below.next_if(is_nearer).or_else(|| above.next())?;
            Some((*age, rating.abs_diff(at.0) as f64 / 100.0))
        })
    }

    fn take(&mut self, opening: Option<usize>, dealt: Deal) -> Option<Match> {
        for (age, _) in &dealt {
            self.by_rating.remove(&(hundredths(self.ticket(*age).rating), *age));
        }
        let name = |(age, team): (usize, usize)| {
            (self.by_age[age], (self.queue.teams > 1).then_some(Team(team as u8)))
        };
        (!dealt.is_empty())
            .then(|| Match { opening, tickets: dealt.into_iter().map(name).collect() })
    }

    /// The smallest team takes each, if the room is within the ticket's own window.
    fn fill(&self, index: usize, Opening { rating, free, teams }: &Opening) -> Deal {
        let (mut free, mut teams, mut dealt) = (*free, teams.clone(), Deal::new());
        for (age, off) in self.nearest(*rating).take(free as usize + MISFITS) {
            let Ticket { size, barred, .. } = self.ticket(age);
            if let Some((team, count)) =
                teams.iter_mut().enumerate().min_by_key(|(_, count)| **count)
                && *size <= free.min(self.queue.team_size().saturating_sub(*count))
                && off <= self.reach(age)
                && !barred.contains(&index)
            {
                (*count, free) = (*count + size, free - size);
                dealt.push((age, team));
            }
        }
        dealt
    }

    /// A match around the ticket, or nothing.
    fn gather(&self, anchor: usize) -> Deal {
        let (Queue { min, max, settle_after, .. }, first) = (self.queue, self.ticket(anchor));
        if !self.by_rating.contains(&(hundredths(first.rating), anchor)) {
            return Deal::new();
        }
        let (mut chosen, mut players) = (vec![anchor], first.size);
        let others = self
            .nearest(first.rating)
            .filter(|(age, _)| *age != anchor)
            .take(*max as usize + MISFITS);
        for (age, _) in others.take_while(|(_, off)| *off <= self.reach(anchor)) {
            let size = self.ticket(age).size;
            if players == *max {
                break;
            }
            chosen.push(age);
            // Single players fill any gaps, so only a party can spoil a deal.
            if players + size <= *max && (size == 1 || self.deal(&chosen).is_some()) {
                players += size;
            } else {
                chosen.pop();
            }
        }
        let least = if first.waited >= *settle_after { *min } else { *max };
        while players >= least && !chosen.is_empty() {
            if let Some((dealt, 0..=1)) = self.deal(&chosen) {
                return dealt;
            }
            players -= chosen.pop().map_or(0, |age| self.ticket(age).size);
        }
        Deal::new()
    }

    /// Deals the largest first, each to the smallest team, or among those the weakest. Also gives how many more
    /// players the largest team has than the smallest; while one is empty, that is too many.
    fn deal(&self, chosen: &[usize]) -> Option<(Deal, u32)> {
        let mut order = chosen.to_vec();
        order.sort_by_key(|age| {
            Reverse((self.ticket(*age).size, hundredths(self.ticket(*age).rating)))
        });
        let mut teams = vec![(0, 0); self.queue.teams.into()];
        let place = |age: usize| {
            let (Ticket { size, rating, .. }, (team, sums)) =
                (self.ticket(age), teams.iter_mut().enumerate().min_by_key(|(_, sums)| **sums)?);
            *sums = (sums.0 + size, sums.1 + hundredths(*rating) * i64::from(*size));
            (sums.0 <= self.queue.team_size()).then_some((age, team))
        };
        let dealt = order.into_iter().map(place).collect::<Option<_>>()?;
        let (smallest, largest) = (teams.iter().min()?.0, teams.iter().max()?.0);
        Some((dealt, if smallest == 0 { u32::MAX } else { largest - smallest }))
    }
}
