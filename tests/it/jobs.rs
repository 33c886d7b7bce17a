use crate::{common::*, live::*};

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Errand {
    Double(u32),
    Nap,
    Hang,
    Fail,
    Panic,
}

impl Job for Errand {
    type Output = u32;
    const TIMEOUT: Duration = Duration::from_secs(8);

    async fn run(self) -> Result<u32> {
        match self {
            Self::Double(number) => Ok(2 * number),
            Self::Nap => {
                tokio::time::sleep(ms(20)).await;
                Ok(7)
            }
            Self::Hang => std::future::pending().await,
            Self::Fail => Err("the backend is down".into()),
            Self::Panic => panic!("a bug"),
        }
    }

    fn fallback(&self) -> u32 {
        1
    }
}

fn working() -> Game {
    game_with(|app| {
        app.job::<Errand>().add_observer(|done: On<JobDone<Errand>>, mut log: ResMut<Log>| {
            log.0.push(format!(
                "{:?} {} {}",
                done.job,
                done.output,
                done.failure.as_ref().map_or("ok", Refusal::name)
            ))
        });
    })
}

fn run(
    harness: &mut Harness,
    client: ClientId,
    jobs: impl IntoIterator<Item = Errand>,
    time: Duration,
) -> Vec<String> {
    harness.log(client);
    jobs.into_iter().for_each(|job| harness.world(client).commands().start_job(job));
    harness.run(time);
    harness.log(client)
}

#[test]
fn a_job_gives_its_result_or_else_its_fallback_and_the_reason() {
    let (mut harness, ada) = at_home(&working());
    assert_eq!(
        run(
            &mut harness,
            ada,
            [Errand::Hang, Errand::Double(4), Errand::Fail, Errand::Panic],
            seconds(7)
        ),
        ["Double(4) 8 ok", "Fail 1 job_failed", "Panic 1 job_failed"]
    );
    assert_eq!(run(&mut harness, ada, [], seconds(2)), ["Hang 1 timeout"]);
    assert!(harness.faults()[0].message.contains("the backend is down"));
}

#[test]
fn jobs_are_bounded_in_number_and_in_rate() {
    let (mut harness, ada) =
        at_home(&working().settings(|settings| (settings.jobs, settings.jobs_per_second) = (2, 1)));
    assert_eq!(run(&mut harness, ada, vec![Errand::Double(1); 2], ms(200)), ["Double(1) 2 ok"; 2]);
    assert_eq!(run(&mut harness, ada, [Errand::Double(1)], seconds(2)), ["Double(1) 1 room_busy"]);
    assert_eq!(run(&mut harness, ada, vec![Errand::Hang; 2], seconds(3)), [""; 0]);
    assert_eq!(run(&mut harness, ada, [Errand::Double(1)], ms(200)), ["Double(1) 1 room_busy"]);
}

#[test]
fn a_job_that_a_restart_cuts_off_ends_with_its_fallback() {
    let (mut harness, ada) = at_home(&working());
    run(&mut harness, ada, [Errand::Hang], seconds(1));
    harness.restart();
    harness.run(seconds(10));
    assert_eq!(harness.log(ada), ["Hang 1 room_restored", "dropped", "resumed"]);
    assert_refused(
        game_with(|app| {
            _ = app.add_systems(Startup, |mut commands: Commands| commands.start_job(Errand::Nap))
        }),
        &["app.job::<Errand>()"],
    );
}

#[test]
fn a_real_server_runs_jobs_that_wait_up_to_its_limit() {
    let game = game_with(|app| {
        app.job::<Errand>()
            .add_observer(|_: On<Joined>, mut commands: Commands| {
                [Errand::Hang, Errand::Nap, Errand::Hang]
                    .into_iter()
                    .for_each(|job| commands.start_job(job))
            })
            .add_observer(|done: On<JobDone<Errand>>, mut counters: ResMut<Counters>| {
                counters
                    .add(done.failure.as_ref().map_or("done", Refusal::name), done.output.into())
            });
    });
    let live = serve(game, |config| config.limits.jobs = 2);
    let _ada = live.connect("home");
    wait_until(|| {
        ["done", "server_busy"].map(|name| live.server.counts("test").get(name).copied())
            == [Some(7), Some(1)]
    });
}
