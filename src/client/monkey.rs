//! Plays at random, with whatever the protocol lets a client send.

use rand::{Rng, RngExt};

use super::{Client, requests::Open};
use crate::protocol::{
    Address, NetId, limits,
    message::{Request, Sending},
    post::Topic,
    registry::CheckedType,
    schema::Usage,
};

impl Client {
    /// Changes the input and presses about four times a second, and sends each call and message about once.
    pub(crate) fn play_at_random(&mut self, rng: &mut impl Rng, id: NetId) {
        let (registry, rate) = (self.registry().clone(), self.tick_rate().max(4));
        let mut sometimes = |checked: &CheckedType, per_second, most| {
            let mut bytes = Vec::new();
            rng.random_ratio(per_second, rate)
                .then(|| checked.shape.random(rng, id, &mut bytes))?;
            (bytes.len() <= most && checked.check(&bytes, &mut |_, _| {}).is_ok()).then_some(bytes)
        };
        if let Some(bytes) = registry
            .input
            .as_ref()
            .and_then(|input| sometimes(&input.checked, 4, limits::INPUT_BYTES))
        {
            self.input = Some(bytes);
        }
        // A refusal, here and below, is one of the outcomes that are being tried.
        if let Some(bytes) = registry
            .pulse
            .as_ref()
            .and_then(|pulse| sometimes(&pulse.checked, 4, limits::PULSE_BYTES))
        {
            self.pulses.press(bytes, self.view_tick()).ok();
        }
        for (topic, declared) in (0..).map(Topic).zip(&registry.topics) {
            let Some(bytes) =
                sometimes(&declared.checked, 1, limits::CLIENT_VALUE_BYTES).map(Into::into)
            else {
                continue;
            };
            let request = match declared.checked.schema.usage {
                Usage::CallToRoom => Request::Call { topic, view_tick: self.view_tick(), bytes },
                Usage::MessageToRoom | Usage::MessageBetweenClients => {
                    Request::Send(Sending { topic, to: Address::Server, bytes })
                }
                _ => continue,
            };
            self.requests
                .push(
                    &registry,
                    Open { request, type_id: declared.checked.id, names: Vec::new() },
                    self.now,
                )
                .ok();
        }
    }
}
