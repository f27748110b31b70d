//! Files that tools write: none but a tool's own earlier output is ever replaced.

use crate::support::*;

fn with_rows() -> Shell {
    let shell = Shell::new();
    shell.save("dump", dump("strands")).run("tg-reduce dump > rows").exits(0);
    shell
}

#[test]
fn a_file_that_the_flag_did_not_write_survives() {
    let shell = with_rows();
    shell.run("tg-gate rows --receipts receipts --health health; tg-fp --manifest rows > manifests").exits(0);
    shell
        .run("echo notes > notes; gzip -k receipts; cat receipts notes > edited; ln -s dump link; ln notes hard")
        .exits(0);
    let others = "dump rows manifests notes receipts.gz edited link hard";
    for (flag, files) in [("--receipts", format!("{others} health")), ("--health", format!("{others} receipts"))] {
        for file in files.split(' ') {
            let before = std::fs::read(shell.path(file)).unwrap();
            shell.run(&format!("tg-gate {flag} {file} < /dev/null")).exits(3).says("would be overwritten");
            shell.run(&format!("tg-gate {flag} {file} --no-such-flag")).exits(3);
            assert_eq!(std::fs::read(shell.path(file)).unwrap(), before, "{flag} {file}");
        }
    }
}

#[test]
fn its_own_output_is_replaced_and_a_link_to_it_stays_a_link() {
    let shell = with_rows();
    shell
        .run("touch real; ln -s real link; tg-gate rows --receipts link && tg-gate rows --run run-base --receipts link")
        .exits(0);
    assert!(shell.path("link").is_symlink());
    assert_eq!(parse(&shell.read("real")).len(), 1);
    assert_eq!(
        shell.run("tg-gate rows --receipts /dev/stdout --format text").exits(0).out.matches("closed").count(),
        5
    );
}

#[test]
fn a_failed_run_leaves_no_stale_file() {
    let shell = with_rows();
    for failing in ["rows --plan none", "none", "rows --ignore-tool '['"] {
        shell.run("tg-gate rows --receipts receipts --health health").exits(1);
        shell.run(&format!("tg-gate {failing} --receipts receipts --health=health")).exits(3);
        assert!(!shell.path("receipts").exists() && !shell.path("health").exists(), "{failing}");
    }
}

#[test]
fn one_file_is_not_two_outputs() {
    let shell = with_rows();
    for flags in ["--receipts a --health ./a", "--receipts a --health link", "--receipts b > b"] {
        shell.run(&format!("ln -sf a link; tg-gate rows {flags}")).exits(3);
    }
}

#[test]
fn an_input_is_never_an_output() {
    let shell = with_rows();
    shell.run("tg-gate rows > receipts; mkdir folder; cp dump folder/dump").exits(0);
    for (file, script) in [
        ("dump", "tg-reduce dump >> dump"),
        ("folder/dump", "tg-reduce folder >> folder/dump"),
        ("rows", "tg-fp < rows >> rows"),
        ("rows", "tg-gate dump --emitted rows --pass >> rows"),
        ("rows", "tg-gate --receipts /dev/stdin < rows"),
        ("rows", "tg-diff rows dump >> rows"),
        ("rows", "tg-drift rows dump >> rows"),
        ("rows", "tg-show rows >> rows"),
        ("receipts", "tg-gate rows --plan receipts --receipts ./receipts"),
    ] {
        let before = shell.read(file);
        shell.run(script).exits(3).says("input");
        assert_eq!(shell.read(file), before, "{script}");
    }
}
