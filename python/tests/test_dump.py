"""The dump never reads as whole unless it is, and no other file is lost to it."""

import pytest

ENDINGS = {
    "hard exit": ("os._exit(0)", []),
    "killed": ("os.kill(os.getpid(), 9)", []),
    "interrupted": ("raise KeyboardInterrupt", []),
    "pytest.exit": ("pytest.exit('enough', returncode=0)", []),
    "worker crash": ("os._exit(0)", ["-n1"]),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_session_that_is_cut_short_is_held_though_every_case_has_a_run(suite, ending):
    statement, flags = ENDINGS[ending]
    suite.write("def test_one(): call('a')")
    suite.record(dump="base.jsonl")
    suite.write(f"""
        trials = []
        def test_one():
            trials.append(call("a"))
            if len(trials) == 2: {statement}
    """)
    suite.record("--tracegate-trials=2", *flags)
    assert ("test_one", ["a"]) in suite.runs()
    assert suite.is_held()
    assert suite.tool("tg-diff", "base.jsonl", "night.jsonl")[0] == 2


def test_the_last_recording_is_replaced_unless_no_test_is_to_run(suite):
    suite.write("def test_one(): call('a')")
    suite.record()
    suite.record()
    suite.record("--collect-only")
    assert suite.runs() == [("test_one", ["a"])]
    suite.write("raise ImportError", "conftest")
    suite.record()
    assert suite.is_held()


@pytest.mark.parametrize("name", ["other.jsonl", "link.jsonl", "folder"])
def test_another_file_is_left_alone(suite, name):
    suite.write("def test_one(): call('a')")
    other = suite.path / "other.jsonl"
    other.write_text('{"resourceSpans":[]}\n')
    (suite.path / "link.jsonl").symlink_to(other)
    (suite.path / "folder").mkdir()
    result = suite.record(dump=name)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([f"*--tracegate {name}: it is not a*"])
    assert other.read_text() == '{"resourceSpans":[]}\n'


def test_a_second_session_is_refused(suite):
    suite.write("""
        import subprocess, sys
        def test_one():
            call("a")
            second = subprocess.run([sys.executable, "-m", "pytest", "--tracegate=night.jsonl", "-k", "none"])
            assert second.returncode == 4
    """)
    suite.record().assert_outcomes(passed=1)
    assert suite.runs() == [("test_one", ["a"])]


def test_trials_must_be_a_positive_number(suite):
    assert suite.record("--tracegate-trials=0").ret == pytest.ExitCode.USAGE_ERROR
