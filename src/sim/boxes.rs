//! Bounding boxes in a row, tested against a moving box four at a time.
//!
//! For things that move this beats a tree: there is nothing to rebuild in each tick of the history, and
//! 2,000 are passed in about a microsecond.

use std::ops::Range;

use bevy_math::{Vec3, Vec4};

/// Covers rounding, and gives a 2D box some depth.
const PAD: f32 = 0.002;

/// A box that moves along a line. A ray is one with no size.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub origin: Vec3,
    pub direction: Vec3,
    pub extent: Vec3,
    pub range: f32,
}

impl Path {
    fn inverse(&self) -> Vec3 {
        self.direction.recip().clamp(Vec3::splat(-1e20), Vec3::splat(1e20))
    }

    pub fn meets(&self, [low, high]: [Vec3; 2]) -> bool {
        let (inverse, reach) = (self.inverse(), self.extent + PAD);
        let (a, b) =
            ((low - reach - self.origin) * inverse, (high + reach - self.origin) * inverse);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(self.range)
    }
}

#[derive(Clone, Copy)]
struct Quad {
    centre: [Vec4; 3],
    half: [Vec4; 3],
}

/// Nothing meets a box that is inside out.
const EMPTY: Quad = Quad { centre: [Vec4::ZERO; 3], half: [Vec4::splat(-1e12); 3] };

#[derive(Default)]
pub(super) struct Boxes(Vec<Quad>);

impl Clone for Boxes {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    fn clone_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }
}

impl FromIterator<[Vec3; 2]> for Boxes {
    fn from_iter<T: IntoIterator<Item = [Vec3; 2]>>(all: T) -> Self {
        let mut boxes = Self::default();
        all.into_iter().enumerate().for_each(|(index, bounds)| boxes.set(index, Some(bounds)));
        boxes
    }
}

impl Boxes {
    pub fn set(&mut self, index: usize, bounds: Option<[Vec3; 2]>) {
        self.0.resize(self.0.len().max(index / 4 + 1), EMPTY);
        let (centre, half) = bounds
            .map_or((Vec3::ZERO, Vec3::splat(EMPTY.half[0].x)), |[low, high]| {
                ((low + high) / 2.0, (high - low) / 2.0 + PAD)
            });
        let quad = &mut self.0[index / 4];
        for axis in 0..3 {
            (quad.centre[axis][index % 4], quad.half[axis][index % 4]) = (centre[axis], half[axis]);
        }
    }

    /// Calls back with each box among `indices`, whose ends are multiples of four, that the path meets,
    /// and how far along.
    #[inline]
    pub fn meet(&self, path: &Path, indices: Range<usize>, mut found: impl FnMut(usize, f32)) {
        let splat = |vector: Vec3| vector.to_array().map(Vec4::splat);
        let inverse = path.inverse();
        let (origin, extent, steep, inverse) =
            (splat(path.origin), splat(path.extent), splat(inverse.abs()), splat(inverse));
        let (first, range) = (indices.start / 4, Vec4::splat(path.range));
        for (index, quad) in (first..).zip(&self.0[first..self.0.len().min(indices.end / 4)]) {
            let (mut near, mut far) = (Vec4::ZERO, range);
            for axis in 0..3 {
                let (middle, reach) = (
                    (quad.centre[axis] - origin[axis]) * inverse[axis],
                    (quad.half[axis] + extent[axis]) * steep[axis],
                );
                (near, far) = (near.max(middle - reach), far.min(middle + reach));
            }
            let mut lanes = near.cmple(far).bitmask();
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                found(4 * index + lane, near[lane]);
                lanes &= lanes - 1;
            }
        }
    }
}
