"""Logs and artifacts."""

import os
import subprocess

import psutil

from tests.support.programs import BIN


def test_a_follower_sees_the_log_while_the_job_runs(fleet, repo, latch):
    run_id = fleet.submit(repo.with_change(build=f"echo compiling $BENCH_SIDE; {latch.script}"))
    command = [BIN / "benchctl", "logs", run_id, "--follow"]
    with subprocess.Popen(command, env=os.environ | fleet.env, stdout=subprocess.PIPE) as follower:
        seen = b""
        while b"compiling head" not in seen:
            seen += follower.stdout.readline()
        assert fleet.ctl("runs", "show", run_id, "--json").job["progress"]["step"] == "build"
        latch.open()
        seen += follower.stdout.read()
    assert follower.returncode == 0
    assert seen == fleet.ctl("logs", run_id).raw
    assert seen.index(b"compiling head") < seen.index(b"compiling base") < seen.index(b"Round 1:")


def test_binary_output_is_kept_byte_for_byte(fleet, repo):
    result = fleet.measure(repo.with_change(build=r"printf 'a\0\377\376\033]0;title\007z'"))
    assert result.json["state"] == "succeeded"
    assert b"a\0\xff\xfe\x1b]0;title\x07z" in fleet.ctl("logs", result.json["id"]).raw


def peak_bytes(pid):
    with open(f"/proc/{pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


def test_a_gigabyte_without_a_newline_is_capped_and_harms_nobody(fleet, repo, latch):
    flood = f"printf START; head -c 1G /dev/zero; printf END; {latch.script}"
    run_id = fleet.submit(repo.with_change(build=flood, sides="head"))
    latch.reached()
    [worker] = psutil.Process(fleet.agent.process.pid).children()
    worker_peak = peak_bytes(worker.pid)
    latch.open()
    result = fleet.finished(run_id)

    log = fleet.ctl("logs", run_id).raw
    assert result.json["state"] == "succeeded"
    assert len(log) < 1.01 * 2**20
    assert log.index(b"START") < log.index(b"of output left out") < log.index(b"END")
    assert any("log passed its limit" in caveat for caveat in result.job["caveats"])
    peaks = [
        worker_peak,
        *(peak_bytes(each.process.pid) for each in (fleet.agent, fleet.coordinator)),
    ]
    assert max(peaks) < 400e6


def test_a_flood_where_results_should_be_is_refused(fleet, repo):
    fleet.measure(repo.with_change(run="head -c 300M /dev/zero")).refused(
        3, "gave no benchmark", "stdout"
    )


def test_artifacts_come_back_whole_for_each_side(fleet, repo, tmp_path):
    (tmp_path / "secret").write_text("of the agent")
    build = f"""
        mkdir -p out/deep
        echo $BENCH_SIDE > "out/deep/a b.csv"
        seq 1 600000 > out/large
        touch out/empty
        ln -s {tmp_path}/secret out/link
    """
    result = fleet.measure(repo.with_change(build=build, artifacts=["out", "*.missing"]))

    listed = fleet.ctl(
        "runs", "artifacts", result.json["id"], "--download", tmp_path / "got", "--json"
    )

    names = ["deep/a b.csv", "empty", "large"]
    assert [each["path"] for each in listed.json] == [
        f"{side}/out/{name}" for side in ("base", "head") for name in names
    ]
    assert (tmp_path / "got/base/out/deep/a b.csv").read_text() == "base\n"
    assert (tmp_path / "got/head/out/large").read_text().split() == [
        str(n) for n in range(1, 600001)
    ]
    assert (tmp_path / "got/head/out/empty").read_bytes() == b""
    assert any("*.missing matched no file" in caveat for caveat in result.job["caveats"])


def test_a_failed_build_still_yields_its_artifacts(fleet, repo):
    result = fleet.measure(
        repo.with_change(build="echo why > config.log; false", artifacts=["*.log"])
    )
    assert "head/config.log" in fleet.ctl("runs", "artifacts", result.json["id"]).stdout


def test_a_benchmarks_name_cannot_drive_the_terminal(fleet, repo):
    run = r"""printf '%s' '[{"name": "[red]a\u001b[2Jb\nc", "unit": "ns", "value": 1}]'"""
    shown = fleet.ctl("runs", "show", fleet.submit(repo.with_change(run=run)), "--wait").stdout
    assert "[red]ab c" in shown
    assert "\x1b" not in shown


def test_a_failed_build_shows_its_first_error_as_well_as_its_end(fleet, repo):
    build = "echo 'a.c:3:1: error: no such type'; seq 41; exit 2"
    run_id = fleet.submit(repo.with_change(build=build))
    report = fleet.ctl("runs", "show", run_id, "--wait", "--markdown").stdout
    assert "```text\na.c:3:1: error: no such type\n1\n" in report
    assert "\n41\n```" in report
