use heronry::kit::chat::{self, Channel, Chat, Line, Mutes, Say};

use crate::common::*;

fn chatting(chat: Chat) -> Game {
    game_of(chat::protocol, move |app| {
        app.add_plugins(chat.clone()).screen(|In(sent): In<Sent<Say>>| {
            if sent.value.text == "darn" {
                Verdict::Refuse("manners".into())
            } else {
                Verdict::Accept
            }
        });
    })
}

fn lines(harness: &mut Harness, client: ClientId) -> Vec<String> {
    harness
        .events(client)
        .iter()
        .filter_map(ClientEvent::message::<Line>)
        .map(|(line, _)| line.text)
        .collect()
}

fn say(harness: &mut Harness, client: ClientId, channel: Channel, text: &str) {
    harness.client_mut(client).say(channel, text).unwrap();
    harness.run(seconds(1));
}

#[test]
fn lines_reach_their_channel_cleaned_and_only_open_ones_are_retold() {
    let (mut harness, [ada, bob, cy]) =
        start(&chatting(Chat { history: 2, ..Chat::default() }), [perfect(); 3]);
    [ada, bob].into_iter().for_each(|client| harness.dress(client, Team(1)));
    let whisper = Channel::Seat(harness.seat(cy));
    for (channel, text) in [
        (Channel::All, "a"),
        (Channel::All, " b\x07\u{202e}\n"),
        (Channel::Team, "c"),
        (whisper, "d"),
        (Channel::All, "e"),
    ] {
        say(&mut harness, ada, channel, text);
    }
    let late = harness.connect(perfect());
    assert_eq!(
        [ada, bob, cy, late].map(|client| lines(&mut harness, client).concat()),
        ["abcde", "abce", "abde", "be"]
    );
}

#[test]
fn long_empty_vetoed_and_hasty_lines_are_refused_by_name() {
    let (mut harness, [ada, bob]) = start(&chatting(Chat::default()), [perfect(); 2]);
    for text in [&*"é".repeat(201), &"é".repeat(200), "\x00", "da\x00rn"] {
        say(&mut harness, ada, Channel::All, text);
    }
    assert_eq!(
        (harness.refusals(ada), lines(&mut harness, bob).len()),
        (vec!["too_large", "invalid", "invalid"], 1)
    );
    assert_eq!(
        (0..9).filter(|_| harness.client_mut(bob).say(Channel::All, "hi").is_ok()).count(),
        5
    );
}

#[test]
fn a_room_with_presets_allows_nothing_else() {
    let chat = Chat { presets: Some(vec!["Good game".into()]), ..Chat::default() };
    let (mut harness, [ada, bob]) = start(&chatting(chat.clone()), [perfect(); 2]);
    ["Good game", "Bad game"]
        .into_iter()
        .for_each(|text| say(&mut harness, ada, Channel::All, text));
    assert_eq!(
        (lines(&mut harness, bob), harness.client(bob).resource()),
        (vec!["Good game".into()], Some(chat))
    );
}

#[test]
fn a_player_can_ignore_another_and_the_rooms_mute_outlasts_a_rejoin() {
    let (mut harness, [ada, bob]) = start(&chatting(Chat::default()), [perfect(); 2]);
    let (seat, player) = (harness.seat(ada), harness.player(ada));
    for (is_ignored, text) in [(true, "a"), (false, "b")] {
        harness.client_mut(bob).ignore(seat, is_ignored).unwrap();
        harness.tick();
        say(&mut harness, ada, Channel::All, text);
    }
    let id = harness.world(ada).get::<PlayerId>(player).unwrap().clone();
    harness.world(ada).resource_mut::<Mutes>().0.insert(id);
    let again = harness.leave(ada);
    let ada = harness.try_join(|_| again).unwrap();
    say(&mut harness, ada, Channel::All, "c");
    assert_eq!(
        (harness.refusals(ada), lines(&mut harness, bob)),
        (vec!["muted"], vec!["b".into()])
    );
}
