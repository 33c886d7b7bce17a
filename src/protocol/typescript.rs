//! A game's protocol as TypeScript types, for the `Client` of the web package.

use std::{collections::BTreeMap, fmt::Write};

use serde_reflection::{ContainerFormat, Format, Named, VariantFormat};

use super::{
    NetId,
    registry::Registry,
    schema::{TypeReader, TypeSchema, Usage},
};

/// The declarations so far, by name.
#[derive(Default)]
struct Module(BTreeMap<String, String>);

/// Writes the formats of one traced type. Its names all end alike.
struct Writer<'a>(&'a str);

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Writer<'_> {
    fn name(&self, name: &str) -> String {
        let plain: String = name
            .rsplit("::")
            .next()
            .unwrap_or(name)
            .chars()
            .filter(|char| char.is_alphanumeric() || *char == '_')
            .collect();
        // A game's own `Map` must not hide the one that maps are given as.
        format!(
            "{plain}{}{}",
            if ["Map", "Uint8Array", "Int64"].contains(&&*plain) { "_" } else { "" },
            self.0
        )
    }

    fn format(&self, format: &Format) -> String {
        match format {
            Format::TypeName(name) if name == NetId::SERDE_NAME => "number".into(),
            Format::TypeName(name) => self.name(name),
            Format::Unit | Format::Variable(_) => "null".into(),
            Format::Bool => "boolean".into(),
            Format::I64 | Format::U64 | Format::I128 | Format::U128 => "Int64".into(),
            Format::Char | Format::Str => "string".into(),
            Format::Bytes => "Uint8Array".into(),
            Format::Option(inner) => format!("{} | null", self.format(inner)),
            Format::Seq(inner) if matches!(**inner, Format::Option(_)) => {
                format!("({})[]", self.format(inner))
            }
            Format::Seq(inner) => format!("{}[]", self.format(inner)),
            Format::Map { key, value } => {
                format!("Map<{}, {}>", self.format(key), self.format(value))
            }
            Format::Tuple(parts) => self.tuple(parts),
            Format::TupleArray { content, size } => self.tuple(&vec![(**content).clone(); *size]),
            Format::I8
            | Format::I16
            | Format::I32
            | Format::U8
            | Format::U16
            | Format::U32
            | Format::F32
            | Format::F64 => "number".into(),
        }
    }

    fn tuple(&self, parts: &[Format]) -> String {
        format!("[{}]", parts.iter().map(|part| self.format(part)).collect::<Vec<_>>().join(", "))
    }

    fn fields(&self, fields: &[Named<Format>]) -> String {
        object(fields.iter().map(|Named { name, value }| (&**name, self.format(value))))
    }

    fn container(&self, container: &ContainerFormat) -> String {
        let variant = |Named { name, value }: &Named<VariantFormat>| match value {
            VariantFormat::Unit | VariantFormat::Variable(_) => quoted(name),
            VariantFormat::NewType(inner) => object([(&**name, self.format(inner))]),
            VariantFormat::Tuple(parts) => object([(&**name, self.tuple(parts))]),
            VariantFormat::Struct(fields) => object([(&**name, self.fields(fields))]),
        };
        match container {
            ContainerFormat::UnitStruct => "null".into(),
            ContainerFormat::NewTypeStruct(inner) => self.format(inner),
            ContainerFormat::TupleStruct(parts) => self.tuple(parts),
            ContainerFormat::Struct(fields) => self.fields(fields),
            ContainerFormat::Enum(variants) => {
                variants.values().map(variant).collect::<Vec<_>>().join(" | ")
            }
        }
    }
}

fn object<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let key = |name: &str| {
        if name.starts_with(char::is_alphabetic)
            && name.chars().all(|char| char.is_alphanumeric() || char == '_')
        {
            name.into()
        } else {
            quoted(name)
        }
    };
    let fields: Vec<_> =
        fields.into_iter().map(|(name, value)| format!("{}: {value}", key(name))).collect();
    if fields.is_empty() {
        "{ [name: symbol]: never }".into()
    } else {
        format!("{{ {} }}", fields.join("; "))
    }
}

impl Module {
    /// Two instances of a generic type have one name, so the later gets a number.
    fn add(&mut self, schema: &TypeSchema) -> String {
        let TypeReader { format, types, .. } =
            schema.reader().expect("the protocol has read it before");
        for ending in [String::new()].into_iter().chain((2..).map(|number: u32| number.to_string()))
        {
            let writer = Writer(&ending);
            let own = types
                .iter()
                .filter(|(name, _)| *name != NetId::SERDE_NAME)
                .map(|(name, container)| (writer.name(name), writer.container(container)));
            let own: Vec<_> = own.collect();
            if own.iter().all(|(name, body)| self.0.get(name).is_none_or(|known| known == body)) {
                self.0.extend(own);
                return writer.format(&format);
            }
        }
        unreachable!("the endings do not run out")
    }

    fn group<'a>(
        &mut self,
        schemas: impl Iterator<Item = &'a TypeSchema>,
        usages: &[Usage],
    ) -> String {
        object(
            schemas
                .filter(|schema| usages.contains(&schema.usage))
                .map(|schema| (&*schema.name, self.add(schema))),
        )
    }
}

pub(crate) fn write(game: &str, registry: &Registry) -> String {
    use Usage::*;
    let (mut module, types, topics) = (
        Module::default(),
        registry.types.iter().map(|declared| &declared.checked.schema),
        registry.topics.iter(),
    );
    let mut members = Vec::new();
    for (name, usages) in [
        ("components", &[Component, Writable, Creatable][..]),
        ("writable", &[Writable, Creatable]),
        ("creatable", &[Creatable]),
        ("resources", &[Resource]),
    ] {
        members.push((name, module.group(types.clone(), usages)));
    }
    for (name, usages) in [
        ("messages", &[MessageFromRoom, MessageToRoom, MessageBetweenClients][..]),
        ("sendable", &[MessageToRoom, MessageBetweenClients]),
    ] {
        members
            .push((name, module.group(topics.clone().map(|topic| &topic.checked.schema), usages)));
    }
    for (name, usage) in [("calls", CallToRoom), ("questions", CallToClient)] {
        let calls = topics
            .clone()
            .filter(|topic| topic.checked.schema.usage == usage)
            .filter_map(|topic| Some((&topic.checked.schema, &topic.reply.as_ref()?.schema)));
        members.push((
            name,
            object(calls.map(|(call, reply)| {
                (&*call.name, object([("request", module.add(call)), ("reply", module.add(reply))]))
            })),
        ));
    }
    for (name, declared) in [("input", &registry.input), ("pulse", &registry.pulse)] {
        members.push((
            name,
            declared
                .as_ref()
                .map_or("never".into(), |declared| module.add(&declared.checked.schema)),
        ));
    }
    let mut text = format!(
        "// The protocol of `{game}`, as `schema {game} --typescript` writes it.\n\n/** A bigint only past 2^53. */\nexport type Int64 = number | bigint;\n"
    );
    module.0.iter().for_each(|(name, body)| _ = writeln!(text, "export type {name} = {body};"));
    text += "\nexport interface GameProtocol {\n";
    members.iter().for_each(|(name, body)| _ = writeln!(text, "  {name}: {body};"));
    text + "}\n"
}
