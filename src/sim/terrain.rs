//! What shared movement collides with: the map and the obstacles. A room and its clients each keep one,
//! from the same values.

use std::{borrow::Cow, sync::Arc};

use bevy_platform::collections::HashMap;

use super::{
    Moment, Scene,
    colliders::{Colliders, Standing},
    models::{Figure, Models},
};
use crate::protocol::{Form, NetId, track::Track};

#[derive(Clone)]
struct Known {
    form: Form,
    figure: Arc<Figure>,
    layers: u32,
    track: Track,
}

#[derive(Clone)]
pub(crate) struct Terrain {
    pub colliders: Colliders<NetId>,
    obstacles: HashMap<NetId, Known>,
    /// Those that move, and those that have changed since they were placed.
    unplaced: Vec<NetId>,
}

impl Terrain {
    pub fn new(models: Arc<Models>) -> Self {
        Self { colliders: Colliders::new(models), obstacles: HashMap::new(), unplaced: Vec::new() }
    }

    pub fn track(&self, id: NetId) -> Option<&Track> {
        self.obstacles.get(&id).map(|known| &known.track)
    }

    pub fn set(&mut self, id: NetId, form: &Form, layers: u32, track: Track) -> Result<(), String> {
        let (form, figure) = match self.obstacles.remove(&id) {
            Some(known) if known.form == *form => (known.form, known.figure),
            _ => (
                form.clone(),
                Figure::of_form(form, self.colliders.models.space)
                    .inspect_err(|_| self.colliders.solids.remove(id))?,
            ),
        };
        self.obstacles.insert(id, Known { form, figure, layers, track });
        self.unplaced.push(id);
        Ok(())
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, id: NetId) -> bool {
        self.colliders.solids.remove(id);
        self.obstacles.remove(&id).is_some()
    }

    /// Puts each obstacle where it is at `tick`.
    pub fn advance(&mut self, tick: f64) {
        self.unplaced.sort_unstable();
        self.unplaced.dedup();
        self.unplaced.retain(|id| {
            let Some(Known { figure, layers, track, .. }) = self.obstacles.get(id) else {
                return false;
            };
            let standing = Standing {
                pose: track.at(tick),
                hitbox: None,
                collider: Some(figure),
                layers: *layers,
                has_jumped: false,
            };
            self.colliders.solids.put(*id, standing, &self.colliders.models);
            !track.is_still()
        });
    }

    pub fn scene(&self, tick: u64, body: NetId) -> Scene<'_, NetId> {
        Scene::new(
            Cow::Borrowed(&self.colliders),
            Moment { asked: tick as f64, used: tick as f64 },
            Some(body),
            None,
        )
    }
}
