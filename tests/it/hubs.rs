//! A real hub on loopback, and a proxy that makes it misbehave.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::world::Person;

pub const TOKEN: &str = "a-throwaway-token-for-tests";

pub struct Hub {
    child: Child,
    /// As `127.0.0.1:PORT`.
    pub address: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn json(self) -> Value {
        assert!(self.status < 300, "{}{}", self.head, self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Reads one HTTP message: its head and its body.
fn read_message(stream: &mut impl std::io::BufRead) -> Option<(String, String)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        stream.read_line(&mut head).ok().filter(|read| *read > 0)?;
    }
    let length =
        head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    stream.take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
    Some((head, body))
}

fn exchange(address: &str, request: &str) -> Option<Answer> {
    let mut stream = TcpStream::connect(address).ok()?;
    stream.write_all(request.as_bytes()).ok()?;
    let (head, body) = read_message(&mut BufReader::new(stream))?;
    Some(Answer { status: head[9..12].parse().ok()?, head, body })
}

impl Hub {
    /// A team's hub, with a token and no checkout of its own.
    pub fn for_team(person: &Person) -> Self {
        Self::start(&person.at(person.world.path("server")).with_env("SMEM_HUB_TOKEN", TOKEN), &[])
    }

    pub fn start(person: &Person, flags: &[&str]) -> Self {
        let mut command = person.command("git-smem");
        let mut child = command
            .args(["hub", "serve", "--quiet", "--port=0"])
            .args(flags)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line =
            BufReader::new(child.stdout.take().unwrap()).lines().next().expect("the hub starts").unwrap();
        Self { child, address: line.split('/').nth(2).unwrap().to_owned() }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// `headers` are whole lines, and replace the usual ones of the same name.
    pub fn ask(&self, method: &str, path: &str, headers: &[&str], body: &str) -> Answer {
        let usual = [format!("Host: {}", self.address), format!("Content-Length: {}", body.len())];
        let usual = usual
            .iter()
            .map(String::as_str)
            .filter(|line| headers.iter().all(|given| given[..4] != line[..4]));
        let lines: String = usual.chain(headers.iter().copied()).map(|line| format!("{line}\r\n")).collect();
        exchange(&self.address, &format!("{method} {path} HTTP/1.1\r\n{lines}\r\n{body}")).unwrap()
    }

    pub fn send(&self, method: &str, path: &str, body: Value) -> Answer {
        self.ask(method, path, &[&format!("Authorization: Bearer {TOKEN}")], &body.to_string())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ask("GET", path, &[], "").json()
    }

    /// Some fields of each record of a list, as `a/b, c/d`.
    #[track_caller]
    pub fn list(&self, path: &str, fields: &[&str]) -> String {
        let row = |record: &Value| {
            fields.iter().map(|field| record[field].as_str().unwrap_or("-")).collect::<Vec<_>>().join("/")
        };
        self.get(path).as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(", ")
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        drop((self.child.kill(), self.child.wait()));
    }
}

/// What a proxy does with a request.
#[derive(Clone)]
pub enum Turn {
    Pass,
    Hang,
    Answer(u16, String),
    /// Passes it on, kills the hub once that has stored it, and hangs up.
    KillHub,
}

type Script = Box<dyn FnMut(&str, &str) -> Turn + Send>;

/// One address, behind which hubs come and go.
#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    pub hub: Arc<Mutex<Option<Hub>>>,
    script: Arc<Mutex<Script>>,
}

impl Proxy {
    pub fn new(hub: Option<Hub>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy = Self {
            url,
            hub: Arc::new(hub.into()),
            script: Arc::new(Mutex::new(Box::new(|_, _| Turn::Pass))),
        };
        // A weak hold, so that the hub ends with the test.
        let (hub, script) = (Arc::downgrade(&proxy.hub), proxy.script.clone());
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let (Some(hub), Some((head, body))) =
                    (hub.upgrade(), read_message(&mut BufReader::new(&stream)))
                else {
                    continue;
                };
                let turn = script.lock().unwrap()(head.split(" HTTP").next().unwrap(), &body);
                let pass = || {
                    exchange(&hub.lock().unwrap().as_ref()?.address, &format!("{head}{body}"))
                        .map(|answer| (answer.status, answer.body))
                };
                let answer = match turn {
                    Turn::Pass => pass(),
                    Turn::Answer(status, body) => Some((status, body)),
                    Turn::KillHub => pass().and_then(|_| hub.lock().unwrap().take()).and(None),
                    Turn::Hang => {
                        hanging.push(stream);
                        continue;
                    }
                };
                if let Some((status, body)) = answer {
                    drop(write!(
                        stream,
                        "HTTP/1.1 {status} X\r\nConnection: close\r\nRetry-After: 0\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    ));
                }
            }
        });
        proxy
    }

    /// `script` is given each request's method and path, and its body.
    pub fn behave(&self, script: impl FnMut(&str, &str) -> Turn + Send + 'static) {
        *self.script.lock().unwrap() = Box::new(script);
    }

    #[track_caller]
    pub fn list(&self, path: &str, fields: &[&str]) -> String {
        self.hub.lock().unwrap().as_ref().unwrap().list(path, fields)
    }
}

impl Person {
    pub fn use_hub(&self, url: &str) {
        self.git(&["config", "smem.hubUrl", url]);
        self.git(&["config", "smem.hubToken", TOKEN]);
    }

    /// Sends what a decision had no time for; on a busy machine that can be anything.
    #[track_caller]
    pub fn flush(&self) {
        self.smem(&["hub", "sync"]).ok();
    }
}
