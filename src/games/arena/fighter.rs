//! The arena's bot and NPC: finds its way from crate to crate, claims and paints each, and shoots whoever
//! it sees.

use super::{Action, Controls, Crate, EYE, Gun, Health, RANGE, ShotResult, Weapon};
use crate::{
    kit::{
        lobby::{Lobby, Ready},
        rounds::Round,
        steering::Patrol,
    },
    prelude::*,
    sim::Scene,
};

const CLAIM_DISTANCE: f32 = 4.0;
/// It gives up on a crate after this many seconds.
const PATIENCE: f64 = 6.0;

#[derive(Clone, Default)]
pub(super) struct Fighter {
    route: Patrol,
    /// The crate that it is heading for, and until when.
    errand: Option<(NetId, f64)>,
    /// The crate that it last claimed. It paints on until that is refused.
    claimed: Option<NetId>,
    /// The last round whose results it has seen, and its last rating.
    round: u32,
    rating: Option<Rating>,
}

impl Script for Fighter {
    fn step(&mut self, bot: &mut Bot) {
        if bot.events().contains(&ClientEvent::Joined) {
            *self = Self::default();
        }
        self.follow_match(bot);
        let Some((at, scene)) = bot.predicted_pose().map(|pose| pose.position).zip(bot.scene())
        else {
            return;
        };
        let walk = self.run_errand(bot, &scene, at);
        let aim = targets(bot, &scene, at + EYE, 0.0..RANGE)
            .into_iter()
            .map(|(_, point)| point)
            .min_by(|a, b| a.distance(at).total_cmp(&b.distance(at)));
        steer(bot, walk.xz(), aim.unwrap_or(at + walk * RANGE));
        if let Some(aim) = aim.filter(|_| is_ready(bot)) {
            let gun = match aim.distance(at) {
                ..8.0 => Gun::Shotgun,
                _ if bot.rng().random_bool(0.1) => Gun::Launcher,
                _ => Gun::Rifle,
            };
            let high = if bot.rng().random_bool(0.2) { Vec3::Y * 0.8 } else { Vec3::ZERO };
            // It is refused only while the link is down.
            bot.pulse(&Action::Fire(gun, aim + high)).ok();
        }
        self.paint(bot);
        let killcams = bot.events().iter().filter(|event| matches!(event, ClientEvent::Excerpt(file) if bot.play(file.clone()).is_ok())).count();
        bot.count("killcams", killcams as u64);
        for (result, _) in bot.events().iter().filter_map(ClientEvent::message::<ShotResult>) {
            [("shots", true), ("hits", result.is_hit), ("kills", result.is_kill)]
                .into_iter()
                .for_each(|(name, counts)| bot.count(name, counts.into()));
        }
    }
}

pub(super) fn steer(bot: &mut Bot, way: Vec2, aim: Vec3) {
    bot.set_input(&Controls {
        walk: (way * 127.0).to_array().map(|axis| axis as i8),
        aim: Some(aim),
    })
    .expect("points near poses are finite");
}

pub(super) fn is_ready(bot: &Bot) -> bool {
    bot.body().and_then(|body| body.get()).is_some_and(|weapon: Weapon| weapon.reloading == 0.0)
}

/// Each fighter at such a distance that the bot's view shows in the clear, and the middle of its body.
pub(super) fn targets(
    bot: &Bot,
    scene: &Scene<NetId>,
    eye: Vec3,
    distances: std::ops::Range<f32>,
) -> Vec<(NetId, Vec3)> {
    let fighters = bot
        .entities()
        .filter(|seen| seen.has::<Health>() && seen.has::<Hitbox>() && !seen.is_mine());
    let is_clear = |(id, point): &(NetId, Vec3)| {
        let Ok((way, far)) = Dir3::new_and_length(point - eye) else { return false };
        distances.contains(&far)
            && scene
                .sweep(&Form::Ball(0.2), eye, way, far, Filter::default())
                .is_some_and(|hit| hit.entity == Some(*id))
    };
    let mut targets: Vec<_> = fighters
        .filter_map(|seen| Some((seen.id(), scene.pose(seen.id())?.position - Vec3::Y * 0.1)))
        .filter(is_clear)
        .collect();
    targets.sort_by_key(|(id, _)| *id);
    targets
}

impl Fighter {
    fn follow_match(&mut self, bot: &mut Bot) {
        let Some((flag, rating)) =
            bot.player().and_then(|player| Some((player.get::<Ready>()?, player.get::<Rating>())))
        else {
            return;
        };
        if !flag.0 && bot.resource().is_some_and(|lobby: Lobby| !lobby.has_started) {
            bot.set_ready(true).ok();
        }
        if let Some(Round { number, results, .. }) =
            bot.resource().filter(|round: &Round| !round.results.is_empty())
            && std::mem::replace(&mut self.round, number) != number
        {
            // The best person counts it, so that it counts once for the room.
            let best = results.iter().filter(|line| !line.is_ai).find_map(|line| line.seat);
            bot.count("rounds", (best == bot.seat()).into());
        }
        let has_changed =
            std::mem::replace(&mut self.rating, rating).is_some_and(|old| Some(old) != rating);
        bot.count("ratings", has_changed.into());
    }

    fn run_errand(&mut self, bot: &mut Bot, scene: &Scene<NetId>, at: Vec3) -> Vec3 {
        let now = bot.seconds();
        if self.errand.is_none_or(|(_, until)| now > until) {
            self.errand = bot
                .pick(|seen| seen.has::<Crate>() && !seen.is_mine())
                .map(|id| (id, now + PATIENCE));
            let route = self.errand.and_then(|(id, _)| scene.route(at, scene.pose(id)?.position));
            bot.count("routes", route.is_some().into());
            self.route = Patrol::once(route.into_iter().flatten().map(|point| point.with_y(0.0)));
        }
        if let Some((id, pose)) = self.errand.and_then(|(id, _)| Some((id, scene.pose(id)?)))
            && pose.position.distance(at) < CLAIM_DISTANCE
            && self.claimed != Some(id)
        {
            bot.claim(id);
            self.claimed = Some(id);
        }
        self.route.steer(at.with_y(0.0), 0.5).unwrap_or_default()
    }

    fn paint(&mut self, bot: &mut Bot) {
        if bot.events().iter().any(|event| matches!(event, ClientEvent::WriteRefused { id, .. } if Some(*id) == self.claimed)) {
            (self.claimed, self.errand) = (None, None);
        }
        if let Some(id) = self.claimed {
            let hue =
                bot.seat().map_or(0, |seat| seat.0 % 16 * 22) + (bot.seconds() * 5.0) as u16 % 20;
            if bot
                .entity(id)
                .and_then(|seen| seen.get())
                .is_some_and(|painted: Crate| painted.hue != hue)
            {
                bot.write(id, &Crate { hue }).expect("a crate in view is writable");
            }
        }
    }
}
