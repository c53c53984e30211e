"""Cells, `collect`, and the order in which jobs get agents."""

import json

from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.verdicts_pb2 import GATE_RESULT_FAILED
from tests.support.programs import benchctl
from tests.support.repos import ONCE, suite_file, values

CELL = "echo \"$MATRIX_SIZE-$WHO $(cut -d' ' -f2 values | head -1)\" > values; bash harness.sh"


def test_cells_spread_over_agents_and_one_failure_stops_no_other(new_fleet, repo, latch, tmp_path):
    fleet = new_fleet()
    fleet.start_agent("plain", "--share-machine")
    fleet.start_agent("special", "--share-machine", "--label=big")
    matrix = {
        "size": ["s", "m", "l"],
        "exclude": [{"size": "m"}],
        "include": [{"size": "l", "runs-on": {"labels": "big"}}, {"size": "broken"}],
    }
    repo.with_change(
        matrix=matrix,
        env={"WHO": "of-{matrix.size}"},
        build=f"{latch.script}; echo $MATRIX_SIZE > out.txt; [ $MATRIX_SIZE != broken ]",
        run=CELL,
        artifacts="out.txt",
        collect={"run": 'cp -r "$BENCH_RESULTS" "$BENCH_ARTIFACTS" .', "artifacts": "results.json"},
    )
    run_id = fleet.submit(repo)
    latch.reached(2)
    waiting = fleet.client.run(run_id)
    assert waiting.collect.waiting.reason == "waiting for the cells to end"
    assert "Running: 0 of 3 cells finished." in fleet.ctl("runs", "show", run_id).stdout
    latch.open()
    result = fleet.finished(run_id)

    result.refused(3, "size=broken: `build` exited with 1")
    small, large, broken = result.json["jobs"]
    assert [each["cell"]["size"] for each in (small, large, broken)] == ["s", "l", "broken"]
    assert [each["state"] for each in (small, large, broken)] == ["succeeded"] * 2 + ["failed"]
    assert (small["agent"], large["agent"]) == ("plain", "special")
    assert [(e["name"], e["verdict"]) for e in large["benchmarks"]] == [("l-of-l", "regressed")]
    assert (result.json["state"], result.json["collect"]["state"]) == ("failed", "succeeded")

    comment = fleet.ctl("runs", "show", run_id, "--markdown").stdout
    assert comment.startswith("### 2 regressed. The gate fails. Could not measure 1 of 3 cells.")
    assert "**`size=broken`: Could not measure: failed at the build step of head.**" in comment

    fleet.ctl("runs", "artifacts", run_id, f"--download={tmp_path / 'kept'}")
    assert (tmp_path / "kept/broken/head/out.txt").read_text() == "broken\n"
    collected = json.loads((tmp_path / "kept/collect/head/results.json").read_text())
    assert [(e["folder"], e["state"]) for e in collected["jobs"]][1:] == [
        ("l", "succeeded"),
        ("broken", "failed"),
    ]
    log = fleet.ctl("logs", run_id, "--cell=size=l").stdout
    assert (log.count("==> ["), log.startswith("==> [size=l]\n")) == (1, True)
    fleet.ctl("logs", run_id, "--cell=size=xl").refused(2, "size=s; size=l")


def test_collect_runs_once_with_every_cells_files_and_not_after_a_cancel(fleet, repo, tmp_path):
    repo.with_change(
        matrix={"n": [1, 2]},
        supported_if="[ $MATRIX_N = 1 ]",
        build="touch empty; echo $MATRIX_N > out",
        artifacts=["out", "empty"],
        sides="head",
        measure=ONCE,
        collect=f'cd "$BENCH_ARTIFACTS"; echo */*/* $(cat */head/out) >> {tmp_path}/collected; exit 4',
    )
    name = fleet.add(repo)
    finished = fleet.wait(fleet.submit(name))
    assert [job.state for job in finished.jobs] == [pb.STATE_SUCCEEDED, pb.STATE_FAILED]
    assert (finished.state, finished.collect.state) == (pb.STATE_FAILED, pb.STATE_FAILED)
    assert "`collect` exited with 4" in finished.collect.failure.message

    fleet.ctl("agents", "drain", "worker")
    again = fleet.ctl("runs", "retry", finished.id).stdout.strip()
    cancelled = fleet.ctl("runs", "cancel", again, "--json").json
    fleet.ctl("agents", "resume", "worker")
    assert {job["state"] for job in [*cancelled["jobs"], cancelled["collect"]]} == {"cancelled"}
    assert (tmp_path / "collected").read_text() == "1/head/empty 1/head/out 1\n"


def test_compare_runs_every_cell(repo):
    matrix = {"size": ["s", "l"], "include": [{"size": "l", "runs-on": {"labels": "big"}}]}
    repo.with_change(head={"values": values(parse=100)}, matrix=matrix, run=CELL)
    result = benchctl("compare", "main", "change", cwd=repo.path)
    assert result.code == 0, result.stderr
    assert result.stdout.startswith("2 unchanged. The gate passes.\n\n[size=s]\n")


def test_a_newer_run_of_a_group_cancels_the_older_alone(fleet, repo):
    repo.with_change(
        inputs={"kernel": "a"}, concurrency="k-{inputs.kernel}", runs_on={"labels": "x"}
    )
    name = fleet.add(repo)
    ids = [fleet.submit(name, inputs={"kernel": kernel}) for kernel in "aba"]
    states = [fleet.client.run(each).state for each in ids]
    assert states == [pb.STATE_CANCELLED, pb.STATE_QUEUED, pb.STATE_QUEUED]
    for each in ids[1:]:
        fleet.client.cancel(each)


def test_a_run_against_a_reference_fails_by_a_mismatch_and_by_a_declared_gate(fleet, repo):
    name = fleet.add(repo.with_change())

    def measure(run, results, **keys):
        sides = {"reference": "reference-time"}
        suite = suite_file(run=run, results=results, sides=sides, allow_exit=1, **keys)
        repo.commit({".benchfleet.yml": suite})
        job = fleet.wait(fleet.submit(name)).jobs[0]
        failing = [each.name for each in job.comparison.findings if each.fails_gate]
        assert bool(failing) == (job.comparison.gate == GATE_RESULT_FAILED)
        assert job.state == pb.STATE_SUCCEEDED
        return failing

    mismatch = "echo '  Running Relu on cpu'; echo 'Verification failed for small'; exit 1"
    assert measure(mismatch, {"format": "kernels"}, measure=ONCE) == ["Relu.small"]
    assert measure(mismatch, {"format": "kernels"}, measure=ONCE, gate=False) == []
    slower = "echo 'name,mine (ms),theirs (ms)'; echo slow,4,1"
    table = {"format": "table", "metrics": {"time": "mine (ms)", "reference-time": "theirs (ms)"}}
    assert measure(slower, table) == []
    assert measure(slower, table, gate=True) == ["slow"]


def test_a_reference_that_the_harness_prints_is_base(fleet, repo):
    table = "echo 'name,mine (ms),theirs (ms)'; echo fast,1,4; echo alone,2,"
    results = {"format": "table", "metrics": {"time": "mine (ms)", "ref": "theirs (ms)"}}
    repo.with_change(run=table, results=results, sides={"reference": "ref", "name": "kernel"})
    result = fleet.measure(repo)
    assert (result.code, result.job["gate"]) == (0, None)
    assert result.verdicts == {"fast": "improved", "alone": "measured"}
    assert result.job["variants"] == {"base": "reference", "head": "kernel"}
    assert round(result.job["benchmarks"][0]["change"], 6) == -0.75
