//! Walks an encoded value by its schema, without decoding it. This is where depth, lengths, floats
//! and trailing bytes are checked, and where entity references are found.

use std::{borrow::Cow, collections::HashMap, ops::Range};

use serde_reflection::{ContainerFormat, Format, Registry, VariantFormat};

use super::{NetId, Refusal, codec, limits};

/// A sequence may be this much longer than its bytes, which only one of empty elements is.
const EMPTY_ELEMENTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    Malformed,
    BadNumber,
}

impl Flaw {
    pub fn refusal(self, type_name: &str) -> Refusal {
        match self {
            Self::Malformed => Refusal::Malformed(format!("not a valid `{type_name}`")),
            Self::BadNumber => Refusal::BadNumber(type_name.into()),
        }
    }
}

/// The entities that an encoded value names, and where in its bytes.
pub(crate) type References = Vec<(NetId, Range<usize>)>;

/// The bytes, with each reference to something that the reader may not see blanked.
pub(crate) fn blank_unseen<'a>(
    bytes: &'a [u8],
    references: &References,
    sees: &impl Fn(NetId) -> bool,
) -> Cow<'a, [u8]> {
    let mut hidden = references.iter().filter(|(id, _)| !sees(*id)).peekable();
    if hidden.peek().is_none() {
        return bytes.into();
    }
    let (mut patched, mut copied) = (Vec::with_capacity(bytes.len()), 0);
    for (_, place) in hidden {
        patched.extend_from_slice(&bytes[copied..place.start]);
        patched.push(NetId::NONE.0 as u8);
        copied = place.end;
    }
    patched.extend_from_slice(&bytes[copied..]);
    patched.into()
}

/// Children are indices into [`Shape::nodes`].
#[derive(Clone, Debug)]
enum Node {
    Byte,
    Varint,
    F32,
    F64,
    /// So many `f32`s of unit length. Bevy does not check that when it decodes one.
    Direction(usize),
    Char,
    Bytes,
    Reference,
    Seq(usize),
    Array(usize, usize),
    Tuple(Vec<usize>),
    /// An `Option` or a `bool` is written as an enum of two variants is.
    Enum(Vec<usize>),
    Unknown,
}

/// A type's format, compiled for walking.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    nodes: Vec<Node>,
    root: usize,
    has_floats_or_references: bool,
}

impl Shape {
    pub fn new(format: &Format, types: &Registry) -> Self {
        let mut compiler = Compiler { types, nodes: Vec::new(), named: HashMap::new() };
        let root = compiler.format(format);
        let nodes = compiler.nodes;
        let has_floats_or_references = nodes.iter().any(|node| {
            matches!(node, Node::F32 | Node::F64 | Node::Direction(_) | Node::Reference)
        });
        Self { nodes, root, has_floats_or_references }
    }

    /// Whether a value that we encoded ourselves can hold anything that [`Self::check`] looks for.
    pub fn needs_check(&self) -> bool {
        self.has_floats_or_references
    }

    pub fn has_references(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node, Node::Reference))
    }

    /// Checks `bytes` and reports each entity reference with its place in them.
    pub fn check(
        &self,
        bytes: &[u8],
        found: &mut dyn FnMut(NetId, Range<usize>),
    ) -> Result<(), Flaw> {
        let mut walk = Walk { nodes: &self.nodes, len: bytes.len(), rest: bytes, found };
        walk.node(self.root, 0)?;
        if walk.rest.is_empty() { Ok(()) } else { Err(Flaw::Malformed) }
    }
}

#[cfg(feature = "server")]
impl Shape {
    /// Appends a value such as any client could send. `id` is for references.
    pub fn random(&self, rng: &mut impl rand::Rng, id: NetId, out: &mut Vec<u8>) {
        use rand::RngExt;
        let mut open = vec![self.root];
        // A type that contains itself may not end. What is cut short is then refused.
        while let Some(index) =
            open.pop().filter(|_| out.len() + open.len() < limits::CLIENT_VALUE_BYTES)
        {
            let size = [0.0, 1.0, 1.0, 50.0, 50.0, limits::FLOAT / 2.0][rng.random_range(0..6)]
                * rng.random_range(-1.0..=1.0);
            let count = rng.random_range(0..4);
            match &self.nodes[index] {
                Node::Byte => out.push(rng.random()),
                Node::Varint => out.extend(codec::encode(&(size.abs() as u16))),
                Node::F32 => out.extend((size as f32).to_le_bytes()),
                Node::F64 => out.extend(size.to_le_bytes()),
                Node::Direction(axes) => {
                    let parts: Vec<f32> = (0..*axes).map(|_| rng.random_range(-1.0..1.0)).collect();
                    let length = parts.iter().map(|part| part * part).sum::<f32>().sqrt();
                    out.extend(parts.iter().flat_map(|part| (part / length).to_le_bytes()));
                }
                Node::Char => out.push(rng.random_range(0..128)),
                Node::Bytes => out.extend(
                    [count as u8].into_iter().chain((0..count).map(|_| rng.random_range(0..128u8))),
                ),
                Node::Reference => out.extend(codec::encode(&id)),
                Node::Seq(item) => {
                    out.push(count as u8);
                    open.extend(vec![item; count]);
                }
                Node::Array(item, count) => open.extend(vec![item; *count]),
                Node::Tuple(items) => open.extend(items.iter().rev()),
                Node::Enum(variants) if !variants.is_empty() => {
                    let variant = rng.random_range(0..variants.len());
                    out.extend(codec::encode(&variant));
                    open.push(variants[variant]);
                }
                Node::Enum(_) | Node::Unknown => {}
            }
        }
    }
}

struct Compiler<'a> {
    types: &'a Registry,
    nodes: Vec<Node>,
    named: HashMap<&'a str, usize>,
}

impl<'a> Compiler<'a> {
    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn tuple(&mut self, formats: impl IntoIterator<Item = &'a Format>) -> Node {
        Node::Tuple(formats.into_iter().map(|format| self.format(format)).collect())
    }

    fn format(&mut self, format: &'a Format) -> usize {
        use Format as F;
        let node = match format {
            F::TypeName(name) if name == NetId::SERDE_NAME => Node::Reference,
            F::TypeName(name) => return self.container(name),
            F::Unit => Node::Tuple(Vec::new()),
            F::Bool => Node::Enum(vec![self.format(&F::Unit); 2]),
            F::I8 | F::U8 => Node::Byte,
            F::I16 | F::I32 | F::I64 | F::I128 | F::U16 | F::U32 | F::U64 | F::U128 => Node::Varint,
            F::F32 => Node::F32,
            F::F64 => Node::F64,
            F::Char => Node::Char,
            F::Str | F::Bytes => Node::Bytes,
            F::Option(some) => Node::Enum(vec![self.format(&F::Unit), self.format(some)]),
            F::Seq(item) => Node::Seq(self.format(item)),
            F::Map { key, value } => {
                let pair = self.tuple([&**key, &**value]);
                Node::Seq(self.push(pair))
            }
            F::Tuple(items) => self.tuple(items),
            F::TupleArray { content, size } => Node::Array(self.format(content), *size),
            F::Variable(_) => Node::Unknown,
        };
        self.push(node)
    }

    fn container(&mut self, name: &'a str) -> usize {
        if let Some(index) = self.named.get(name) {
            return *index;
        }
        let index = self.push(Node::Unknown);
        self.named.insert(name, index);
        self.nodes[index] = match self.types.get(name) {
            None => Node::Unknown,
            Some(ContainerFormat::UnitStruct) => self.tuple([]),
            Some(ContainerFormat::NewTypeStruct(inner)) if matches!((name, &**inner), ("Dir2" | "Dir3" | "Dir3A", Format::TypeName(vector)) if *vector == name.replace("Dir", "Vec")) => {
                Node::Direction(if name == "Dir2" { 2 } else { 3 })
            }
            Some(ContainerFormat::NewTypeStruct(inner)) => self.tuple([&**inner]),
            Some(ContainerFormat::TupleStruct(items)) => self.tuple(items),
            Some(ContainerFormat::Struct(fields)) => {
                self.tuple(fields.iter().map(|field| &field.value))
            }
            Some(ContainerFormat::Enum(variants)) => {
                Node::Enum(variants.values().map(|variant| self.variant(&variant.value)).collect())
            }
        };
        index
    }

    fn variant(&mut self, variant: &'a VariantFormat) -> usize {
        let node = match variant {
            VariantFormat::Unit => self.tuple([]),
            VariantFormat::NewType(inner) => return self.format(inner),
            VariantFormat::Tuple(items) => self.tuple(items),
            VariantFormat::Struct(fields) => self.tuple(fields.iter().map(|field| &field.value)),
            VariantFormat::Variable(_) => Node::Unknown,
        };
        self.push(node)
    }
}

struct Walk<'a> {
    nodes: &'a [Node],
    len: usize,
    rest: &'a [u8],
    found: &'a mut dyn FnMut(NetId, Range<usize>),
}

impl Walk<'_> {
    fn skip(&mut self, len: usize) -> Result<(), Flaw> {
        self.rest.split_off(..len).map(drop).ok_or(Flaw::Malformed)
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Flaw::Malformed)?;
        self.rest = rest;
        Ok(*head)
    }

    fn varint(&mut self) -> Result<u64, Flaw> {
        codec::take_varint(&mut self.rest).ok_or(Flaw::Malformed)
    }

    fn repeat(&mut self, item: usize, count: usize, depth: usize) -> Result<(), Flaw> {
        if count > self.rest.len() + EMPTY_ELEMENTS {
            return Err(Flaw::Malformed);
        }
        match self.nodes[item] {
            Node::Byte => self.skip(count),
            _ => (0..count).try_for_each(|_| self.node(item, depth)),
        }
    }

    fn node(&mut self, index: usize, depth: usize) -> Result<(), Flaw> {
        if depth > limits::VALUE_DEPTH {
            return Err(Flaw::Malformed);
        }
        let depth = depth + 1;
        // NaN fails the comparison too.
        let float =
            |value: f64| if value.abs() <= limits::FLOAT { Ok(()) } else { Err(Flaw::BadNumber) };
        match &self.nodes[index] {
            Node::Byte => self.skip(1),
            Node::Varint => self.varint().map(drop),
            Node::F32 => float(f32::from_le_bytes(self.take()?).into()),
            Node::F64 => float(f64::from_le_bytes(self.take()?)),
            Node::Direction(axes) => {
                let squared: f32 = (0..*axes)
                    .map(|_| Ok(f32::from_le_bytes(self.take()?).powi(2)))
                    .sum::<Result<_, _>>()?;
                ((squared - 1.0).abs() < 0.01).then_some(()).ok_or(Flaw::BadNumber)
            }
            Node::Char => {
                let [first] = self.take()?;
                self.skip(first.leading_ones().saturating_sub(1) as usize)
            }
            Node::Bytes => self.varint().and_then(|len| self.skip(len as usize)),
            Node::Reference => {
                let start = self.len - self.rest.len();
                let id = NetId(self.varint()?);
                if id != NetId::NONE {
                    (self.found)(id, start..self.len - self.rest.len());
                }
                Ok(())
            }
            Node::Seq(item) => {
                self.varint().and_then(|count| self.repeat(*item, count as usize, depth))
            }
            Node::Array(item, count) => self.repeat(*item, *count, depth),
            Node::Tuple(items) => items.iter().try_for_each(|item| self.node(*item, depth)),
            Node::Enum(variants) => {
                let variant = variants.get(self.varint()? as usize).ok_or(Flaw::Malformed)?;
                self.node(*variant, depth)
            }
            Node::Unknown => Err(Flaw::Malformed),
        }
    }
}
