//! The `heronry` binary: the server with the shipped games.

use heronry::{Server, games};

fn main() -> std::process::ExitCode {
    let server = Server::new().game(games::crowd::game());
    #[cfg(feature = "physics3d")]
    let server = server.game(games::arena::game());
    server.game(games::tabletop::game()).game(games::homestead::game()).run()
}
