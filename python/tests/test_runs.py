"""Which spans make which run."""

import json

import pytest


def test_each_test_is_a_sealed_run_named_as_its_case(suite):
    source = """
        class TestGroup:
            @pytest.mark.parametrize("n", [1])
            def test_same(self, n):
                for name in ("first", "second"):
                    with turn(**{"gen_ai.conversation.id": "fixed"}):
                        call(name, n=n)
        def test_unit(): pass
    """
    suite.write(source, "test_a")
    suite.write(source, "deep/test_b")
    result = suite.record()
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["tracegate: 2 runs written to night.jsonl"])
    cases = sorted(run["case"] for run in suite.rows("run"))
    assert cases == ["deep/test_b.py::TestGroup::test_same[1]", "test_a.py::TestGroup::test_same[1]"]
    assert suite.runs() == [("TestGroup::test_same[1]", ["first", "second"])] * 2
    assert suite.is_proven()


def test_a_span_that_is_lost_later_holds_its_run(suite):
    suite.write("def test_one(): call('a'); call('b')")
    suite.record()
    dump = suite.path / "night.jsonl"
    head, run = map(json.loads, dump.read_text().splitlines())
    del run["resourceSpans"][0]["scopeSpans"][0]["spans"][0]
    dump.write_text(f"{json.dumps(head)}\n{json.dumps(run)}\n")
    assert suite.is_held()


def test_names_do_not_depend_on_how_pytest_is_started(suite, tmp_path, monkeypatch):
    suite.write("def test_one(): call('a')", "tests/test_a")
    dump = tmp_path / "outside.jsonl"
    monkeypatch.setenv("PYTHONPATH", str(suite.path))
    # The second time the dump exists, and pytest takes it for a path to find its root directory by.
    for folder in (suite.path, suite.path, suite.path / "tests"):
        monkeypatch.chdir(folder)
        suite.record(dump=dump).assert_outcomes(passed=1)
        assert {row["case"] for row in suite.tool("tg-reduce", dump)[1]} == {"tests/test_a.py::test_one"}


def test_outcomes(suite):
    suite.write("""
        @pytest.fixture
        def breaks_after():
            yield
            raise RuntimeError
        def test_passes(): call("a")
        def test_fails(): call("a"); assert False
        def test_fails_untraced(): assert False
        def test_teardown_fails(breaks_after): call("a")
        def test_skips_halfway(): call("a"); pytest.skip()
        @pytest.mark.skip
        def test_skipped(): call("a")
        @pytest.mark.xfail
        def test_known_failure(): call("a"); assert False
        @pytest.mark.xfail
        def test_known_untraced(): assert False
        def test_skips_a_part(subtests):
            call("a")
            with subtests.test(): pytest.skip()
    """)
    suite.record()
    assert {run["case"].split("::test_")[1]: run["status"] for run in suite.rows("run")} == {
        "passes": "ok",
        "fails": "error",
        "fails_untraced": "error",
        "teardown_fails": "error",
        "known_failure": "error",
        "skips_a_part": "ok",
    }


def test_tasks_and_threads_need_no_context(suite):
    suite.write("""
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        @pytest.fixture(scope="module")
        def anyio_backend(): return "asyncio"
        @pytest.fixture(scope="module")
        async def one_loop(anyio_backend): yield
        @pytest.mark.parametrize("name", "ab")
        class TestAll:
            @pytest.mark.asyncio
            async def test_asyncio(self, name): await asyncio.to_thread(call, name)
            @pytest.mark.anyio
            async def test_anyio(self, name, one_loop): call(name)
            def test_pool(self, name): pool.submit(call, name).result()
    """)
    suite.record().assert_outcomes(passed=6)
    kinds = ("anyio", "asyncio", "pool")
    assert suite.runs() == [(f"TestAll::test_{kind}[{name}]", [name]) for kind in kinds for name in "ab"]
    assert suite.is_proven()


def test_shared_fixtures_and_imports_have_runs_of_their_own(suite):
    suite.write("""
        call("at_import")
        @pytest.fixture(scope="module")
        def shared():
            with turn():
                call("warm_up")
                yield
                call("cool_down")
        @pytest.fixture
        def own():
            call("before")
            yield
            call("after")
        def test_one(own, shared): call("a")
        def test_two(shared): call("b")
    """)
    suite.record().stdout.fnmatch_lines(["*spans that started outside any test*"])
    assert suite.runs() == [
        ("(outside tests)", ["at_import"]),
        ("shared (fixture)", ["warm_up", "cool_down"]),
        ("test_one", ["before", "a", "after"]),
        ("test_two", ["b"]),
    ]
    assert suite.is_proven()


def test_work_left_behind_stays_with_its_test(suite):
    suite.write("""
        began, go = threading.Event(), threading.Event()
        def background():
            with turn():
                began.set(); go.wait(); call("late")
        thread = threading.Thread(target=background)
        def test_one(): thread.start(); began.wait()
        def test_two(): go.set(); thread.join(); call("b")
    """)
    suite.record().stdout.fnmatch_lines(["*test_one went on making spans after it ended"])
    assert suite.runs() == [("test_one", ["late"]), ("test_two", ["b"])]
    assert [run.get("whole_by") for run in suite.rows("run")] == [None, None]


def test_a_span_that_never_ends_holds_its_run_alone(suite):
    suite.write("""
        from opentelemetry import context
        def test_one(): context.attach(trace.set_span_in_context(tracer.start_span("leak")))
        def test_two(): call("b")
    """)
    suite.record().stdout.fnmatch_lines(["*test_one will be held: its span 'leak' never ended"])
    assert suite.runs() == [("test_one", []), ("test_two", ["b"])]
    assert [gap["case"] for gap in suite.rows("gap")] == ["test_a.py::test_one"]


def test_a_forked_child_is_recorded_and_not_sealed(suite):
    suite.write("""
        import multiprocessing
        def in_child(work):
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start(); child.join()
        def test_traced(): in_child(lambda: call("forked"))
        def test_untraced(): in_child(int)
    """)
    suite.record()
    assert suite.runs() == [("test_traced", ["forked"])]
    assert not suite.is_proven() and not suite.is_held()


def test_a_run_with_a_child_that_is_not_recorded_is_not_sealed(suite):
    suite.write("""
        import multiprocessing, subprocess, sys
        from concurrent.futures import ProcessPoolExecutor
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        def test_python(): call("a"); subprocess.run([sys.executable, "-c", ""])
        def test_other_program(): call("a"); subprocess.run(["true"])
        def test_spawn(): call("a"); pool.submit(call, "refund").result()
        def test_same_pool(): call("a"); pool.submit(call, "refund").result(); pool.shutdown()
        def test_afterwards(): call("a")
    """)
    suite.record().assert_outcomes(passed=5)
    sealed = [run["case"] for run in suite.rows("run") if "whole_by" in run]
    assert sealed == ["test_a.py::test_other_program", "test_a.py::test_afterwards"]


def test_ids_clocks_and_glue_of_the_suite_do_not_disturb_a_run(suite):
    suite.write("""
        from opentelemetry import propagate
        @pytest.mark.parametrize("n", [1, 2])
        def test_one(n, monkeypatch):
            monkeypatch.setattr("opentelemetry.sdk.trace.time_ns", lambda: 10**18)
            for name in "zyx":
                random.seed(0)
                with turn(**{"run.id": name, "test.case.name": "mine"}):
                    call(name)
            remote = propagate.extract({"traceparent": f"00-{'1' * 32}-{'2' * 16}-00"})
            tracer.start_span("w", context=remote, attributes=attributes("w")).end()
    """)
    suite.record()
    assert suite.runs() == [(f"test_one[{n}]", list("zyxw")) for n in (1, 2)]
    assert suite.is_proven()


@pytest.mark.parametrize("flags", [[], ["-n2", "--dist=loadgroup"]])
def test_trials_are_runs_of_one_case_and_only_the_last_attempt_counts(suite, flags):
    suite.write("""
        import itertools, unittest
        attempts = itertools.count()
        @pytest.fixture(scope="module")
        def shared(): call("once")
        @pytest.fixture
        def fresh(): return []
        @pytest.mark.xdist_group("g")
        @pytest.mark.flaky(reruns=1)
        def test_flaky(shared, fresh):
            fresh.append(1)
            is_good = next(attempts) % 2
            call("good" if is_good else "bad")
            assert is_good and fresh == [1]
        @pytest.mark.asyncio
        async def test_async(): call("a")
        class TestOld(unittest.TestCase):
            def test_old(self): call("b")
    """)
    suite.record("--tracegate-trials", "3", *flags).assert_outcomes(passed=9)
    trials = [("TestOld::test_old", ["b"]), ("test_async", ["a"]), ("test_flaky", ["good"])]
    assert suite.runs() == sorted([*trials * 3, ("shared (fixture)", ["once"])])
    assert suite.is_proven()
