//! Makes a player's text safe to show to others.

/// Takes out control characters and those that turn the direction of text, cuts to `most`
/// characters and trims.
pub fn clean_text(text: &str, most: usize) -> String {
    let is_plain = |char: &char| {
        !char.is_control() && !matches!(char, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().filter(is_plain).take(most).collect::<String>().trim().into()
}

/// Refuses a name that cleaning would change.
pub(crate) fn check_key(what: &str, key: &str) -> Result<(), super::Refusal> {
    let most = super::limits::NAME_CHARS;
    if key.is_empty() || clean_text(key, most) != key {
        return Err(super::Refusal::BadRequest(format!(
            "{what} has 1 to {most} characters, no control characters and no space at either end"
        )));
    }
    Ok(())
}

/// Seconds since 1970, as RFC 3339 text.
pub(crate) fn date(seconds: u64) -> String {
    // The year 9999, past which a date cannot be written.
    let time = std::time::Duration::from_secs(seconds.min(253_402_300_799));
    humantime_serde::re::humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + time).to_string()
}

/// Whether it can name a game, a queue or a board: in a path, a label or a key of the config file.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|char| char.is_ascii_alphanumeric() || "-_".contains(char))
}
