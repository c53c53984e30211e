"""Jobs that go wrong, and sides that do not match."""

import sys

import pytest

from tests.support.repos import HARNESS, QUICK_PYTEST, suite_file, values


def test_a_failing_build_shows_its_last_lines_and_is_not_retried(fleet, repo):
    run_id = fleet.submit(repo.with_change(build="seq 1 500; echo no such header >&2; exit 7"))
    shown = fleet.ctl("runs", "show", run_id, "--wait")
    shown.refused(3, "`build` exited with 7 on head")
    assert "| 500\n  | no such header\n" in shown.stderr
    assert "| 100\n" not in shown.stderr
    job = fleet.finished(run_id).job
    assert (job["state"], job["attempts"], job["gate"]) == ("failed", 1, None)
    assert (job["failure"]["step"], job["failure"]["side"]) == ("build", "head")


@pytest.mark.parametrize("step", ["build", "run"])
def test_a_broken_base_shows_heads_values_and_is_never_a_pass(fleet, repo, step):
    result = fleet.measure(repo.with_change(**{step: "test $BENCH_SIDE = head; bash harness.sh"}))
    result.refused(3, "could not compare", f"`{step}` exited with 1 on base")
    assert (result.json["state"], result.job["gate"]) == ("failed", None)
    assert result.verdicts == {"parse": "measured", "render": "measured"}
    assert {row["head"] for row in result.job["benchmarks"]} == {150e-9, 200e-9}


@pytest.mark.parametrize("command", ["true", "echo all done", "echo '[]' > $BENCH_OUTPUT"])
def test_a_run_that_yields_no_benchmark_fails(fleet, repo, command):
    fleet.measure(repo.with_change(run=command)).refused(3, "gave no benchmark")


def test_a_failure_in_a_pipeline_counts(fleet, repo):
    fleet.measure(repo.with_change(run="(bash harness.sh; exit 4) | cat")).refused(
        3, "exited with 4", "allow-exit"
    )


def test_a_side_that_breaks_midway_keeps_its_whole_rounds_and_has_no_gate(fleet, repo):
    result = fleet.measure(
        repo.with_change(run='test "$BENCH_SIDE$BENCH_ROUND" != base4; bash harness.sh')
    )
    result.refused(3, "on base")
    assert (result.job["rounds"], result.job["gate"]) == (3, None)


def test_a_row_that_vanishes_as_the_harness_fails_is_failed(fleet, repo):
    broken = {"values": values(render=200), "harness.sh": f"{HARNESS}exit 1"}
    result = fleet.measure(repo.with_change(head=broken, allow_exit=[1]))
    assert (result.code, result.verdicts) == (1, {"parse": "failed", "render": "unchanged"})


def test_rows_that_come_and_go_cleanly_are_added_and_removed(fleet, repo):
    result = fleet.measure(repo.with_change(head={"values": values(render=200, emit=5)}))
    assert result.verdicts == {"parse": "removed", "emit": "added", "render": "unchanged"}
    assert result.code == 0


def test_an_unsupported_base_gives_head_alone_and_says_why(fleet, repo):
    result = fleet.measure(repo.with_change(head={"ready": ""}, supported_if="test -e ready"))
    assert (result.code, set(result.verdicts.values())) == (0, {"measured"})
    assert any("supported-if" in caveat for caveat in result.job["caveats"])


def test_differing_benchmark_files_are_warned_of_unless_both_sides_get_heads(fleet, repo):
    sizes = {"base": {"benchmarks/size": "parse 100\n"}, "head": {"benchmarks/size": "parse 900\n"}}
    repo.with_change(**sizes, build="cp benchmarks/size values")
    differing = fleet.measure(repo)
    repo.commit(
        {
            ".benchfleet.yml": suite_file(
                build="cp benchmarks/size values", from_head=["benchmarks/"]
            )
        }
    )
    same = fleet.measure(repo)

    assert differing.verdicts == {"parse": "regressed"}
    assert any("benchmarks/size" in caveat for caveat in differing.job["caveats"])
    assert same.verdicts == {"parse": "unchanged"}
    assert not any("differ" in caveat for caveat in same.job["caveats"])


def test_a_new_benchmark_that_cannot_be_imported_on_base_is_added(fleet, repo):
    test = "from lib import {0}\ndef test_{0}(benchmark): benchmark({0})\n"
    repo.with_change(
        base={
            "lib.py": "old = int\n",
            "benchmarks/test_old.py": test.format("old"),
            "conftest.py": QUICK_PYTEST,
        },
        head={"lib.py": "old = new = int\n", "benchmarks/test_new.py": test.format("new")},
        run=f'{sys.executable} -m pytest --benchmark-max-time=0.01 --benchmark-json="$BENCH_OUTPUT"',
        from_head=["benchmarks"],
        measure={"max-rounds": 2, "warmup": 0},
    )
    result = fleet.measure(repo)
    assert result.json["state"] == "succeeded"
    assert result.verdicts == {
        "benchmarks/test_new.py::test_new": "added",
        "benchmarks/test_old.py::test_old": "inconclusive",
    }


def test_a_harness_that_is_new_in_head_gives_added_rows(fleet, repo):
    result = fleet.measure(repo.with_change(head={"new.sh": HARNESS}, run="bash new.sh"))
    assert (result.code, result.verdicts) == (0, {"parse": "added", "render": "added"})


def test_from_head_must_name_something_that_head_has(fleet, repo):
    fleet.measure(repo.with_change(from_head=["benchs"])).refused(3, "benchs", "head lacks")


def test_bad_submissions_are_refused_with_a_remedy(fleet, repo):
    name = fleet.add(repo.with_change())
    repo.commit({".benchfleet.yml": "suites:\n  bench:\n    run: x\n    biuld: y\n"}, branch="typo")
    repo.commit({".benchfleet.yml": None}, branch="bare")

    fleet.ctl("submit", name, "--head", "chnage").refused(2, "did you mean 'change'")
    fleet.ctl("submit", name, "--head=change", "--base=--all").refused(2, "'--all'")
    fleet.ctl("submit", name, "--head", "typo").refused(2, ".benchfleet.yml:4:", "'build'")
    fleet.ctl("submit", name, "--head", "bare").refused(2, "benchctl init")
    fleet.ctl("submit", name, "--head=change", "--suite=other").refused(2, "choose from bench")
    fleet.ctl("submit", "nothing", "--head=main").refused(2, "benchctl repos add")
    fleet.ctl("runs", "show", "zzz").refused(2, "benchctl runs list")
    assert fleet.ctl("runs", "list", "--repo", name, "--json").json == []


def test_bad_repositories_are_refused_with_a_remedy(fleet, repo, tmp_path):
    name = fleet.add(repo.with_change())
    fleet.ctl("repos", "add", "x", tmp_path).refused(2, "cannot fetch", "check the URL")
    fleet.ctl("repos", "add", "x", "ext::true").refused(2, "not a git URL")
    fleet.ctl("repos", "add", "x", "https://me:secret@127.0.0.1/x").refused(2, "credential")
    fleet.ctl("repos", "add", "../x", repo.path).refused(2, "not a valid repository name")
    fleet.ctl("repos", "add", name, f"file://{repo.path}").refused(2, "is already")


def test_a_removed_repository_keeps_its_results(fleet, repo):
    name = fleet.add(repo.with_change())
    run = fleet.measure(name)
    assert fleet.ctl("repos", "remove", name).code == 0
    assert name not in fleet.ctl("repos", "list").stdout
    fleet.ctl("submit", name, "--head=change").refused(2, "no repository")
    assert fleet.finished(run.json["id"]).verdicts == run.verdicts


PYTEST = f'{sys.executable} -m pytest --benchmark-max-time=0.01 --benchmark-json="$BENCH_OUTPUT"'
BENCHMARK = "from lib import {0}\ndef test_{0}(benchmark): assert benchmark({0}) == 0\n"


def test_a_benchmark_whose_assertion_fails_is_failed_however_fast_it_was(fleet, repo):
    tests = {
        "b/test_it.py": BENCHMARK.format("f") + BENCHMARK.format("ff"),
        "conftest.py": QUICK_PYTEST,
    }
    repo.with_change(
        base={"lib.py": "f = ff = int", **tests},
        head={"lib.py": "f, ff = str, int"},
        run=PYTEST,
        allow_exit=[1],
        measure={"max-rounds": 1, "warmup": 0},
    )
    result = fleet.measure(repo)
    assert result.code == 1
    assert result.verdicts == {
        "b/test_it.py::test_f": "failed",
        "b/test_it.py::test_ff": "inconclusive",
    }


def test_a_new_import_in_a_benchmark_file_does_not_make_its_old_benchmarks_added(fleet, repo):
    others = {"b/test_other.py": BENCHMARK.format("other"), "conftest.py": QUICK_PYTEST}
    repo.with_change(
        base={"lib.py": "old = other = int", "b/test_it.py": BENCHMARK.format("old"), **others},
        head={
            "lib.py": "old = new = other = int",
            "b/test_it.py": BENCHMARK.format("old") + BENCHMARK.format("new"),
        },
        run=PYTEST,
        from_head=["b"],
        measure={"max-rounds": 1, "warmup": 0},
    )
    result = fleet.measure(repo)
    assert result.verdicts["b/test_it.py::test_old"] == "inconclusive"
    assert result.verdicts["b/test_it.py::test_new"] == "added"


@pytest.mark.parametrize("step", ["build", "run"])
def test_base_falls_back_on_its_own_files_when_heads_do_not_work_there(fleet, repo, step):
    head = {"harness.sh": f"test -e api\n[ $? = 0 ] || exit 1\n{HARNESS}", "api": ""}
    result = fleet.measure(
        repo.with_change(head=head, from_head=["harness.sh"], **{step: "bash harness.sh"})
    )
    assert (result.code, result.verdicts["parse"]) == (1, "regressed")
    assert any("ran its own" in caveat for caveat in result.job["caveats"])


def test_a_base_that_crashes_is_not_excused_by_a_path_that_is_new_in_head(fleet, repo):
    sides = {"base": {"harness.sh": "exit 1"}, "head": {"harness.sh": HARNESS, "out/.keep": ""}}
    fleet.measure(repo.with_change(**sides, run="mkdir -p out; bash harness.sh")).refused(
        3, "could not compare"
    )


def test_a_round_too_large_to_store_fails_its_job(fleet, repo):
    rows = """awk 'BEGIN { print "name,time(ns)"; for (n = 0; n < 4000; n++) printf "b%09000d,1\\n", n }'"""
    result = fleet.measure(repo.with_change(run=f'{rows} > "$BENCH_OUTPUT"', measure={"warmup": 0}))
    result.refused(3, "split the suite")
