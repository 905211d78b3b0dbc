//! The part of the recorder that keeps the traces of calls.

use smem_base::text::strip_escapes;

use super::{Recorder, StepRef};
use crate::trace::{Trace, TraceKind};

impl Recorder<'_> {
    pub(super) fn trace(&mut self, at: StepRef, traces: impl IntoIterator<Item = Trace>) {
        let step = &self.digest.detail.steps[at.0];
        let of_step = |trace| Trace { call: step.call, at: step.at, ..trace };
        self.digest.traces.extend(traces.into_iter().map(of_step));
    }

    /// Puts these in the place of a step's traces, since its result says better what it did.
    pub fn retrace(&mut self, at: StepRef, traces: impl IntoIterator<Item = Trace>) {
        let call = self.step(at).call;
        let mut recent = self.digest.traces.split_off(self.first_trace_since(at));
        recent.retain(|trace| trace.call != call);
        self.digest.traces.append(&mut recent);
        self.trace(at, traces);
    }

    /// Only a line that commits is believed: another may print an old log.
    pub(super) fn trace_output(&mut self, at: StepRef, output: &str) {
        let call = self.step(at).call;
        let recent = &self.digest.traces[self.first_trace_since(at)..];
        if recent.iter().any(|trace| trace.call == call && trace.kind == TraceKind::Subject) {
            self.trace(
                at,
                [Trace { ended: self.state.now, ..Trace::of_commit_output(&strip_escapes(output)) }],
            );
        }
    }

    /// Where the search for a step's traces may begin.
    fn first_trace_since(&self, at: StepRef) -> usize {
        /// More than the calls that run at one time can leave.
        const REACH: usize = 256;
        let traces = &self.digest.traces;
        let call = self.step(at).call;
        let start = traces.len().saturating_sub(REACH);
        traces[start..]
            .iter()
            .position(|trace| trace.call == call)
            .map_or(traces.len(), |found| start + found)
    }
}
