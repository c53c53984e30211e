"""Tests by name, from a JUnit report to each place that shows them."""

import sys

from tests.support.junit import junit
from tests.support.programs import benchctl
from tests.support.repos import suite_file

PYTEST = """
import pytest

@pytest.mark.parametrize("n", ["<b>", "mended"])
def test_it(n):
    assert n != {broken!r}

def test_{last}(): pass
"""


def named(result):
    return {each["metric"]: each["tests"] for each in result.job["benchmarks"] if "tests" in each}


def test_a_newly_failing_test_is_named_and_fails_the_gate(fleet, repo):
    repo.with_change(
        base={"test_a.py": PYTEST.format(broken="mended", last="old")},
        head={"test_a.py": PYTEST.format(broken="<b>", last="new")},
        run=f'{sys.executable} -m pytest -q --junitxml="$BENCH_OUTPUT"',
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        allow_exit=1,
    )
    result = fleet.measure(repo)
    assert (result.code, result.job["gate"]) == (1, "failed")
    assert named(result) == {
        "newly-failing": ["test_a::test_it[<b>]"],
        "newly-passing": ["test_a::test_it[mended]"],
        "vanished": ["test_a::test_old"],
    }
    show = "runs", "show", result.json["id"]
    assert "1 test newly failing:\n  test_a::test_it[<b>]\n" in fleet.ctl(*show).stdout
    assert "- `test_a::test_it[<b>]`" in fleet.ctl(*show, "--markdown").stdout


def test_an_acceptance_covers_the_same_tests_and_no_others(fleet, repo, tmp_path):
    head = tmp_path / "head.xml"
    head.write_text(junit(passed=["b"], failed=["a"]))
    repo.with_change(
        base={"junit.xml": junit(passed=["a", "b"])},
        head={"junit.xml": None},
        run=f"cat junit.xml || cat {head}",
    )
    name = fleet.add(repo)
    first = fleet.measure(name).json["id"]
    assert fleet.ctl("runs", "accept", first, "--reason", "known").code == 0
    assert (fleet.finished(first).code, fleet.measure(name).code) == (0, 0)
    head.write_text(junit(passed=["a"], failed=["b"]))
    assert fleet.measure(name).code == 1


def test_a_bisection_finds_the_commit_that_swapped_two_outcomes(repo):
    repo.write({".benchfleet.yml": suite_file(run="cat junit.xml")})
    good, _, culprit, bad = (
        repo.commit({"junit.xml": junit(passed=[passes], failed=[fails])})
        for passes, fails in ("ab", "ab", "ba", "ba")
    )
    found = benchctl("bisect", good, bad, "--json", cwd=repo.path).json
    assert ({each["commit"] for each in found["culprits"]}, found["skipped"]) == ({culprit}, [])


def test_head_alone_is_compared_with_the_previous_point_under_todays_patterns(fleet, repo):
    def night(report, **keys):
        suite = suite_file(run="cat junit.xml", sides="head", **keys)
        repo.commit({".benchfleet.yml": suite, "junit.xml": report})
        return fleet.measure(name, head="main")

    repo.commit()
    name = fleet.add(repo)
    assert named(night(junit(passed=["a", "flaky"], failed=["b"]))) == {}

    swapped = night(junit(passed=["b", "flaky"], failed=["a"]))
    assert swapped.code == 1
    assert named(swapped) == {"newly-failing": ["Case::a"], "newly-passing": ["Case::b"]}
    assert named(fleet.finished(fleet.client.retry(swapped.json["id"]).id)) == named(swapped)

    flaked = night(junit(passed=["b"], failed=["a", "flaky"]), ignore_tests=["fla*", "typo"])
    assert (flaked.code, {each["verdict"] for each in flaked.job["benchmarks"]}) == (
        0,
        {"unchanged"},
    )
    caveats = " ".join(flaked.job["caveats"])
    assert "`Case::flaky` failed" in caveats
    assert "no test matches `typo`" in caveats
