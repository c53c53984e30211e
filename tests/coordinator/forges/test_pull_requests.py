"""From a pull request to one comment that answers it."""

import base64
import re
import urllib.error
import urllib.request

import pytest

from tests.support.programs import until
from tests.support.repos import HARNESS, suite_file, values


def test_one_comment_goes_from_queued_through_running_to_the_answer(bridge, latch):
    hub = bridge("--public-url=https://bench.example", app=True)
    sha = hub.prepare(build=f"echo compiling; {latch.script}")
    assert "queued" in hub.send(hub.remote.open_pull(sha))
    assert hub.report("Queued").body.startswith("### Queued, at position 1.")

    hub.fleet.start_agent("box")
    [path] = re.findall(r"\(https://bench.example(\S+)\)", hub.report("Running").body)
    link = f"http://{hub.fleet.listeners['http']}{path}"
    with urllib.request.urlopen(link) as log:
        assert log.headers["X-Content-Type-Options"] == "nosniff"
        until(lambda: log.readline() == b"compiling\n")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.urlopen(link[:-1])

    latch.open()
    body = hub.report("regressed").body
    assert body.startswith("### 1 regressed, 1 unchanged. The gate fails.\n")
    shown, _, folded = body.partition("<details>")
    assert "| **regressed** | `parse` | value | 100 ns | 150 ns | +50.0% |" in shown
    assert "`render`" in folded
    assert '"value": 150' in folded
    [check] = hub.remote.check_runs(sha)
    assert check.history == [("queued", None), ("in_progress", None), ("completed", "failure")]
    assert body.startswith(hub.fleet.ctl("runs", "show", check.external_id, "--markdown").stdout)
    assert "queued" in hub.fleet.ctl("github", "deliveries").stdout


def test_a_docs_change_is_not_blamed_for_what_landed_since_and_a_token_posts_a_status(bridge):
    hub = bridge()
    sha = hub.prepare(head={"values": values(parse=100, render=200), "README": "words"})
    hub.repo.git("checkout", "main")
    hub.remote.push("main", hub.repo.commit({"values": values(parse=10, render=200)}))
    hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(sha))
    assert hub.report("unchanged").body.startswith("### 2 unchanged. The gate passes.")
    status = hub.remote.statuses(sha)[-1]
    assert (status.state, status.context) == ("success", "benchfleet / bench")


def test_a_change_may_say_what_to_run_but_not_loosen_the_rules(bridge):
    hub = bridge()
    loosened = suite_file(
        run="echo extra 1 >> values; bash harness.sh", gate=False, measure={"threshold": "90%"}
    )
    hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(hub.prepare(head={".benchfleet.yml": loosened})))
    assert hub.report("regressed").body.startswith("### 1 regressed, 2 unchanged. The gate fails.")


def test_a_new_suite_runs_only_from_a_trusted_head(bridge):
    hub = bridge()
    with_new = "suites: {bench: {run: a}, extra: {run: b}}"
    sha = hub.prepare(head={".benchfleet.yml": with_new})
    hub.send(hub.remote.open_pull(sha, fork=True))
    assert [run.suite for run in hub.runs()] == ["bench"]
    hub.send(hub.remote.open_pull(sha))
    assert sorted(run.suite for run in hub.runs()[1:]) == ["bench", "extra"]
    assert re.match(
        r"### `bench`: Queued.* · `extra`: Queued", hub.report("`extra`", number=2).body
    )


def test_filters_say_why_they_skip_and_a_later_event_starts_the_suite_once(bridge):
    hub = bridge()
    filters = {"branches": ["main"], "paths": ["**", "!docs/"], "labels": ["perf"]}
    docs = hub.prepare(
        head={"values": values(parse=100, render=200), "docs/a": ""},
        triggers={"pull-request": filters},
    )
    hub.remote.push("old", hub.repo.git("rev-parse", "main"))

    assert "old is not among its `branches`" in hub.send(hub.remote.open_pull(docs, base="old"))
    assert "a draft" in hub.send(hub.remote.open_pull(docs, draft=True))
    assert "`labels`" in hub.send(hub.remote.mark_ready(2))
    assert "`paths`" in hub.send(hub.remote.label(2, "Perf"))
    assert not hub.runs()
    assert "queued" in hub.send(hub.remote.push_to_pull(2, hub.repo.commit({"src/a": ""})))
    assert "already" in hub.send(hub.remote.label(2, "other"))
    assert len(hub.runs()) == 1


def test_a_newer_push_cancels_the_older_run_and_late_events_change_nothing(bridge):
    hub = bridge(app=True)
    first = hub.prepare()
    hub.send(hub.remote.open_pull(first))
    late = hub.remote.push_to_pull(1, hub.repo.commit())
    newest = hub.repo.commit({"values": values(parse=50, render=200)})
    event = hub.remote.push_to_pull(1, newest)
    late.payload["pull_request"]["updated_at"] = event.payload["pull_request"]["updated_at"]
    assert "cancelled run" in hub.send(event)
    hub.fleet.start_agent("box")
    answer = hub.report("improved").body

    assert "moved on" in hub.send(late)
    late.payload["pull_request"]["updated_at"] = "2020-01-01T00:00:00Z"
    assert "moved on" in hub.send(late)
    [cancelled] = hub.remote.check_runs(first)
    assert "moved on" in hub.send(hub.remote.rerun_check(cancelled))
    hub.fleet.ctl("runs", "retry", cancelled.external_id)
    until(lambda: hub.runs()[-1].HasField("finished_at"))

    assert cancelled.conclusion == "cancelled"
    assert hub.report().body == answer


def test_closing_cancels_and_reopening_measures_again(bridge, latch):
    hub = bridge()
    sha = hub.prepare(build=latch.script)
    hub.fleet.start_agent("box")
    opened = hub.remote.open_pull(sha)
    hub.send(opened)
    latch.reached()
    hub.send(hub.remote.close_pull(1))
    hub.report("Cancelled")
    assert hub.remote.statuses(sha)[-1].state == "error"
    assert "moved on" in hub.send(opened)

    latch.open()
    hub.send(hub.remote.reopen_pull(1))
    hub.report("regressed")
    assert hub.states() == ["cancelled", "succeeded"]


def test_a_broken_suite_file_is_reported_with_its_line_until_it_is_mended(bridge):
    hub = bridge(app=True)
    sha = hub.prepare(head={".benchfleet.yml": "suites:\n  bench:\n    rnu: '@all'\n"})
    hub.send(hub.remote.open_pull(sha))
    assert ".benchfleet.yml:3: unknown key 'rnu'" in hub.report("Could not start").body
    assert [check.conclusion for check in hub.remote.check_runs(sha)] == ["failure"]

    hub.send(hub.remote.push_to_pull(1, hub.repo.commit({".benchfleet.yml": suite_file()})))
    assert "rnu" not in hub.report("Queued").body


def test_a_failure_shows_its_step_and_a_base_without_the_harness_shows_head_alone(bridge):
    hub = bridge()
    sha = hub.prepare(
        head={"ready": "echo 'no such header'; exit 2"},
        supported_if="test -e ready",
        build="bash ready",
    )
    hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(sha))
    body = hub.report("Could not").body
    assert body.startswith("### Could not measure: failed at the build step of head.")
    assert "```text\nno such header\n```" in body

    hub.send(hub.remote.push_to_pull(1, hub.repo.commit({"ready": "true"})))
    body = hub.report("Head alone").body
    assert "`parse` | value | - | 150 ns" in body.partition("<details>")[0]
    assert "Base fails `supported-if`" in body


def test_the_checks_buttons_run_it_again(bridge):
    hub = bridge(app=True)
    sha = hub.prepare()
    hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(sha))
    hub.report("regressed")
    [check] = hub.remote.check_runs(sha)
    assert "may not" in hub.send(hub.remote.rerun_check(check, by="stranger"))
    for count, event in enumerate(
        [hub.remote.rerun_check(check), hub.remote.rerun_all_checks(sha)], 2
    ):
        hub.send(event)
        until(
            lambda n=count: (
                [each.conclusion for each in hub.remote.check_runs(sha)] == ["failure"] * n
            )
        )
    assert hub.runs()[-1].id in hub.report().body


@pytest.mark.parametrize("app", [True, False])
def test_a_private_repository_is_fetched_with_a_token_that_only_reads_and_is_never_kept(
    bridge, tmp_path, app
):
    hub = bridge(app=app, private=True, agents_fetch=not app)
    sha = hub.prepare(build="env; git config --list")
    agent = hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(sha))
    hub.report("regressed")

    [token] = {fetch.token.secret for fetch in hub.github.fetches}
    assert token != hub.github.token
    assert set(hub.github.fetches[-1].token.permissions.values()) == {"read"}
    encoded = base64.b64encode(f"x-access-token:{token}".encode())
    files = [
        path for daemon in (agent, hub.fleet.coordinator) for path in daemon.data_dir.rglob("*")
    ]
    kept = b"".join(
        path.read_bytes() for path in [*files, *tmp_path.glob("*.log")] if path.is_file()
    )
    assert token.encode() not in kept
    assert encoded not in kept


def test_the_token_that_posts_never_reaches_an_agent(bridge):
    hub = bridge("--max-attempts=1", private=True)
    hub.send(hub.remote.open_pull(hub.prepare()))
    hub.github.fetches.clear()
    hub.fleet.start_agent("box")
    assert "cannot fetch" in hub.report("Could not measure").body
    assert not [fetch for fetch in hub.github.fetches if fetch.token]


def test_base_can_be_the_branchs_tip(bridge):
    hub = bridge()
    sha = hub.prepare()
    hub.repo.git("checkout", "main")
    tip = hub.repo.commit({".benchfleet.yml": suite_file(base="tip")})
    hub.remote.push("main", tip)
    hub.send(hub.remote.open_pull(sha))
    assert hub.runs()[0].base.sha == tip


def test_a_push_with_rules_of_its_own_cannot_answer_for_the_pull_request(bridge):
    hub = bridge()
    sha = hub.prepare(
        head={
            ".benchfleet.yml": suite_file(gate=False, triggers={"push": {"branches": ["change"]}})
        }
    )
    hub.send(hub.remote.open_pull(sha))
    hub.send(hub.remote.push("change", sha))
    hub.fleet.start_agent("box")
    until(lambda: hub.states() == ["succeeded"] * 2)
    hub.settle()
    assert {each.context: each.state for each in hub.remote.statuses(sha)} == {
        "benchfleet / bench": "failure",
        "benchfleet / bench (push)": "success",
    }


def test_the_position_follows_the_queue(bridge):
    hub = bridge()
    sha = hub.prepare()
    for branch in ("one", "two"):
        hub.send(hub.remote.open_pull(sha, branch=branch))
    hub.report("position 2", number=2)
    hub.send(hub.remote.close_pull(1))
    assert "position 1" in hub.report(number=2).body


def test_a_problem_on_the_target_branch_clears_when_that_is_mended(bridge):
    hub = bridge()
    sha = hub.prepare(base={".benchfleet.yml": "suites: ["}, head={".benchfleet.yml": None})
    hub.send(hub.remote.open_pull(sha))
    assert ".benchfleet.yml on main:1" in hub.report("Could not start").body
    hub.repo.git("checkout", "main")
    hub.remote.push("main", hub.repo.commit({".benchfleet.yml": suite_file()}))
    hub.say("/benchmark")
    assert hub.report("Queued").body.startswith("### Queued")
    assert [e.state for e in hub.remote.statuses(sha) if e.context == "benchfleet"] == [
        "error",
        "success",
    ]


def test_a_check_is_neutral_while_rows_are_open_and_fails_when_nothing_was_judged(bridge):
    hub = bridge(app=True)
    swings = "echo $((70 + BENCH_ROUND % 2 * 60))"
    sha = hub.prepare(
        base={"cost": "echo 100"},
        head={"cost": swings},
        run="echo parse $(bash cost) > values; bash harness.sh",
        measure={"max-rounds": 8},
    )
    hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(sha))
    assert "No regression found; 1 benchmark could hide up to " in hub.report("inconclusive").body
    assert [each.conclusion for each in hub.remote.check_runs(sha)] == ["neutral"]

    renamed = hub.repo.commit({"harness.sh": HARNESS.replace("'$name'", "x")})
    hub.send(hub.remote.push_to_pull(1, renamed))
    assert "under `aliases`" in hub.report("Could not judge").body
    assert [each.conclusion for each in hub.remote.check_runs(renamed)] == ["failure"]


def test_a_run_of_some_benchmarks_does_not_replace_the_whole_suites_answer(bridge):
    hub = bridge(app=True)
    sha = hub.prepare()
    hub.fleet.start_agent("box")
    hub.send(hub.remote.open_pull(sha))
    hub.report("regressed")
    hub.say("/benchmark --bench `rend*`")
    heading = hub.report("Selected benchmarks: 1 unchanged").body.partition("\n")[0]
    assert "1 regressed, 1 unchanged. The gate fails." in heading
    assert {each.name: each.conclusion for each in hub.remote.check_runs(sha)} == {
        "benchfleet / bench": "failure",
        "benchfleet / bench (selected)": "success",
    }
