"""Accepting regressions that are meant."""

from benchctl.client.history import SeriesQuery
from tests.coordinator.web.visiting import Visitor
from tests.support.programs import until
from tests.support.repos import values


def status_of(bridge, sha):
    """The commit's status, once its run has ended and all is posted."""
    until(lambda: any(run.head.sha == sha and run.HasField("finished_at") for run in bridge.runs()))
    bridge.settle()
    return bridge.remote.statuses(sha)[-1].state


def test_an_acceptance_lasts_while_the_regression_is_no_larger_and_through_the_merge(new_bridge):
    bridge = new_bridge()
    bridge.github.allow_pushes()
    first = bridge.prepare(triggers={"pull-request": None, "push": None})
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.open_pull(first))
    assert status_of(bridge, first) == "failure"

    assert "needs a reason" in bridge.say("/benchmark accept")
    assert "write permission" in bridge.say("/benchmark accept mine", login="outsider")
    bridge.say("/benchmark accept it's for @everyone's safety")
    assert (
        "Accepted by maintainer: it's for @\u200beveryone's safety"
        in bridge.report("(accepted)").body
    )
    assert status_of(bridge, first) == "success"
    [entry] = [
        each for each in bridge.fleet.client.audit_log(limit=20) if each.action == "accept-run"
    ]
    assert (entry.by, entry.subject.endswith("safety")) == ("maintainer", True)

    def push(**times):
        sha = bridge.repo.commit({"values": values(**{"parse": 150, "render": 200} | times)})
        bridge.send(bridge.remote.push_to_pull(1, sha))
        return status_of(bridge, sha)

    assert push(parse=170) == "failure"
    assert "larger than the regression that was accepted" in bridge.report().body
    assert push(render=300) == "failure"
    assert push(parse=140) == "success"

    bridge.repo.git("checkout", "--quiet", "main")
    squashed = bridge.repo.commit({"values": values(parse=140, render=200)})
    bridge.send(bridge.remote.close_pull(1, merged_as=squashed))
    bridge.send(bridge.remote.push("main", squashed))
    assert (status_of(bridge, squashed), bridge.remote.commit_comments(squashed)) == ("success", [])
    [series] = bridge.fleet.client.series(
        SeriesQuery(bridge.runs()[0].repository, benchmark="parse")
    ).series
    assert bridge.fleet.client.trend(series.id).points[-1].accepted.by == "maintainer"

    again = bridge.repo.commit({"values": values(parse=180, render=200)})
    bridge.send(bridge.remote.push("main", again))
    assert status_of(bridge, again) == "failure"


def test_a_forks_author_cannot_accept_even_with_write_permission(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare(triggers={"pull-request": {"approval": "never"}})
    bridge.remote.set_permission("author", "write")
    bridge.fleet.start_agent("box", "--allow-untrusted")
    bridge.send(bridge.remote.open_pull(sha, fork=True, author="author"))
    assert status_of(bridge, sha) == "failure"
    assert "author of a fork" in bridge.say("/benchmark accept trust me", login="author")
    assert status_of(bridge, sha) == "failure"


def test_some_regressions_are_accepted_by_command_and_the_rest_by_button(fleet, repo):
    run_id = fleet.measure(repo.with_change(head={"values": values(parse=150, render=300)})).json[
        "id"
    ]
    accept = "runs", "accept", run_id, "--reason=<b>new</b> grammar"
    fleet.ctl(*accept, BENCHFLEET_TOKEN=fleet.new_token("read")).refused(2, "submit")
    fleet.ctl(*accept, "--bench=prase").refused(2, "nearest: `parse`")

    assert "2 regressed (1 accepted)" in fleet.ctl(*accept, "--bench=parse").stdout
    assert fleet.finished(run_id).code == 1
    with Visitor(fleet) as visitor:
        assert "<b>new</b> grammar" in visitor.signed_in(fleet.token).read(f"/runs/{run_id}")
        assert visitor.send_form(f"/runs/{run_id}/accept", {"reason": "too"}).status_code == 303
        assert "Accept a regression" not in visitor.read(f"/runs/{run_id}")
    result = fleet.finished(run_id)
    assert (result.code, set(result.verdicts.values())) == (0, {"regressed"})
    assert {row["accepted"]["reason"] for row in result.job["benchmarks"]} == {
        "<b>new</b> grammar",
        "too",
    }
    fleet.ctl(*accept).refused(2, "no regression left")


def test_an_acceptance_covers_a_merge_queue_but_no_other_pull_request(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare(triggers={"pull-request": {"approval": "never"}, "merge-queue": None})
    bridge.fleet.start_agent("box", "--allow-untrusted")
    bridge.send(bridge.remote.open_pull(sha))
    assert status_of(bridge, sha) == "failure"
    bridge.say("/benchmark accept meant")

    bridge.send(bridge.remote.open_pull(sha, fork=True))
    assert "accepted" not in bridge.report("regressed", number=2).body

    bridge.repo.git("checkout", "--quiet", "main")
    squashed = bridge.repo.commit({"values": values(parse=150, render=200), "squashed": ""})
    bridge.send(bridge.remote.merge_group(squashed))
    assert status_of(bridge, squashed) == "success"
