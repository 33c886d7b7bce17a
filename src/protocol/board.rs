//! How a leaderboard is declared, and which of its lists a score or a read is for.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use super::{BoardQuery, Refusal, limits, service::Request, text::check_key};

/// A leaderboard, which keeps each player's best score. By default the highest wins, for all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Board {
    /// Whether the lowest score is the best.
    pub lower_wins: bool,
    /// Whether it is a separate list for each bucket, such as a track or a class.
    pub buckets: bool,
    /// How often it starts afresh.
    pub period: Option<Period>,
}

/// By the server's clock, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    /// At midnight.
    Daily,
    /// On Monday.
    Weekly,
    /// On the first.
    Monthly,
}

impl Period {
    fn name_at(self, now: Duration) -> String {
        let day = (OffsetDateTime::UNIX_EPOCH + now).date();
        match (self, day.to_iso_week_date()) {
            (Self::Daily, _) => day.to_string(),
            (Self::Weekly, (year, week, _)) => format!("{year}-W{week:02}"),
            (Self::Monthly, _) => format!("{}-{:02}", day.year(), u8::from(day.month())),
        }
    }
}

/// One ranking: a board's scores in one bucket and period.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct List {
    pub board: String,
    pub lower_wins: bool,
    pub bucket: Option<String>,
    pub period: Option<String>,
}

impl Board {
    pub(crate) fn list(
        &self,
        name: &str,
        bucket: Option<&str>,
        now: Duration,
    ) -> Result<List, Refusal> {
        match bucket {
            None if self.buckets => return Err(Refusal::BucketNeeded),
            Some(_) if !self.buckets => return Err(Refusal::NoBuckets),
            _ => bucket.map_or(Ok(()), |bucket| check_key("a bucket", bucket))?,
        }
        Ok(List {
            board: name.into(),
            lower_wins: self.lower_wins,
            bucket: bucket.map(Into::into),
            period: self.period.map(|period| period.name_at(now)),
        })
    }

    pub(crate) fn read(
        &self,
        name: &str,
        BoardQuery { limit, around, bucket, period }: BoardQuery,
        now: Duration,
    ) -> Result<Request, Refusal> {
        let (mut list, count) = (self.list(name, bucket.as_deref(), now)?, limit.unwrap_or(10));
        if !(1..=limits::BOARD_ENTRIES).contains(&count) {
            return Err(Refusal::BadRequest(format!(
                "`limit` is from 1 to {}",
                limits::BOARD_ENTRIES
            )));
        }
        let form = |name: &str| name.replace(|char: char| char.is_ascii_digit(), "0");
        match (&mut list.period, period) {
            (_, None) => {}
            (Some(present), Some(asked)) if form(present) == form(&asked) => *present = asked,
            (Some(present), _) => {
                return Err(Refusal::BadRequest(format!("write `period` like {present}")));
            }
            (None, _) => return Err(Refusal::BadRequest("this board has no periods".into())),
        }
        Ok(Request::ReadBoard { list, count, around })
    }
}
