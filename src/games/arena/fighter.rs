//! The arena's bot: goes from crate to crate, claims and paints each, and shoots whoever it sees.

use super::{Controls, Crate, EYE, Health, RANGE, Record};
use crate::{prelude::*, sim::Geometry};

const CLAIM_DISTANCE: f32 = 4.0;
/// It gives up on a crate after this many seconds.
const PATIENCE: f64 = 4.0;

#[derive(Clone, Default)]
pub(super) struct Fighter {
    geometry: Option<Geometry>,
    /// The crate that it is heading for, and until when.
    errand: Option<(NetId, f64)>,
    /// The crate that it last claimed. It paints on until that is refused.
    claimed: Option<NetId>,
    counted: Record,
}

impl Script for Fighter {
    fn step(&mut self, bot: &mut Bot) {
        let Some(at) = bot.body().and_then(|body| body.pose()).map(|pose| pose.position) else {
            return;
        };
        let (walk, aim) = (self.run_errand(bot, at), self.aim(bot, at + EYE));
        let controls = Controls {
            walk: (walk.xz() * 127.0).to_array().map(|axis| axis as i8),
            aim: Some(at + aim.map_or(walk * RANGE, |way| EYE + way)),
            fire: aim.is_some(),
        };
        bot.set_input(&controls).expect("points near poses are finite");
        self.paint(bot);
        self.count(bot);
    }
}

impl Fighter {
    fn run_errand(&mut self, bot: &mut Bot, at: Vec3) -> Vec3 {
        let now = bot.seconds();
        if self.errand.is_none_or(|(_, until)| now > until) {
            self.errand = bot
                .pick(|seen| seen.has::<Crate>() && !seen.is_mine())
                .map(|id| (id, now + PATIENCE));
        }
        let Some((id, pose)) = self.errand.and_then(|(id, _)| Some((id, bot.entity(id)?.pose()?)))
        else {
            return Vec3::ZERO;
        };
        if pose.position.distance(at) < CLAIM_DISTANCE && self.claimed != Some(id) {
            bot.claim(id);
            self.claimed = Some(id);
        }
        (pose.position - at).with_y(0.0).normalize_or_zero()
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

    /// The way to the nearest player that the map does not hide.
    fn aim(&mut self, bot: &Bot, eye: Vec3) -> Option<Vec3> {
        if self.geometry.is_none() {
            self.geometry = bot.map().map(Geometry::new);
        }
        let geometry = self.geometry.as_ref()?;
        let is_clear = |way: &Vec3| {
            Dir3::new_and_length(*way).is_ok_and(|(aim, far)| {
                far < RANGE && geometry.cast_ray(Ray3d::new(eye, aim), far).is_none()
            })
        };
        let others = bot.entities().filter(|seen| seen.has::<Health>() && !seen.is_mine());
        others
            .filter_map(|seen| Some(seen.pose()?.position - eye))
            .filter(is_clear)
            .min_by(|a, b| a.length().total_cmp(&b.length()))
    }

    /// Reports shots and hits as the server has confirmed them.
    fn count(&mut self, bot: &mut Bot) {
        let Some(record) = bot.player().and_then(|player| player.get::<Record>()) else { return };
        bot.count("shots", record.shots.saturating_sub(self.counted.shots).into());
        bot.count("hits", record.hits.saturating_sub(self.counted.hits).into());
        bot.count("kills", record.kills.saturating_sub(self.counted.kills).into());
        self.counted = record;
    }
}
