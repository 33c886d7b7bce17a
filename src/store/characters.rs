//! Characters, and which room has each on loan. A loan never times out: the room ends it, in the same
//! commit as its last change to the character.

use std::time::Duration;

use bytes::Bytes;

use super::{
    Database, Done, RoomKey,
    database::{Step, millis, sql},
    seal::{Packing, seal, unseal},
};
use crate::protocol::{PlayerId, Refusal, save::CharacterChange};

pub(super) fn open(data: Option<Vec<u8>>) -> Result<Bytes, String> {
    data.map_or(Ok(Bytes::new()), |data| unseal(&data).map_err(|flaw| format!("it {flaw}")))
}

impl Database {
    pub(super) async fn take_character(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        epoch: u64,
        player: &PlayerId,
        from: Option<&str>,
    ) -> Step {
        let fence = sql!(
            "SELECT epoch FROM rooms WHERE game = $1 AND name = $2 AND epoch = $3 AND slept_at IS NULL",
            game,
            name,
            epoch as i64
        );
        if self.one::<(i64,)>(fence).await?.is_none() {
            return Ok(Err(Refusal::NoSuchRoom));
        }
        let take = sql!(
            "INSERT INTO characters (game, player, holder) VALUES ($1, $2, $3) ON CONFLICT (game, player) DO UPDATE \
             SET holder = CASE WHEN characters.holder IS NULL OR characters.holder = $4 THEN $3 ELSE characters.holder END RETURNING holder, data",
            game,
            &player.0,
            name,
            from,
        );
        let (holder, data): (String, _) = self.one(take).await?.ok_or(sqlx::Error::RowNotFound)?;
        Ok(if holder == *name {
            open(data).map(Done::Taken).map_err(Refusal::SaveRefused)
        } else {
            Ok(Done::HeldBy(holder))
        })
    }

    /// A damaged one is left out. Its player loses the seat, and is told why at their next join.
    pub(super) async fn held_characters(
        &mut self,
        RoomKey { game, name }: &RoomKey,
    ) -> Step<Vec<(PlayerId, Bytes)>> {
        let held = self.all(sql!("SELECT player, data FROM characters WHERE game = $1 AND holder = $2 ORDER BY player", game, name)).await?;
        Ok(held
            .into_iter()
            .filter_map(|(player, data)| Some((PlayerId(player), open(data).ok()?)))
            .collect())
    }

    pub(super) async fn write_character(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        change: &CharacterChange,
        now: Duration,
    ) -> Step<()> {
        let data = change.sheet.as_ref().map(|sheet| seal(sheet, Packing::Plain)).transpose()?;
        let write = sql!(
            "UPDATE characters SET holder = $4, changed_at = COALESCE($5, changed_at), data = COALESCE($6, data) WHERE game = $1 AND player = $2 AND holder = $3",
            game,
            &change.player.0,
            name,
            (!change.is_returned).then_some(name),
            data.as_ref().map(|_| millis(now)),
            data,
        );
        if self.run(write).await? == 0 && change.sheet.is_some() {
            return Err(super::StoreError::Refused(format!(
                "the room does not hold the character of {}",
                change.player
            )));
        }
        Ok(())
    }
}
