//! Races, kills and failing disks.

use std::process::Stdio;
use std::time::Instant;

use crate::world::{Person, candidate, solo};

fn spawn_promotion(person: &Person, name: &str) -> std::process::Child {
    let file = person.candidates(&[candidate(name, 3)]);
    let mut command = person.command("git-smem");
    command
        .args(["promote", &format!("problem:test:{name}"), "--from", &file])
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[test]
fn sixteen_processes_at_once_lose_nothing() {
    let ada = solo();
    let children: Vec<_> = (0..16).map(|number| spawn_promotion(&ada, &format!("n{number}"))).collect();
    for child in children {
        let done = child.wait_with_output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }
    assert_eq!(ada.statuses().matches("approved").count(), 16);
    ada.smem(&["verify"]).ok().says("17 commits");
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_state_or_the_new() {
    let (ada, mut random) = (solo(), fastrand::Rng::with_seed(5));
    ada.promote("base");
    let base = ada.tip();
    let mut whole = std::time::Duration::ZERO;
    for _ in 0..200 {
        let mut child = spawn_promotion(&ada, "killed");
        // The clock only spreads the kills over a whole run; nothing is asserted about it.
        std::thread::sleep(whole.mul_f64(random.f64() * 1.1));
        child.kill().unwrap();
        child.wait().unwrap();
        let after = ada.git(&["rev-parse", "smem/catalog", "smem/catalog^"]);
        assert!(after.lines().any(|commit| commit == base));
        let started = Instant::now();
        ada.promote("next");
        whole = started.elapsed();
        assert!(
            ["base=approved next=approved", "base=approved killed=approved next=approved"]
                .contains(&&*ada.statuses())
        );
        ada.set_catalog(&base);
    }
    ada.git(&["fsck", "--strict", "--no-dangling"]);
}

#[test]
fn a_ref_lock_is_broken_only_if_one_of_our_processes_died_holding_it() {
    let ada = solo();
    ada.shell("touch .git/refs/heads/smem/catalog.lock").ok();
    ada.decide("promote", "a", &[]).fails("catalog.lock is in the way");
    ada.shell("echo refs/heads/smem/catalog > .git/smem/lock").ok();
    ada.promote("a");
}

#[cfg(unix)]
#[test]
fn a_failing_signer_or_a_full_disk_changes_nothing() {
    let ada = solo();
    let (tip, file) = (ada.tip(), ada.candidates(&[candidate("a", 3)]));
    ada.program("refuse", "echo 'agent refused operation' >&2; exit 1");
    ada.shell(&format!("git -c gpg.ssh.program=refuse smem promote a --from '{file}'"))
        .fails("agent refused operation");
    // A signer that writes something else than a signature.
    ada.program("garble", r#"for last; do :; done; echo junk > "$last.sig""#);
    ada.shell(&format!("git -c gpg.ssh.program=garble smem promote a --from '{file}'"))
        .fails("signature is bad");
    // With this limit every write to a file fails, as on a full disk.
    ada.shell(&format!("trap '' XFSZ; ulimit -f 0; git smem promote a --from '{file}'"))
        .fails("cannot write");
    assert_eq!(ada.tip(), tip);
    ada.promote("a");
    ada.smem(&["verify"]).ok();
}

#[cfg(target_os = "linux")]
#[test]
fn a_decision_is_flushed_before_it_is_acknowledged() {
    let ada = solo();
    // A preloaded library notes the path of everything that is flushed.
    let source = r#"#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <unistd.h>
        int fsync(int fd) {
            char link[64], path[4096] = {0};
            snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
            if (readlink(link, path, sizeof path - 1) > 0) dprintf(1, "flushed %s\n", path);
            return ((int (*)(int)) dlsym(RTLD_NEXT, "fsync"))(fd);
        }"#;
    crate::world::write(&ada.home.join("spy.c"), source);
    ada.shell("cc -shared -fPIC -o ../spy.so ../spy.c -ldl").ok();
    let said = ada.with_env("LD_PRELOAD", "../spy.so").decide("promote", "a", &[]).ok().stdout;
    let place = |text: &str| said.find(text).unwrap_or_else(|| panic!("{text} is not in {said}"));
    let (moved, acknowledged) = (place("refs/heads/smem/catalog\n"), place("promote: "));
    for object in ada.git(&["rev-list", "--objects", "--no-object-names", "smem/catalog^!"]).lines() {
        assert!(place(&format!("{}/{}", &object[..2], &object[2..])) < moved);
    }
    assert!(moved < acknowledged);

    // A volume that cannot flush takes a decision all the same, and a disk that fails does not.
    for (error, status) in [("EOPNOTSUPP", 0), ("EIO", 1)] {
        let source = format!("#include <errno.h>\nint fsync(int fd) {{ errno = {error}; return -1; }}");
        crate::world::write(&ada.home.join("spy.c"), source);
        ada.shell("cc -shared -fPIC -o ../spy.so ../spy.c").ok();
        assert_eq!(ada.with_env("LD_PRELOAD", "../spy.so").decide("promote", error, &[]).status, status);
    }
}
