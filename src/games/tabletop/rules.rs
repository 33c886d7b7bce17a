//! The table's systems.

use super::{Card, Draw, Face, HAND_SIZE, NOTE_CHARS, Note, Piece, Play, Played};
use crate::{kit::chat::Chat, prelude::*, protocol::clean_text};

const PIECE_HOLD: Duration = Duration::from_secs(10);

pub(super) fn rules(app: &mut App) {
    app.add_plugins(Chat::default())
        .add_systems(Startup, lay_table)
        .add_observer(|joined: On<Joined>, mut commands: Commands| {
            commands.spawn((BodyOf(joined.player), OwnerMoved::default(), Transform::IDENTITY));
        })
        .validate(|In(write): In<Write<Note>>| {
            Verdict::Amend(Note(clean_text(&write.value.0, NOTE_CHARS)))
        })
        .judge_transfers(judge_crown)
        .answer(draw)
        .answer(play);
}

fn lay_table(mut commands: Commands) {
    let pieces = [
        (Piece::Board, 1, Transfer::Never, AfterHold::Release),
        (Piece::Die, 2, Transfer::Free, AfterHold::Release),
        (Piece::Pawn, 4, Transfer::IfClaimable, AfterHold::Release),
        (Piece::Ball, 1, Transfer::Closer { by: 0.5 }, AfterHold::Nearest),
        (Piece::Coin, 4, Transfer::Ask, AfterHold::Random),
        (Piece::Crown, 1, Transfer::Judged, AfterHold::Release),
    ];
    for (row, (piece, count, transfer, then)) in (0u8..).zip(pieces) {
        let moved = OwnerMoved { max_speed: (piece == Piece::Ball).then_some(4.0) };
        for column in 0..count as u8 {
            let at = Transform::from_xyz(column.into(), -f32::from(row) / 2.0, 0.0);
            commands.spawn((
                piece,
                at,
                moved,
                transfer,
                Claimable,
                Hold { time: PIECE_HOLD, then },
            ));
        }
    }
}

fn judge_crown(In(request): In<TransferRequest>, cards: Query<&Owner, With<Card>>) -> bool {
    let count = |player| cards.iter().filter(|owner| Some(owner.0) == player).count();
    request.to != Some(request.player) || count(request.to) > count(request.from)
}

/// The deck is whatever is in nobody's hand.
fn draw(
    In(call): In<Called<Draw>>,
    cards: Query<(Entity, &Face, Option<&Owner>)>,
    mut rng: ResMut<RoomRng>,
    mut commands: Commands,
) -> Result<Face, Refusal> {
    let hand: Vec<_> =
        cards.iter().filter(|(.., owner)| *owner == Some(&Owner(call.player))).collect();
    if hand.len() >= HAND_SIZE {
        return Err("the hand is full".into());
    }
    let deck = (0..52).map(Face).filter(|face| cards.iter().all(|(_, dealt, _)| dealt != face));
    let face = deck.choose(&mut **rng).ok_or("the deck is empty")?;
    let drawn = commands.spawn((Card, face, Owner(call.player))).id();
    hand.into_iter().map(|(card, ..)| card).chain([drawn]).for_each(|card| commands.renew_id(card));
    Ok(face)
}

fn play(
    In(call): In<Called<Play>>,
    ids: Res<NetIds>,
    cards: Query<(&Face, &Owner)>,
    players: Query<&Player>,
    mut commands: Commands,
) -> Result<(), Refusal> {
    let card = ids.entity(call.value.0).ok_or(Refusal::Gone)?;
    let (&face, _) = cards
        .get(card)
        .ok()
        .filter(|(_, owner)| owner.0 == call.player)
        .ok_or(Refusal::NotOwner)?;
    let seat = players.get(call.player).map_err(|_| Refusal::Watching)?.seat();
    commands.entity(card).despawn();
    commands.send(To::All, Played { seat, face });
    Ok(())
}
