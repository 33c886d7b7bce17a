use std::{fs, path::Path};

use serde_json::json;
use tempfile::tempdir;

use crate::{
    cli::{failure, in_folder},
    common::*,
};

/// A floor with a wall across it, which has a gap at z = 6, and a ramp to a terrace.
const MAZE: &str = r#"
solid = [
  { shape.box = [20, 1, 20], at = [0, -0.5, 0] },
  { shape.box = [1, 4, 14.5], at = [0, 2, -2.75] },
  { shape.box = [1, 4, 2.5], at = [0, 2, 8.75] },
  { shape.hull = [[4, 0, 0], [8, 0, 0], [4, 2, -5], [8, 2, -5], [4, 2, -10], [8, 2, -10], [4, 0, -10], [8, 0, -10]] },
]
spawn = [{ name = "player", at = [-5, 1, 0] }]
"#;

fn from_folder(folder: &Path, map: &'static str) -> Game {
    let folder = folder.to_owned();
    Game::new(
        "test",
        move |protocol| _ = protocol.maps_from(&folder).hitbox("none", []),
        move |app| {
            app.add_plugins(Physics3d)
                .add_systems(Startup, move |mut commands: Commands| commands.load_map(map));
        },
    )
}

fn ground(harness: &Harness, client: ClientId, x: f32, z: f32) -> Option<f32> {
    let hit = harness.client(client).scene().unwrap().ray(
        Ray3d::new(Vec3::new(x, 50.0, z), Dir3::NEG_Y),
        100.0,
        Filter::default(),
    );
    hit.map(|hit| (hit.point.y * 100.0).round() / 100.0)
}

/// One mesh, of a single triangle on four corners, placed three times.
fn write_gltf(folder: &Path) {
    let corners = [0, 0, 0, 4, 0, 0, 0, 0, 4, 0, 4, 0]
        .into_iter()
        .flat_map(|value| (value as f32).to_le_bytes());
    fs::write(folder.join("my hall.bin"), corners.chain([0, 1, 2]).collect::<Vec<_>>()).unwrap();
    let scene = json!({
        "asset": { "version": "2.0" },
        "buffers": [{ "uri": "my%20hall.bin", "byteLength": 51 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 48 }, { "buffer": 0, "byteOffset": 48, "byteLength": 3 }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [4, 4, 4] },
            { "bufferView": 1, "componentType": 5121, "count": 3, "type": "SCALAR" },
        ],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
        "nodes": [
            { "name": "level", "translation": [0, 1, 0], "children": [1, 2, 3, 4] },
            { "name": "floor", "mesh": 0, "scale": [2, 1, 2] },
            { "name": "rock-hull.001", "mesh": 0, "translation": [20, 0, 0] },
            { "name": "fern-decor", "mesh": 0, "translation": [40, 0, 0] },
            { "name": "player.002", "translation": [1, 1, 1] },
        ],
        "scenes": [{ "nodes": [0] }],
    });
    fs::write(folder.join("hall.gltf"), scene.to_string()).unwrap();
}

#[test]
fn a_gltf_gives_meshes_hulls_and_spawn_points_and_a_damaged_one_is_named() {
    let folder = tempdir().unwrap();
    write_gltf(folder.path());
    let (harness, [ada]) = start(&from_folder(folder.path(), "hall"), [perfect()]);
    assert_eq!(
        [6.0, 21.0, 41.0].map(|x| ground(&harness, ada, x, 1.0)),
        [Some(1.0), Some(3.0), None]
    );
    assert_eq!(
        harness.client(ada).map().unwrap().spawn_points("player").collect::<Vec<_>>(),
        [Vec3::new(1.0, 2.0, 1.0)]
    );

    fs::write(folder.path().join("my hall.bin"), [0; 9]).unwrap();
    assert_refused(from_folder(folder.path(), "hall"), &["hall.gltf", "\"floor\""]);
    fs::remove_file(folder.path().join("my hall.bin")).unwrap();
    assert_refused(from_folder(folder.path(), "hall"), &["hall.gltf", "my hall.bin"]);
}

#[test]
fn a_heightfields_rows_run_along_z_and_a_large_map_loses_no_solid() {
    let folder = tempdir().unwrap();
    let posts: String = (0..500)
        .map(|index| {
            format!(
                "{{ shape.box = [1, 2, 1], at = [{}, {}, {}] }},\n",
                20 + index % 23 * 2,
                index % 40,
                index / 23 * 2
            )
        })
        .collect();
    fs::write(folder.path().join("hills.toml"), format!("solid = [{posts}{{ shape.heightfield = {{ size = [20, 10], heights = [[0, 0, 4], [2, 2, 2]] }} }}]")).unwrap();
    let (harness, [ada]) = start(&from_folder(folder.path(), "hills"), [perfect()]);
    assert_eq!(
        [(-5.0, 0.0), (5.0, -4.999), (5.0, 4.999)].map(|(x, z)| ground(&harness, ada, x, z)),
        [1.0, 2.0, 2.0].map(Some)
    );
    assert!((0..500).all(|index| ground(
        &harness,
        ada,
        (20 + index % 23 * 2) as f32,
        (index / 23 * 2) as f32
    ) == Some((index % 40) as f32 + 1.0)));
}

#[test]
fn a_baked_route_goes_round_walls_and_up_ramps_and_is_whole_or_none() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("maze.toml"), MAZE).unwrap();
    assert!(
        stdout(in_folder(&folder, &["bake", "maze.toml"]).output().unwrap())
            .contains("maze.routes")
    );
    let (mut harness, [ada]) = start(&from_folder(folder.path(), "maze"), [perfect()]);
    let (from, terrace) = (Vec3::new(-5.0, 0.9, -5.0), Vec3::new(6.0, 2.0, -8.0));
    let route = |harness: &Harness, to| harness.client(ada).scene().unwrap().route(from, to);
    let found = route(&harness, terrace).unwrap();
    assert!(
        found.iter().any(|point| point.x == 0.0 && point.z > 4.5)
            && found.windows(2).all(|pair| pair[0].distance(pair[1]) < 2.0),
        "{found:?}"
    );
    assert_eq!((found.last(), route(&harness, Vec3::X * 30.0)), (Some(&terrace), None));

    harness.spawn(
        ada,
        (Obstacle(Form::Box(Vec3::new(0.2, 4.0, 3.0))), Transform::from_xyz(0.5, 2.0, 6.0)),
    );
    harness.tick();
    assert_eq!(
        (
            route(&harness, terrace),
            harness.rewind(ada, move |rewind, _| rewind.now(None).route(from, terrace))
        ),
        (None, None)
    );

    fs::write(folder.path().join("maze.toml"), MAZE.replace("8.75", "8")).unwrap();
    assert_refused(from_folder(folder.path(), "maze"), &["maze.routes", "bake"]);
}

#[test]
fn baking_says_why_it_cannot() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("void.toml"), "spawn = [{ name = \"player\", at = [0, 0, 0] }]")
        .unwrap();
    let (void, flag) = (
        failure(in_folder(&folder, &["bake", "void.toml"])),
        failure(in_folder(&folder, &["bake", "void.toml", "--spacing", "0"])),
    );
    assert!(
        void.0 == 1
            && void.1.contains("spawn points")
            && flag.0 == 2
            && flag.1.contains("--spacing")
    );
}
