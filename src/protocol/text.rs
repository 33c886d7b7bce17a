//! Makes a player's text safe to show to others.

/// Takes out control characters and those that turn the direction of text, cuts to `most`
/// characters and trims.
pub fn clean_text(text: &str, most: usize) -> String {
    let is_plain = |char: &char| {
        !char.is_control() && !matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().filter(is_plain).take(most).collect::<String>().trim().into()
}
