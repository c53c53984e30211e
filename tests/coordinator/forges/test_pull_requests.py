"""From a pull request to one comment that answers it."""

import base64
import re
import urllib.error
import urllib.request

import pytest

from tests.support.programs import until
from tests.support.repos import HARNESS, ONCE, suite_file, values


def test_one_comment_goes_from_queued_through_running_to_the_answer(new_bridge, latch):
    bridge = new_bridge("--public-url=https://bench.example", app=True)
    sha = bridge.prepare(build=f"echo compiling; {latch.script}")
    assert "queued" in bridge.send(bridge.remote.open_pull(sha))
    assert bridge.report("Queued").body.startswith("### Queued, at position 1.")

    bridge.fleet.start_agent("box")
    [path] = {
        *re.findall(r"\[The log]\(https://bench.example(\S+)\)", bridge.report("Running").body)
    }
    link = f"http://{bridge.fleet.listeners['http']}{path}"
    with urllib.request.urlopen(link) as log:
        assert log.headers["X-Content-Type-Options"] == "nosniff"
        until(lambda: log.readline() == b"compiling\n")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.urlopen(link[:-1])

    latch.open()
    body = bridge.report("regressed").body
    assert body.startswith("### 1 regressed, 1 unchanged. The gate fails.\n")
    shown, _, folded = body.partition("<details>")
    assert "| **regressed** | `parse` | value | 100 ns | 150 ns | +50.0% |" in shown
    assert "`render`" in folded
    assert '"value": 150' in folded
    [check] = bridge.remote.check_runs(sha)
    assert check.history == [("queued", None), ("in_progress", None), ("completed", "failure")]
    page = f"https://bench.example/runs/{check.external_id}"
    assert check.details_url == page
    links = f"[The run's page]({page}) · [The log](https://bench.example{path})\n\n"
    printed = bridge.fleet.ctl("runs", "show", check.external_id, "--markdown").stdout
    assert links in body
    assert body.replace(links, "").startswith(printed)
    assert "queued" in bridge.fleet.ctl("github", "deliveries").stdout


def test_a_docs_change_is_not_blamed_for_what_landed_since_and_a_token_posts_a_status(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare(head={"values": values(parse=100, render=200), "README": "words"})
    bridge.repo.git("checkout", "main")
    bridge.remote.push("main", bridge.repo.commit({"values": values(parse=10, render=200)}))
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(sha))
    assert bridge.report("unchanged").body.startswith("### 2 unchanged. The gate passes.")
    status = bridge.remote.statuses(sha)[-1]
    assert (status.state, status.context) == ("success", "benchfleet / bench")


def test_a_change_may_say_what_to_run_but_not_loosen_the_rules(new_bridge):
    bridge = new_bridge()
    loosened = suite_file(
        run="grep -q extra values || echo extra 1 >> values; bash harness.sh",
        gate=False,
        measure={"threshold": "90%"},
    )
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(bridge.prepare(head={".benchfleet.yml": loosened})))
    assert bridge.report("regressed").body.startswith(
        "### 1 regressed, 2 unchanged. The gate fails."
    )


def test_a_new_suite_runs_only_from_a_trusted_head(new_bridge):
    bridge = new_bridge()
    with_new = "suites: {bench: {run: a}, extra: {run: b}}"
    sha = bridge.prepare(head={".benchfleet.yml": with_new})
    bridge.send(bridge.remote.open_pull(sha, fork=True))
    assert [run.suite for run in bridge.runs()] == ["bench"]
    bridge.send(bridge.remote.open_pull(sha))
    assert sorted(run.suite for run in bridge.runs()[1:]) == ["bench", "extra"]
    assert re.match(
        r"### `bench`: Queued.* · `extra`: Queued", bridge.report("`extra`", number=2).body
    )


def test_filters_say_why_they_skip_and_a_later_event_starts_the_suite_once(new_bridge):
    bridge = new_bridge()
    filters = {"branches": ["main"], "paths": ["**", "!docs/"], "labels": ["perf"]}
    docs = bridge.prepare(
        head={"values": values(parse=100, render=200), "docs/a": ""},
        triggers={"pull-request": filters},
    )
    bridge.remote.push("old", bridge.repo.git("rev-parse", "main"))

    assert "old is not among its `branches`" in bridge.send(
        bridge.remote.open_pull(docs, base="old")
    )
    assert "a draft" in bridge.send(bridge.remote.open_pull(docs, draft=True))
    assert "`labels`" in bridge.send(bridge.remote.mark_ready(2))
    assert "`paths`" in bridge.send(bridge.remote.label(2, "Perf"))
    assert not bridge.runs()
    assert "queued" in bridge.send(bridge.remote.push_to_pull(2, bridge.repo.commit({"src/a": ""})))
    assert "already" in bridge.send(bridge.remote.label(2, "other"))
    assert len(bridge.runs()) == 1


def test_a_newer_push_cancels_the_older_run_and_late_events_change_nothing(new_bridge):
    bridge = new_bridge(app=True)
    first = bridge.prepare()
    bridge.send(bridge.remote.open_pull(first))
    late = bridge.remote.push_to_pull(1, bridge.repo.commit())
    newest = bridge.repo.commit()
    event = bridge.remote.push_to_pull(1, newest)
    late.payload["pull_request"]["updated_at"] = event.payload["pull_request"]["updated_at"]
    assert "cancelled run" in bridge.send(event)
    bridge.cancel_newest_run()
    bridge.settle()
    answer = bridge.report().body
    assert bridge.runs()[-1].id in answer

    assert "moved on" in bridge.send(late)
    late.payload["pull_request"]["updated_at"] = "2020-01-01T00:00:00Z"
    assert "moved on" in bridge.send(late)
    [cancelled] = bridge.remote.check_runs(first)
    assert "moved on" in bridge.send(bridge.remote.rerun_check(cancelled))
    bridge.fleet.client.retry(cancelled.external_id)
    bridge.settle()

    assert bridge.states() == ["cancelled", "cancelled", "queued"]
    assert cancelled.conclusion == "cancelled"
    assert bridge.report().body == answer


def test_closing_cancels_and_reopening_measures_again(new_bridge, latch):
    bridge = new_bridge()
    sha = bridge.prepare(build=latch.script)
    bridge.fleet.start_agent("box")
    opened = bridge.remote.open_pull(sha)
    bridge.send(opened)
    latch.reached()
    bridge.send(bridge.remote.close_pull(1))
    bridge.report("Cancelled")
    assert bridge.remote.statuses(sha)[-1].state == "error"
    assert "moved on" in bridge.send(opened)

    bridge.send(bridge.remote.reopen_pull(1))
    latch.reached(2)
    bridge.report("Running")
    assert bridge.states() == ["cancelled", "running"]
    bridge.cancel_newest_run()


def test_a_broken_suite_file_is_reported_with_its_line_until_it_is_mended(new_bridge):
    bridge = new_bridge(app=True)
    sha = bridge.prepare(head={".benchfleet.yml": "suites:\n  bench:\n    rnu: '@all'\n"})
    bridge.send(bridge.remote.open_pull(sha))
    assert ".benchfleet.yml:3: unknown key 'rnu'" in bridge.report("Could not start").body
    assert [check.conclusion for check in bridge.remote.check_runs(sha)] == ["failure"]

    bridge.send(
        bridge.remote.push_to_pull(1, bridge.repo.commit({".benchfleet.yml": suite_file()}))
    )
    assert "rnu" not in bridge.report("Queued").body


def test_a_failure_shows_its_step_and_a_base_without_the_harness_shows_head_alone(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare(
        head={"ready": "echo 'no such header'; exit 2"},
        supported_if="test -e ready",
        build="bash ready",
    )
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(sha))
    body = bridge.report("Could not").body
    assert body.startswith("### Could not measure: failed at the build step of head.")
    assert "```text\nno such header\n```" in body

    bridge.send(bridge.remote.push_to_pull(1, bridge.repo.commit({"ready": "true"})))
    body = bridge.report("Only head was measured").body
    assert "`parse` | value | - | 150 ns" in body.partition("<details>")[0]
    assert "Base fails `supported-if`" in body


def test_the_checks_buttons_run_it_again(new_bridge):
    bridge = new_bridge(app=True)
    sha = bridge.prepare()
    bridge.send(bridge.remote.open_pull(sha))
    bridge.settle()
    [check] = bridge.remote.check_runs(sha)
    assert "still queued" in bridge.send(bridge.remote.rerun_check(check))
    assert "may not" in bridge.send(bridge.remote.rerun_check(check, by="stranger"))
    for event in (bridge.remote.rerun_check(check), bridge.remote.rerun_all_checks(sha)):
        bridge.cancel_newest_run()
        bridge.send(event)
        bridge.settle()
    checks = bridge.remote.check_runs(sha)
    assert [each.conclusion for each in checks] == ["cancelled", "cancelled", None]
    assert bridge.runs()[-1].id in bridge.report().body


@pytest.mark.parametrize("app", [True, False])
def test_a_private_repository_is_fetched_with_a_token_that_only_reads_and_is_never_kept(
    new_bridge, tmp_path, app
):
    bridge = new_bridge(app=app, private=True, agents_fetch=not app)
    sha = bridge.prepare(build="env; git config --list", measure=ONCE)
    agent = bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(sha))
    bridge.fleet.wait(bridge.runs()[0].id)
    bridge.settle()
    assert bridge.states() == ["succeeded"]

    [token] = {fetch.token.secret for fetch in bridge.github.fetches}
    assert token != bridge.github.token
    assert set(bridge.github.fetches[-1].token.permissions.values()) == {"read"}
    encoded = base64.b64encode(f"x-access-token:{token}".encode())
    files = [
        path for daemon in (agent, bridge.fleet.coordinator) for path in daemon.data_dir.rglob("*")
    ]
    kept = b"".join(
        path.read_bytes() for path in [*files, *tmp_path.glob("*.log")] if path.is_file()
    )
    assert token.encode() not in kept
    assert encoded not in kept


def test_the_token_that_posts_never_reaches_an_agent(new_bridge):
    bridge = new_bridge("--max-attempts=1", private=True)
    bridge.send(bridge.remote.open_pull(bridge.prepare()))
    bridge.github.fetches.clear()
    bridge.fleet.start_agent("box")
    assert "cannot fetch" in bridge.report("Could not measure").body
    assert not [fetch for fetch in bridge.github.fetches if fetch.token]


def test_base_can_be_the_branchs_tip(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare()
    bridge.repo.git("checkout", "main")
    tip = bridge.repo.commit({".benchfleet.yml": suite_file(base="tip")})
    bridge.remote.push("main", tip)
    bridge.send(bridge.remote.open_pull(sha))
    assert bridge.runs()[0].base.sha == tip


def test_a_push_with_rules_of_its_own_cannot_answer_for_the_pull_request(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare(
        head={
            ".benchfleet.yml": suite_file(gate=False, triggers={"push": {"branches": ["change"]}})
        }
    )
    bridge.send(bridge.remote.open_pull(sha))
    bridge.send(bridge.remote.push("change", sha))
    bridge.fleet.start_agent("box")
    for run in bridge.runs():
        bridge.fleet.wait(run.id)
    assert bridge.states() == ["succeeded"] * 2
    bridge.settle()
    assert {each.context: each.state for each in bridge.remote.statuses(sha)} == {
        "benchfleet / bench": "failure",
        "benchfleet / bench (push)": "success",
    }


def test_the_position_follows_the_queue(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare()
    for branch in ("one", "two"):
        bridge.send(bridge.remote.open_pull(sha, branch=branch))
    bridge.report("position 2", number=2)
    bridge.send(bridge.remote.close_pull(1))
    assert "position 1" in bridge.report(number=2).body


def test_a_problem_on_the_target_branch_clears_when_that_is_mended(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare(base={".benchfleet.yml": "suites: ["}, head={".benchfleet.yml": None})
    bridge.send(bridge.remote.open_pull(sha))
    assert ".benchfleet.yml on main:1" in bridge.report("Could not start").body
    bridge.repo.git("checkout", "main")
    bridge.remote.push("main", bridge.repo.commit({".benchfleet.yml": suite_file()}))
    bridge.say("/benchmark")
    assert bridge.report("Queued").body.startswith("### Queued")
    assert [e.state for e in bridge.remote.statuses(sha) if e.context == "benchfleet"] == [
        "error",
        "success",
    ]


def test_a_check_is_neutral_while_rows_are_open_and_fails_when_nothing_was_judged(new_bridge):
    bridge = new_bridge(app=True)
    swings = "echo $((70 + BENCH_ROUND % 2 * 60))"
    sha = bridge.prepare(
        base={"cost": "echo 100"},
        head={"cost": swings},
        run="echo parse $(bash cost) > values; bash harness.sh",
        measure={"max-rounds": 8},
    )
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(sha))
    assert (
        "No regression found; 1 benchmark could hide up to " in bridge.report("inconclusive").body
    )
    assert [each.conclusion for each in bridge.remote.check_runs(sha)] == ["neutral"]

    renamed = bridge.repo.commit({"harness.sh": HARNESS.replace("'$name'", "x")})
    bridge.send(bridge.remote.push_to_pull(1, renamed))
    assert "under `aliases`" in bridge.report("Could not judge").body
    assert [each.conclusion for each in bridge.remote.check_runs(renamed)] == ["failure"]


def test_a_run_of_some_benchmarks_does_not_replace_the_whole_suites_answer(new_bridge):
    bridge = new_bridge(app=True)
    sha = bridge.prepare()
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(sha))
    bridge.report("regressed")
    bridge.say("/benchmark --bench `rend*`")
    heading = bridge.report("Selected benchmarks: 1 unchanged").body.partition("\n")[0]
    assert "1 regressed, 1 unchanged. The gate fails." in heading
    assert {each.name: each.conclusion for each in bridge.remote.check_runs(sha)} == {
        "benchfleet / bench": "failure",
        "benchfleet / bench (selected)": "success",
    }
