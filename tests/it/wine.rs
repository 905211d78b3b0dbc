//! The Windows build under wine, on transcripts with Windows paths. `.ci/other-systems` builds it and runs this.
//! There is no git for it here, so it decides nothing.

use serde_json::{Value, json};

use crate::sessions::{GLOB, claude, codex, talk};
use crate::world::{Output, Person, newcomer, run, write};

struct Windows(Person);

impl Windows {
    /// With a repository in `C:\Users\ada\app`.
    fn new() -> Self {
        let ada = newcomer();
        let prefix = ada.world.path("wine");
        let ada = ada.with_env("WINEPREFIX", prefix.display()).with_env("WINEDEBUG", "-all");
        // Debian's wine and its server find each other only in the usual temporary folder.
        let ada = ada.with_env("WINEDLLOVERRIDES", "mscoree,mshtml=").with_env("TMPDIR", "/tmp");
        // The server outlives this command, and would hold a pipe open.
        ada.shell("wine wineboot --init > ../wineboot.log 2>&1").ok();
        let home = prefix.join("drive_c/users/ada");
        let person = Person { home: home.clone(), ..ada.at(home.join("app")) };
        ada.shell(&format!("cp -R . '{}'", person.repo.display())).ok();
        Self(person)
    }

    /// Rewrites a transcript as the agent would have written it on Windows.
    fn translate(&self, path: std::path::PathBuf) {
        let text = std::fs::read_to_string(&path).unwrap();
        write(
            &path,
            text.replace(self.0.repo.to_str().unwrap(), r"C:\\Users\\ada\\app").replace('\n', "\r\n"),
        );
    }

    fn smem(&self, arguments: &[&str]) -> Output {
        let program = std::env::var("SMEM_WINDOWS_BUILD").expect(".ci/other-systems sets it");
        let person = self.0.with_env("SMEM_HOME", r"C:\users\ada\smem");
        // Wine hands a program no `HOME`, and has a profile folder of its own.
        let home = ["--home", r"C:\users\ada"]
            .into_iter()
            .filter(|_| ["capture", "detect", "session"].contains(&arguments[0]));
        run(person.command("wine").arg(program).args(arguments).args(home))
    }

    fn json(&self, arguments: &[&str]) -> Value {
        self.smem(&[arguments, &["--json"]].concat()).json()
    }
}

impl Drop for Windows {
    fn drop(&mut self) {
        self.0.shell("wineserver --kill");
    }
}

#[test]
#[ignore = "needs the Windows build of .ci/other-systems"]
fn capture_detect_and_recall_work_on_windows_paths() {
    let windows = Windows::new();
    let ada = &windows.0;
    let missing = [("python a.py", 127, "bash: python: command not found"), ("py a.py", 0, "3 orders")];
    windows.translate(claude(ada, "one", &[missing, GLOB].concat()));
    windows.translate(claude(ada, "two", &missing));
    windows.translate(codex(ada, "three", json!({ "cwd": ada.repo }), &missing));
    windows.translate(talk(
        ada,
        "four",
        1,
        &[("user", "Round the prices"), ("edit", "src/cart.rs"), ("agent", "They are rounded.")],
    ));
    let elsewhere = claude(ada, "five", &missing);
    write(
        &elsewhere,
        std::fs::read_to_string(&elsewhere).unwrap().replace(ada.repo.to_str().unwrap(), r"D:\\mill"),
    );

    let flavors = windows.json(&["capture"])["flavors"].take();
    assert_eq!([&flavors["claude"]["sessions"], &flavors["codex"]["sessions"]], [3, 1], "{flavors}");
    assert_eq!(windows.json(&["capture"])["read"], 0);
    let first = windows.json(&["detect"])["candidates"][0].take();
    assert_eq!((&first["frequency"], &first["repos"]), (&json!(3), &json!(["app"])), "{first}");
    assert_eq!(windows.json(&["detect", "--all-projects"])["candidates"][0]["repos"], json!(["app", "mill"]));
    assert_eq!(
        windows.json(&["session", "list", "--file", "cart"])["sessions"][0]["files"],
        json!(["src/cart.rs"])
    );
    windows.smem(&["recall", "round prices"]).ok().says("They are rounded.");
    windows.smem(&["store", "export", r"C:\users\ada\smem.tar.zst"]).ok();

    // What Windows wrote is merged on Linux.
    let linux = newcomer();
    linux.smem(&["store", "merge", ada.home.join("smem.tar.zst").to_str().unwrap()]).ok().says("5 new");
    linux.smem(&["session", "list", "--all-projects"]).ok().says("Round the prices");
}
