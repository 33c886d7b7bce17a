//! Takes solids and spawn points from a glTF scene, by the names of its nodes.

use base64::prelude::*;
use bevy_math::{Mat4, Vec3};
use gltf::{Gltf, Node, buffer::Source, mesh::Mode};

use super::{Form, Solid, SpawnPoint};

/// Points and indices in all of a scene's solids.
const MOST_ELEMENTS: usize = 30_000_000;

pub(super) fn read(
    bytes: &[u8],
    beside: &dyn Fn(&str) -> Result<Vec<u8>, String>,
) -> Result<(Vec<Solid>, Vec<SpawnPoint>), String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // The reader trusts the lengths and types that a file states.
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read_scene(bytes, beside)))
        .unwrap_or(Err("its buffers do not match their description; export it again".into()))
}

fn read_scene(
    bytes: &[u8],
    beside: &dyn Fn(&str) -> Result<Vec<u8>, String>,
) -> Result<(Vec<Solid>, Vec<SpawnPoint>), String> {
    let file = Gltf::from_slice(bytes)
        .map_err(|error| format!("not a glTF file that can be read: {error}"))?;
    let load = |buffer: gltf::Buffer| match buffer.source() {
        Source::Bin => file.blob.clone().ok_or("its binary chunk is missing".into()),
        Source::Uri(uri) => match uri.split_once(";base64,") {
            Some((_, data)) => BASE64_STANDARD
                .decode(data)
                .map_err(|error| format!("an embedded buffer is damaged: {error}")),
            None => beside(&percent_encoding::percent_decode_str(uri).decode_utf8_lossy()),
        },
    };
    let buffers: Vec<_> = file.buffers().map(load).collect::<Result<_, _>>()?;
    let scene = file.default_scene().or(file.scenes().next()).ok_or("it has no scene")?;
    let mut open: std::collections::VecDeque<_> =
        scene.nodes().map(|node| (node, Mat4::IDENTITY)).collect();
    let (mut solids, mut spawns) = (Vec::new(), Vec::new());
    let (mut seen, mut elements) = (std::collections::HashSet::new(), 0_usize);
    while let Some((node, outer)) = open.pop_front() {
        if !seen.insert(node.index()) {
            return Err(format!(
                "the node {:?} has two parents or contains itself",
                node.name().unwrap_or_default()
            ));
        }
        let matrix = outer * Mat4::from_cols_array_2d(&node.transform().matrix());
        // Editors number copies as `name.001`.
        let name = node.name().unwrap_or_default().split('.').next().unwrap_or_default();
        if name.ends_with("-decor") {
            continue;
        }
        if let Some(mesh) = node.mesh() {
            let accessors = mesh
                .primitives()
                .flat_map(|primitive| {
                    [primitive.get(&gltf::Semantic::Positions), primitive.indices()]
                })
                .flatten();
            elements =
                accessors.fold(elements, |sum, accessor| sum.saturating_add(accessor.count()));
            if elements > MOST_ELEMENTS {
                return Err(format!(
                    "it has over {MOST_ELEMENTS} points and indices; end the names of fine detail with `-decor`"
                ));
            }
            let shape =
                form(&node, matrix, &buffers, name.ends_with("-hull")).map_err(|problem| {
                    format!("the node {:?} {problem}", node.name().unwrap_or_default())
                })?;
            solids.push(Solid { shape, at: Vec3::ZERO, turn: Vec3::ZERO });
        } else if node.children().len() == 0 && !name.is_empty() {
            spawns.push(SpawnPoint { name: name.into(), at: matrix.w_axis.truncate() });
        }
        open.extend(node.children().map(|child| (child, matrix)));
    }
    Ok((solids, spawns))
}

fn form(node: &Node, matrix: Mat4, buffers: &[Vec<u8>], is_hull: bool) -> Result<Form, String> {
    let (mut points, mut triangles) = (Vec::new(), Vec::new());
    for primitive in node.mesh().iter().flat_map(|mesh| mesh.primitives()) {
        if primitive.mode() != Mode::Triangles {
            return Err(
                "is not made of plain triangles; triangulate it, or end its name with `-decor`"
                    .into(),
            );
        }
        let (reader, first) = (
            primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice)),
            points.len() as u32,
        );
        let positions =
            reader.read_positions().ok_or("has no positions; export it without compression")?;
        points.extend(positions.map(|point| matrix.transform_point3(point.into())));
        let indices: Vec<_> = match reader.read_indices() {
            Some(indices) => indices.into_u32().map(|index| index.saturating_add(first)).collect(),
            None => (first..points.len() as u32).collect(),
        };
        triangles.extend(indices.as_chunks::<3>().0);
    }
    let form = if is_hull { Form::Hull(points) } else { Form::Mesh { points, triangles } };
    form.check().map_err(|fault| format!("is not valid: {fault}")).map(|()| form)
}
