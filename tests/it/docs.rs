//! What the docs say that code can check.

use heronry::Limits;

use crate::common::*;

#[test]
fn the_readmes_game_is_the_example_and_is_under_sixty_lines() {
    let example = include_str!("../../examples/tag.rs");
    assert!(include_str!("../../README.md").contains(example));
    assert!(example.lines().count() < 60);
}

#[test]
fn every_setting_and_limit_is_documented() {
    let docs = [include_str!("../../docs/configuration.md"), include_str!("../../docs/limits.md")]
        .concat();
    for defaults in [serde_json::json!(Settings::default()), serde_json::json!(Limits::default())] {
        for key in defaults.as_object().unwrap().keys() {
            assert!(docs.contains(&format!("`{key}`")), "{key}");
        }
    }
}
