//! Shapes as data, the same in a map, a hitbox and a query.

use bevy_math::{Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::{
    Pose,
    toml_file::{KeyFault, in_range},
};

pub(super) const FARTHEST: f32 = 1e6;
const SMALLEST: f32 = 0.001;

/// A shape about its own origin, with y up. A 2D room uses its outline in x and y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Form {
    /// Full side lengths.
    Box(Vec3),
    /// A radius.
    Ball(f32),
    /// Upright.
    Cylinder {
        /// Half its width.
        radius: f32,
        /// From end to end.
        height: f32,
    },
    /// Upright.
    Capsule {
        /// Half its width.
        radius: f32,
        /// From tip to tip.
        height: f32,
    },
    /// The convex hull of these points.
    Hull(Vec<Vec3>),
    /// Triangles. It is a surface, with no inside.
    Mesh {
        /// The corners.
        points: Vec<Vec3>,
        /// Three indices into `points` for each.
        triangles: Vec<[u32; 3]>,
    },
    /// Ground. It is a surface, with no inside.
    Heightfield {
        /// Its extent along x and z.
        size: Vec2,
        /// Rows from low z to high z, each from low x to high x. A 2D room uses the first.
        heights: Vec<Vec<f32>>,
    },
}

pub(super) fn each_in(
    key: &str,
    values: impl IntoIterator<Item = f32>,
    low: f32,
    high: f32,
) -> Result<(), KeyFault> {
    values.into_iter().try_for_each(|value| in_range(key, value, low..=high))
}

impl Form {
    pub(crate) fn check(&self) -> Result<(), KeyFault> {
        let sizes = |sizes: &[f32]| each_in("shape", sizes.iter().copied(), SMALLEST, FARTHEST);
        let points = |points: &[Vec3]| {
            each_in("shape", points.iter().flat_map(Vec3::to_array), -FARTHEST, FARTHEST)
        };
        let needs = |holds: bool, what: &str| {
            holds.then_some(()).ok_or_else(|| KeyFault::new("shape", format!("needs {what}")))
        };
        match self {
            Self::Box(sides) => sizes(&sides.to_array()),
            Self::Ball(radius) => sizes(&[*radius]),
            Self::Cylinder { radius, height } => sizes(&[*radius, *height]),
            Self::Capsule { radius, height } => sizes(&[*radius, *height])
                .and(needs(*height >= 2.0 * radius, "a height of twice its radius or more")),
            Self::Hull(corners) => {
                points(corners).and(needs(corners.len() >= 3, "three points or more"))
            }
            Self::Mesh { points: corners, triangles } => {
                let is_indexed = !triangles.is_empty()
                    && triangles
                        .as_flattened()
                        .iter()
                        .all(|index| (*index as usize) < corners.len());
                points(corners)
                    .and(needs(is_indexed, "triangles whose indices are all among its points"))
            }
            Self::Heightfield { size, heights } => {
                let is_grid = heights.first().is_some_and(|first| {
                    first.len() >= 2 && heights.iter().all(|row| row.len() == first.len())
                });
                sizes(&size.to_array())
                    .and(needs(is_grid, "rows of one length, two or more"))
                    .and(each_in("shape", heights.iter().flatten().copied(), -FARTHEST, FARTHEST))
            }
        }
    }
}

/// One named piece of a hitbox.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    pub(crate) name: &'static str,
    pub(crate) set: &'static str,
    pub(crate) form: Form,
    pub(crate) offset: Pose,
}

impl Part {
    /// A part at the body's origin, in the set that queries use unless they name another.
    pub fn new(name: &'static str, form: Form) -> Self {
        Self { name, set: "", form, offset: Pose::default() }
    }

    /// Moves it from the body's origin.
    pub fn at(mut self, offset: impl Into<Pose>) -> Self {
        self.offset = offset.into();
        self
    }

    /// Puts it in a named set, which only a query that asks for that set meets.
    pub fn in_set(mut self, set: &'static str) -> Self {
        self.set = set;
        self
    }
}
