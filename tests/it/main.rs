//! Tests of the built binary, with real git and real signatures. One binary, so that it links once.

#[cfg(unix)]
mod agent_ways;
mod agents;
mod audit;
mod caches;
mod capture;
mod ci_gate;
mod clients;
#[cfg(unix)]
mod consent;
mod dashboard;
mod decide;
mod delivery;
mod detect;
mod docs;
mod durability;
mod effects;
mod examples;
mod fallback;
mod first_days;
mod forgery;
mod fuzz;
#[cfg(unix)]
mod git_hooks;
#[cfg(unix)]
mod gitea;
mod grok;
mod guard_changes;
mod guard_conditions;
mod guards;
#[cfg(unix)]
mod headless;
mod held_guards;
mod history;
mod hubs;
mod included;
mod learn;
mod lessons;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod links;
mod main_job;
mod mcp;
mod memory;
mod monorepo;
mod moving;
mod narrow_clones;
mod notebook;
#[cfg(target_os = "linux")]
mod odd_pushes;
mod original_hub;
mod personal;
mod plans;
mod plugins;
mod privacy;
mod projects;
mod read_model;
#[cfg(unix)]
mod real_agents;
#[cfg(unix)]
mod real_guards;
#[cfg(unix)]
mod real_plugins;
mod render;
mod repositories;
#[cfg(unix)]
mod retelling;
mod review;
#[cfg(unix)]
mod scripted_model;
mod server;
mod sessions;
mod shared_hub;
mod squashes;
#[cfg(unix)]
mod store;
mod stored;
mod switches;
mod team;
mod team_results;
#[cfg(unix)]
mod terminal;
mod trust;
mod unattended;
#[cfg(target_os = "linux")]
mod under_act;
mod ways_out;
mod week;
mod why;
#[cfg(target_os = "linux")]
mod wine;
mod world;
