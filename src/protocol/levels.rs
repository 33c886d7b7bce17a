//! The part of a [`Protocol`] that describes space: maps, walking graphs and hitboxes.

use std::{fs, path::Path, sync::Arc};

use super::{
    FileError, Hitbox, Layers, Map, Obstacle, Part, Placement, Protocol, limits,
    map::{has_ending, stem},
};

const GRAPH_ENDING: &str = "routes";

impl Protocol {
    /// Adds a map from the contents of its TOML or glTF file, or its walking graph from a `.routes` file.
    /// It is named after the file: `maps/yard.toml` is `yard`. A client must have the same maps as the
    /// server.
    pub fn map(&mut self, path: &str, contents: impl AsRef<[u8]>) -> &mut Self {
        let alone = |name: &str| {
            Err(format!(
                "it needs the file {name:?}; use `protocol.maps_from`, or export it as .glb"
            ))
        };
        let added = self.add_map(path.as_ref(), contents.as_ref(), &alone);
        self.mistakes.extend(added.err().map(|error| error.to_string()));
        self
    }

    /// As [`map`](Self::map), but reads the file when the program starts. Given a folder, it reads each
    /// `.toml`, `.gltf`, `.glb` and `.routes` file in it.
    pub fn maps_from(&mut self, path: impl AsRef<Path>) -> &mut Self {
        let added = self.read_maps(path.as_ref());
        self.mistakes.extend(added.err().map(|error| error.to_string()));
        self
    }

    /// Declares the parts that queries meet on an actor with `Hitbox::new(name)`: up to 16 in each set.
    pub fn hitbox(
        &mut self,
        name: &'static str,
        parts: impl IntoIterator<Item = Part>,
    ) -> &mut Self {
        let parts: Vec<_> = parts.into_iter().collect();
        let is_crowded = |part: &Part| {
            parts.iter().filter(|other| other.set == part.set).count() > limits::HIT_PARTS
        };
        if parts.iter().any(is_crowded) {
            self.mistakes.push(format!(
                "the hitbox `{name}` has over {} parts in one set",
                limits::HIT_PARTS
            ));
        }
        if self.hitboxes.insert(name, parts).is_some() {
            self.mistakes.push(format!("two hitboxes are called `{name}`; rename one"));
        }
        self.component::<Hitbox>().obstacles()
    }

    pub(crate) fn obstacles(&mut self) -> &mut Self {
        self.component::<Obstacle>().component::<Placement>().component::<Layers>()
    }

    fn read_maps(&mut self, path: &Path) -> Result<(), FileError> {
        let unreadable = |error| FileError::whole(path, error);
        if path.is_dir() {
            let mut files: Vec<_> = fs::read_dir(path)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(unreadable)?;
            files.retain(|file: &std::path::PathBuf| {
                file.is_file()
                    && !stem(file).starts_with('.')
                    && has_ending(file, &["toml", "gltf", "glb", GRAPH_ENDING])
            });
            files.sort();
            return files.iter().try_for_each(|file| self.read_maps(file));
        }
        let beside = |name: &str| {
            fs::read(path.with_file_name("").join(name))
                .map_err(|error| format!("its buffer {name:?}: {error}"))
        };
        self.add_map(path, &fs::read(path).map_err(unreadable)?, &beside)
    }

    fn add_map(
        &mut self,
        path: &Path,
        bytes: &[u8],
        beside: &dyn Fn(&str) -> Result<Vec<u8>, String>,
    ) -> Result<(), FileError> {
        if has_ending(path, &[GRAPH_ENDING]) {
            let graph = serde_json::from_slice(bytes).map_err(|error| {
                FileError::whole(path, format!("{error}; make it again with the `bake` command"))
            })?;
            self.graphs.insert(stem(path), graph);
        } else {
            self.maps.0.insert(stem(path), Arc::new(Map::parse(path, bytes, beside)?));
        }
        Ok(())
    }
}
