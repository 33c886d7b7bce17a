//! `cargo bench --bench live -- --help`

#[path = "support/live.rs"]
mod live;
#[path = "support/single.rs"]
mod single;

fn main() {
    single::run(live::measure);
}
