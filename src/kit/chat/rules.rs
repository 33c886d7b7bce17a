//! The room's side of chat.

use std::collections::{BTreeSet, VecDeque};

use super::{Channel, Chat, Ignore, LONGEST_LINE, Line, Say};
use crate::{prelude::*, protocol::clean_text};

/// One player ignores at most this many; then the oldest is heard again.
const MOST_IGNORED: usize = 256;

/// The players who may not speak in this room. It holds across a rejoin with the same
/// identity; a new guest is another player.
#[derive(Resource, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mutes(pub BTreeSet<PlayerId>);

#[derive(Resource, Default, Serialize, Deserialize)]
struct History(VecDeque<Line>);

#[derive(Component, Default, Serialize, Deserialize)]
struct Ignored(VecDeque<PlayerId>);

impl Plugin for Chat {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.clone())
            .init_resource::<Mutes>()
            .init_resource::<History>()
            .save::<Mutes>()
            .checkpoint_only::<History>()
            .save::<Ignored>()
            .screen(check_line)
            .add_observer(pass_on)
            .add_observer(speak_for_agent)
            .add_observer(ignore)
            .add_observer(|joined: On<Joined>, history: Res<History>, commands: Commands| {
                retell(joined.player, &history, commands)
            })
            .add_observer(|began: On<Watching>, history: Res<History>, commands: Commands| {
                retell(began.watcher, &history, commands)
            });
    }
}

fn check_line(
    In(sent): In<Sent<Say>>,
    chat: Res<Chat>,
    mutes: Res<Mutes>,
    players: Query<(&Player, &PlayerId, Has<Team>)>,
) -> Verdict<Say> {
    let Ok((_, id, has_team)) = players.get(sent.player) else {
        return Verdict::Refuse(Refusal::Watching);
    };
    let (channel, text, most) = (
        sent.value.channel,
        clean_text(&sent.value.text, usize::MAX),
        chat.max_chars.min(LONGEST_LINE),
    );
    Verdict::Refuse(match channel {
        _ if mutes.0.contains(id) => Refusal::Muted,
        _ if text.is_empty() => "the line is empty".into(),
        _ if text.chars().count() > most => {
            Refusal::TooLarge(format!("the line, at more than {most} characters,"))
        }
        _ if chat.presets.as_ref().is_some_and(|presets| {
            !presets.iter().any(|preset| clean_text(preset, most) == text)
        }) =>
        {
            "this room allows only its preset lines".into()
        }
        Channel::Team if !has_team => "the player is in no team".into(),
        Channel::Seat(seat) if players.iter().all(|(player, ..)| player.seat() != seat) => {
            Refusal::Gone
        }
        _ => return Verdict::Amend(Say { channel, text }),
    })
}

fn pass_on(
    said: On<Received<Say>>,
    people: Query<
        (Entity, &PlayerId, Option<&Player>, Option<&Team>, Option<&Ignored>),
        Or<(With<Player>, With<Watcher>)>,
    >,
    (chat, mut history): (Res<Chat>, ResMut<History>),
    mut commands: Commands,
) {
    let Ok((speaker, id, Some(player), speakers_team, _)) = people.get(said.player) else { return };
    let Say { channel, text } = said.message.clone();
    let readers = people.iter().filter(|(reader, _, player, team, ignored)| {
        let is_addressed = match channel {
            Channel::All => true,
            Channel::Team => team.is_some() && *team == speakers_team,
            Channel::Seat(seat) => player.is_some_and(|player| player.seat() == seat),
        };
        *reader == speaker
            || (is_addressed && ignored.is_none_or(|ignored| !ignored.0.contains(id)))
    });
    let line = Line {
        from: player.seat(),
        name: player.name().into(),
        is_ai: player.is_ai(),
        channel,
        text,
        is_history: false,
    };
    if channel == Channel::All {
        history.0.push_back(Line { is_history: true, ..line.clone() });
        let over = history.0.len().saturating_sub(chat.history);
        history.0.drain(..over);
    }
    commands.send(To::Players(readers.map(|(reader, ..)| reader).collect()), line);
}

fn speak_for_agent(
    said: On<AgentSaid>,
    ids: Query<&PlayerId>,
    mutes: Res<Mutes>,
    mut commands: Commands,
) {
    if ids.get(said.player).is_ok_and(|id| !mutes.0.contains(id)) {
        commands.trigger(Received {
            player: said.player,
            message: Say { channel: Channel::All, text: said.line.clone() },
        });
    }
}

fn ignore(
    asked: On<Received<Ignore>>,
    players: Query<(&Player, &PlayerId)>,
    mut commands: Commands,
) {
    let Ignore { seat, is_ignored } = asked.message;
    let Some(id) =
        players.iter().find(|(player, _)| player.seat() == seat).map(|(_, id)| id.clone())
    else {
        return;
    };
    commands.entity(asked.player).entry::<Ignored>().or_default().and_modify(move |mut ignored| {
        ignored.0.retain(|other| *other != id);
        ignored.0.extend(is_ignored.then_some(id));
        if ignored.0.len() > MOST_IGNORED {
            ignored.0.pop_front();
        }
    });
}

fn retell(reader: Entity, history: &History, mut commands: Commands) {
    history.0.iter().for_each(|line| commands.send(To::Player(reader), line.clone()));
}
