//! What a swarm measured.

use std::fmt;

use serde::Serialize;

use super::Tally;

/// The fields are the keys of `bots --json`.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Report {
    pub joined: u64,
    pub refused: u64,
    pub rooms: usize,
    pub resumes: u64,
    pub disconnects: u64,
    pub ticks_per_s: f64,
    pub frames_per_bot_s: f64,
    pub visible_mean: f64,
    pub payload_bytes_per_bot_s: f64,
    pub wire_bytes_per_bot_s: f64,
    /// None in a game without inputs.
    pub input_ack_ms_p50: Option<f64>,
    pub input_ack_ms_p99: Option<f64>,
    pub errors: Tally,
    pub game: Tally,
}

impl Report {
    /// The figure under a dotted key. A counter that nothing added to is zero.
    pub fn figure(&self, key: &str) -> Option<f64> {
        match key.split_once('.') {
            Some(("errors", name)) => Some(self.errors.get(name).copied().unwrap_or(0) as f64),
            Some(("game", name)) => Some(self.game.get(name).copied().unwrap_or(0) as f64),
            _ => serde_json::to_value(self).ok()?.get(key)?.as_f64(),
        }
    }

    pub fn has_key(key: &str) -> bool {
        Self { input_ack_ms_p50: Some(0.0), input_ack_ms_p99: Some(0.0), ..Self::default() }
            .figure(key)
            .is_some()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            f,
            "joined       {} bots in {} rooms, {} refused",
            self.joined, self.rooms, self.refused
        )?;
        writeln!(f, "links        {} resumes, {} disconnects", self.resumes, self.disconnects)?;
        writeln!(
            f,
            "room         {} ticks/s, {} frames/s, {} entities in view",
            self.ticks_per_s, self.frames_per_bot_s, self.visible_mean
        )?;
        write!(
            f,
            "each bot     {} B/s of payload, {} B/s on the wire",
            self.payload_bytes_per_bot_s, self.wire_bytes_per_bot_s
        )?;
        if let Some((p50, p99)) = self.input_ack_ms_p50.zip(self.input_ack_ms_p99) {
            write!(f, "\ninput ack    {p50} ms p50, {p99} ms p99")?;
        }
        for (title, tally) in [("errors", &self.errors), ("game", &self.game)] {
            tally.iter().try_for_each(|(name, count)| write!(f, "\n{title:13}{count} {name}"))?;
        }
        Ok(())
    }
}
