"""A branch's history, from its runs and from imports."""

import csv
import io
import json
import os
from pathlib import Path

import pytest

from benchctl.client.history import SeriesQuery
from benchfleet_shared.model.plan import MeasureOptions, Mode
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.programs import until, verdicts_of
from tests.support.repos import HARNESS, ONCE, TAKING_TURNS, suite_file, values


def start(fleet, repo, **suite):
    files = {".benchfleet.yml": suite_file(**{"sides": "head", "measure": ONCE} | suite)}
    repo.commit(files | {"harness.sh": HARNESS})
    return fleet.add(repo)


def measure(fleet, name, head="main", **fields):
    run = fleet.wait(fleet.submit(name, head=head, **fields))
    assert run.state == pb.STATE_SUCCEEDED, run.jobs[0].failure
    return run


def trends(fleet, name, **wanted):
    listed = fleet.client.series(SeriesQuery(name, **wanted)).series
    return [fleet.client.trend(each.id) for each in listed]


def nanoseconds(trend):
    return [round(point.value * 1e9) for point in trend.points]


def test_points_are_in_commit_order_and_keep_their_samples(fleet, repo):
    name = start(fleet, repo, measure={"warmup": 0, "min-rounds": 3, "max-rounds": 3})
    commits = [repo.commit({"values": values(parse=n)}) for n in (100, 200, 300)]
    runs = [measure(fleet, name, commits[index]) for index in (2, 0, 1, 0)]

    [trend] = fleet.ctl("history", name, "parse", "--json").json
    assert [(e["commit"], e["run_id"]) for e in trend["points"]] == [
        (commits[0], runs[1].id),
        (commits[0], runs[3].id),
        (commits[1], runs[2].id),
        (commits[2], runs[0].id),
    ]
    shown = fleet.ctl("history", name, "pars*").stdout
    assert "▁▁▅█\n4 points" in shown
    assert "lowest 100 ns, highest 300 ns" in shown
    assert "300 ns" in fleet.ctl("history", name).stdout
    fleet.ctl("history", name, "prase").refused(2, "did you mean 'parse'")

    rows = list(csv.DictReader(io.StringIO(fleet.ctl("export", name).stdout)))
    assert [json.loads(row["samples"]) for row in rows][-1] == pytest.approx([3e-7] * 3)


def test_only_like_is_in_one_series(fleet, repo):
    name = start(fleet, repo, matrix={"size": ["s", "l"]}, inputs={"kernel": "relu"})
    repo.commit({"values": values(parse=100)})
    measure(fleet, name)
    measure(fleet, name, inputs={"kernel": "gelu"})
    repo.commit({"values": values(parse=900)}, branch="topic")
    measure(fleet, name, "topic")

    assert [
        (e.series.branch, dict(e.series.cell), nanoseconds(e))
        for e in trends(fleet, name, cell={"size": "s"})
    ] == [
        ("main", {"kernel": "gelu", "size": "s"}, [100]),
        ("main", {"size": "s"}, [100]),
        ("topic", {"size": "s"}, [900]),
    ]


def test_each_variant_has_a_series_and_a_base_commit_has_none(fleet, repo):
    sides = {"base": {"name": "off", "env": {"T": "1"}}, "head": {"name": "on", "env": {"T": "2"}}}
    name = start(fleet, repo, sides=sides, run="echo parse $T > values; bash harness.sh")
    measure(fleet, name)
    repo.commit({".benchfleet.yml": suite_file(measure=ONCE), "values": values(parse=5)})
    repo.commit({"values": values(parse=7)})
    measure(fleet, name)
    assert {e.series.variant: nanoseconds(e) for e in trends(fleet, name)} == {
        "": [7],
        "off": [1],
        "on": [2],
    }


def test_a_renamed_benchmark_keeps_its_history_and_its_verdict(fleet, repo):
    name = start(fleet, repo)
    repo.commit({"values": values(old=100)})
    measure(fleet, name)
    repo.commit({".benchfleet.yml": suite_file(aliases={"old": "new"}), "values": values(new=150)})

    assert verdicts_of(measure(fleet, name).jobs[0]) == {"new": "regressed"}
    [trend] = trends(fleet, name)
    assert (trend.series.benchmark, trend.series.former_names) == ("new", ["old"])
    assert nanoseconds(trend) == [100, 150]


def test_a_commit_that_was_pushed_away_leaves_the_trend_and_can_come_back(fleet, repo):
    name = start(fleet, repo)
    first = repo.commit({"values": values(parse=100)})
    measure(fleet, name)
    dropped = repo.commit({"values": values(parse=999)})
    its_run = measure(fleet, name)

    repo.git("reset", "--hard", first)
    repo.commit({"values": values(parse=110)})
    measure(fleet, name)
    until(lambda: nanoseconds(trends(fleet, name)[0]) == [100, 110])
    assert fleet.ctl("runs", "show", its_run.id).code == 0

    repo.git("reset", "--hard", dropped)
    measure(fleet, name)
    until(lambda: nanoseconds(trends(fleet, name)[0]) == [100, 999, 999])


def test_counts_are_judged_against_their_previous_point(fleet, repo, tmp_path):
    passed = tmp_path / "passed"
    metrics = {"passed": {"exact": True, "better": "higher"}, "took": {"unit": "s"}}
    name = start(
        fleet,
        repo,
        run=f"echo name,passed,took; echo all,$(cat {passed}),1",
        results={"format": "table", "metrics": metrics},
        measure={"min-rounds": 2},
    )
    outcomes = []
    for count in (606, 606, 0):
        passed.write_text(str(count))
        result = fleet.finished(fleet.submit(name, head="main"))
        outcomes.append((result.code, [row["verdict"] for row in result.job["benchmarks"]]))

    assert outcomes == [
        (0, ["measured", "measured"]),
        (0, ["unchanged", "measured"]),
        (1, ["regressed", "measured"]),
    ]
    assert fleet.ctl("runs", "retry", result.json["id"], "--wait").code == 1
    [step] = trends(fleet, name, metric="passed")[0].steps
    assert (step.index, step.before, step.after, step.same_commit) == (2, 606, 0, True)
    assert step.note == "The commit stayed the same, so the cause is outside the code."


@pytest.mark.parametrize(
    ("hardware", "verdict"), [("Other CPU", "regressed"), ("imported", "measured")]
)
def test_counts_on_new_hardware_are_judged_against_another_class(
    fleet, repo, tmp_path, hardware, verdict
):
    results = {"format": "table", "metrics": {"passed": {"exact": True, "better": "higher"}}}
    name = start(fleet, repo, run="echo name,passed; echo all,0", results=results)
    (tmp_path / "old.csv").write_text("date,name,passed\n2024-01-01,all,606\n")
    fleet.ctl("import", name, tmp_path / "old.csv", "--exact", f"--hardware={hardware}")

    [first], [second] = (measure(fleet, name).jobs for _ in range(2))

    assert (verdicts_of(first), verdicts_of(second)) == ({"all": verdict}, {"all": "unchanged"})
    assert (f"other hardware: {hardware}" in str(first.caveats)) == (verdict == "regressed")
    assert "other hardware" not in str(second.caveats)


def test_a_count_that_vanishes_as_its_harness_fails_is_failed_and_then_not_forgotten(fleet, repo):
    results = {"format": "table", "metrics": {"passed": {"exact": True, "better": "higher"}}}
    name = start(fleet, repo, run="echo name,passed; . ./rows", allow_exit=1, results=results)
    verdicts = []
    for rows in ("echo a,9; echo b,600", "echo a,9; exit 1", "echo a,9; echo b,3"):
        repo.commit({"rows": rows})
        verdicts.append(verdicts_of(measure(fleet, name).jobs[0])["b"])
    assert verdicts == ["measured", "failed", "regressed"]


def test_an_import_is_the_same_in_any_order_and_twice_and_survives_an_export(fleet, repo, tmp_path):
    name, other = start(fleet, repo), fleet.add(repo)
    commit = repo.git("rev-parse", "--short", "HEAD")
    rows = [
        f"2024-01-{day:02},{commit},=cmd(),{1 + (day > 12) + day % 3 / 100},{'535' if day <= 12 else '580'}.x"
        for day in range(1, 25)
    ]
    for file, lines in {"a.csv": rows, "b.csv": rows[::-1]}.items():
        (tmp_path / file).write_text("\n".join(["date,commit,name,time (s),driver", *lines]))

    assert "=cmd()" in fleet.ctl("import", name, tmp_path / "a.csv", "--dry-run").stdout
    assert not trends(fleet, name)
    assert "Added 24 points to 1 series." in fleet.ctl("import", name, tmp_path / "b.csv").stdout
    assert fleet.ctl("import", name, tmp_path / "a.csv", "--json").json["known"] == 24

    [trend] = trends(fleet, name)
    assert (trend.series.suite, trend.series.branch, trend.series.hardware) == (
        "bench",
        "main",
        "imported",
    )
    assert trend.points[0].commit == repo.git("rev-parse", "HEAD")
    assert (
        "2024-01-13: regressed from 1.01 s to 2.01 s (+99.0%). "
        "The commit stayed the same, but driver went from 535.x to 580.x."
    ) in fleet.ctl("history", name, "*").stdout

    exported = fleet.ctl("export", name).raw
    assert b",'=cmd()," in exported
    (tmp_path / "export.csv").write_bytes(exported)
    fleet.ctl("import", other, tmp_path / "export.csv")
    assert trends(fleet, other)[0].points == trend.points
    fleet.ctl("import", name, tmp_path / "absent.csv").refused(2, "check the path")
    fleet.ctl("export", "absent").refused(2, "no repository")


def test_the_six_steps_of_check_shapes_are_found_and_put_down_to_no_commit(
    fleet, repo, monkeypatch
):
    if not (data := os.environ.get("BENCHFLEET_REFERENCE_DATA")):
        pytest.skip("needs BENCHFLEET_REFERENCE_DATA")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2023-08-04T12:00:00Z")
    name = start(fleet, repo)
    fleet.ctl("import", name, Path(data, "workloads/check-shapes/history.csv"))

    found = trends(fleet, name)
    assert len(found) == 12
    for trend in found:
        [step] = trend.steps
        assert trend.points[step.index].measured_at.ToJsonString().startswith("2023-11-13")
        assert step.note.startswith("The branch had no commit meanwhile")


def test_a_change_of_mode_starts_a_series_for_each_benchmark_that_moved_and_says_so(fleet, repo):
    repo.with_change(
        base={"harness.sh": TAKING_TURNS, "values": values(parse=100, alone=100)},
        head={"values": values(parse=100, alone=100, new=100)},
        sides=None,
        measure={"max-rounds": 1},
    )
    repo.git("branch", "--force", "main", "change")
    name = fleet.add(repo)

    def caveats(mode):
        run = measure(fleet, name, base="main~1", options=MeasureOptions(mode=mode))
        return [each for each in run.jobs[0].caveats if "history" in each]

    assert caveats(Mode.INTERLEAVED) == []
    [caveat] = caveats(Mode.AUTO)
    assert "changed from interleaved to lockstep for 2 benchmarks, such as `new`" in caveat
    assert caveats(Mode.AUTO) == []
    points = {
        (each["series"]["benchmark"], each["series"]["mode"]): len(each["points"])
        for each in fleet.ctl("history", name, "*", "--json").json
    }
    assert points["alone", "interleaved"] == 3
    assert (points["parse", "interleaved"], points["parse", "lockstep"]) == (1, 2)


def test_a_name_that_has_gained_a_parameter_keeps_its_history_and_its_override(fleet, repo):
    overrides = [{"benchmark": "sort", "ignore": True}]
    name = start(fleet, repo, run="cat table", measure=ONCE | {"overrides": overrides})
    base = repo.commit({"table": "op,time_ns\nsort,100\nsum,5\n"})
    measure(fleet, name)
    repo.commit({"table": "op,size,time_ns\nsort,8,150\nsum,8,5\n"})
    job = measure(fleet, name).jobs[0]

    [trend] = trends(fleet, name, benchmark="sort*")
    assert (trend.series.benchmark, trend.series.former_names) == ("sort/size=8", ["sort"])
    assert (trend.points[0].commit, nanoseconds(trend)) == (base, [100, 150])
    assert not any("matches nothing" in caveat for caveat in job.caveats)
