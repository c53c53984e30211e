"""What people do on a pull request, with a real coordinator. Nothing here may know the forge."""

import re
import time

import httpx
import pytest

from benchfleet_shared.v1 import control_pb2 as pb
from tests.coordinator.forges.drivers import NAME, OUTSIDER
from tests.support.repos import values
from tests.support.waiting import until

STATUS = "benchfleet / bench"
PUBLIC_URL = "https://bench.example"


class Team:
    """A private repository on a forge, and a coordinator that serves it."""

    def __init__(self, repo, driver, fleet):
        self.repo, self.driver, self.fleet = repo, driver, fleet
        self.change = repo.git("rev-parse", "change")
        self.url = f"http://{fleet.listeners['http']}"
        fleet.client.add_repository(NAME, driver.clone_url)

    def post(self, webhook):
        path = f"/webhooks/{self.driver.forge.name}"
        headers = {k: v for k, v in webhook.headers.items() if k.startswith(("x-", "content-type"))}
        return httpx.post(self.url + path, headers=headers, content=webhook.body).status_code

    def send(self, webhook):
        """Delivers a webhook, and returns what the coordinator made of it."""
        assert self.post(webhook) == 202
        guid = self.driver.forge.accept_webhook(*webhook).id

        def outcome():
            found = self.fleet.client.deliveries(limit=100)
            return next((e.outcome for e in found if e.id.endswith(guid) and not e.pending), None)

        return until(outcome)

    def say(self, body, **who):
        # A forge's times are whole seconds, and a command must be clearly later than its commit.
        now = time.time()
        until(lambda: int(time.time()) > now)
        return self.send(self.driver.comment(1, body, **who))

    def reports(self):
        return [e for e in self.driver.comments(1) if e.endswith("<!-- benchfleet:report -->")]

    def report(self, words):
        """The one report, once it says `words` and nothing more is on its way."""
        until(lambda: any(words in each for each in self.reports()), f"a report of {words!r}")
        until(lambda: not self.fleet.client.outbox())
        [report] = self.reports()
        return report

    def states(self):
        return [run.state for run in reversed(self.fleet.client.runs())]


@pytest.fixture(params=["github-token", "gitea"])
def new_team(request, new_driver, new_fleet, repo):
    def new(*arguments, **suite):
        driver = new_driver(request.param, repo.with_change(*arguments, **suite))
        options = "--http-listen=127.0.0.1:0", f"--public-url={PUBLIC_URL}"
        return Team(repo, driver, new_fleet(*options, env=driver.env))

    return new


def test_a_pull_request_gets_one_comment_and_a_status_through_commands_and_a_force_push(new_team):
    team = new_team(triggers=["pull-request", "push"])
    driver = team.driver
    team.fleet.start_agent("box")
    main = team.repo.git("rev-parse", "main")
    team.fleet.wait(team.fleet.submit(NAME, head="main"))

    opened = driver.open_pull_request(team.change, draft=True)
    assert team.post(opened._replace(body=opened.body + b" ")) == 401
    assert "draft" in team.send(opened)
    assert team.post(opened) == 200
    team.send(driver.mark_ready(1))
    report = team.report("1 regressed")
    [run, _] = team.fleet.client.runs()
    assert driver.statuses(team.change)[STATUS][::2] == ("failed", f"{PUBLIC_URL}/runs/{run.id}")
    [trend] = re.findall(rf"`parse`<br>\[trend]\({PUBLIC_URL}/series/(\w+)\)", report)
    assert [(e.commit, e.value) for e in team.fleet.client.trend(trend).points] == [(main, 100e-9)]

    assert "write permission" in team.say("/benchmark accept it is meant", author=OUTSIDER)
    team.say("/benchmark accept it is meant")
    team.report("Accepted by maintainer: it is meant")
    assert driver.statuses(team.change)[STATUS].outcome == "passed"

    team.repo.git("reset", "--hard", "main")
    rewritten = team.repo.commit({"values": values(parse=50, render=200)})
    team.send(driver.push_to_pull_request(1, rewritten))
    assert f"head {rewritten[:10]}" in team.report("1 improved")
    assert driver.statuses(rewritten)[STATUS].outcome == "passed"


def test_a_fork_waits_for_the_approval_of_each_commit(new_team):
    team = new_team()
    team.fleet.start_agent("box", "--allow-untrusted")
    team.send(team.driver.open_pull_request(team.change, fork=True))
    team.report("approval")
    assert team.driver.statuses(team.change)[STATUS].outcome == "pending"
    assert "write permission" in team.say(f"/benchmark approve {team.change}", author=OUTSIDER)
    assert team.states() == [pb.STATE_AWAITING_APPROVAL]

    team.say("/benchmark")
    team.report("1 regressed")
    assert not team.fleet.client.runs()[0].trusted

    team.send(team.driver.push_to_pull_request(1, team.repo.commit()))
    team.report("approval")
    team.send(team.driver.close_pull_request(1))
    assert team.states()[-1] == pb.STATE_CANCELLED


def test_a_coordinator_that_is_killed_while_it_posts_leaves_exactly_one_comment(new_team):
    team = new_team()
    held = team.driver.hold_answer_to_next_comment()
    team.send(team.driver.open_pull_request(team.change))
    until(held.reached.is_set)
    team.fleet.coordinator.kill()
    held.release()
    team.fleet.start_coordinator()
    team.fleet.start_agent("box")
    team.report("1 regressed")
    assert len(team.driver.comments(1)) == len(team.states()) == 1


def test_a_pull_request_that_is_opened_while_the_coordinator_is_down_is_found(new_team):
    team = new_team()
    team.fleet.coordinator.kill()
    late = team.driver.open_pull_request(team.change)
    team.fleet.start_coordinator()
    team.report("Queued")
    assert "started for this already" in team.send(late)
    assert team.states() == [pb.STATE_QUEUED]
