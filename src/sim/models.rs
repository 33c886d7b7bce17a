//! A protocol's maps and hitboxes as shapes, built once for all its rooms or clients.

use std::{collections::BTreeMap, sync::Arc};

use bevy_math::Vec3;

use super::{
    boxes::{Boxes, Path},
    routes::Routes,
    shape::{self, Shape},
};
use crate::protocol::{Form, Map, Part, Pose, Space, registry::Registry};

/// A map's solids are passed over this many at a time.
const BLOCK: usize = 64;

#[derive(Clone)]
pub(crate) struct Piece {
    pub name: Option<&'static str>,
    pub set: &'static str,
    pub offset: Pose,
    pub shape: Arc<dyn Shape>,
    /// In the figure's own space.
    pub(super) bounds: [Vec3; 2],
}

impl Piece {
    fn new(shape: Arc<dyn Shape>, offset: Pose) -> Self {
        Self { name: None, set: "", bounds: shape.bounds(offset), offset, shape }
    }
}

/// All the shapes of one thing.
#[derive(Clone, Default)]
pub(crate) struct Figure {
    pub pieces: Vec<Piece>,
    /// No piece reaches further from the origin.
    pub radius: f32,
}

impl Figure {
    fn new(pieces: Vec<Piece>) -> Self {
        let reach = |piece: &Piece| piece.bounds[0].abs().max(piece.bounds[1].abs()).length();
        Self { radius: pieces.iter().map(reach).fold(0.0, f32::max), pieces }
    }

    pub fn of_shape(shape: Arc<dyn Shape>) -> Arc<Self> {
        Self::new(vec![Piece::new(shape, Pose::default())]).into()
    }

    pub fn of_form(form: &Form, space: Space) -> Result<Arc<Self>, String> {
        shape::build(form, space).map(Self::of_shape)
    }

    fn of_parts(parts: &[Part], space: Space) -> Result<Self, String> {
        let piece = |part: &Part| {
            Ok(Piece {
                name: Some(part.name),
                set: part.set,
                ..Piece::new(shape::build(&part.form, space)?, part.offset)
            })
        };
        parts.iter().map(piece).collect::<Result<_, _>>().map(Self::new)
    }
}

/// A map's solids, each placed by its offset.
pub(crate) struct Geometry {
    pub solids: Vec<Piece>,
    boxes: Boxes,
    blocks: Boxes,
    pub(super) routes: Option<Routes>,
}

fn enclose(pieces: &[Piece]) -> [Vec3; 2] {
    pieces.iter().fold([Vec3::MAX, Vec3::MIN], |[low, high], piece| {
        [low.min(piece.bounds[0]), high.max(piece.bounds[1])]
    })
}

/// Orders solids so that each block of them lies close together.
fn gather(solids: &mut [Piece]) {
    if solids.len() > BLOCK {
        let [low, high] = enclose(solids);
        let (axis, middle) =
            ((high - low).max_position(), (solids.len() / 2).next_multiple_of(BLOCK));
        let centre = |piece: &Piece| piece.bounds[0][axis] + piece.bounds[1][axis];
        solids.sort_by(|a, b| centre(a).total_cmp(&centre(b)));
        let (first, second) = solids.split_at_mut(middle);
        [first, second].into_iter().for_each(gather);
    }
}

impl Geometry {
    pub fn new(map: &Map, space: Space) -> Result<Self, String> {
        let solids = (1..).zip(map.solids()).map(|(number, solid)| {
            let shape = shape::build(&solid.shape, space)
                .map_err(|problem| format!("solid {number}: {problem}"))?;
            Ok(Piece::new(shape, solid.pose()))
        });
        let mut solids = solids.collect::<Result<Vec<_>, String>>()?;
        gather(&mut solids);
        let (boxes, blocks) = (
            solids.iter().map(|solid| solid.bounds).collect(),
            solids.chunks(BLOCK).map(enclose).collect(),
        );
        Ok(Self { solids, boxes, blocks, routes: None })
    }

    pub(super) fn bounds(&self) -> [Vec3; 2] {
        enclose(&self.solids)
    }

    pub(super) fn meet(&self, path: &Path, mut found: impl FnMut(usize, f32)) {
        self.blocks.meet(path, 0..usize::MAX, |block, _| {
            self.boxes.meet(path, block * BLOCK..(block + 1) * BLOCK, &mut found)
        });
    }
}

#[derive(Default)]
pub(crate) struct Models {
    pub space: Space,
    pub maps: BTreeMap<String, Arc<Geometry>>,
    /// In the order of their names.
    pub hitboxes: Vec<(&'static str, Figure)>,
}

impl Models {
    pub fn of(registry: &Registry, space: Space) -> Result<Arc<Self>, String> {
        type Built = Result<Arc<Models>, String>;
        let built = registry.models[space as usize]
            .get_or_init(|| Box::<Built>::new(Self::build(registry, space).map(Arc::new)));
        built.downcast_ref::<Built>().expect("nothing else is kept there").clone()
    }

    fn build(registry: &Registry, space: Space) -> Result<Self, String> {
        let mut models = Self { space, ..Self::default() };
        for (name, map) in &registry.maps.0 {
            let mut geometry = Arc::new(
                Geometry::new(map, space)
                    .map_err(|problem| format!("the map `{name}`, {problem}"))?,
            );
            if let Some(graph) = registry.graphs.get(name) {
                let routes = Routes::load(graph, map, &geometry, space).map_err(|problem| {
                    format!("`{name}.routes` {problem}; make it again with the `bake` command")
                })?;
                Arc::get_mut(&mut geometry).expect("loading keeps no copy").routes = Some(routes);
            }
            models.maps.insert(name.clone(), geometry);
        }
        for (name, parts) in &registry.hitboxes {
            models.hitboxes.push((
                name,
                Figure::of_parts(parts, space)
                    .map_err(|problem| format!("the hitbox `{name}`: {problem}"))?,
            ));
        }
        Ok(models)
    }

    pub fn hitbox(&self, name: &str) -> Option<u16> {
        self.hitboxes.binary_search_by_key(&name, |(name, _)| name).ok().map(|index| index as u16)
    }
}
