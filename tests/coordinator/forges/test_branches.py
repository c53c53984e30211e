"""Pushes, merge queues and other workflows."""

import pytest

from benchfleet_shared.suite.triggers import Triggers, selects
from tests.support.programs import until
from tests.support.repos import values


def test_a_push_that_fails_the_gate_gets_one_commit_comment_that_mentions_notify(bridge):
    hub = bridge()
    slower = hub.prepare(triggers={"push": None}, gate={"fail-above": "20%", "notify": ["keeper"]})
    hub.fleet.start_agent("box")
    assert "`branches`" in hub.send(hub.remote.push("topic", slower))
    assert "tag" in hub.send(hub.remote.push("refs/tags/v1", slower))
    assert "deleted" in hub.send(hub.remote.push("topic", None))

    event = hub.remote.push("main", slower)
    with hub.github.drop_next("POST .*/commits/.*/comments"):
        hub.send(event)
        assert "already" in hub.send(event)
        until(lambda: hub.remote.commit_comments(slower))
    slightly = hub.repo.commit({"values": values(parse=160, render=200)})
    hub.send(hub.remote.push("main", slightly))
    until(lambda: [each.state for each in hub.remote.statuses(slightly)][-1:] == ["success"])
    hub.settle()

    [comment] = hub.remote.commit_comments(slower)
    assert comment.body.startswith("### 1 regressed")
    assert "\n@keeper\n" in comment.body
    assert hub.remote.statuses(slower)[-1].state == "failure"
    assert hub.remote.commit_comments(slightly) == []


def test_a_merge_group_is_checked_against_its_base_until_it_is_destroyed(bridge):
    hub = bridge(app=True)
    sha = hub.prepare()
    hub.send(hub.remote.merge_group(sha))
    [run] = hub.runs()
    assert (run.base.sha, run.head.sha, run.trusted) == (
        hub.repo.git("rev-parse", "main"),
        sha,
        True,
    )
    hub.send(hub.remote.merge_group(sha, action="destroyed"))
    hub.settle()
    assert [check.conclusion for check in hub.remote.check_runs(sha)] == ["cancelled"]

    broken = hub.repo.commit({".benchfleet.yml": "suites: ["})
    hub.send(hub.remote.merge_group(broken, number=2))
    hub.settle()
    assert [check.conclusion for check in hub.remote.check_runs(broken)] == ["failure"]


def test_another_workflows_success_starts_a_run_with_inputs_from_its_title(bridge):
    hub = bridge()
    triggers = {"workflow": {"name": "Build Release", "title": r"^(?P<kernel>[\w-]+):"}}
    change = hub.prepare(triggers=triggers, inputs={"kernel": {"required": True}})
    hub.remote.open_pull(change, fork=True)

    def finished(title="relu: faster", name="Build Release", **facts):
        return hub.send(hub.remote.workflow_run(name, title, **facts))

    assert "fork" in finished(fork=True)
    assert "none of our branches" in finished(sha=change)
    assert "anybody can write" in finished(event="issue_comment")
    assert "not a success" in finished(conclusion="failure")
    assert "does not follow" in finished(name="Lint")
    assert "does not match" in finished("Bump versions")
    assert not hub.runs()

    finished()
    [run] = hub.runs()
    assert (dict(run.inputs), run.head.sha) == (
        {"kernel": "relu"},
        hub.repo.git("rev-parse", "main"),
    )
    assert not run.HasField("base")


@pytest.mark.parametrize(
    ("patterns", "name", "selected"),
    [
        (["release/*"], "release/1", True),
        (["release/*"], "release/1/fix", False),
        (["**/*.py"], "a.py", True),
        (["src/"], "src/a/b.c", True),
        (["src/**", "!**.md"], "src/a.md", False),
        (["!docs/**"], "src/a", True),
        (["a[1].c"], "a[1].c", True),
    ],
)
def test_patterns_select_as_in_a_workflow(patterns, name, selected):
    assert selects(patterns, name) == selected


def test_comments_come_with_pull_requests_unless_turned_off():
    assert Triggers.model_validate({"pull-request": None}).comment
    assert not Triggers.model_validate({"pull-request": None, "comment": "false"}).comment
    assert not Triggers.model_validate("push").comment


def test_a_push_is_measured_against_the_commit_that_was_measured_last(bridge):
    hub = bridge()
    measured = hub.prepare(triggers={"push": {"paths": ["values"]}}, build="test ! -e broken")
    hub.fleet.start_agent("box")

    def push(files):
        return hub.send(hub.remote.push("main", hub.repo.commit(files)))

    hub.send(hub.remote.push("main", measured))
    hub.fleet.wait(hub.runs()[-1].id)
    assert "skipped" in push({"README": "words"})
    push({"values": values(parse=300, render=200), "broken": ""})
    hub.fleet.wait(hub.runs()[-1].id)
    push({"values": values(parse=300, render=201), "broken": None})

    last = hub.fleet.finished(hub.runs()[-1].id)
    assert hub.states() == ["succeeded", "failed", "succeeded"]
    assert last.json["base"] == {"sha": measured, "ref": "last measured"}
    assert last.job["benchmarks"][0]["change"] == pytest.approx(1)


def test_a_push_is_not_measured_against_one_whose_run_it_cancels(bridge):
    hub = bridge()
    slower = hub.prepare(triggers={"push": None}, concurrency="one")
    start = hub.repo.git("rev-parse", "main")
    hub.send(hub.remote.push("main", slower))
    hub.send(hub.remote.push("main", hub.repo.commit()))
    assert hub.states() == ["cancelled", "queued"]
    assert hub.runs()[-1].base.sha == start


def test_a_schedule_reports_before_any_event_has_come(bridge):
    hub = bridge()
    hub.prepare(triggers={"schedule": "0 0 29 2 *"})
    hub.fleet.make_schedules_due("acme/parser")
    status = until(lambda: hub.remote.statuses(hub.repo.git("rev-parse", "main")))[0]
    assert (status.context, status.state) == ("benchfleet / bench (schedule)", "pending")
