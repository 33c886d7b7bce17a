//! Reads a value by the schema that it was stored with, into today's type, by name.
//!
//! Serde's own rules then give defaults, aliases and new variants. Whatever would be dropped or
//! changed in kind is an error that names the field. A detour through JSON would lose that, and NaN,
//! 128-bit numbers and maps with structured keys too.

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor,
    value::{Error, StrDeserializer},
};
use serde_reflection::{ContainerFormat, Format, Named, Registry, VariantFormat};

use super::{codec, schema::TypeReader};

pub(super) fn read<T: DeserializeOwned>(stored: &TypeReader, bytes: &[u8]) -> Result<T, String> {
    let mut source = Source { types: &stored.types, rest: bytes, path: Vec::new() };
    T::deserialize(Part { source: &mut source, form: Form::One(&stored.format) }).map_err(|error| {
        match source.path.join(".") {
            path if path.is_empty() => error.to_string(),
            path => format!("at `{path}`: {error}"),
        }
    })
}

struct Source<'a> {
    types: &'a Registry,
    rest: &'a [u8],
    /// The fields and variants that are being read. An error leaves it as it stands.
    path: Vec<&'a str>,
}

impl Source<'_> {
    fn take<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        codec::take_stored(&mut self.rest).map_err(Error::custom)
    }
}

/// What was stored at one place.
#[derive(Clone, Copy)]
enum Form<'a> {
    One(&'a Format),
    Row(&'a [Format]),
    Fields(&'a [Named<Format>]),
    Enum(&'a std::collections::BTreeMap<u32, Named<VariantFormat>>),
}

struct Part<'s, 'a> {
    source: &'s mut Source<'a>,
    form: Form<'a>,
}

impl<'a> Part<'_, 'a> {
    fn resolved(&self) -> Form<'a> {
        let Form::One(Format::TypeName(name)) = self.form else { return self.form };
        match self.source.types.get(name) {
            None => self.form,
            Some(ContainerFormat::UnitStruct) => Form::Row(&[]),
            Some(ContainerFormat::NewTypeStruct(inner)) => Form::Row(std::slice::from_ref(inner)),
            Some(ContainerFormat::TupleStruct(items)) => Form::Row(items),
            Some(ContainerFormat::Struct(fields)) => Form::Fields(fields),
            Some(ContainerFormat::Enum(variants)) => Form::Enum(variants),
        }
    }

    fn mismatch<T>(&self, wanted: &str) -> Result<T, Error> {
        let stored = match self.form {
            Form::One(Format::TypeName(name)) => name.clone(),
            Form::One(format) => format!("{format:?}").to_lowercase(),
            _ => "a variant of another form".into(),
        };
        Err(Error::custom(format!("it was stored as {stored} and is now {wanted}")))
    }

    /// Gives the visitor `count` elements, of `formats` in turn and over again.
    fn sequence<'de, V: Visitor<'de>>(
        self,
        formats: &'a [Format],
        count: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let mut items = Items { source: self.source, formats: formats.iter().cycle().take(count) };
        let value = visitor.visit_seq(&mut items)?;
        items.formats.next().map_or(Ok(value), |_| Err(Error::custom("elements would be dropped")))
    }
}

macro_rules! primitives {
    ($($method:ident $visit:ident $format:ident $name:literal,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.form {
                Form::One(Format::$format) => visitor.$visit(self.source.take()?),
                _ => self.mismatch($name),
            }
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Part<'_, '_> {
    type Error = Error;

    primitives! {
        deserialize_bool visit_bool Bool "bool",
        deserialize_i8 visit_i8 I8 "i8",
        deserialize_i16 visit_i16 I16 "i16",
        deserialize_i32 visit_i32 I32 "i32",
        deserialize_i64 visit_i64 I64 "i64",
        deserialize_i128 visit_i128 I128 "i128",
        deserialize_u8 visit_u8 U8 "u8",
        deserialize_u16 visit_u16 U16 "u16",
        deserialize_u32 visit_u32 U32 "u32",
        deserialize_u64 visit_u64 U64 "u64",
        deserialize_u128 visit_u128 U128 "u128",
        deserialize_f32 visit_f32 F32 "f32",
        deserialize_f64 visit_f64 F64 "f64",
        deserialize_char visit_char Char "char",
        deserialize_str visit_string Str "text",
        deserialize_string visit_string Str "text",
        deserialize_bytes visit_byte_buf Bytes "bytes",
        deserialize_byte_buf visit_byte_buf Bytes "bytes",
    }

    serde::forward_to_deserialize_any!(identifier);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.mismatch("a type that is not plain")
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("the field is gone, so its value would be dropped"))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.resolved() {
            Form::One(Format::Unit) | Form::Row([]) | Form::Fields([]) => visitor.visit_unit(),
            _ => self.mismatch("empty"),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Form::One(Format::Option(some)) = self.form else { return self.mismatch("an option") };
        match self.source.take()? {
            true => visitor.visit_some(Part { form: Form::One(some), ..self }),
            false => visitor.visit_none(),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Form::Row([inner]) = self.resolved() else { return self.mismatch(name) };
        visitor.visit_newtype_struct(Part { form: Form::One(inner), ..self })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Form::One(Format::Seq(item)) = self.form else { return self.mismatch("a sequence") };
        let count = self.source.take()?;
        self.sequence(std::slice::from_ref(item), count, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        match self.resolved() {
            Form::Row(items) => self.sequence(items, items.len(), visitor),
            Form::One(Format::Tuple(items)) => self.sequence(items, items.len(), visitor),
            Form::One(Format::TupleArray { content, size }) => {
                self.sequence(std::slice::from_ref(content), *size, visitor)
            }
            _ => self.mismatch("a tuple"),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Form::One(Format::Map { key, value }) = self.form else {
            return self.mismatch("a map");
        };
        let count = self.source.take()?;
        visitor.visit_map(Items {
            source: self.source,
            formats: std::iter::repeat_n([&**key, &**value], count).flatten(),
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.resolved() {
            Form::Fields(fields) => visitor.visit_map(Fields { source: self.source, fields }),
            Form::Row([]) => visitor.visit_map(Fields { source: self.source, fields: &[] }),
            _ => self.mismatch("a struct with named fields"),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Form::Enum(variants) = self.resolved() else { return self.mismatch("an enum") };
        let variant =
            variants.get(&self.source.take()?).ok_or_else(|| Error::custom("it is damaged"))?;
        let form = match &variant.value {
            VariantFormat::Unit | VariantFormat::Variable(_) => Form::Row(&[]),
            VariantFormat::NewType(inner) => Form::Row(std::slice::from_ref(inner)),
            VariantFormat::Tuple(items) => Form::Row(items),
            VariantFormat::Struct(fields) => Form::Fields(fields),
        };
        self.source.path.push(&variant.name);
        let value = visitor.visit_enum(Part { source: self.source, form })?;
        self.source.path.pop();
        Ok(value)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The last name on the path.
fn name<'de, S: DeserializeSeed<'de>>(source: &Source, seed: S) -> Result<S::Value, Error> {
    let name: StrDeserializer<Error> =
        source.path.last().copied().unwrap_or_default().into_deserializer();
    seed.deserialize(name)
}

impl<'de> de::EnumAccess<'de> for Part<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((name(self.source, seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Part<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        let Form::Row([inner]) = self.form else { return self.mismatch("one of one value") };
        seed.deserialize(Part { form: Form::One(inner), ..self })
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self, len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self, "", &[], visitor)
    }
}

struct Items<'s, 'a, I> {
    source: &'s mut Source<'a>,
    formats: I,
}

impl<'de, 'a, I: Iterator<Item = &'a Format>> de::SeqAccess<'de> for Items<'_, 'a, I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.formats
            .next()
            .map(|format| seed.deserialize(Part { source: self.source, form: Form::One(format) }))
            .transpose()
    }
}

impl<'de, 'a, I: Iterator<Item = &'a Format>> de::MapAccess<'de> for Items<'_, 'a, I> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.next_key_seed(seed)?.ok_or_else(|| Error::custom("a key has no value"))
    }
}

struct Fields<'s, 'a> {
    source: &'s mut Source<'a>,
    fields: &'a [Named<Format>],
}

impl<'de> de::MapAccess<'de> for Fields<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(field) = self.fields.first() else { return Ok(None) };
        self.source.path.push(&field.name);
        name(self.source, seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let field =
            self.fields.split_off_first().ok_or_else(|| Error::custom("a value has no field"))?;
        let value =
            seed.deserialize(Part { source: self.source, form: Form::One(&field.value) })?;
        self.source.path.pop();
        Ok(value)
    }
}
