"""The webhook, polling, and faults on the way in and out."""

import json
import math
import os
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support.bridge import NAME
from tests.support.github.records import Event
from tests.support.programs import run, until
from tests.support.repos import ONCE


def post(bridge, headers, body):
    try:
        with urllib.request.urlopen(
            urllib.request.Request(bridge.github.webhook_url, body, headers)
        ) as answer:
            return answer.status
    except urllib.error.HTTPError as error:
        return error.code


def test_only_signed_deliveries_are_stored_and_each_only_once(new_bridge):
    bridge = new_bridge()
    headers, body = bridge.github.signed(bridge.remote.open_pull(bridge.prepare()))
    assert post(bridge, headers, body + b" ") == 401
    assert post(bridge, {k: v for k, v in headers.items() if "Signature" not in k}, body) == 401
    assert post(bridge, *bridge.github.signed(Event("push", ["no", "object"]))) == 400
    assert not bridge.deliveries()

    assert [post(bridge, headers, body) for _ in range(2)] == [202, 200]
    bridge.report("Queued")
    assert (len(bridge.deliveries()), len(bridge.runs())) == (1, 1)
    assert "malformed push event" in bridge.send(Event("push", {"ref": 1}))


def test_only_registered_repositories_are_served_and_a_rename_is_followed(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare()
    other = bridge.github.add_repository("acme/other")
    other.push("main", sha)
    assert "not registered" in bridge.send(other.open_pull(sha))

    bridge.send(bridge.remote.open_pull(sha))
    bridge.remote.rename("acme/renamed")
    bridge.send(bridge.remote.close_pull(1))
    bridge.report("Cancelled")

    squatter = bridge.remote.reopen_pull(1)
    squatter.payload["repository"]["id"] += 1000
    assert "not registered" in bridge.send(squatter)


def test_a_queued_job_is_not_fetched_from_whoever_took_the_name(new_bridge, tmp_path):
    bridge = new_bridge()
    sha = bridge.prepare(measure=ONCE)
    run_id = bridge.fleet.submit(NAME, "main")
    bridge.remote.rename("acme/renamed")
    stranger = bridge.github.add_repository(NAME, tmp_path / "other.git", source=bridge.repo.path)
    stranger.push("main", sha)
    bridge.fleet.start_agent("box")
    until(lambda: bridge.states() == ["failed"])
    assert "another repository has taken the name" in str(bridge.fleet.client.run(run_id))

    changes = "--name=acme/renamed", f"--url={bridge.remote.clone_url}"
    assert "is now acme/renamed" in bridge.fleet.ctl("repos", "set", NAME, *changes).stderr
    bridge.fleet.client.retry(run_id)
    until(lambda: bridge.states() == ["failed", "succeeded"])


def test_githubs_own_sample_payloads_are_all_answered(new_bridge):
    if not (data := os.environ.get("BENCHFLEET_REFERENCE_DATA")):
        pytest.skip("needs BENCHFLEET_REFERENCE_DATA")
    bridge = new_bridge()
    for path in sorted(Path(data, "github/payloads").glob("*.json")):
        outcome = bridge.send(Event(path.name.split(".")[0], json.loads(path.read_text())))
        assert outcome.endswith(("see `benchctl repos add`", "start nothing")), path.name


def test_with_github_down_the_delivery_is_taken_and_the_comment_comes_once_late(new_bridge):
    bridge = new_bridge(app=True)
    event = bridge.remote.open_pull(bridge.prepare())
    bridge.fleet.start_agent("box")
    with bridge.github.fail_next("^(POST|PATCH) .*/(comments|check-runs)", 503, times=math.inf):
        with bridge.github.down():
            assert bridge.github.deliver(event) == 202
            bridge.until_logged("event=delivery_delayed")
            until(lambda: "will try again" in bridge.deliveries()[0].outcome)
            assert bridge.states() == []
        bridge.until_logged("event=attempt_finished")
        assert bridge.states() == ["succeeded"]
        until(lambda: any(each.error for each in bridge.outbox()))
        assert "503" in bridge.fleet.ctl("github", "outbox").stdout
    assert len(bridge.report("regressed").history) == 1
    assert [check.conclusion for check in bridge.remote.check_runs()] == ["failure"]


def test_a_private_repositorys_job_waits_for_a_token_and_loses_no_attempt(new_bridge):
    bridge = new_bridge(app=True, private=True)
    bridge.send(bridge.remote.open_pull(bridge.prepare()))
    bridge.fleet.coordinator.kill()
    with bridge.github.down():
        bridge.fleet.start_coordinator()
        agent = bridge.fleet.start_agent("box")
        until(lambda: "waiting_for_token" in agent.log)
    bridge.report("regressed")
    assert len(bridge.runs()[0].jobs[0].attempts) == 1


def test_polling_goes_on_past_a_pull_request_that_has_vanished(new_bridge):
    bridge = new_bridge("--github-poll=200ms", webhooks=False)
    sha = bridge.prepare()
    bridge.remote.open_pull(sha)
    bridge.report("Queued")
    bridge.remote.pulls[1].state = "closed"
    with bridge.github.fail_next("GET .*/(pulls|issues)/1\\b", 404, times=1000):
        bridge.remote.open_pull(sha, branch="other")
        until(lambda: bridge.states() == ["cancelled", "queued"])


def test_a_coordinator_killed_in_mid_post_finds_its_comment_again(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare()
    with bridge.github.hang_next("POST .*/comments") as fault:
        bridge.send(bridge.remote.open_pull(sha))
        until(fault.reached.is_set)
        bridge.fleet.coordinator.kill()
    bridge.fleet.start_coordinator()
    bridge.cancel_newest_run()
    bridge.report("Cancelled")
    assert len(bridge.ours()) == 1


def test_a_deleted_report_is_posted_again_and_a_copy_of_our_marker_is_left_alone(new_bridge):
    bridge = new_bridge()
    event = bridge.remote.open_pull(bridge.prepare())
    bridge.remote.comment_on(1, "outsider", "mine\n\n<!-- benchfleet:report -->")
    bridge.send(event)

    bridge.send(bridge.remote.delete_comment(bridge.report("Queued").id))
    bridge.remote.delete_comment(bridge.report("Queued").id)
    bridge.cancel_newest_run()

    bridge.report("Cancelled")
    [theirs] = bridge.remote.comments(1, by="outsider")
    assert len(theirs.history) == 1


def test_an_app_catches_up_on_what_it_missed(new_bridge):
    bridge = new_bridge(app=True)
    sha = bridge.prepare()
    bridge.fleet.coordinator.kill()
    assert bridge.github.deliver(bridge.remote.open_pull(sha)) == 0
    bridge.fleet.start_coordinator()
    bridge.report("Queued")
    assert len(bridge.runs()) == 1


def test_polling_stands_in_for_webhooks_and_asks_conditionally(new_bridge):
    bridge = new_bridge("--github-poll=200ms", webhooks=False)
    sha = bridge.prepare(triggers=["pull-request", "push"])
    bridge.remote.open_pull(sha)
    bridge.report("Queued")
    bridge.remote.comment_on(1, "maintainer", "/benchmark cancel")
    bridge.report("Cancelled")
    second = bridge.repo.commit()
    bridge.remote.push_to_pull(1, second)
    bridge.report(second[:10])
    bridge.remote.close_pull(1)
    bridge.remote.push("main", second)
    until(lambda: bridge.states() == ["cancelled", "cancelled", "queued"])

    until(lambda: [call.status for call in bridge.github.calls("GET")[-6:]] == [304] * 6)
    assert len(bridge.runs()) == 3


def test_a_poll_does_not_try_again_a_command_that_was_refused(new_bridge):
    bridge = new_bridge("--github-poll=200ms")
    bridge.send(bridge.remote.open_pull(bridge.prepare()))
    bridge.report("Queued")
    bridge.send(bridge.remote.comment_on(1, "maintainer", "/benchmark accept too early"))

    bridge.until_logged("this comment has been answered already")
    outcomes = [e.outcome for e in bridge.deliveries() if e.event.startswith("issue_comment")]
    assert sorted(each.partition(":")[0] for each in outcomes) == ["nothing", "replied"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"TOKEN": "t"}, "--github-poll"),
        ({"WEBHOOK_SECRET": "s"}, "BENCHFLEET_GITHUB_TOKEN"),
        ({"WEBHOOK_SECRET": "s", "APP_ID": "1"}, "go together"),
        ({"WEBHOOK_SECRET": "s", "APP_ID": "1", "APP_KEY": "/absent.pem"}, ".pem file"),
    ],
)
def test_half_a_set_up_is_refused(tmp_path, settings, words):
    env = {
        f"BENCHFLEET_GITHUB_{k}": v
        for k, v in {"API_URL": "http://127.0.0.1:9", **settings}.items()
    }
    listeners = ["--grpc-listen=127.0.0.1:0", "--http-listen=off"]
    run("benchfleet-coordinator", "--data-dir", tmp_path, *listeners, env=env).refused(2, words)
