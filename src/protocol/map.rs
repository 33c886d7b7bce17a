//! A map as data: solids that never move, and named places to put things.

use std::{collections::BTreeMap, sync::Arc};

use bevy_math::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    FileError, Pose,
    toml_file::{KeyFault, TomlFile, in_range},
};

const FARTHEST: f32 = 1e6;

/// A level's fixed geometry and spawn points, read from a TOML file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Map {
    #[serde(skip)]
    name: String,
    #[serde(default)]
    solid: Vec<Solid>,
    #[serde(default)]
    spawn: Vec<SpawnPoint>,
}

/// A protocol's maps.
#[derive(Clone, Debug, Default)]
pub struct Maps(pub(crate) BTreeMap<String, Arc<Map>>);

impl Maps {
    /// The map of that name.
    pub fn get(&self, name: &str) -> Option<&Map> {
        self.0.get(name).map(Arc::as_ref)
    }
}

/// One piece of fixed geometry.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Solid {
    /// Its form and size.
    pub shape: SolidShape,
    /// Its centre.
    pub at: Vec3,
    /// Degrees about x, y and z.
    #[serde(default)]
    pub turn: Vec3,
}

/// The forms that a [`Solid`] can take.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum SolidShape {
    /// Full side lengths.
    Box(Vec3),
    /// A radius.
    Ball(f32),
    /// Upright, about y.
    Cylinder {
        /// Half its width.
        radius: f32,
        /// From end to end.
        height: f32,
    },
}

/// A named place. Many may share a name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpawnPoint {
    /// What belongs here, such as `player`.
    pub name: String,
    /// Where.
    pub at: Vec3,
}

impl Solid {
    /// Its centre and rotation.
    pub fn pose(&self) -> Pose {
        let [x, y, z] = self.turn.to_array().map(f32::to_radians);
        Pose { position: self.at, rotation: Quat::from_euler(bevy_math::EulerRot::YXZ, y, x, z) }
    }

    fn check(&self) -> Result<(), KeyFault> {
        let sizes = match self.shape {
            SolidShape::Box(sides) => sides,
            SolidShape::Ball(radius) => Vec3::splat(radius),
            SolidShape::Cylinder { radius, height } => Vec3::new(radius, height, radius),
        };
        each_in("shape", sizes, 0.001, FARTHEST)?;
        each_in("turn", self.turn, -360.0, 360.0)?;
        each_in("at", self.at, -FARTHEST, FARTHEST)
    }
}

fn each_in(key: &str, values: Vec3, low: f32, high: f32) -> Result<(), KeyFault> {
    values.to_array().into_iter().try_for_each(|value| in_range(key, value, low..=high))
}

impl Map {
    pub(crate) fn parse(file: &TomlFile) -> Result<Self, FileError> {
        let mut map: Self = file.parse()?;
        map.name = file.path.file_stem().unwrap_or_default().to_string_lossy().into();
        for (index, solid) in map.solid.iter().enumerate() {
            solid.check().map_err(|fault| file.locate(fault.within(index).within("solid")))?;
        }
        for (index, spawn) in map.spawn.iter().enumerate() {
            each_in("at", spawn.at, -FARTHEST, FARTHEST)
                .map_err(|fault| file.locate(fault.within(index).within("spawn")))?;
        }
        Ok(map)
    }

    /// The file's name without folder or ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The fixed geometry.
    pub fn solids(&self) -> &[Solid] {
        &self.solid
    }

    /// Every spawn point of that name, in the file's order.
    pub fn spawn_points(&self, name: &str) -> impl Iterator<Item = Vec3> {
        self.spawn.iter().filter(move |point| point.name == name).map(|point| point.at)
    }
}
