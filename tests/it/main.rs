//! Tests of the built binary, with real git and real signatures. One binary, so that it links once.

mod audit;
mod capture;
mod decide;
mod detect;
mod docs;
mod durability;
mod forgery;
mod main_job;
mod render;
mod repositories;
mod review;
mod sessions;
mod team;
#[cfg(unix)]
mod terminal;
mod trust;
mod ways_out;
mod world;
