//! The webhook's outbox.

use std::time::Duration;

use super::{
    Database, Delivery, Done,
    database::{Step, millis, sql},
};
use crate::protocol::limits;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

impl Database {
    pub(super) async fn add_delivery(&mut self, json: String, now: Duration) -> Step<()> {
        let id = format!("msg_{}", &blake3::hash(json.as_bytes()).to_hex()[..32]);
        let add = sql!(
            "INSERT INTO deliveries (id, json, made_at, due_at) VALUES ($1, $2, $3, $3) ON CONFLICT DO NOTHING",
            id,
            json,
            millis(now)
        );
        self.run(add).await.map(drop)
    }

    pub(super) async fn due_deliveries(&mut self, now: Duration, most: u32) -> Step {
        let first = sql!(
            "SELECT id, json, made_at, tries FROM deliveries WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
            millis(now),
            i64::from(most)
        );
        let mut due = Vec::new();
        for (id, json, made_at, tries) in self.all::<(String, String, i64, i64)>(first).await? {
            // A server that was down for days has not tried.
            let is_last_try =
                tries >= 10 && millis(now) >= made_at + millis(limits::WEBHOOK_PATIENCE);
            let next = millis(now + LONGEST_PAUSE.min(FIRST_PAUSE * (1 << tries.clamp(0, 16))));
            match is_last_try {
                true => drop(self.strike_delivery(&id).await?),
                false => {
                    _ = self
                        .run(sql!(
                            "UPDATE deliveries SET due_at = $2, tries = tries + 1 WHERE id = $1",
                            &id,
                            next
                        ))
                        .await?
                }
            }
            due.push(Delivery { id, json, is_last_try });
        }
        let next = self
            .one::<(i64,)>(sql!("SELECT due_at FROM deliveries ORDER BY due_at LIMIT 1"))
            .await?;
        Ok(Ok(Done::Deliveries(due, next.map(|(time,)| Duration::from_millis(time as u64)))))
    }

    pub(super) async fn strike_delivery(&mut self, id: &str) -> Step {
        self.run(sql!("DELETE FROM deliveries WHERE id = $1", id)).await.map(|_| Ok(Done::Nothing))
    }
}
