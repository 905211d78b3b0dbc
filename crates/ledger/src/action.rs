//! The kinds of decision.

use smem_base::named_enum;

named_enum! {
    /// What a commit on the catalog branch does.
    pub enum Action {
        Init = "init",
        Promote = "promote",
        Reject = "reject",
        Discuss = "discuss",
        Bump = "bump",
        Retire = "retire",
        Endorse = "endorse",
        Signer = "signer",
        Policy = "policy",
        Repair = "repair",
    }
}
