//! Calls to a running server's admin API.

use std::{error::Error, fs};

use serde::{Serialize, de::DeserializeOwned};

use super::{args::Admin, server};
use crate::{client, store};

impl Admin {
    /// A POST with a body, a GET without.
    pub fn call<T: DeserializeOwned>(
        &self,
        route: &str,
        body: Option<&impl Serialize>,
    ) -> Result<T, Box<dyn Error>> {
        let path = store::admin_token_path(&self.data);
        let token = server::admin_token().map_or_else(|| fs::read_to_string(&path), Ok);
        let token = token.map_err(|error| {
            format!(
                "{}: {error}; pass the server's --data or set HERONRY_ADMIN_TOKEN",
                path.display()
            )
        })?;
        Ok(client::call(&self.server, &format!("/admin/api/{route}"), Some(token.trim()), body)?)
    }
}
