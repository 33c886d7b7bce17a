//! A map as data: solids that never move, and named places to put things.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use bevy_math::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    FileError, Form, Pose,
    form::{FARTHEST, each_in},
    gltf,
    toml_file::{KeyFault, TomlFile},
};

/// A level's fixed geometry and spawn points, read from a TOML or glTF file.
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
    pub shape: Form,
    /// Its centre.
    #[serde(default)]
    pub at: Vec3,
    /// Degrees about x, y and z.
    #[serde(default)]
    pub turn: Vec3,
}

/// Where a walker can go on a map, as `heronry bake` writes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WalkGraph {
    /// The hash of the map that it was baked from.
    pub map: String,
    pub space: super::Space,
    pub walker: Walker,
    /// Where the walker's centre stands.
    pub points: Vec<Vec3>,
    pub edges: Vec<[u32; 2]>,
}

/// Whom a graph is baked for.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Walker {
    pub radius: f32,
    pub height: f32,
    pub step_height: f32,
    pub max_slope: f32,
    pub spacing: f32,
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
        self.shape.check()?;
        each_in("turn", self.turn.to_array(), -360.0, 360.0)?;
        each_in("at", self.at.to_array(), -FARTHEST, FARTHEST)
    }
}

impl Map {
    /// Reads a map by the ending of its file. `beside` gives the other files that a glTF names.
    pub(crate) fn parse(
        path: &Path,
        bytes: &[u8],
        beside: &dyn Fn(&str) -> Result<Vec<u8>, String>,
    ) -> Result<Self, FileError> {
        let whole = |message: String| FileError::whole(path, message);
        let mut map = if has_ending(path, &["gltf", "glb"]) {
            let (solid, spawn) = gltf::read(bytes, beside).map_err(whole)?;
            let map = Self { name: String::new(), solid, spawn };
            map.check().map_err(|fault| whole(fault.to_string())).map(|()| map)?
        } else {
            let file = TomlFile::new(
                path,
                str::from_utf8(bytes).map_err(|error| whole(error.to_string()))?,
            );
            let map: Self = file.parse()?;
            map.check().map_err(|fault| file.locate(fault)).map(|()| map)?
        };
        map.name = stem(path);
        Ok(map)
    }

    fn check(&self) -> Result<(), KeyFault> {
        for (index, solid) in self.solid.iter().enumerate() {
            solid.check().map_err(|fault| fault.within(index).within("solid"))?;
        }
        for (index, spawn) in self.spawn.iter().enumerate() {
            each_in("at", spawn.at.to_array(), -FARTHEST, FARTHEST)
                .map_err(|fault| fault.within(index).within("spawn"))?;
        }
        Ok(())
    }

    pub(crate) fn all_spawn_points(&self) -> impl Iterator<Item = Vec3> {
        self.spawn.iter().map(|point| point.at)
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

pub(super) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}
