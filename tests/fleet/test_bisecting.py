"""`benchctl bisect` and `benchctl backfill`."""

from benchctl.client.history import SeriesQuery
from tests.coordinator.web.visiting import Visitor, asks_to_sign_in
from tests.support.programs import benchctl, until
from tests.support.repos import HARNESS, suite_file, values


def test_a_local_bisection_skips_what_does_not_build_and_confirms_the_culprit(repo, tmp_path):
    build = f"test ! -s broken; echo $BENCH_SIDE >> {tmp_path}/builds"
    commits = repo.with_history(100, 100, 100, 100, None, 100, 150, 150, 150, build=build)

    result = benchctl("bisect", commits[0], "HEAD", "--json", cwd=repo.path)

    assert result.code == 0, result.stderr
    [culprit] = result.json["culprits"]
    assert (culprit["commit"], culprit["benchmark"], culprit["change"]) == (
        commits[6],
        "parse",
        0.5,
    )
    assert result.json["skipped"] == [commits[4]]
    first, *later = result.json["runs"]
    assert (later[-1]["base"]["sha"], later[-1]["head"]["sha"]) == (commits[5], commits[6])
    assert (first["jobs"][0]["selection"], later[-1]["jobs"][0]["selection"]) == ([], ["parse"])
    assert sum(run["jobs"][0]["false_alarm_rate"] for run in result.json["runs"]) <= 0.01
    assert (tmp_path / "builds").read_text().count("base") < len(later)


def test_with_no_change_between_the_ends_no_commit_is_named(fleet, repo):
    commits = repo.with_history(100, 150, 100)
    result = fleet.ctl("bisect", commits[0], "main", "--on", fleet.add(repo))
    assert result.code == 0
    assert result.stdout.startswith("No change lies between the ends, so no commit is named.")


def test_a_culprit_beside_a_broken_commit_is_given_as_a_range(fleet, repo):
    commits = repo.with_history(150, None, 100)
    result = fleet.ctl("bisect", commits[0], "main", "--on", fleet.add(repo), "--json")
    [found] = result.json["ranges"]
    assert (result.json["culprits"], found["commits"], found["verdict"]) == (
        [],
        commits[1:],
        "improved",
    )


def test_bad_requests_are_refused_with_the_remedy(fleet, repo):
    commits = repo.with_history(100, 150, None, matrix={"kind": ["a", "b"]})
    on = "--on", fleet.add(repo)
    fleet.ctl("bisect", "main", commits[0], *on).refused(2, "name the older commit first")
    fleet.ctl("bisect", "main", "main", *on).refused(2, "the same commit")
    fleet.ctl("bisect", commits[0], "main", *on).refused(2, "2 cells match", "--cell")
    fleet.ctl("bisect", commits[0], "main", *on, "--", "true").refused(2, "own suite")
    fleet.ctl("bisect", commits[0], "main", *on, "--cell=kind=a").refused(
        3, "`build` exited with 1"
    )
    fleet.ctl("backfill", on[1], f"main..{commits[0]}").refused(2, "holds no commit")
    fleet.ctl("runs", "show", "ffff0000").refused(2, "no run")


def test_a_bisection_survives_a_restart_yields_to_other_runs_and_publishes_nothing(
    new_fleet, repo, latch
):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    commits = repo.with_history(
        100, 100, 150, 150, build=latch.script, publish={"branch": "results"}
    )
    name = fleet.add(repo)
    batch_id = fleet.ctl("bisect", commits[0], "main", "--on", name, "--no-wait").stdout.strip()
    other = fleet.client.submit(name, commits[1], base=commits[0], suite_file=suite_file().encode())
    fleet.start_agent("box")
    latch.reached()
    assert fleet.client.run(other.id).HasField("finished_at")
    fleet.coordinator.kill()
    fleet.start_coordinator()
    latch.open()

    result = fleet.ctl("runs", "show", batch_id, "--wait", "--json")

    assert [each["commit"] for each in result.json["culprits"]] == [commits[2]]
    assert not any(run["publications"] or run["branch"] for run in result.json["runs"])
    assert not fleet.client.series(SeriesQuery(name)).series
    with Visitor(fleet) as visitor:
        assert asks_to_sign_in(visitor.get(f"/batches/{batch_id}"))
        page = visitor.signed_in(fleet.token).read(f"/batches/{batch_id}")
        assert f"The change came with {commits[2][:10]}." in page
        assert "Step 2 halves the range." in page
        assert f"/batches/{batch_id}" in visitor.links(f"/runs/{result.json['runs'][0]['id']}")


def test_a_backfill_uses_todays_suite_and_its_step_can_be_bisected_from_the_trend(fleet, repo):
    commits = [repo.commit({"values": values(parse=100 if n < 11 else 150)}) for n in range(22)]
    suite = suite_file(from_head=["harness.sh"], measure={"min-rounds": 2, "warmup": 0})
    commits.append(repo.commit({".benchfleet.yml": suite, "harness.sh": HARNESS}))
    name = fleet.add(repo)

    first = fleet.ctl("backfill", name, "--points=2", "--wait")
    assert (first.code, first.stdout) == (0, "Measured 2 of 2 commits.\n")
    assert f"[1/2] {commits[-1][:10]} change" in first.stderr
    second = fleet.ctl("backfill", name, "--points=12", "--wait", "--json").json
    assert (second["already_measured"], len(second["runs"])) == (2, 10)
    assert second["runs"][0]["head"]["sha"] == commits[10]
    [series] = fleet.client.series(SeriesQuery(name)).series
    assert [each.commit for each in fleet.client.trend(series.id).points] == commits[::2]

    with Visitor(fleet) as visitor:
        visitor.signed_in(fleet.token)
        assert f'name="good" value="{commits[10]}"' in visitor.get(f"/series/{series.id}").text
        ends = {"good": commits[10], "bad": commits[12]}
        page = visitor.send_form(f"/series/{series.id}/bisect", ends).headers["location"]
    result = fleet.ctl("runs", "show", page.removeprefix("/batches/"), "--wait", "--json")
    assert [each["commit"] for each in result.json["culprits"]] == [commits[11]]


def test_a_backfill_is_cancelled_as_one(fleet, repo, latch):
    repo.with_history(100, 100, 100, build=latch.script)
    batch_id = fleet.ctl("backfill", fleet.add(repo)).stdout.strip()
    latch.reached()
    assert "Measured 0 of 3 commits." in fleet.ctl("runs", "show", batch_id[:8]).stdout
    cancelled = fleet.ctl("runs", "cancel", batch_id, "--json").json
    assert {cancelled["state"], *(run["state"] for run in cancelled["runs"])} == {"cancelled"}


def test_a_schedule_that_regressed_starts_a_bisection(fleet, repo):
    repo.with_history(100, bisect=True, triggers={"schedule": "0 3 1 1 *"})
    name = fleet.add(repo)

    def nightly(count):
        fleet.make_schedules_due(name)
        runs = until(lambda: (found := fleet.client.runs(repository=name))[count - 1 :] and found)
        return fleet.wait(runs[-count].id)

    nightly(1)
    culprit, _ = (repo.commit({"values": values(parse=150, render=200)}) for _ in range(2))
    run = nightly(2)
    [batch_id] = until(lambda: fleet.client.run(run.id).bisections)
    result = fleet.ctl("runs", "show", batch_id, "--wait", "--json")
    assert [each["commit"] for each in result.json["culprits"]] == [culprit]


def test_a_commit_that_lacks_the_benchmark_is_skipped(fleet, repo):
    good, _ = repo.with_history(100, 100)
    lacking = repo.commit({"values": values(render=200)})
    *_, culprit = repo.with_history(100, 150)
    result = fleet.ctl("bisect", good, "main", "--on", fleet.add(repo), "--json")
    assert [each["commit"] for each in result.json["culprits"]] == [culprit]
    assert result.json["skipped"] == [lacking]


def test_a_bisection_ends_when_its_commits_leave_every_branch(fleet, repo, latch):
    name = fleet.add(repo.with_change(build=latch.script))
    batch = fleet.client.bisect(name, "main", "change")
    latch.reached()
    repo.git("checkout", "--quiet", "main")
    repo.git("branch", "--quiet", "-D", "change")
    fleet.sql("UPDATE repositories SET next_look_at = NULL WHERE name = :name", name=name)
    fleet.client.add_repository(name, str(repo.path))
    result = fleet.ctl("runs", "show", batch.id, "--wait", "--json")
    assert (result.code, result.json["state"]) == (3, "cancelled")
