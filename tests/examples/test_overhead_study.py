import csv
import json
import re

import pytest

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.bridge import NAME
from tests.support.programs import until

CASES = {
    *(f"{environment}_example" for environment in ("np", "tf", "jax", "torch")),
    *("tf_example_no_compile", "jax_example_no_jit"),
}
VARIANTS = {"base": "check_shapes=False", "head": "check_shapes=True"}
SITE = "docs/benchmarks"


@pytest.mark.wait_limit(240)
def test_on_mondays_six_cases_run_with_checks_on_and_off_and_reach_gh_pages(project):
    team = project("overhead-study")
    fleet = team.fleet
    main = team.register()
    team.repo.git("checkout", "--quiet", "--orphan", "gh-pages")
    team.repo.git("rm", "--quiet", "-rf", ".")
    team.remote.push("gh-pages", team.repo.commit({"docs/index.html": "The manual"}))
    team.start_agent("box")

    when = "SELECT strftime('%w %H:%M', due_at) FROM schedules"
    assert until(lambda: fleet.sql(when)) == [("1 10:17",)]
    fleet.make_schedules_due(NAME)
    [run] = until(team.runs)
    run = fleet.published(run.id)
    assert (run.state, run.trigger.cause) == (pb.STATE_SUCCEEDED, pb.CAUSE_SCHEDULE)
    assert (run.base.sha, run.head.sha) == (main, main)

    jobs = json.loads(team.on_github("show", f"gh-pages:{SITE}/runs/{run.id}.json"))["jobs"]
    assert {job["cell"]["environment"] for job in jobs} == {"np", "tf", "jax", "torch"}
    assert [(job["variants"], job["gate"]) for job in jobs] == [(VARIANTS, None)] * 6
    assert {row["name"]: row["verdict"] for job in jobs for row in job["benchmarks"]} == (
        dict.fromkeys(CASES, "regressed")
    )

    # Each arm's samples are all the times that it printed, but for the first.
    printed = re.findall(r",(\w+),(True|False),([\d.]+)$", fleet.log(run.id), re.MULTILINE)
    samples = list(csv.DictReader(fleet.ctl("runs", "samples", run.id).stdout.splitlines()))
    for case in CASES:
        for side, checks in (("head", "True"), ("base", "False")):
            _, *warm = (float(seconds) for *arm, seconds in printed if arm == [case, checks])
            counted = [e for e in samples if (e["benchmark"], e["side"]) == (case, side)]
            assert [float(each["value"]) for each in counted] == warm

    for scheme in ("light", "dark"):
        plot = team.on_github("show", f"gh-pages:{SITE}/overhead/overhead-{scheme}.svg")
        assert all(case in plot for case in CASES)
    history = json.loads(team.on_github("show", f"gh-pages:{SITE}/overhead/history.json"))
    assert {(each["series"]["benchmark"], each["series"]["variant"]) for each in history} == {
        (case, variant) for case in CASES for variant in VARIANTS.values()
    }
    assert team.on_github("show", "gh-pages:docs/index.html") == "The manual"
