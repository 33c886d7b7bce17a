//! A bot that gathers and gives, and holds the server to everything that it has been shown.
//!
//! A coin is *lost* if a total that brings coins in has gone back, or the purse holds fewer than its totals
//! say. It is *doubled* if a gift has come back, the purse holds more than its totals say or than the bot
//! has asked for, or a coin that the bot picked up is on the ground again.

use std::collections::BTreeSet;

use super::{Coin, Give, PickUp, Purse, REACH, Walk};
use crate::prelude::*;

const COINS_REMEMBERED: usize = 4_096;

#[derive(Clone, Default)]
pub(super) struct Settler {
    shown: Option<Purse>,
    /// The most that `picked` can be: what was shown, and calls that may have landed unanswered.
    most_picked: u64,
    /// The numbers of the last coins that it was told it had picked up.
    taken: BTreeSet<u64>,
    is_calling: bool,
    /// It has joined or resumed, and not looked at the ground since.
    is_back: bool,
    /// The last coin that it was refused.
    missed: NetId,
    target: NetId,
}

impl Script for Settler {
    fn step(&mut self, bot: &mut Bot) {
        bot.events().iter().for_each(|event| self.hear(event));
        let purse = bot
            .player()
            .and_then(|player| player.get::<Purse>())
            .filter(|_| bot.is_view_complete());
        let Some((purse, at)) = purse.zip(bot.body().and_then(|body| body.newest_pose())) else {
            return;
        };
        self.audit(bot, purse);

        let coins = bot.entities().filter(|seen| {
            seen.id() != self.missed
                && seen.get().is_some_and(|Coin(number)| !self.taken.contains(&number))
        });
        let ways = coins
            .filter_map(|seen| Some((seen.id(), (seen.pose()?.position - at.position).truncate())));
        let Some((coin, way)) = ways.min_by(|a, b| a.1.length().total_cmp(&b.1.length())) else {
            return;
        };
        bot.set_input(&Walk((way.clamp_length_max(1.0) * 127.0).to_array().map(|part| part as i8)))
            .ok();
        if self.is_calling {
            return;
        }
        let rate = bot.tick_rate();
        if way.length() < REACH * 0.7 {
            (self.is_calling, self.target) = (bot.call(&PickUp(coin)).is_ok(), coin);
            self.most_picked += u64::from(self.is_calling);
        } else if purse.coins > 0 && bot.rng().random_ratio(1, rate) {
            let others = bot
                .roster()
                .into_iter()
                .map(|player| player.seat())
                .filter(|seat| Some(*seat) != bot.seat())
                .collect::<Vec<_>>();
            let gift = others
                .choose(bot.rng())
                .map(|seat| Give { seat: *seat, coins: purse.coins.div_ceil(2) });
            self.is_calling = gift.is_some_and(|gift| bot.call(&gift).is_ok());
        }
    }
}

impl Settler {
    fn hear(&mut self, event: &ClientEvent) {
        self.is_back |= matches!(event, ClientEvent::Joined | ClientEvent::Resumed);
        self.is_calling &= !matches!(event, ClientEvent::Answered(_) | ClientEvent::Joined);
        match event.answer::<PickUp>() {
            Some(Ok(Coin(number))) => {
                self.taken.insert(number);
                if self.taken.len() > COINS_REMEMBERED {
                    self.taken.pop_first();
                }
            }
            Some(Err(Refusal::Gone | Refusal::Invalid(_))) => {
                (self.most_picked, self.missed) = (self.most_picked.saturating_sub(1), self.target)
            }
            _ => {}
        }
    }

    fn audit(&mut self, bot: &mut Bot, now: Purse) {
        let before = self.shown.replace(now).unwrap_or_else(|| {
            self.most_picked = now.picked;
            now
        });
        let (mut lost, mut doubled) = (0, now.picked.saturating_sub(self.most_picked));
        if now != before {
            let (has, should_have) = (now.coins + now.given, now.picked + now.received);
            lost += before.picked.saturating_sub(now.picked)
                + before.received.saturating_sub(now.received)
                + should_have.saturating_sub(has);
            doubled += before.given.saturating_sub(now.given) + has.saturating_sub(should_have);
        }
        if std::mem::take(&mut self.is_back) {
            doubled += bot
                .entities()
                .filter(|seen| seen.get().is_some_and(|Coin(number)| self.taken.remove(&number)))
                .count() as u64;
        }
        self.most_picked = self.most_picked.max(now.picked);
        let trades = u64::from(now.given > before.given);
        for (name, count) in [
            ("pickups", now.picked.saturating_sub(before.picked)),
            ("trades", trades),
            ("coins_lost", lost),
            ("coins_doubled", doubled),
        ] {
            bot.count(name, count);
        }
    }
}
