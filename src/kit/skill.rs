//! Lets people vote on how well agents should play. The room's [`AgentSkill`] is the median of their votes.
//!
//! ```
//! use heronry::{kit::skill::{self, SkillVotes}, prelude::*};
//!
//! let game = Game::new("chess", skill::protocol, |app| {
//!     app.add_plugins(SkillVotes);
//! });
//! # heronry::testing::Harness::new(&game, 1).unwrap();
//! ```

use crate::prelude::*;

/// On a person who has voted, from 1 to 5. The vote goes when they leave.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkillVote(pub u8);

#[derive(Serialize, Deserialize)]
struct Ballot(u8);

/// Declares the votes and their outcome.
pub fn protocol(protocol: &mut Protocol) {
    protocol
        .resource::<AgentSkill>()
        .component::<SkillVote>()
        .message_to_room::<Ballot>()
        .rate_limit::<Ballot>(1.0, 5);
}

/// The vote on agents' skill, in a game that declares it.
impl Client {
    /// Votes for a level from 1 to 5, in place of any earlier vote.
    pub fn vote_skill(&mut self, level: u8) -> Result<(), Refusal> {
        self.send(Address::Server, &Ballot(level))
    }
}

/// Counts the votes. With none the level is 3, and between two it is the lower.
#[cfg(feature = "server")]
#[derive(Clone, Copy, Debug, Default)]
pub struct SkillVotes;

#[cfg(feature = "server")]
impl Plugin for SkillVotes {
    fn build(&self, app: &mut App) {
        const UNVOTED: AgentSkill = AgentSkill(3);
        let check = |In(sent): In<Sent<Ballot>>, players: Query<&Player>| match sent.value.0 {
            _ if players.get(sent.player).ok().is_none_or(Player::is_ai) => {
                Verdict::Refuse("only people vote".into())
            }
            1..=5 => Verdict::Accept,
            _ => Verdict::Refuse("a level is from 1 to 5".into()),
        };
        let count = |votes: Query<&SkillVote>, mut skill: ResMut<AgentSkill>| {
            let mut levels: Vec<_> = votes.iter().map(|SkillVote(level)| *level).collect();
            levels.sort_unstable();
            skill.set_if_neq(
                levels.get(levels.len().saturating_sub(1) / 2).copied().map_or(UNVOTED, AgentSkill),
            );
        };
        app.insert_resource(UNVOTED)
            .screen(check)
            .add_observer(move |cast: On<Received<Ballot>>, mut commands: Commands| {
                commands.entity(cast.player).try_insert(SkillVote(cast.message.0));
                commands.run_system_cached(count);
            })
            .add_observer(move |_: On<Remove, SkillVote>, mut commands: Commands| {
                commands.run_system_cached(count)
            });
    }
}
