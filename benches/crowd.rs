//! `cargo bench --bench crowd -- --help`

#[path = "support/crowd.rs"]
mod crowd;
#[path = "support/single.rs"]
mod single;

fn main() {
    single::run(crowd::measure);
}
