//! The table's bot: about three times a second it does one of the things that a player can.

use super::{Card, Draw, HALF_SIDE, Note, Piece, Play};
use crate::{
    kit::chat::{Channel, Line},
    prelude::*,
};

const NOTES_KEPT: usize = 3;

pub(super) fn play(bot: &mut Bot) {
    for event in bot.events() {
        match event {
            ClientEvent::Claimed { result, .. } => {
                bot.count(if result.is_ok() { "grants" } else { "refusals" }, 1)
            }
            ClientEvent::Asked(ask) => {
                let is_given = bot.rng().random_bool(0.5);
                bot.consent(*ask, is_given);
            }
            _ if matches!(event.answer::<Draw>(), Some(Ok(_))) => bot.count("cards_drawn", 1),
            _ if event.message::<Line>().is_some() => bot.count("lines_read", 1),
            _ => {}
        }
    }
    let rate = bot.tick_rate();
    // It may pick a piece that it has just let go.
    if bot.rng().random_ratio(3.min(rate), rate)
        && act(bot).is_err_and(|why| why != Refusal::NotOwner)
    {
        bot.count("unsent", 1);
    }
}

fn act(bot: &mut Bot) -> Result<(), Refusal> {
    let [x, y] = [(); 2].map(|()| bot.rng().random_range(-HALF_SIDE..HALF_SIDE));
    let somewhere = Pose { position: Vec3::new(x, y, 0.0), ..Pose::default() };
    let own_piece = bot.pick(|seen| seen.is_mine() && seen.has::<Piece>());
    let own_card = bot.pick(|seen| seen.is_mine() && seen.has::<Card>());
    let is_own_note = |seen: &Seen| seen.is_mine() && seen.has::<Note>();
    match (bot.rng().random_range(0..16), own_piece, own_card) {
        (0, ..) => bot.say(Channel::All, "your move")?,
        (1, ..) if bot.entities().filter(is_own_note).count() < NOTES_KEPT => {
            _ = bot.spawn_at(&Note(format!("{x:.1} marks the spot")), somewhere)?
        }
        (1, ..) => bot.pick(is_own_note).map_or(Ok(()), |note| bot.despawn(note))?,
        (2, _, Some(card)) => _ = bot.call(&Play(card))?,
        (2 | 3, ..) => _ = bot.call(&Draw)?,
        (4 | 5, Some(piece), _) => bot.release(piece),
        (6..=8, Some(piece), _) => bot.write_pose(piece, somewhere)?,
        (9 | 10, ..) => bot
            .body()
            .map(|body| body.id())
            .map_or(Ok(()), |cursor| bot.write_pose(cursor, somewhere))?,
        _ => {
            if let Some(wanted) =
                bot.pick(|seen| !seen.is_mine() && (seen.has::<Piece>() || seen.has::<Card>()))
            {
                bot.claim(wanted);
            }
        }
    }
    Ok(())
}
