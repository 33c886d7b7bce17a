//! Each room's mailbox.

use std::collections::BTreeSet;

use bytes::Bytes;

use super::{
    Database, Done, RoomKey,
    database::{Step, sql},
    seal::{Packing, seal, unseal},
};
use crate::protocol::{Refusal, limits, save::Letter};

impl Database {
    pub(super) async fn mail(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        after: u64,
    ) -> Step<Vec<Letter>> {
        let all = sql!(
            "SELECT number, other_room, returned, data FROM letters WHERE game = $1 AND room = $2 AND number > $3 ORDER BY number",
            game,
            name,
            after as i64
        );
        let read = |(number, room, returned, data): (i64, String, Option<String>, Vec<u8>)| {
            let returned = returned.map(|name| {
                let known = [Refusal::MailboxFull, Refusal::Undeliverable]
                    .into_iter()
                    .find(|why| why.name() == name);
                known.unwrap_or(Refusal::NoSuchRoom)
            });
            Letter {
                number: number as u64,
                room,
                returned,
                sheet: unseal(&data).unwrap_or_default(),
            }
        };
        Ok(self.all(all).await?.into_iter().map(read).collect())
    }

    /// Puts it in the mailbox that it is for, or else in its sender's.
    pub(super) async fn post_letter(
        &mut self,
        from: &RoomKey,
        to: &str,
        sheet: &Bytes,
    ) -> Step<()> {
        let unread = sql!(
            "SELECT (SELECT COUNT(*) FROM letters WHERE game = $1 AND room = $2) FROM rooms WHERE game = $1 AND name = $2",
            &from.game,
            to
        );
        let returned = match self.one::<(i64,)>(unread).await? {
            None => Some(Refusal::NoSuchRoom),
            Some((unread,)) => (unread as u64 >= limits::MAILBOX).then_some(Refusal::MailboxFull),
        };
        let (mailbox, room) =
            if returned.is_some() { (&*from.name, to) } else { (to, &*from.name) };
        self.deliver(&from.game, mailbox, (room, returned), sheet).await
    }

    /// Empties the mailbox of a room that is being replaced, in case a letter is why. Gives the senders.
    pub(super) async fn return_unread(&mut self, key: &RoomKey) -> Step<BTreeSet<String>> {
        let (mut senders, unread) = (BTreeSet::new(), self.mail(key, 0).await?);
        self.run(sql!("DELETE FROM letters WHERE game = $1 AND room = $2", &key.game, &key.name))
            .await?;
        for letter in
            unread.into_iter().filter(|letter| letter.returned.is_none() && letter.room != key.name)
        {
            self.deliver(
                &key.game,
                &letter.room,
                (&key.name, Some(Refusal::NoSuchRoom)),
                &letter.sheet,
            )
            .await?;
            senders.insert(letter.room);
        }
        Ok(senders)
    }

    /// Counts a failure against the letter. At the limit it is dropped, and goes back if it has not been back before.
    pub(super) async fn blame_letter(
        &mut self,
        RoomKey { game, name }: &RoomKey,
        number: u64,
    ) -> Step {
        let count = sql!(
            "UPDATE letters SET failures = failures + 1 WHERE game = $1 AND room = $2 AND number = $3 RETURNING failures, other_room, returned, data",
            game,
            name,
            number as i64
        );
        let letter = self.one::<(i64, String, Option<String>, Vec<u8>)>(count).await?;
        let Some((_, sender, returned, data)) =
            letter.filter(|(failures, ..)| *failures as u64 >= limits::LETTER_FAILURES)
        else {
            return Ok(Ok(Done::Nothing));
        };
        self.run(sql!(
            "DELETE FROM letters WHERE game = $1 AND room = $2 AND number = $3",
            game,
            name,
            number as i64
        ))
        .await?;
        if returned.is_none() && sender != *name {
            self.deliver(
                game,
                &sender,
                (name, Some(Refusal::Undeliverable)),
                &unseal(&data).unwrap_or_default(),
            )
            .await?;
        }
        Ok(Ok(Done::Committed { returned_to: [sender].into(), wake_at: None, answers: Vec::new() }))
    }

    async fn deliver(
        &mut self,
        game: &str,
        mailbox: &str,
        (other, returned): (&str, Option<Refusal>),
        sheet: &Bytes,
    ) -> Step<()> {
        let next = sql!(
            "UPDATE rooms SET last_letter = last_letter + 1, wake_at = CASE WHEN slept_at IS NULL THEN NULL ELSE 0 END WHERE game = $1 AND name = $2 RETURNING last_letter",
            game,
            mailbox,
        );
        let Some((number,)) = self.one::<(i64,)>(next).await? else { return Ok(()) };
        let (returned, data) = (returned.as_ref().map(Refusal::name), seal(sheet, Packing::Plain)?);
        self.run(sql!(
            "INSERT INTO letters (game, room, number, other_room, returned, data) VALUES ($1, $2, $3, $4, $5, $6)",
            game,
            mailbox,
            number,
            other,
            returned,
            data
        ))
        .await
        .map(drop)
    }
}
