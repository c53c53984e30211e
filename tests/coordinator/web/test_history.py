"""Trends on the dashboard and the published site."""

import json
import re

from benchctl.client.history import SeriesQuery
from benchfleet_shared.v1.history_pb2 import Record
from tests.support.charts import column
from tests.support.repos import ONCE, values

START = 1_600_000_000


def import_points(fleet, name, levels, **series):
    like_a_run = {"suite": "bench", "metric": "value", "unit": "s", "better": "BETTER_LOWER"}
    series = like_a_run | {"benchmark": "parse", "primary": True} | series
    points = [
        {"value": value, "measured_at": {"seconds": START + 3600 * hour}}
        for hour, value in enumerate(levels)
    ]
    fleet.client.import_history(name, [Record(series=series, point=each) for each in points])


def charts(page):
    found = re.findall(r'<script type="application/json">(.*?)</script>', page, re.S)
    return [json.loads(each) for each in found]


def line_with(specs, value):
    """The values of the one chart that starts at this value."""
    lines = ([round(y, 6) for y in column(each, "y")] for each in specs if "layer" in each)
    [found] = [each for each in lines if each[:1] == [value]]
    return found


def test_imported_and_measured_points_form_one_trend_and_one_line_of_overhead(fleet, visit, repo):
    # Base's name sorts last, so only the suite can say which it is.
    sides = {"base": {"name": "plain", "env": {"NS": 100}}}
    sides["head"] = {"name": "checked", "env": {"NS": 175}}
    run = 'echo "parse $NS" > values; bash harness.sh'
    repo.with_history(1, run=run, sides=sides, measure=ONCE, publish={"branch": "pages"})
    name = fleet.add(repo)
    import_points(fleet, name, [2e-7] * 3, variant="plain")
    import_points(fleet, name, [3e-7] * 3, variant="checked")
    fleet.published(fleet.submit(name, head="main"))

    site = repo.git("show", "pages:bench/bench/index.html")
    assert line_with(charts(site), 300) == [300, 300, 300, 175, 200, 200, 200, 100]
    assert "Imported points end here" in site
    picture = repo.git("show", "pages:bench/bench/overhead-trend-dark.svg")
    assert "checked over plain" in picture
    visitor = visit("read")
    listed = fleet.client.series(SeriesQuery(name)).series
    assert len(listed) == 4
    for page in (site, *(visitor.get(f"/series/{each.id}").text for each in listed)):
        assert line_with(charts(page), 50) == [50, 50, 50, 75]


def test_an_ignored_metric_is_never_listed_as_a_regression(fleet, visit, repo):
    measure = ONCE | {"overrides": [{"benchmark": "render", "ignore": True}]}
    repo.with_history(100, sides="head", measure=measure)
    name = fleet.add(repo)
    import_points(fleet, name, [1] * 8 + [1.2] * 8)
    import_points(fleet, name, [1] * 8 + [3] * 8, metric="stddev", primary=False)
    import_points(fleet, name, [1] * 8 + [9] * 8, benchmark="render")
    fleet.wait(fleet.submit(name, head="main"))

    _, *lines = fleet.ctl("history", name).stdout.splitlines()
    steps = [re.search(r"\w+ \+\d+", each)[0] for each in lines[:3]]
    assert steps == ["regressed +20", "regressed +200", "changed +800"]
    visitor = visit("read")
    assert "render" not in visitor.read(f"/repos/{name}")
    assert "+20.0%" in visitor.read(f"/repos/{name}")
    ignored = fleet.client.series(SeriesQuery(name, benchmark="render")).series[0]
    for address in (f"/repos/{name}/-/trends?benchmark=render", f"/series/{ignored.id}"):
        assert "measured +800" in visitor.read(address)


def test_a_bisect_form_that_is_sent_twice_starts_one_bisection(fleet, visit, repo):
    good = repo.with_history(100, runs_on={"labels": "absent"})[0]
    bad = repo.commit({"values": values(parse=200)})
    name = fleet.add(repo)
    import_points(fleet, name, [1])
    address = f"/series/{fleet.client.series(SeriesQuery(name)).series[0].id}/bisect"
    visitor = visit("submit")

    first, again, other = (
        visitor.send_form(address, {"good": good, "bad": bad, "nonce": nonce}).headers["location"]
        for nonce in ("one", "one", "two")
    )
    for each in {first, other}:
        visitor.send_form(f"{each}/cancel")
    assert first == again != other
