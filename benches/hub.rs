//! The git hooks, the read model and the server.

use std::io::{BufRead as _, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use crate::measure::{SMEM, Sample, Scratch, in_turns};

const TOKEN: &str = "a-token-for-the-benchmark";

/// A repository with so many committed plans of ten tasks each.
pub fn with_plans(plans: usize) -> Result<Scratch> {
    let scratch = Scratch::repository()?;
    std::fs::create_dir(scratch.path("workplans"))?;
    for plan in 1..=plans {
        let task = |task: usize| {
            let (status, after) = (
                ["done", "progress", "todo"][task.min(6) / 3],
                if task > 1 { format!("T{}", task - 1) } else { String::new() },
            );
            let prose =
                "Keep each reading on disk until the server has confirmed it, and say so on the screen. "
                    .repeat(3);
            format!(
                "\n## Step {task} of plan {plan}\n\n```task\nid: APP-WP-{plan:05}-T{task:02}\nstatus: {status}\npriority: high\ndepends_on: [{after}]\n```\n\n{prose}\n"
            )
        };
        let text = format!(
            "---\nid: APP-WP-{plan:05}\ntype: workplan\ntitle: Plan {plan}\nstatus: active\n---\n{}",
            (1..=10).map(task).collect::<String>()
        );
        std::fs::write(scratch.path(&format!("workplans/APP-WP-{plan:05}.md")), text)?;
    }
    scratch.time(&["sh", "-c", "sleep 1; git add workplans && git commit -qm Plans && git gc -q"])?;
    Ok(scratch)
}

pub fn hooks() -> Result<()> {
    println!("\nA commit that touches no plan, with our hooks and with two that run `git rev-parse HEAD`");
    for plans in [10, 1000] {
        let (ours, plain) = (with_plans(plans)?, with_plans(plans)?);
        ours.time(&[SMEM, "install", "--git-hooks"])?;
        plain.time(&["sh", "-c", r"cd .git/hooks; printf '#!/bin/sh\ngit rev-parse HEAD >/dev/null\n' | tee pre-commit > post-commit; chmod +x pre-commit post-commit"])?;
        let mut samples = [Vec::new(), Vec::new()];
        for round in 0..101 {
            for (scratch, samples) in [&ours, &plain].into_iter().zip(&mut samples) {
                std::fs::write(scratch.path("code"), round.to_string())?;
                scratch.time(&["git", "add", "code"])?;
                samples.push(scratch.time(&["git", "commit", "-qm", "Code"])?);
            }
        }
        let status: Value =
            serde_json::from_slice(&ours.command(SMEM).args(["hub", "status", "--json"]).output()?.stdout)?;
        ensure!(status["current"] == true, "the hooks did not run");
        let [ours, plain] = samples.map(Sample::typical);
        println!("{plans:6} plans {ours}   against {plain}   {:.2} times", ours.seconds / plain.seconds);
    }
    Ok(())
}

pub fn rebuild() -> Result<()> {
    println!("\nhub rebuild, with plans of ten tasks");
    let (small, large, rebuild) = (with_plans(1000)?, with_plans(10_000)?, [SMEM, "hub", "rebuild"]);
    let [small, large] = in_turns(3, [&|| small.time(&rebuild), &|| large.time(&rebuild)])?;
    println!("  1000 plans {small}\n 10000 plans {large}   {:.1} times", large.seconds / small.seconds);
    Ok(())
}

pub fn server() -> Result<()> {
    println!("\nhub serve with 100 repositories of 10 plans, and 50 clients that never pause, for 30 s");
    let scratch = with_plans(10)?;
    let mut command = scratch.command(SMEM);
    command.args(["hub", "serve", "-q", "--port=0", "--rate=1000000"]).env("SMEM_HUB_TOKEN", TOKEN);
    let mut server = command.stdout(Stdio::piped()).spawn()?;
    let line = BufReader::new(server.stdout.take().context("no output")?)
        .lines()
        .next()
        .context("the hub did not start")??;
    let result = load(line.rsplit(' ').next().unwrap_or_default());
    server.kill()?;
    server.wait()?;
    result
}

fn load(url: &str) -> Result<()> {
    let call = |agent: &ureq::Agent, path: &str, body: Option<Value>| -> Result<String> {
        let response = match body {
            Some(body) => agent
                .post(format!("{url}{path}"))
                .header("authorization", format!("Bearer {TOKEN}"))
                .send(body.to_string()),
            None => agent.get(format!("{url}{path}")).call(),
        };
        Ok(response?.body_mut().read_to_string()?)
    };
    let connect = || ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let agent = connect();
    let read = |path: &str| -> Result<Vec<Value>> { Ok(serde_json::from_str(&call(&agent, path, None)?)?) };
    let (plans, tasks) = (read("workstreams/")?, read("tasks/")?);
    for repo in 1..100 {
        call(&agent, "repos/", Some(json!({ "name": format!("r{repo}"), "marks": [repo.to_string()] })))?;
        for (workstream, tasks) in plans.iter().zip(tasks.chunks(10)) {
            call(
                &agent,
                &format!("repos/r{repo}/plans"),
                Some(json!({ "workstream": workstream, "tasks": tasks })),
            )?;
        }
    }
    let end = Instant::now() + Duration::from_secs(30);
    let client = |number: u64| {
        let (agent, mut random, mut seen) = (connect(), fastrand::Rng::with_seed(number), Vec::new());
        while Instant::now() < end {
            let (repo, started) = (format!("r{}", random.u32(1..100)), Instant::now());
            // One request in fifty is a write.
            let answer = match random.u32(..50) {
                0 => call(&agent, "decisions/", Some(json!({ "title": "A decision", "repo_id": repo }))),
                1..10 => call(&agent, "state/summary", None),
                10..20 => call(&agent, "state/next_steps", None),
                20..30 => call(&agent, "workstreams/", None),
                30..40 => call(&agent, &format!("tasks/?repo_id={repo}&status=todo"), None),
                _ => call(&agent, "decisions/?limit=50", None),
            };
            seen.push((started.elapsed(), answer.is_ok()));
        }
        seen
    };
    let mut seen: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..50).map(|number| scope.spawn(move || client(number))).collect();
        clients.into_iter().flat_map(|client| client.join().expect("a client does not panic")).collect()
    });
    seen.sort();
    let at = |share: f64| seen[((seen.len() - 1) as f64 * share) as usize].0.as_secs_f64() * 1e3;
    let errors = seen.iter().filter(|(_, ok)| !ok).count();
    println!(
        "{} requests, {errors} errors; median {:.1} ms, 99th percentile {:.1} ms, slowest {:.1} ms",
        seen.len(),
        at(0.5),
        at(0.99),
        at(1.0)
    );
    Ok(())
}
