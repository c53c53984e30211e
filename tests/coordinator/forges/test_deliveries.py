"""The webhook, polling, and faults on the way in and out."""

import json
import os
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support.github.records import Event
from tests.support.programs import run, until


def post(hub, headers, body):
    try:
        with urllib.request.urlopen(
            urllib.request.Request(hub.github.webhook_url, body, headers)
        ) as answer:
            return answer.status
    except urllib.error.HTTPError as error:
        return error.code


def test_only_signed_deliveries_are_stored_and_each_only_once(bridge):
    hub = bridge()
    headers, body = hub.github.signed(hub.remote.open_pull(hub.prepare()))
    assert post(hub, headers, body + b" ") == 401
    assert post(hub, {k: v for k, v in headers.items() if "Signature" not in k}, body) == 401
    assert post(hub, *hub.github.signed(Event("push", ["no", "object"]))) == 400
    assert not hub.deliveries()

    assert [post(hub, headers, body) for _ in range(2)] == [202, 200]
    hub.report("Queued")
    assert (len(hub.deliveries()), len(hub.runs())) == (1, 1)
    assert "malformed push event" in hub.send(Event("push", {"ref": 1}))


def test_only_registered_repositories_are_served_and_a_rename_is_followed(bridge):
    hub = bridge()
    sha = hub.prepare()
    other = hub.github.add_repository("acme/other")
    other.push("main", sha)
    assert "not registered" in hub.send(other.open_pull(sha))

    hub.send(hub.remote.open_pull(sha))
    hub.remote.rename("acme/renamed")
    hub.send(hub.remote.close_pull(1))
    hub.report("Cancelled")

    squatter = hub.remote.reopen_pull(1)
    squatter.payload["repository"]["id"] += 1000
    assert "not registered" in hub.send(squatter)


def test_githubs_own_sample_payloads_are_all_answered(bridge):
    if not (data := os.environ.get("BENCHFLEET_REFERENCE_DATA")):
        pytest.skip("needs BENCHFLEET_REFERENCE_DATA")
    hub = bridge()
    for path in sorted(Path(data, "github/payloads").glob("*.json")):
        outcome = hub.send(Event(path.name.split(".")[0], json.loads(path.read_text())))
        assert outcome.endswith(("see `benchctl repos add`", "start nothing")), path.name


def test_with_github_down_the_delivery_is_taken_and_the_comment_comes_once_late(bridge):
    hub = bridge(app=True)
    event = hub.remote.open_pull(hub.prepare())
    hub.fleet.start_agent("box")
    with hub.github.down():
        with hub.github.down(git=True):
            assert hub.github.deliver(event) == 202
            until(lambda: "will try again" in hub.deliveries()[0].outcome)
        until(lambda: hub.states() == ["succeeded"] and any(each.error for each in hub.outbox()))
        assert "503" in hub.fleet.ctl("github", "outbox").stdout
    assert len(hub.report("regressed").history) == 1
    assert [check.conclusion for check in hub.remote.check_runs()] == ["failure"]


def test_a_private_repositorys_job_waits_for_a_token_and_loses_no_attempt(bridge):
    hub = bridge(app=True, private=True)
    hub.send(hub.remote.open_pull(hub.prepare()))
    hub.fleet.coordinator.kill()
    with hub.github.down():
        hub.fleet.start_coordinator()
        agent = hub.fleet.start_agent("box")
        until(lambda: "waiting_for_token" in agent.log)
    hub.report("regressed")
    assert len(hub.runs()[0].jobs[0].attempts) == 1


def test_polling_goes_on_past_a_pull_request_that_has_vanished(bridge):
    hub = bridge("--github-poll=200ms", webhooks=False)
    sha = hub.prepare()
    hub.remote.open_pull(sha)
    hub.report("Queued")
    hub.remote.pulls[1].state = "closed"
    with hub.github.fail_next("GET .*/(pulls|issues)/1\\b", 404, times=1000):
        hub.remote.open_pull(sha, branch="other")
        until(lambda: hub.states() == ["cancelled", "queued"])


def test_a_rate_limit_and_dropped_answers_double_nothing(bridge):
    hub = bridge(app=True)
    hub.github.rate_limit("POST .*/comments", status=429, retry_after=1)
    hub.github.drop_next("POST .*/check-runs")
    hub.send(hub.remote.open_pull(hub.prepare()))
    hub.report("Queued")
    hub.github.drop_next("POST .*/issues/1/comments")
    hub.say("/benchmark help")
    assert "every suite" in hub.reply()
    assert (len(hub.ours()), len(hub.remote.check_runs())) == (2, 1)


def test_a_coordinator_killed_in_mid_post_finds_its_comment_again(bridge):
    hub = bridge()
    sha = hub.prepare()
    with hub.github.hang_next("POST .*/comments") as fault:
        hub.send(hub.remote.open_pull(sha))
        fault.reached.wait()
        hub.fleet.coordinator.kill()
    hub.fleet.start_coordinator()
    hub.fleet.start_agent("box")
    hub.report("regressed")
    assert len(hub.ours()) == 1


def test_a_deleted_report_is_posted_again_and_a_copy_of_our_marker_is_left_alone(bridge):
    hub = bridge()
    event = hub.remote.open_pull(hub.prepare())
    hub.remote.comment_on(1, "outsider", "mine\n\n<!-- benchfleet:report -->")
    hub.send(event)

    hub.send(hub.remote.delete_comment(hub.report("Queued").id))
    hub.remote.delete_comment(hub.report("Queued").id)
    hub.fleet.start_agent("box")

    hub.report("regressed")
    [theirs] = hub.remote.comments(1, by="outsider")
    assert len(theirs.history) == 1


def test_an_app_catches_up_on_what_it_missed(bridge):
    hub = bridge(app=True)
    sha = hub.prepare()
    hub.fleet.coordinator.kill()
    assert hub.github.deliver(hub.remote.open_pull(sha)) == 0
    hub.fleet.start_coordinator()
    hub.report("Queued")
    assert len(hub.runs()) == 1


def test_polling_stands_in_for_webhooks_and_asks_conditionally(bridge):
    hub = bridge("--github-poll=200ms", webhooks=False)
    sha = hub.prepare(triggers=["pull-request", "push"])
    hub.remote.open_pull(sha)
    hub.report("Queued")
    hub.remote.comment_on(1, "maintainer", "/benchmark cancel")
    hub.report("Cancelled")
    second = hub.repo.commit()
    hub.remote.push_to_pull(1, second)
    hub.report(second[:10])
    hub.remote.close_pull(1)
    hub.remote.push("main", second)
    until(lambda: hub.states() == ["cancelled", "cancelled", "queued"])

    until(lambda: [call.status for call in hub.github.calls("GET")[-6:]] == [304] * 6)
    assert len(hub.runs()) == 3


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
