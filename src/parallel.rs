//! Spreading work over the cores while one thread keeps the results.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

/// More threads than this mostly wait for the disk, and each holds a line buffer.
const MAX_THREADS: usize = 8;

/// Runs `work` on every item and hands each result to `keep` on the calling thread, in no fixed
/// order. Only a few results wait at a time, so memory does not grow with the number of items.
pub fn for_each<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
    mut keep: impl FnMut(&T, R) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let threads =
        if items.len() < 2 { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
    if threads == 1 {
        return items.iter().try_for_each(|item| keep(item, work(item)));
    }
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(64);
        for _ in 0..threads.min(MAX_THREADS).min(items.len()) {
            let (sender, next, work) = (sender.clone(), &next, &work);
            scope.spawn(move || {
                while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                    if sender.send((item, work(item))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        results.into_iter().try_for_each(|(item, result)| keep(item, result))
    })
}
