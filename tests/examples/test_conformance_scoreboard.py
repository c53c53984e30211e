import json
import re
import runpy

import yaml

from benchfleet_shared.v1 import control_pb2 as pb
from tests.examples.project import EXAMPLES
from tests.support.bridge import NAME
from tests.support.programs import until

SUITE_FILE, BRANCH = ".benchfleet.yml", "benchmark-results"
COLLAPSES, CRASHES = "elementwise/stable", "float16/stable"
FAILS_SOME = "bfloat16/stable"


def at_its_start(text, *, with_a_hang=False):
    """The suite with two cells and no site, since containers and charts are costly."""
    document = yaml.safe_load(text)
    suite = document["suites"]["conformance"]
    suite["matrix"] = {"backend": ["elementwise", "float16"], "release": "stable"}
    if with_a_hang:
        suite["matrix"]["include"] = [{"backend": "float32", "release": "stable", "timeout": "3s"}]
        suite["run"] = f"[[ $MATRIX_BACKEND != float32 ]] || sleep infinity; {suite['run']}"
    del suite["publish"][1]
    return yaml.safe_dump(document, sort_keys=False)


def test_twelve_backends_are_scored_and_their_trends_merged_on_an_orphan_branch(project, engine):
    engine.provide("docker.io/library/python:3.12-slim")
    team = project("conformance-scoreboard")
    fleet, repo = team.fleet, team.repo
    whole_suite = (repo.path / SUITE_FILE).read_text()
    repo.write({SUITE_FILE: at_its_start(whole_suite, with_a_hang=True)})
    team.register()
    for name in ("one", "two"):
        team.start_agent(name, *engine.agent_options, env=engine.env)

    def trend(cell):
        return json.loads(team.on_github("show", f"{BRANCH}:results/{cell}/trend.json"))

    # By hand. A cell that hangs is ended at its limit, and the others make the branch.
    first = team.shown(fleet.published(team.by_hand()).id)
    assert [job["state"] for job in first["jobs"]] == ["succeeded", "succeeded", "timed-out"]
    [commit] = team.on_github("log", "--format=%H|%P|%s|%(trailers)", BRANCH).split("\n")
    assert "||Update the results|Signed-off-by: " in commit
    [before_the_crash] = trend(CRASHES)

    # The same counts again add nothing.
    team.remote.push("main", repo.commit({SUITE_FILE: at_its_start(whole_suite)}))
    assert fleet.published(team.by_hand()).state == pb.STATE_SUCCEEDED
    assert commit.startswith(team.on_github("rev-parse", BRANCH))

    # One backend loses its device. Another crashes, and so leaves a report that was checked in.
    repo.write(team.edited(f"runtimes/{COLLAPSES}/Dockerfile", "DEVICE=cpu", "DEVICE=cuda"))
    repo.write(team.edited(f"runtimes/{CRASHES}/Dockerfile", "=float16", "=missing"))
    old_report = {"date": "01/02/2020 00:00:00", "passed": ["a"], "failed": [], "skipped": []}
    repo.write({f"results/{CRASHES}/report.json": json.dumps(old_report)})
    main = repo.commit({SUITE_FILE: whole_suite})
    team.send(team.remote.push("main", main))
    assert until(lambda: fleet.sql("SELECT time(due_at) FROM schedules")) == [("00:00:00",)]
    fleet.make_schedules_due(NAME)
    [nightly] = until(lambda: team.runs()[2:])
    fleet.published(nightly.id)

    run = team.shown(nightly.id)
    jobs = {"{backend}/{release}".format(**job["cell"]): job for job in run["jobs"]}
    assert (run["trigger"], len(jobs)) == ("schedule", 12)
    assert {job["agent"] for job in jobs.values()} == {"one", "two"}
    assert {plan.timeout_seconds for plan in team.plans(nightly.id)} == {90 * 60}
    afresh = [each for each in engine.calls("build") if "--no-cache --pull" in each]
    built = [re.search(r"runtimes/(\S+)/Dockerfile", each)[1] for each in afresh]
    assert sorted(built) == sorted(jobs)
    assert all("--user=root" in each for each in engine.calls("run") if "--detach" in each)
    assert [cell for cell, job in jobs.items() if job["state"] != "succeeded"] == [CRASHES]

    def rows(cell):
        return {row["metric"]: row for row in jobs[cell]["benchmarks"]}

    # The tolerance is in the env file.
    assert "`run` exited with 1" in " ".join(jobs[FAILS_SOME]["caveats"])
    passed, failed = (rows(FAILS_SOME)[kind]["head"] for kind in ("passed", "failed"))
    assert (passed > 0, failed > 0, passed + failed) == (True, True, 808)
    assert rows("float64/stable")["pass-rate"]["head"] == 100

    fall = rows(COLLAPSES)
    assert [fall["passed"][key] for key in ("base", "head", "verdict")] == [606, 0, "regressed"]
    assert (fall["failed"]["head"], fall["skipped"]["head"]) == (0, 808)
    assert len(fall["newly-skipped"]["tests"]) == 606
    assert jobs[COLLAPSES]["gate"] == "failed"
    team.settle()
    assert team.remote.statuses(main)[-1].state == "failure"

    assert team.on_github("rev-list", "--count", BRANCH) == "2"
    kept = ("report.json", "trend.json", "pip-list.json", "nodes.csv")
    assert team.files_on(BRANCH) == {f"results/{cell}/{name}" for cell in jobs for name in kept}
    assert [entry["passed"] for entry in trend(COLLAPSES)] == [606, 0]
    assert trend(CRASHES) == [before_the_crash]
    assert trend("float32/development")[0]["versions"] == [
        {"name": "float32", "version": "1.1.dev"}
    ]

    page = team.on_github("show", "gh-pages:scoreboard/conformance/index.html")
    [notice] = re.findall(r".*its figures come from an earlier run", page)
    assert "float16" in notice


def test_other_failures_with_the_same_counts_renew_the_report_but_not_the_trend(
    tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(folder := EXAMPLES / "conformance-scoreboard")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    merge = runpy.run_path(str(folder / "merge_trends.py"))["merge"]
    fresh, published = tmp_path / "fresh", tmp_path / "published"
    fresh.mkdir()
    (fresh / "pip-list.json").write_text("[]")
    (fresh / "trend.json").write_text('["the copy that was checked in"]')
    for date, passes, fails in [("first", "a", "b"), ("second", "b", "a"), ("third", "b", "a")]:
        report = {"date": date, "passed": [passes], "failed": [fails], "skipped": []}
        (fresh / "report.json").write_text(json.dumps(report))
        merge(fresh, published)

    assert json.loads((published / "report.json").read_text())["date"] == "second"
    assert [e["date"] for e in json.loads((published / "trend.json").read_text())] == ["first"]
