//! A game's types as data: enough to refuse a stale client, and to decode a replay after the
//! types have changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_reflection::{
    Format, FormatHolder, Registry, Samples, Tracer, TracerConfig,
    json_converter::{DeserializationContext, EmptyEnvironment},
};

use super::{Refusal, codec, samples, shape::Shape};

/// Raised with every change to what goes over a link.
const WIRE_VERSION: u32 = 1;

/// What to tell the author of a type that cannot be traced.
pub(crate) const PLAIN_FIELDS: &str = "Use plain fields (no `flatten`, `untagged`, `tag` or `skip_serializing_if`), and `NetId` in place of `Entity`";

/// What a declared type is for, by the name of the `Protocol` method that says so. Among components
/// and among messages, each allows all that those before it do.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub(crate) enum Usage {
    Component,
    Writable,
    Creatable,
    Resource,
    Input,
    MessageFromRoom,
    MessageToRoom,
    MessageBetweenClients,
    CallToRoom,
    CallToClient,
    Reply,
}

impl Usage {
    pub fn is_writable(self) -> bool {
        matches!(self, Self::Writable | Self::Creatable)
    }
}

/// One declared type. The formats are kept as JSON because `serde-reflection`'s are not `Send`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TypeSchema {
    pub name: String,
    pub usage: Usage,
    format: Value,
    pub types: Value,
}

impl TypeSchema {
    pub fn trace<T: Serialize + DeserializeOwned>(usage: Usage) -> Result<Self, String> {
        let mut tracer = Tracer::new(TracerConfig::default());
        let mut format = Format::unknown();
        for sample in samples::of::<T>().map_err(|error| error.to_string())? {
            let traced = tracer.trace_value(&mut Samples::new(), &sample);
            traced
                .and_then(|(traced, _)| format.unify(traced))
                .map_err(|error| error.to_string())?;
            let mut bytes = Vec::new();
            codec::encode_into(&sample, &mut bytes)?;
            codec::decode::<T>(&bytes).ok_or("it does not read back what it writes")?;
        }
        format.normalize().map_err(|error| error.to_string())?;
        let types = tracer.registry().map_err(|error| error.to_string())?;
        let json =
            |value: Result<Value, serde_json::Error>| value.map_err(|error| error.to_string());
        Ok(Self {
            name: short_name::<T>(),
            usage,
            format: json(serde_json::to_value(format))?,
            types: json(serde_json::to_value(types))?,
        })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.name, &self.format, &self.types) == (&other.name, &other.format, &other.types)
    }

    /// The form alone, as a save holds it.
    pub fn layout(&self) -> Vec<u8> {
        serde_json::to_vec(&(&self.format, &self.types)).expect("a schema is plain data")
    }

    pub fn hash(&self) -> String {
        hash(self)
    }

    pub fn reader(&self) -> Result<TypeReader, serde_json::Error> {
        Ok(TypeReader::new((
            Format::deserialize(&self.format)?,
            Registry::deserialize(&self.types)?,
        )))
    }
}

/// Decodes a type from its schema alone.
pub(crate) struct TypeReader {
    pub shape: Shape,
    pub(super) format: Format,
    pub(super) types: Registry,
}

impl TypeReader {
    pub fn new((format, types): (Format, Registry)) -> Self {
        Self { shape: Shape::new(&format, &types), format, types }
    }

    pub fn to_json(&self, bytes: &[u8]) -> Option<Value> {
        self.shape.check(bytes, &mut |_, _| {}).ok()?;
        let format = self.format.clone();
        codec::decode_with(
            DeserializationContext {
                format,
                registry: &self.types,
                environment: &EmptyEnvironment,
            },
            bytes,
        )
    }
}

/// A type's name without its module path, so that moving it changes nothing.
pub(crate) fn short_name<T>() -> String {
    disqualified::ShortName::of::<T>().to_string()
}

pub(crate) fn hash(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("schemas and maps are plain data");
    blake3::hash(&json).to_hex()[..16].into()
}

/// What a client shows when it joins, to prove that it was built for this game.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    wire: u32,
    version: String,
    types: BTreeMap<String, String>,
    maps: BTreeMap<String, String>,
}

impl Fingerprint {
    pub fn new(
        version: String,
        types: BTreeMap<String, String>,
        maps: BTreeMap<String, String>,
    ) -> Self {
        Self { wire: WIRE_VERSION, version, types, maps }
    }

    /// Refuses a client that differs from `self`, the server.
    pub fn check(&self, client: &Self) -> Result<(), Refusal> {
        if client.wire != self.wire {
            let (ours, theirs) = (self.wire, client.wire);
            return Err(Refusal::VersionMismatch(format!(
                "wire format {theirs} against the server's {ours}"
            )));
        }
        if client.version != self.version {
            let (ours, theirs) = (&self.version, &client.version);
            return Err(Refusal::VersionMismatch(format!(
                "{theirs:?} against the server's {ours:?}"
            )));
        }
        compare(&self.types, &client.types).map_err(Refusal::SchemaMismatch)?;
        compare(&self.maps, &client.maps).map_err(Refusal::MapMismatch)
    }
}

fn compare(
    server: &BTreeMap<String, String>,
    client: &BTreeMap<String, String>,
) -> Result<(), String> {
    let ours = server.iter().filter_map(|(name, hash)| match client.get(name) {
        None => Some(format!("the client lacks {name:?}")),
        Some(theirs) => (theirs != hash).then(|| format!("{name:?} differs")),
    });
    let extra = client.keys().filter(|name| !server.contains_key(*name));
    let differences: Vec<_> =
        ours.chain(extra.map(|name| format!("the server lacks {name:?}"))).take(8).collect();
    if differences.is_empty() { Ok(()) } else { Err(differences.join(", ")) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::protocol::{NetId, shape::Flaw};

    #[derive(Serialize, Deserialize)]
    enum Tree {
        Pair(Box<Tree>, Box<Tree>),
        #[serde(alias = "Old")]
        Leaf(Option<Leaf>),
        Many {
            nothing: Vec<()>,
            named: BTreeMap<char, Tree>,
        },
    }

    #[derive(Serialize, Deserialize)]
    enum Leaf {
        A,
        B(u128),
        C(f32),
        D(NetId),
    }

    fn tree() -> TypeReader {
        TypeSchema::trace::<Tree>(Usage::Component).unwrap().reader().unwrap()
    }

    fn leaf(leaf: Leaf) -> Box<Tree> {
        Box::new(Tree::Leaf(Some(leaf)))
    }

    #[test]
    fn nested_and_recursive_enums_are_traced_whole() {
        let many =
            Tree::Many { nothing: vec![()], named: [('é', *leaf(Leaf::D(NetId(300))))].into() };
        let bytes = codec::encode(&Tree::Pair(leaf(Leaf::B(u128::MAX)), Box::new(many)));
        let mut found = Vec::new();
        tree().shape.check(&bytes, &mut |id, place| found.push((id, place.len()))).unwrap();
        assert_eq!(found, [(NetId(300), 3)]);
        assert_eq!(
            tree().to_json(&bytes).unwrap()["Pair"][1]["Many"]["named"]["é"],
            json!({"Leaf": {"D": 300}})
        );
    }

    #[test]
    fn what_bincode_lets_through_is_refused() {
        let check = |bytes: &[u8]| tree().shape.check(bytes, &mut |_, _| {});
        assert_eq!(check(&codec::encode(&leaf(Leaf::A))), Ok(()));
        for bad in [f32::NAN, f32::INFINITY, -1e30] {
            assert_eq!(check(&codec::encode(&leaf(Leaf::C(bad)))), Err(Flaw::BadNumber));
        }
        assert_eq!(check(&[1, 0, 9]), Err(Flaw::Malformed), "trailing bytes");
        assert_eq!(check(&[0; 100_000]), Err(Flaw::Malformed), "endless nesting");
        assert_eq!(
            check(&[2, 253, 0, 0, 0, 0, 0, 0, 0, 1, 0]),
            Err(Flaw::Malformed),
            "endless empty elements"
        );
    }
}
