//! What a workplan says, whichever way it was written.

use serde::Serialize;
use smem_base::named_enum;
use smem_base::text::fold;

named_enum! {
    /// Where a plan stands.
    #[derive(Default)]
    pub enum PlanStatus {
        Proposed = "proposed",
        Ready = "ready",
        #[default]
        Active = "active",
        Blocked = "blocked",
        Backlog = "backlog",
        Finished = "finished",
        Archived = "archived",
    }
}

impl PlanStatus {
    /// Reads any current or older spelling.
    pub fn read(text: &str) -> Result<Self, String> {
        match &*fold(text) {
            "completed" | "complete" | "done" => Ok(Self::Finished),
            "inprogress" | "progress" => Ok(Self::Active),
            "todo" => Ok(Self::Ready),
            "draft" => Ok(Self::Proposed),
            other => other.parse(),
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Finished | Self::Archived)
    }
}

named_enum! {
    /// Where a task stands.
    #[derive(Default)]
    pub enum TaskStatus {
        Wait = "wait",
        #[default]
        Todo = "todo",
        Progress = "progress",
        Done = "done",
        Cancel = "cancel",
    }
}

impl TaskStatus {
    /// Reads any current or older spelling.
    pub fn read(text: &str) -> Result<Self, String> {
        match &*fold(text) {
            "blocked" | "waiting" => Ok(Self::Wait),
            "inprogress" | "active" => Ok(Self::Progress),
            "completed" | "complete" => Ok(Self::Done),
            "cancelled" | "canceled" => Ok(Self::Cancel),
            other => other.parse(),
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancel)
    }

    /// How far along it is. A checkout that knows less may not lower this.
    pub fn rank(self) -> u8 {
        match self {
            Self::Todo => 0,
            Self::Wait | Self::Progress => 1,
            Self::Done | Self::Cancel => 2,
        }
    }

    /// What stands between the brackets of a checkbox.
    pub(super) fn mark(self) -> char {
        match self {
            Self::Wait => '!',
            Self::Todo => ' ',
            Self::Progress => '/',
            Self::Done => 'x',
            Self::Cancel => '-',
        }
    }
}

named_enum! {
    /// How much a task matters.
    #[derive(Default)]
    pub enum Priority {
        Low = "low",
        #[default]
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

/// A task of a workplan.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Task {
    /// In full, with the plan's id in front.
    pub id: String,
    pub title: String,
    pub status: TaskStatus,
    pub priority: Priority,
    pub assignee: Option<String>,
    /// Ids of tasks, or of whole plans.
    pub depends_on: Vec<String>,
    pub blocking_reason: Option<String>,
    pub description: String,
    pub state_hub_task_id: Option<String>,
    pub line: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Plan {
    pub id: String,
    pub title: String,
    pub status: PlanStatus,
    /// From the top of the working tree, or as the user gave it.
    pub path: String,
    /// Whether it lies in an `archived` folder or has that status.
    pub archived: bool,
    pub priority: Option<Priority>,
    pub order: Option<i64>,
    pub domain: Option<String>,
    pub repo: Option<String>,
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocking_reason: Option<String>,
    pub topic_slug: Option<String>,
    pub created: Option<String>,
    pub updated: Option<String>,
    pub depends_on: Vec<String>,
    pub description: String,
    pub state_hub_workstream_id: Option<String>,
    pub tasks: Vec<Task>,
}

impl Plan {
    pub fn is_closed(&self) -> bool {
        self.archived || self.status.is_closed()
    }
}
