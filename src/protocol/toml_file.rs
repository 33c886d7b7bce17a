//! Reads the TOML files that people write (config, maps, scenarios) and points at their faults.

use std::{
    fmt::Display,
    fs,
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FileError {
    path: PathBuf,
    line: Option<usize>,
    message: String,
}

impl FileError {
    pub(crate) fn whole(path: &Path, message: impl Display) -> Self {
        Self { path: path.into(), line: None, message: message.to_string() }
    }
}

/// A value that parsed but cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub(crate) struct KeyFault {
    /// The tables above the key, innermost first. An index into an array is one too.
    tables: Vec<String>,
    key: String,
    problem: String,
}

impl KeyFault {
    pub fn new(key: impl Display, problem: impl Display) -> Self {
        Self { tables: Vec::new(), key: key.to_string(), problem: problem.to_string() }
    }

    pub fn within(mut self, table: impl Display) -> Self {
        self.tables.push(table.to_string());
        self
    }

    /// The same, for a key that came from the command line.
    pub fn as_flag(&self) -> String {
        format!("--{} {}", self.key.replace('_', "-"), self.problem)
    }
}

/// Refuses a value outside `range`, NaN included.
pub(crate) fn in_range<T: PartialOrd + std::fmt::Debug>(
    key: &str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), KeyFault> {
    if range.contains(&value) {
        return Ok(());
    }
    Err(KeyFault::new(
        key,
        format!("is {value:?}; it must be from {:?} to {:?}", range.start(), range.end()),
    ))
}

#[derive(Clone, Debug)]
pub(crate) struct TomlFile {
    pub path: PathBuf,
    pub text: String,
}

impl TomlFile {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        fs::read_to_string(path)
            .map(|text| Self::new(path, text))
            .map_err(|error| FileError::whole(path, error))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        toml::from_str(&self.text).map_err(|error| {
            let mut fault = self.error_at(error.span().map(|span| span.start), error.message());
            if let Some(text) = fault.line.and_then(|line| self.text.lines().nth(line - 1)) {
                let shown: String =
                    text.trim().chars().filter(|char| !char.is_control()).take(60).collect();
                fault.message = format!("{} (in `{shown}`)", fault.message);
            }
            fault
        })
    }

    /// Finds the line of the fault's key, or of the nearest table above it that is in the file.
    pub fn locate(&self, fault: KeyFault) -> FileError {
        let root = DeTable::parse(&self.text).ok().map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut offset) = (root.as_ref(), None);
        for step in fault.tables.iter().rev().chain([&fault.key]).map(String::as_str) {
            let child = value.and_then(|value| {
                value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?))
            });
            offset = child.map(|child| child.span().start).or(offset);
            value = child.map(|child| child.get_ref());
        }
        self.error_at(offset, &fault.to_string())
    }

    fn error_at(&self, offset: Option<usize>, message: &str) -> FileError {
        let line = offset
            .map(|offset| 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count());
        FileError { path: self.path.clone(), line, message: message.trim().into() }
    }
}
