"""Pushes, merge queues and other workflows."""

import pytest

from benchfleet_shared.suite.triggers import Triggers, selects
from tests.support.programs import until
from tests.support.repos import values


def test_a_push_that_fails_the_gate_gets_one_commit_comment_that_mentions_notify(new_bridge):
    bridge = new_bridge()
    bridge.github.allow_pushes()
    slower = bridge.prepare(
        triggers={"push": None}, gate={"fail-above": "20%", "notify": ["keeper"]}
    )
    bridge.fleet.start_agent("box")
    assert "`branches`" in bridge.send(bridge.remote.push("topic", slower))
    assert "tag" in bridge.send(bridge.remote.push("refs/tags/v1", slower))
    assert "deleted" in bridge.send(bridge.remote.push("topic", None))

    event = bridge.remote.push("main", slower)
    bridge.send(event)
    assert "already" in bridge.send(event)
    until(lambda: bridge.remote.commit_comments(slower))
    slightly = bridge.repo.commit({"values": values(parse=160, render=200)})
    bridge.send(bridge.remote.push("main", slightly))
    until(lambda: [each.state for each in bridge.remote.statuses(slightly)][-1:] == ["success"])
    bridge.settle()

    [comment] = bridge.remote.commit_comments(slower)
    assert comment.body.startswith("### 1 regressed")
    assert "\n@keeper\n" in comment.body
    assert bridge.remote.statuses(slower)[-1].state == "failure"
    assert bridge.remote.commit_comments(slightly) == []


def test_a_merge_group_is_checked_against_its_base_until_it_is_destroyed(new_bridge):
    bridge = new_bridge(app=True)
    sha = bridge.prepare()
    bridge.send(bridge.remote.merge_group(sha))
    [run] = bridge.runs()
    assert (run.base.sha, run.head.sha, run.trusted) == (
        bridge.repo.git("rev-parse", "main"),
        sha,
        True,
    )
    bridge.send(bridge.remote.merge_group(sha, action="destroyed"))
    bridge.settle()
    assert [check.conclusion for check in bridge.remote.check_runs(sha)] == ["cancelled"]

    broken = bridge.repo.commit({".benchfleet.yml": "suites: ["})
    bridge.send(bridge.remote.merge_group(broken, number=2))
    bridge.settle()
    assert [check.conclusion for check in bridge.remote.check_runs(broken)] == ["failure"]


def test_another_workflows_success_starts_a_run_with_inputs_from_its_title(new_bridge):
    bridge = new_bridge()
    triggers = {"workflow": {"name": "Build Release", "title": r"^(?P<kernel>[\w-]+):"}}
    change = bridge.prepare(triggers=triggers, inputs={"kernel": {"required": True}})
    bridge.remote.open_pull(change, fork=True)

    def finished(title="relu: faster", name="Build Release", **facts):
        return bridge.send(bridge.remote.workflow_run(name, title, **facts))

    assert "fork" in finished(fork=True)
    assert "none of our branches" in finished(sha=change)
    assert "anybody can write" in finished(event="issue_comment")
    assert "not a success" in finished(conclusion="failure")
    assert "does not follow" in finished(name="Lint")
    assert "does not match" in finished("Bump versions")
    assert not bridge.runs()

    finished()
    [run] = bridge.runs()
    assert (dict(run.inputs), run.head.sha) == (
        {"kernel": "relu"},
        bridge.repo.git("rev-parse", "main"),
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


def test_a_push_is_measured_against_the_commit_that_was_measured_last(new_bridge):
    bridge = new_bridge()
    measured = bridge.prepare(triggers={"push": {"paths": ["values"]}}, build="test ! -e broken")
    bridge.fleet.start_agent("box")

    def push(files):
        return bridge.send(bridge.remote.push("main", bridge.repo.commit(files)))

    bridge.send(bridge.remote.push("main", measured))
    bridge.fleet.wait(bridge.runs()[-1].id)
    assert "skipped" in push({"README": "words"})
    push({"values": values(parse=300, render=200), "broken": ""})
    bridge.fleet.wait(bridge.runs()[-1].id)
    push({"values": values(parse=300, render=201), "broken": None})

    last = bridge.fleet.finished(bridge.runs()[-1].id)
    assert bridge.states() == ["succeeded", "failed", "succeeded"]
    assert last.json["base"] == {"sha": measured, "ref": "last measured"}
    assert last.job["benchmarks"][0]["change"] == pytest.approx(1)


def test_a_push_is_not_measured_against_one_whose_run_it_cancels(new_bridge):
    bridge = new_bridge()
    slower = bridge.prepare(triggers={"push": None}, concurrency="one")
    start = bridge.repo.git("rev-parse", "main")
    bridge.send(bridge.remote.push("main", slower))
    bridge.send(bridge.remote.push("main", bridge.repo.commit()))
    assert bridge.states() == ["cancelled", "queued"]
    assert bridge.runs()[-1].base.sha == start


def test_a_schedule_reports_before_any_event_has_come(new_bridge):
    bridge = new_bridge()
    bridge.prepare(triggers={"schedule": "0 0 29 2 *"})
    bridge.fleet.make_schedules_due("acme/parser")
    status = until(lambda: bridge.remote.statuses(bridge.repo.git("rev-parse", "main")))[0]
    assert (status.context, status.state) == ("benchfleet / bench (schedule)", "pending")


def test_a_push_that_regressed_over_several_commits_is_bisected_and_the_culprit_is_told(new_bridge):
    bridge = new_bridge()
    bridge.github.allow_pushes()
    bridge.prepare(triggers={"push": None}, bisect=True, gate={"notify": ["keeper"]})
    bridge.repo.git("checkout", "--quiet", "main")
    before, culprit, after = (
        bridge.repo.commit({"values": values(parse=each, render=200)}) for each in (100, 150, 150)
    )
    bridge.fleet.start_agent("box")
    bridge.send(bridge.remote.push("main", after))

    [comment] = until(lambda: bridge.remote.commit_comments(culprit))
    assert comment.body.startswith("### `bench`: This commit made `parse` worse.")
    assert "\n@keeper\n" in comment.body
    bridge.settle()
    assert not bridge.remote.statuses(culprit) + bridge.remote.commit_comments(before)
