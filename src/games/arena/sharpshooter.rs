//! A bot that tests lag compensation: it dodges, and fires only where its own view shows a sure hit.

use std::collections::HashMap;

use super::{
    Action, EYE, Gun, Shot, ShotResult,
    fighter::{is_ready, steer, targets},
};
use crate::prelude::*;

#[derive(Clone, Default)]
pub(super) struct Sharpshooter {
    way: Vec2,
    turns_at: f64,
    /// The shooter and the target of the last press, each with its count of respawns.
    aimed: [(NetId, u8); 2],
    /// The same for each shot that the room has not judged.
    fired: HashMap<u32, [(NetId, u8); 2]>,
}

fn life(bot: &Bot, id: NetId) -> (NetId, u8) {
    bot.entity(id).map_or((NetId::NONE, 0), |seen| (id, seen.teleports()))
}

impl Script for Sharpshooter {
    fn step(&mut self, bot: &mut Bot) {
        self.count(bot);
        let (Some(body), Some(pose), Some(scene)) =
            (bot.body().map(|body| body.id()), bot.predicted_pose(), bot.scene())
        else {
            return;
        };
        if bot.seconds() >= self.turns_at {
            let veer = Vec2::from_angle(bot.rng().random_range(-0.5..0.5));
            self.way = veer
                .rotate(-self.way.normalize_or(Vec2::from_angle(bot.rng().random_range(0.0..6.3))));
            self.turns_at = bot.seconds() + bot.rng().random_range(0.8..1.2);
        }
        let clear = if is_ready(bot) {
            targets(bot, &scene, pose.position + EYE, 5.0..40.0)
        } else {
            Vec::new()
        };
        steer(bot, self.way, Vec3::ZERO);
        if let Some(&(target, point)) = clear.choose(bot.rng())
            && bot.pulse(&Action::Fire(Gun::Rifle, point)).is_ok()
        {
            self.aimed = [body, target].map(|id| life(bot, id));
        }
    }
}

impl Sharpshooter {
    /// A shot is left out, hit or miss, if its shooter or target died by another hand before it was judged.
    fn count(&mut self, bot: &mut Bot) {
        for event in bot.events() {
            if let Some(shot) = event.effect::<Shot>() {
                self.fired.insert(shot.number, self.aimed);
            } else if let Some((result, _)) = event.message::<ShotResult>() {
                let lives = self.fired.remove(&result.number);
                let has_died = !result.is_kill
                    && lives.is_some_and(|lives| lives.iter().any(|was| life(bot, was.0) != *was));
                bot.count(if has_died { "left_out" } else { "shots" }, 1);
                bot.count("hits", (result.is_hit && !has_died).into());
            }
        }
    }
}
