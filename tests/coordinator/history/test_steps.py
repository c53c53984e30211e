"""The steps of whole series: how they are kept up to date, and where they are listed."""

import random
from itertools import pairwise

import pytest

import benchfleet
from benchctl.client.history import SeriesQuery
from benchfleet_coordinator.history import joins, long_series, regressions
from benchfleet_shared.v1.history_pb2 import Record, StepChange
from tests.support.repos import HARNESS, ONCE, suite_file, values
from tests.support.waiting import until

START = 1_600_000_000


def noisy(*levels):
    """Each level is a value and a number of points."""
    noise = random.Random(1)
    return [value * noise.gauss(1, 0.01) for value, count in levels for _ in range(count)]


def add(fleet, name, points, *, benchmark="parse", first_hour=0, **series):
    series = {"metric": "time", "unit": "s", "better": "BETTER_LOWER", "primary": True} | series
    records = [
        Record(
            series={"benchmark": benchmark, **series},
            point={"value": value, "measured_at": {"seconds": START + 3600 * hour}},
        )
        for hour, value in enumerate(points, first_hour)
    ]
    return fleet.client.import_history(name, records).import_id


def listed(fleet, name, **filters):
    def searched():
        answer = fleet.client.series(SeriesQuery(name, **filters))
        return not answer.unsearched and [answer]

    return until(searched)[0].series


def hour_of(step):
    return (step.at.measured_at.seconds - START) // 3600


@pytest.fixture
def name(fleet, repo):
    suite = suite_file(sides="head", measure=ONCE)
    repo.commit({".benchfleet.yml": suite, "harness.sh": HARNESS, "values": values(parse=100)})
    return fleet.add(repo)


@pytest.mark.parametrize("place", [100, 1599, 1600, 1799, 1800, 1801, 1999, 2000, 3400, 4950])
def test_a_step_is_found_once_wherever_it_lies_among_the_windows(place):
    found = long_series.search(noisy((1, place), (1.3, 5000 - place)), exact=False)
    assert [each.index for each in found.change_points] == [place]


def test_a_regression_stands_until_half_of_it_is_won_back():
    def standing(*levels):
        steps = [
            StepChange(
                before=old, after=new, verdict=f"VERDICT_{'REGRESSED' * (new > old) or 'IMPROVED'}"
            )
            for old, new in pairwise(levels)
        ]
        return [(each.before, each.after) for each in regressions.standing(steps)]

    assert standing(100, 130, 125) == [(100, 130)]
    assert standing(100, 130, 105, 140) == [(105, 140)]


def test_only_series_that_follow_each_other_form_a_trend():
    extents = {"old": ("a", "c"), "new": ("d", "g"), "beside": ("e", "h"), "last": ("i", "j")}
    found = joins.chains({key: joins.Extent(*ends) for key, ends in extents.items()})
    assert found == [["old", "new"], ["beside", "last"]]


def test_an_old_step_is_listed_first_and_survives_new_points(fleet, name):
    add(fleet, name, noisy((1, 20)), benchmark="a_flat")
    add(fleet, name, noisy((1, 20), (1.1, 20)), benchmark="b_slower")
    history = noisy((1, 100), (1.3, 2500), (1.2, 700))
    add(fleet, name, history[:2500])
    listed(fleet, name)
    add(fleet, name, history[2500:], first_hour=2500)

    worst, *others = listed(fleet, name, worst_first=True)
    assert (worst.benchmark, hour_of(worst.step)) == ("parse", 100)
    assert [each.benchmark for each in others] == ["b_slower", "a_flat"]
    assert [e.index for e in fleet.client.trend(worst.id, limit=10_000).steps] == [100, 2600]
    assert "regressed +30" in fleet.ctl("history", name).stdout.splitlines()[1]
    assert "regressed from" in fleet.ctl("history", name, "parse").stdout


def test_a_trend_goes_on_from_imported_points_and_the_join_is_no_step(fleet, name):
    like_a_run = {"metric": "value", "suite": "bench"}
    add(fleet, name, noisy((1e-8, 10), (2e-8, 10)), **like_a_run)
    for _ in range(2):
        fleet.wait(fleet.submit(name, head="main"))

    [new] = listed(fleet, name, without_continued=True)
    assert [each.continued_by for each in listed(fleet, name) if each.id != new.id] == [new.id]
    assert hour_of(new.step) == 10
    assert len(fleet.client.trend(new.id).points) == 2
    trend = fleet.client.trend(new.id, joined=True)
    assert (len(trend.points), [each.index for each in trend.steps]) == (22, [10])
    assert [(each.index, each.note[:24]) for each in trend.joins] == [
        (20, "Imported points end here")
    ]
    with benchfleet.Client(f"http://{fleet.listeners['http']}", fleet.token) as api:
        assert [len(api.trend(new.id, joined=e).points) for e in (False, True)] == [2, 22]
    assert len(fleet.ctl("export", name).stdout.splitlines()) == 1 + 22


def test_an_import_can_be_undone_with_its_steps_and_then_made_again(fleet, name):
    add(fleet, name, noisy((1, 10)))
    mistake = add(fleet, name, noisy((2, 10)), first_hour=10)
    stray = add(fleet, name, [1], suite="other")
    assert [e["id"] for e in fleet.ctl("imports", "list", name, "--json").json][:2] == [
        stray,
        mistake,
    ]
    assert listed(fleet, name)[0].HasField("step")

    assert "Removed 10 points" in fleet.ctl("imports", "undo", mistake).stdout
    fleet.client.undo_import(stray)
    [left] = listed(fleet, name)
    assert (left.HasField("step"), len(fleet.client.trend(left.id).points)) == (False, 10)
    fleet.ctl("imports", "undo", mistake).refused(2, "no import has the id")
    assert add(fleet, name, noisy((2, 10)), first_hour=10)


def test_a_mistyped_suite_is_a_question(fleet, name, tmp_path):
    file = tmp_path / "old.csv"
    file.write_text("date,name,time_ms\n2024-01-01,parse,5\n")
    fleet.ctl("import", name, file, "--suite", "bnech").refused(2, "it has 'bench'")
    assert not listed(fleet, name)
    assert "imports undo" in fleet.ctl("import", name, file, "--suite=bnech", "--new-suite").stderr
    assert "a suite of their own" in fleet.ctl("import", name, file, "--suite", "legacy").stderr


def test_a_step_leaves_with_the_commit_that_a_force_push_removes(fleet, repo):
    suite = {"run": "cat out", "results": {"metrics": {"size": {"exact": True}}, "better": "lower"}}
    first = repo.commit(
        {".benchfleet.yml": suite_file(sides="head", **suite), "out": "name,size\na,1"}
    )
    name = fleet.add(repo)
    fleet.wait(fleet.submit(name, head="main"))
    dropped = repo.commit({"out": "name,size\na,2"})
    fleet.wait(fleet.submit(name, head="main"))
    assert listed(fleet, name)[0].step.at.commit == dropped

    repo.git("reset", "--hard", first)
    repo.commit()
    fleet.wait(fleet.submit(name, head="main"))
    until(lambda: not listed(fleet, name)[0].HasField("step"))


def test_a_step_names_the_packages_that_changed(fleet, repo):
    suite = {"run": "cat out", "results": {"metrics": {"size": {"exact": True}}, "better": "lower"}}
    build = "mkdir -p .venv/lib/python3.12/site-packages/numpy-$(cat version).dist-info"
    repo.commit({".benchfleet.yml": suite_file(sides="head", build=build, **suite)})
    name = fleet.add(repo)
    for size, version in enumerate(["1.26.4", "2.0.0"], 1):
        repo.commit({"out": f"name,size\na,{size}", "version": version})
        fleet.wait(fleet.submit(name, head="main"))
    assert listed(fleet, name)[0].step.note.endswith("; also, numpy went from 1.26.4 to 2.0.0.")
