"""From a submission to a verdict."""

import csv
import io
import json
import sys

import pytest

from tests.support.programs import benchctl
from tests.support.repos import HARNESS, QUICK_PYTEST, Repo, suite_file, values


def test_a_slowdown_fails_the_gate(fleet, repo):
    repo.with_change(
        base={"values": values(parse=100, render=200, load=80)},
        head={"values": values(parse=150, render=200, load=40)},
    )
    fleet.ctl("repos", "add", "acme/parser", repo.path)

    result = fleet.ctl("submit", "acme/parser", "--head", "change", "--wait", "--json")

    assert (result.code, result.json["state"], result.job["gate"]) == (1, "succeeded", "failed")
    assert result.verdicts == {"parse": "regressed", "load": "improved", "render": "unchanged"}
    parse = result.job["benchmarks"][0]
    assert (parse["unit"], parse["better"]) == ("s", "lower")
    assert (parse["base"], parse["head"], parse["change"]) == pytest.approx((1e-7, 1.5e-7, 0.5))
    assert parse["interval"][0] <= parse["change"] <= parse["interval"][1]
    assert (result.job["attempts"], result.job["stop_reason"]) == (1, "settled")


def test_the_report_leads_with_the_answer(fleet, repo):
    run_id = fleet.submit(repo.with_change())
    lines = fleet.ctl("runs", "show", run_id[:8], "--wait").stdout.splitlines()
    assert lines[1] == "1 regressed, 1 unchanged. The gate fails."
    assert lines[4].split()[:2] == ["regressed", "parse"]
    assert "+50.0%" in lines[4]
    assert "gate failed" in next(
        line for line in fleet.ctl("runs", "list").stdout.splitlines() if run_id in line
    )


def test_a_pytest_benchmark_suite_gets_its_verdicts(fleet, repo):
    tests = """
        import lib
        def test_slowed(benchmark): benchmark(lib.slowed)
        def test_sped_up(benchmark): benchmark(lib.sped_up)
    """
    library = "def slowed(): sum(range({}))\ndef sped_up(): sum(range({}))\n"
    options = '--benchmark-max-time=0.01 --benchmark-json="$BENCH_OUTPUT"'
    repo.with_change(
        base={
            "test_lib.py": tests,
            "lib.py": library.format(300, 30_000),
            "conftest.py": QUICK_PYTEST,
        },
        head={"lib.py": library.format(30_000, 300)},
        run=f"{sys.executable} -m pytest -q {options}",
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_benchmark.plugin"},
    )
    assert fleet.measure(repo).verdicts == {
        "test_lib.py::test_slowed": "regressed",
        "test_lib.py::test_sped_up": "improved",
    }


def test_a_whole_command_is_judged_by_wall_time_with_none_of_our_memory(fleet, repo):
    result = fleet.measure(repo.with_change(run="true", results=None, measure={"max-rounds": 3}))
    rows = {row["metric"]: row for row in result.job["benchmarks"]}
    assert list(rows) == ["time", "cpu-time", "peak-memory"]
    assert [row["verdict"] for row in rows.values()] == ["inconclusive", "measured", "measured"]
    assert rows["peak-memory"]["head"] < 10e6
    assert (result.code, result.job["rounds"]) == (3, 3)


def test_each_side_is_built_once_and_the_order_of_rounds_varies(fleet, repo, tmp_path):
    trace = tmp_path / "trace"
    repo.with_change(
        build=f"echo build $BENCH_SIDE >> {trace}",
        run=f"echo $BENCH_ROUND $BENCH_SIDE >> {trace}; bash harness.sh",
    )
    result = fleet.measure(repo)
    lines = [line.split() for line in trace.read_text().splitlines()]
    assert lines[:4] == [["build", "head"], ["build", "base"], ["0", "head"], ["0", "base"]]
    pairs = list(zip(lines[4::2], lines[5::2], strict=True))
    assert [(a[0], b[0]) for a, b in pairs] == [
        (str(n + 1),) * 2 for n in range(result.job["rounds"])
    ]
    assert {(a[1], b[1]) for a, b in pairs} == {("base", "head"), ("head", "base")}


def test_the_sides_are_treated_alike_and_see_nothing_of_the_agent(fleet, repo, tmp_path):
    fleet.measure(
        repo.with_change(
            run=f"env -0 > {tmp_path}/$BENCH_SIDE; bash harness.sh", env={"MODE": "3.10"}
        )
    )
    base, head = ((tmp_path / side).read_text() for side in ("base", "head"))
    assert base.replace("base", "head") == head.replace("base", "head")
    env = dict(entry.split("=", 1) for entry in head.split("\0") if entry)
    assert env["MODE"] == "3.10"
    assert not [e for e in env if e.startswith(("BENCHFLEET_", "GRPC_VERBOSITY", "BASH_ENV"))]
    [helper_folder] = env["PYTHONPATH"].split(":")
    assert helper_folder.endswith("/hooks/lockstep")
    assert {name for name in env if name.startswith("BENCH_")} == {
        "BENCH_AGENT",
        "BENCH_OUTPUT",
        "BENCH_SIDE",
        "BENCH_ROUND",
        "BENCH_ONLY",
        "BENCH_TAKES_TURNS",
    }


def test_an_input_reaches_the_command_only_as_text(fleet, repo, tmp_path):
    repo.with_change(
        inputs={"batch-size": "8", "title": {"required": True}},
        build=f'printf "%s|%s" "$INPUT_BATCH_SIZE" "$INPUT_TITLE" > {tmp_path}/seen',
    )
    name, title = fleet.add(repo), f"a=b $(touch {tmp_path}/ran) `id`"
    fleet.ctl("submit", name, "--head=change").refused(2, "title=VALUE to --input")
    fleet.ctl("submit", name, "--head=change", "--input=titel=x").refused(2, "did you mean 'title'")
    fleet.ctl("submit", name, "--head=change", "--input", f"title={title}", "--wait")
    assert (tmp_path / "seen").read_text() == f"8|{title}"
    assert not (tmp_path / "ran").exists()


def test_the_default_base_is_the_merge_base(fleet, repo):
    repo.with_change(head={"values": values(parse=100, render=200)})
    fork_point = repo.git("rev-parse", "main")
    repo.git("checkout", "main")
    repo.commit({"values": values(parse=10, render=200)})

    by_default, named = fleet.measure(repo), fleet.measure(repo, base="main")

    assert (by_default.json["base"]["sha"], by_default.code) == (fork_point, 0)
    assert named.verdicts["parse"] == "regressed"
    assert "1 commit that head lacks" in named.json["caveats"][0]


def test_the_default_branch_is_compared_with_its_parent(fleet, repo):
    first = repo.commit(
        {".benchfleet.yml": suite_file(), "harness.sh": HARNESS, "values": values(a=1)}
    )
    name = fleet.add(repo)
    assert fleet.measure(name, head="main").verdicts == {"a": "measured"}
    repo.commit({"values": values(a=2)})
    second = fleet.measure(name, head="HEAD")
    assert (second.json["base"]["sha"], second.verdicts) == (first, {"a": "regressed"})


def test_each_side_gets_its_own_revision_of_nested_submodules(fleet, repo, tmp_path):
    inner, middle = Repo(tmp_path / "inner"), Repo(tmp_path / "middle")
    inner.commit({"values": values(parse=100)})
    middle.git("submodule", "add", "../inner", "inner")
    middle.commit()
    repo.git("submodule", "add", middle.path, "libs/middle")
    repo.with_change(build="cp libs/middle/inner/values .")
    inner.commit({"values": values(parse=300)})
    for parent in (middle, repo):
        parent.git("submodule", "update", "--remote")
        parent.commit()
    assert fleet.measure(repo).job["benchmarks"][0]["change"] == pytest.approx(2)


def test_variants_compare_one_commit_and_have_no_gate(fleet, repo):
    sides = {"base": {"env": {"COST": "100"}}, "head": {"env": {"COST": "120"}}}
    result = fleet.measure(repo.with_change(build="echo parse $COST > values", sides=sides))
    assert (result.code, result.job["gate"], result.verdicts) == (0, None, {"parse": "regressed"})


@pytest.mark.parametrize(
    ("settings", "verdict", "code"),
    [
        ({"gate": {"fail-above": "60%"}}, "regressed", 0),
        ({"gate": {"fail-above": "20%"}}, "regressed", 1),
        ({"gate": False}, "regressed", 0),
        ({"measure": {"overrides": [{"benchmark": "par*", "threshold": "70%"}]}}, "unchanged", 0),
        ({"measure": {"overrides": [{"benchmark": "par*", "ignore": True}]}}, "measured", 0),
        ({"measure": {"max-rounds": 2}}, "inconclusive", 3),
        ({"measure": {"max-rounds": 2}, "gate": {"fail-inconclusive": True}}, "inconclusive", 1),
    ],
)
def test_the_suite_sets_the_rules(fleet, repo, settings, verdict, code):
    result = fleet.measure(repo.with_change(**settings))
    assert (result.verdicts["parse"], result.code) == (verdict, code)


def test_stored_samples_give_the_same_answer_again(fleet, repo, tmp_path):
    run = fleet.measure(repo.with_change())
    samples = fleet.ctl("runs", "samples", run.json["id"])
    (tmp_path / "samples.csv").write_bytes(samples.raw)

    again = benchctl("analyze", tmp_path / "samples.csv", tmp_path / "samples.csv", "--json")

    assert len(list(csv.DictReader(io.StringIO(samples.stdout)))) == 4 * run.job["rounds"]
    first, _second = map(json.loads, again.stdout.splitlines())
    assert again.code == 1
    assert (first["rounds"], first["benchmarks"]) == (run.job["rounds"], run.job["benchmarks"])


def test_every_round_records_the_state_of_the_machine(fleet, repo):
    run = fleet.measure(
        repo.with_change(run="sleep 0.06; bash harness.sh", measure={"max-rounds": 2})
    )
    rounds = fleet.ctl("runs", "samples", run.json["id"], "--json").json
    assert [each["round"] for each in rounds] == [1, 2]
    for each in rounds:
        assert {"seconds", "load_average", "other_cores", "steal"} <= each["conditions"].keys()


def test_a_retry_measures_the_same_commits_as_a_new_run(fleet, repo):
    first = fleet.measure(repo.with_change())
    repo.commit({"values": values(parse=100, render=200)})
    second = fleet.ctl("runs", "retry", first.json["id"], "--wait", "--json")
    assert second.json["id"] != first.json["id"]
    assert (second.json["head"], second.verdicts) == (first.json["head"], first.verdicts)


def test_a_change_that_from_head_gives_to_both_sides_is_pointed_out(fleet, repo):
    done = fleet.measure(repo.with_change(from_head=["values"]))
    assert done.verdicts["parse"] == "unchanged"
    assert "Only files in `from-head` changed" in " ".join(done.job["caveats"])
