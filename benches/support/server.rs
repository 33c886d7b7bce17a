//! A real server process on loopback.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
};

pub const ANY_PORTS: [&str; 4] = ["--http", "127.0.0.1:0", "--udp", "127.0.0.1:0"];

/// It is killed when dropped.
pub struct Server {
    pub child: Child,
    pub url: String,
}

impl Server {
    /// Returns once it takes joins.
    pub fn start(serve: &mut Command) -> Self {
        let mut child = serve.stderr(Stdio::piped()).spawn().expect("the server starts");
        let mut log =
            BufReader::new(child.stderr.take().expect("it is piped")).lines().map_while(Result::ok);
        let url = log.find_map(|line| {
            Some(format!("http://{}", line.split_once("http=")?.1.split(' ').next()?))
        });
        thread::spawn(|| {
            log.filter(|line| !line.contains("INFO")).for_each(|line| eprintln!("{line}"))
        });
        Self { child, url: url.expect("the server logs its address") }
    }

    pub fn metric(&self, name: &str) -> u64 {
        let text = ureq::get(format!("{}/metrics", self.url))
            .call()
            .and_then(|mut response| response.body_mut().read_to_string());
        text.expect("the server answers")
            .lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
            .unwrap_or(0)
    }

    pub fn rss_mib(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))
            .expect("the server is running");
        let kib = status
            .split_once("VmRSS:")
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<f64>().ok());
        kib.expect("Linux reports it") / 1024.0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).expect("a child can be ended");
    }
}
