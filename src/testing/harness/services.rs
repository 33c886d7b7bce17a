//! What a test can ask of the harness's server in place of HTTP.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::Harness;
use crate::{
    host::directory::{Caller, Chore, Directory, MatchOrder, PlayerChore},
    protocol::{
        BoardQuery, Leaderboard, ListedRoom, PlayerId, Refusal, RoomQuery, service::Request,
    },
    room::mail::Turn,
    services::accounts::Account,
    store::{Done, Order, Outcome},
};

fn text(json: &Value) -> Option<String> {
    json.as_str().map(Into::into)
}

impl Harness {
    /// Runs until the directory has answered.
    #[track_caller]
    pub(super) fn ask(
        &mut self,
        question: impl FnOnce(&mut Directory, Caller, Duration),
    ) -> Outcome {
        let now = self.now();
        question(&mut self.process.directory, Caller(0), now);
        self.act(now);
        self.run_until(|harness| harness.reply.is_some());
        self.reply.take().expect("there should be an answer")
    }

    /// A token for `Join::account` that this harness takes for a verified JWT with these claims. `player` is
    /// `issuer:subject`.
    pub fn sign_in(&mut self, player: &str, claims: Value) -> String {
        let token = format!("account {}", self.accounts.len());
        self.accounts.insert(token.clone(), Account::new(PlayerId::new(player), &claims, None));
        token
    }

    /// As `GET /leaderboards/BOARD` with the admin token.
    #[track_caller]
    pub fn leaderboard(&mut self, board: &str, query: BoardQuery) -> Result<Leaderboard, Refusal> {
        let origin = self.origin;
        let read = self.ask(|directory, caller, now| {
            directory.read_board(caller, (board, query), origin, now)
        })?;
        Ok(Leaderboard::deserialize(read.into_json()).expect("it should be a leaderboard"))
    }

    /// Puts these players' scores on a board, as their rooms would have. Each is named by their id.
    #[track_caller]
    pub fn fill_board(
        &mut self,
        board: &str,
        bucket: Option<&str>,
        scores: impl IntoIterator<Item = (PlayerId, i64)>,
    ) {
        let (declared, now) =
            (self.game.settings.boards.get(board).ok_or(Refusal::NoSuchBoard), self.now());
        let list = declared
            .and_then(|declared| declared.list(board, bucket, now))
            .expect("the game should have that board");
        let submit = |(player, score): (PlayerId, _)| {
            let request =
                Request::Submit { list: list.clone(), name: player.to_string(), player, score };
            Order::Ask { key: self.key(""), request: request.into(), now }
        };
        let orders: Vec<_> = scores.into_iter().map(submit).collect();
        self.disk
            .database
            .carry_out(&orders)
            .into_iter()
            .for_each(|outcome| _ = outcome.expect("the store should work"));
    }

    /// As `GET /rooms/GAME`.
    pub fn list_rooms(&mut self, query: RoomQuery) -> Result<Vec<ListedRoom>, Refusal> {
        let now = self.now();
        self.process.directory.list_rooms(&self.game.name, &query, self.origin, now)
    }

    /// As `POST /admin/api/matches` with this body, which needs no `game`. Gives the room's name.
    #[track_caller]
    pub fn book(&mut self, mut order: Value) -> Result<String, Refusal> {
        order["game"] = self.game.name.clone().into();
        let order = MatchOrder::deserialize(order)
            .map_err(|error| Refusal::BadRequest(error.to_string()))?;
        self.ask(|directory, caller, now| directory.book(caller, order, now))
            .map(|done| text(&done.into_json()["room"]).unwrap_or_default())
    }

    /// As `rooms close --for`.
    #[track_caller]
    pub fn close_room_for(&mut self, room: &str, time: Duration) -> Result<(), Refusal> {
        self.operate(room, Chore::CloseFor(time, "by an operator".into())).map(drop)
    }

    #[track_caller]
    fn operate_on_player(&mut self, chore: PlayerChore) -> Result<Value, Refusal> {
        let mut outcome = Err(Refusal::StillSeated);
        self.run_until(|harness| {
            outcome = harness.ask(|directory, caller, now| {
                directory.do_player_chore(caller, chore.clone(), now)
            });
            !matches!(outcome, Err(Refusal::StillSeated))
        });
        outcome.map(Done::into_json)
    }

    /// As `players export`.
    #[track_caller]
    pub fn export_player(&mut self, player: &PlayerId) -> Result<Value, Refusal> {
        self.operate_on_player(PlayerChore::Export(player.clone()))
    }

    /// As `players erase`.
    #[track_caller]
    pub fn erase_player(&mut self, player: &PlayerId) -> Result<(), Refusal> {
        self.operate_on_player(PlayerChore::Erase(player.clone())).map(drop)
    }

    /// As `players pass`, for a day.
    #[track_caller]
    pub fn issue_pass(&mut self, name: &str) -> Result<String, Refusal> {
        let chore = PlayerChore::Pass {
            game: self.game.name.clone(),
            name: name.into(),
            player: None,
            life: Duration::from_secs(86_400),
        };
        self.operate_on_player(chore).map(|issued| text(&issued["pass"]).unwrap_or_default())
    }

    /// As `POST /agent` with this pass, and any of `room`, `goal`, `say` and `leave`.
    #[track_caller]
    pub fn agent_turn(&mut self, pass: &str, body: Value) -> Result<Value, Refusal> {
        let (turn, origin) = (
            Turn {
                goal: body.get("goal").cloned(),
                say: text(&body["say"]),
                leave: body["leave"] == true,
            },
            self.origin,
        );
        self.ask(|directory, caller, now| {
            directory.visit(caller, (pass, text(&body["room"])), turn, origin, now)
        })
        .map(Done::into_json)
    }
}
