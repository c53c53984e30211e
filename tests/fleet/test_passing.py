"""A pass means that the change was looked at."""

import pytest

from tests.support.repos import HARNESS, values


def first_line(fleet, result):
    return fleet.ctl("runs", "show", result.json["id"]).stdout.splitlines()[1]


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"measure": {"budget": "1ms"}}, "--budget"),
        ({"measure": {"max-rounds": 3}}, "max-rounds"),
        ({"head": {"values": values(read=100, draw=200)}}, "aliases"),
        ({"head": {"harness.sh": HARNESS.replace('"ns"', '"B"')}}, "unit"),
        ({"base": {"harness.sh": HARNESS.replace('"ns"', '"points"')}}, "better"),
    ],
)
def test_what_could_not_be_judged_exits_with_3_and_names_the_remedy(fleet, repo, change, remedy):
    result = fleet.measure(repo.with_change(**change))
    result.refused(3, "could not judge", remedy)
    assert (result.json["state"], result.job["gate"]) == ("succeeded", None)
    assert remedy in result.job["unjudged"]
    assert "Could not judge: " in first_line(fleet, result)
    listed = fleet.ctl("runs", "list", "--repo", result.json["repository"]).stdout
    assert "not judged: " in listed


@pytest.mark.parametrize(
    "change",
    [
        {"head": {"values": values(parse=100, render=200, new=1)}},
        {"sides": "head"},
        {"gate": False, "measure": {"max-rounds": 1}},
        {"measure": {"overrides": [{"ignore": True}]}},
    ],
)
def test_what_asks_for_no_more_than_it_got_still_exits_with_0(fleet, repo, change):
    result = fleet.measure(repo.with_change(**change))
    assert (result.code, result.job["unjudged"]) == (0, None)


@pytest.mark.parametrize(("gate", "code"), [(True, 0), ({"fail-removed": True}, 1)])
def test_a_benchmark_that_vanished_is_named_in_the_first_line(fleet, repo, gate, code):
    result = fleet.measure(repo.with_change(head={"values": values(parse=100)}, gate=gate))
    assert result.code == code
    assert first_line(fleet, result).startswith("1 removed (`render`), 1 unchanged. The gate ")


def test_a_benchmark_that_fails_once_on_each_side_is_judged_on_its_other_rounds(fleet, repo):
    repo.with_change(
        base={"values": values(parse=100)},
        head={"values": values(parse=500)},
        run="case $BENCH_SIDE$BENCH_ROUND in head2|base4) exit 1;; esac; bash harness.sh",
        allow_exit=1,
    )
    result = fleet.measure(repo)
    assert (result.code, result.verdicts) == (1, {"parse": "regressed"})
    assert "failed in 1 round on base and 1 round on head" in result.job["benchmarks"][0]["note"]


def test_an_override_that_matches_nothing_is_reported(fleet, repo):
    overrides = [{"benchmark": "prase", "threshold": "9%"}, {"metric": "value", "threshold": "3%"}]
    [caveat] = [
        each
        for each in fleet.measure(repo.with_change(measure={"overrides": overrides})).job["caveats"]
        if "override" in each
    ]
    assert "`prase` matches nothing; the nearest: parse" in caveat
