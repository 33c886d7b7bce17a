//! Runs what waits on the world outside, away from the ticks and from the HTTP port: jobs and the webhook.

use std::sync::Arc;

use tokio::{runtime::Handle, sync::Semaphore};

use super::{Host, cell::Cell, clock};
use crate::{
    protocol::Refusal,
    room::{JobOrder, mail::Inbound},
    services::webhook::Webhook,
    store::Delivery,
};

pub(crate) struct Outside {
    runtime: Handle,
    job_slots: Arc<Semaphore>,
    webhook: Option<Arc<Webhook>>,
}

impl Outside {
    pub fn new(runtime: Handle, most_jobs: u32, webhook: Option<Webhook>) -> Self {
        Self {
            runtime,
            job_slots: Semaphore::new(most_jobs as usize).into(),
            webhook: webhook.map(Arc::new),
        }
    }

    pub(super) fn run_job(&self, cell: Arc<Cell>, job: JobOrder) {
        let (number, slot) = (job.number, self.job_slots.clone().try_acquire_owned());
        self.runtime.spawn(async move {
            let outcome = match slot {
                Ok(_slot) => tokio::time::timeout(job.timeout, job.run())
                    .await
                    .unwrap_or(Err(Refusal::Timeout)),
                Err(_) => Err(Refusal::ServerBusy("jobs".into())),
            };
            cell.post(Inbound::Job(number, outcome));
        });
    }

    pub(super) fn deliver(&self, host: Arc<Host>, Delivery { id, json, is_last_try }: Delivery) {
        let Some(webhook) = self.webhook.clone() else { return };
        self.runtime.spawn_blocking(move || {
            let posted = webhook.post(&id, &json, clock());
            match &posted {
                Ok(()) => {}
                Err(cause) if is_last_try => tracing::error!(
                    id,
                    cause,
                    result = json,
                    "the webhook has not taken a result in three days, and it is dropped"
                ),
                Err(cause) => tracing::warn!(
                    id,
                    cause,
                    "the webhook has not taken a result, which will be sent again"
                ),
            }
            host.direct(|directory, now| directory.delivered(id, posted.is_ok(), now));
        });
    }
}
