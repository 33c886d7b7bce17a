//! A game's movement functions, with their types erased: a room runs them on components, and a client
//! on the bytes in its view.

use std::any::TypeId;

use bevy_ecs::{component::Mutable, prelude::*};
use bevy_transform::components::Transform;

use super::Step;
use crate::protocol::{
    Audience, Driven, Input, NetId, Payload, Protocol, codec, registry::Registry,
};

/// A function that a room and a client both run for a body in each tick:
/// `fn(&mut Step, &Input, &mut A, &mut B, ..)`, with up to six components of the body as its state.
pub trait Movement<Marker>: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    fn declare(self, protocol: &mut Protocol);
}

/// What a room needs of each body beside the function's own state.
pub(crate) type BodyData = (Entity, &'static NetId, &'static mut Transform, &'static mut Driven);
pub(crate) type Body<'w> = (Entity, &'w NetId, Mut<'w, Transform>, Mut<'w, Driven>);

/// Calls back for each body, with its input's view tick and the function to run on it.
pub(crate) type Runner =
    Box<dyn FnMut(&mut World, &mut dyn FnMut(Body, f64, &mut dyn FnMut(&mut Step))) + Send + Sync>;

pub(crate) struct Erased {
    pub states: Vec<TypeId>,
    pub runner: Box<dyn Fn(&mut World) -> Runner + Send + Sync>,
    /// Takes the input, or none for a neutral one, and the states in their order.
    pub run_encoded:
        Box<dyn Fn(&mut Step, Option<&[u8]>, &[&[u8]]) -> Option<Vec<Vec<u8>>> + Send + Sync>,
}

pub(crate) fn all(registry: &Registry) -> impl Iterator<Item = &Erased> {
    registry.movements.iter().filter_map(|movement| movement.downcast_ref())
}

impl Protocol {
    /// Has the room run `movement` at the start of `Stage::Game` for each body that has its state, and each
    /// client predict its own body with it. Several run in the order of these calls. It declares the input,
    /// and sends the state to the owner alone unless that is declared too.
    ///
    /// ```
    /// # use heronry::prelude::*;
    /// #[derive(Default, Serialize, Deserialize)]
    /// struct Keys { right: bool, jump: bool }
    ///
    /// fn run(step: &mut Step, keys: &Keys, mover: &mut Mover) {
    ///     let speed = if keys.right { 5.0 } else { 0.0 };
    ///     mover.walk(step, &Character::default(), Vec3::X * speed, keys.jump);
    /// }
    ///
    /// fn protocol(protocol: &mut Protocol) {
    ///     protocol.predict(run);
    /// }
    /// ```
    pub fn predict<M>(&mut self, movement: impl Movement<M>) -> &mut Self {
        movement.declare(self);
        self.private::<Driven>(Audience::Owner).obstacles()
    }
}

macro_rules! movement {
    ($($state:ident $value:ident $index:tt),*) => {
        impl<F, I, $($state),*> Movement<(I, $($state,)*)> for F
        where
            F: Fn(&mut Step, &I, $(&mut $state),*) + Clone + Send + Sync + 'static,
            I: Default + Payload,
            $($state: Component<Mutability = Mutable> + Payload,)*
        {
            fn declare(self, protocol: &mut Protocol) {
                protocol.input::<I>();
                $(protocol.predicted::<$state>();)*
                let function = self.clone();
                let runner = move |world: &mut World| -> Runner {
                    let (function, mut bodies) = (function.clone(), world.query::<(BodyData, &Input<I>, $(&mut $state),*)>());
                    Box::new(move |world, each| {
                        for (body, input, $(mut $value),*) in bodies.iter_mut(world) {
                            each(body, input.view_tick, &mut |step| function(step, input, $(&mut $value),*));
                        }
                    })
                };
                let run_encoded = move |step: &mut Step, input: Option<&[u8]>, _states: &[&[u8]]| {
                    $(let mut $value: $state = codec::decode(_states[$index])?;)*
                    self(step, &input.and_then(codec::decode).unwrap_or_default(), $(&mut $value),*);
                    Some(vec![$(codec::try_encode(&$value).ok()?),*])
                };
                let states = vec![$(TypeId::of::<$state>()),*];
                protocol.movements.push(Box::new(Erased { states, runner: Box::new(runner), run_encoded: Box::new(run_encoded) }));
            }
        }
    };
}

movement!();
movement!(A a 0);
movement!(A a 0, B b 1);
movement!(A a 0, B b 1, C c 2);
movement!(A a 0, B b 1, C c 2, D d 3);
movement!(A a 0, B b 1, C c 2, D d 3, E e 4);
movement!(A a 0, B b 1, C c 2, D d 3, E e 4, G g 5);
