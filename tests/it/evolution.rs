use std::collections::BTreeMap;

use crate::common::*;

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Bag {
    gold: u64,
    items: BTreeMap<(i8, i8), Item>,
    luck: Option<Option<f32>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Item {
    Rope,
    Sword { edge: u128, name: String },
    Potion(u8),
}

fn old_bag() -> Bag {
    let items = [
        ((0, 1), Item::Rope),
        ((2, -3), Item::Sword { edge: u128::MAX, name: "é".into() }),
        ((4, 4), Item::Potion(9)),
    ];
    Bag { gold: 1 << 60, items: items.into(), luck: Some(None) }
}

mod grown {
    use super::*;

    #[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    #[require(Charm)]
    pub struct Bag {
        pub luck: Option<Option<f32>>,
        #[serde(default)]
        pub gems: u8,
        pub items: BTreeMap<(i8, i8), Item>,
        #[serde(alias = "gold")]
        pub coins: u64,
    }

    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub enum Item {
        Shield,
        Potion(u8, #[serde(default)] bool),
        #[serde(alias = "Sword")]
        Blade {
            name: String,
            edge: u128,
        },
        Rope,
    }

    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    pub struct Charm(pub u8);

    pub fn expected() -> Bag {
        let items = [
            ((0, 1), Item::Rope),
            ((2, -3), Item::Blade { edge: u128::MAX, name: "é".into() }),
            ((4, 4), Item::Potion(9, false)),
        ];
        Bag { coins: 1 << 60, gems: 0, items: items.into(), luck: Some(None) }
    }
}

/// Declares a build whose `Bag` has these fields, and whose items have these variants.
macro_rules! build {
    ({ $($field:tt)* }, { $($variant:tt)* }) => {{
        #[derive(Component, Serialize, Deserialize)]
        struct Bag { items: BTreeMap<(i8, i8), Item>, $($field)* }
        #[derive(Serialize, Deserialize)]
        enum Item { Potion(u8), $($variant)* }
        game_with(|app| _ = app.save::<Bag>())
    }};
}

fn first_build() -> Game {
    game_with(|app| _ = app.save::<Bag>())
}

/// `home` has a bag, partly in its journal if it has one. `plain` has none.
fn deploy(old: Game, new: Game) -> Harness {
    let (mut harness, ada) = at_home(&old);
    harness.try_join(|join| join.room("plain")).unwrap();
    harness.spawn(ada, (Number(1), old_bag()));
    harness.deploy(&new).unwrap();
    harness.run(seconds(1));
    harness
}

fn only<T: Component + Clone>(harness: &mut Harness) -> T {
    let world = harness.world_of("home").unwrap();
    world.query::<&T>().single(world).unwrap().clone()
}

#[test]
fn added_reordered_and_renamed_fields_and_variants_and_new_components_need_no_work() {
    let mut harness =
        deploy(first_build(), game_with(|app| _ = app.save::<grown::Bag>().save::<grown::Charm>()));
    assert_eq!(
        (only::<grown::Bag>(&mut harness), only::<grown::Charm>(&mut harness).0, harness.faults()),
        (grown::expected(), 0, &[][..])
    );
}

#[test]
fn characters_and_journals_are_read_by_name_too() {
    let (mut harness, ada) = at_home(&persistent(game_with(|app| _ = app.character::<Bag>())));
    harness.dress(ada, old_bag());
    harness.spawn(ada, old_bag());
    harness.tick();
    let folder = tempfile::tempdir().unwrap();
    harness.back_up(folder.path().join("crashed"));
    harness.deploy(&persistent(game_with(|app| _ = app.character::<grown::Bag>()))).unwrap();
    harness.start_from(folder.path().join("crashed"));
    come_back(&mut harness, &[ada]);
    assert_eq!(all(harness.world(ada), |bag: grown::Bag| bag == grown::expected()), [true; 2]);
}

#[test]
fn a_save_that_would_lose_anything_is_refused_by_component_and_field_and_left_untouched() {
    let cases = [
        (
            build!({ luck: Option<Option<f32>> }, { Rope, Sword { edge: u128, name: String } }),
            "`Bag`: at `gold`: the field is gone",
        ),
        (
            build!({ gold: u32, luck: Option<Option<f32>> }, { Rope, Sword { edge: u128, name: String } }),
            "`Bag`: at `gold`: it was stored as u64 and is now u32",
        ),
        (
            build!({ gold: u64, luck: Option<Option<f32>>, gems: u8 }, { Rope, Sword { edge: u128, name: String } }),
            "`Bag`: missing field `gems`",
        ),
        (
            build!({ gold: u64, luck: Option<Option<f32>> }, { Rope, Sword { name: String } }),
            "`Bag`: at `items.Sword.edge`",
        ),
        (
            build!({ gold: u64, luck: Option<Option<f32>> }, { Sword { edge: u128, name: String } }),
            "`Bag`: at `items.Rope`: unknown variant",
        ),
        (game(), "`Bag`: this build has no such type"),
    ];
    for (new, words) in cases {
        let mut harness = deploy(persistent(first_build()), persistent(new));
        assert!(harness.faults()[0].message.contains(words), "{:?}", harness.faults());
        assert_eq!(
            (harness.try_join(|join| join.room("home")).map_err(|why| why.name()), harness.rooms()),
            (Err("save_refused"), vec!["plain"])
        );
        harness.deploy(&persistent(first_build())).unwrap();
        harness.run(seconds(1));
        assert_eq!(only::<Bag>(&mut harness), old_bag());
    }
}

#[test]
fn an_ordinary_room_sets_such_a_save_aside_and_starts_afresh() {
    let mut harness = deploy(first_build(), game());
    let bob = harness.try_join(|join| join.room("home")).unwrap();
    assert_eq!(
        (numbers(harness.world(bob)), fault_kinds(&harness)),
        (vec![], vec!["refused_saves"])
    );
    harness.deploy(&first_build()).unwrap();
    let aside = harness
        .saves("home")
        .unwrap()
        .into_iter()
        .find(|save| save.kind == SaveKind::Aside)
        .unwrap();
    harness.restore_room("home", aside.number, false).unwrap();
    harness.run(seconds(1));
    assert_eq!(only::<Bag>(&mut harness), old_bag());
}

#[test]
fn a_migration_runs_once_and_a_discarded_type_is_dropped() {
    #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Wallet {
        cents: u128,
    }

    let mut harness = deploy(
        first_build(),
        game_with(|app| {
            _ = app
                .save::<Wallet>()
                .migrate("Bag", |bag: Bag| Wallet { cents: u128::from(bag.gold) * 100 })
        }),
    );
    harness.restart();
    harness.run(seconds(1));
    assert_eq!(only::<Wallet>(&mut harness), Wallet { cents: 100 << 60 });

    let mut harness = deploy(first_build(), game_with(|app| _ = app.discard("Bag")));
    assert_eq!((only::<Number>(&mut harness), harness.faults()), (Number(1), &[][..]));
}
