//! Makes values of a type that between them use every enum variant inside it.
//!
//! `serde-reflection` learns a format from such values. On its own it cannot finish an enum that
//! sits in a later variant of another, and would ask the game's author to list those.

use std::{any::type_name, collections::HashSet};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor,
    value::{Error, U32Deserializer},
};

use super::limits;

pub(super) fn of<T: DeserializeOwned>() -> Result<Vec<T>, Error> {
    let mut maker = Maker { plans: vec![Vec::new()], ..Maker::default() };
    let mut samples = Vec::new();
    while let Some(plan) = maker.plans.pop() {
        (maker.plan, maker.step, maker.no_such_variant) = (plan, 0, false);
        maker.open.clear();
        match T::deserialize(&mut maker) {
            Ok(sample) => samples.push(sample),
            // Serde lists aliases among the variants, so the last indices may name none.
            Err(_) if maker.no_such_variant => {}
            Err(error) => return Err(error),
        }
    }
    Ok(samples)
}

#[derive(Default)]
struct Maker {
    /// The variant to take at each enum met, in order. Past its end, the first.
    plan: Vec<u32>,
    step: usize,
    plans: Vec<Vec<u32>>,
    known_enums: HashSet<&'static str>,
    /// The named types being made, outermost first.
    open: Vec<&'static str>,
    no_such_variant: bool,
}

impl Maker {
    /// Inside a type that contains itself, everything is made as small as it can be.
    fn is_recursing(&self) -> bool {
        self.open.iter().enumerate().any(|(at, name)| self.open[..at].contains(name))
    }

    fn named<T>(&mut self, make: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.open.len() > limits::VALUE_DEPTH {
            return Err(de::Error::custom("it nests without end"));
        }
        self.open.push(type_name::<T>());
        let made = make(self);
        self.open.pop();
        made
    }

    fn choose(&mut self, name: &'static str, variants: usize) -> u32 {
        if self.is_recursing() {
            // Try each variant in turn on the way down, until one ends the recursion.
            let depth = self.open.iter().filter(|open| **open == name).count();
            return (depth.saturating_sub(2) % variants.max(1)) as u32;
        }
        if self.step == self.plan.len() {
            if self.known_enums.insert(name) {
                let others =
                    (1..variants as u32).map(|variant| [&self.plan[..], &[variant]].concat());
                self.plans.extend(others);
            }
            self.plan.push(0);
        }
        self.step += 1;
        self.plan[self.step - 1]
    }

    fn items(&mut self, left: usize) -> Items<'_> {
        Items { maker: self, left }
    }

    fn collection(&mut self) -> Items<'_> {
        self.items(usize::from(!self.is_recursing()))
    }
}

macro_rules! constants {
    ($($method:ident => $visit:ident($($value:expr)?)),* $(,)?) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Maker {
    type Error = Error;

    constants! {
        deserialize_bool => visit_bool(true),
        deserialize_i8 => visit_i8(1),
        deserialize_i16 => visit_i16(1),
        deserialize_i32 => visit_i32(1),
        deserialize_i64 => visit_i64(1),
        deserialize_i128 => visit_i128(1),
        deserialize_u8 => visit_u8(1),
        deserialize_u16 => visit_u16(1),
        deserialize_u32 => visit_u32(1),
        // Not zero, yet no valid `Entity`: a type that holds one fails here, at start.
        deserialize_u64 => visit_u64(1 << 32),
        deserialize_u128 => visit_u128(1),
        deserialize_f32 => visit_f32(1.0),
        deserialize_f64 => visit_f64(1.0),
        deserialize_char => visit_char('a'),
        deserialize_str => visit_str("a"),
        deserialize_string => visit_str("a"),
        deserialize_bytes => visit_bytes(&[1; 16]),
        deserialize_byte_buf => visit_bytes(&[1; 16]),
        deserialize_unit => visit_unit(),
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom("it needs a format that describes itself"))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_recursing() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.named(|maker| visitor.visit_newtype_struct(maker))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.collection())
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self.collection())
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.items(len))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.named(|maker| visitor.visit_seq(maker.items(len)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple_struct(name, fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.named(|maker| {
            let index = maker.choose(type_name::<V::Value>(), variants.len());
            visitor.visit_enum(Variant { maker, index })
        })
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

struct Items<'a> {
    maker: &'a mut Maker,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.maker).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut *self.maker)
    }
}

struct Variant<'a> {
    maker: &'a mut Maker,
    index: u32,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let index: U32Deserializer<Error> = self.index.into_deserializer();
        let variant = seed.deserialize(index).inspect_err(|_| self.maker.no_such_variant = true)?;
        Ok((variant, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.maker)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.maker.items(len))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.tuple_variant(fields.len(), visitor)
    }
}
