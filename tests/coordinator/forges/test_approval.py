"""Forks, approval, and commands in comments."""

import pytest

from benchfleet_coordinator.forges.github import commands
from benchfleet_shared.errors import InputError
from tests.support.repos import suite_file


def test_nothing_of_a_fork_runs_until_that_very_commit_is_approved(bridge, tmp_path):
    hub = bridge()
    own_rules = suite_file(
        build=f"touch {tmp_path}/ran", triggers={"pull-request": {"approval": "never"}}
    )
    first = hub.prepare(head={".benchfleet.yml": own_rules})
    hub.fleet.start_agent("box", "--allow-untrusted")
    hub.send(hub.remote.open_pull(first, fork=True))
    assert f"`/benchmark approve {first}`" in hub.report("approval").body
    assert "write permission" in hub.say(f"/benchmark approve {first}", login="outsider")

    hub.fleet.ctl("runs", "cancel", hub.runs()[0].id)
    hub.fleet.ctl("runs", "retry", hub.runs()[0].id)
    assert hub.states() == ["cancelled", "awaiting_approval"]
    assert not (tmp_path / "ran").exists()

    hub.say(f"/benchmark approve {first}")
    hub.report("regressed")
    assert hub.remote.reactions(hub.last_comment_id) == ["eyes"]
    assert (hub.runs()[-1].approved_by, hub.runs()[-1].trusted) == ("maintainer", False)

    second = hub.repo.commit()
    hub.send(hub.remote.push_to_pull(1, second))
    hub.say(f"/benchmark approve {first}")
    assert f"newest commit, which is {second}" in hub.reply()
    assert hub.states()[-1] == "awaiting_approval"


def test_the_checks_button_and_benchctl_approve_too(bridge):
    hub = bridge(app=True)
    sha = hub.prepare(triggers={"pull-request": {"approval": "always"}})
    hub.send(hub.remote.open_pull(sha))
    hub.report("approval")
    [check] = hub.remote.check_runs(sha)
    assert check.conclusion == "action_required"
    hub.send(hub.remote.press_button(check, "approve", by="outsider"))
    assert hub.states() == ["awaiting_approval"]
    hub.send(hub.remote.press_button(check, "approve"))
    assert hub.states() == ["queued"]

    hub.send(hub.remote.push_to_pull(1, hub.repo.commit()))
    assert "is cancelled" in hub.send(hub.remote.press_button(check, "approve"))
    assert hub.states() == ["cancelled", "awaiting_approval"]
    hub.fleet.start_agent("box")
    assert hub.fleet.ctl("runs", "approve", hub.runs()[-1].id, "--wait").code == 1
    hub.fleet.ctl("runs", "approve", hub.runs()[-1].id).refused(2, "no approval")
    hub.report("regressed")
    assert {each.status for each in hub.remote.check_runs()} == {"completed"}


def test_an_approved_fork_still_needs_an_agent_that_opted_in(bridge):
    hub = bridge()
    hub.fleet.start_agent("careful")
    hub.send(
        hub.remote.open_pull(
            hub.prepare(triggers={"pull-request": {"approval": "never"}}), fork=True
        )
    )
    assert "allow-untrusted" in hub.report("Queued").body
    assert hub.states() == ["queued"]


def test_a_bare_command_on_a_fork_runs_only_a_commit_that_we_had_seen_before_it(bridge):
    hub = bridge()
    hub.send(hub.remote.open_pull(hub.prepare(), fork=True))

    slipped_in = hub.repo.commit()
    push = hub.remote.push_to_pull(1, slipped_in)
    hub.say("/benchmark")
    assert f"approve {slipped_in}" in hub.reply()

    hub.send(push)
    for command in ("/benchmark", f"/benchmark approve {slipped_in[:7]}"):
        hub.say(command, seconds_later=-60)
        assert "may be newer than your comment" in hub.reply()
    assert "queued" not in hub.states()

    hub.say("/benchmark")
    assert (hub.states()[-1], hub.runs()[-1].head.sha) == ("queued", slipped_in)
    assert hub.states().count("awaiting_approval") == 0


def test_approval_of_a_full_sha_may_overtake_the_pull_requests_own_event(bridge):
    hub = bridge()
    sha = hub.prepare()
    opened = hub.remote.open_pull(sha, fork=True)
    hub.say(f"/benchmark approve {sha}")
    hub.send(opened)
    assert hub.states() == ["queued"]


def test_an_allow_list_takes_the_place_of_write_permission(bridge):
    hub = bridge()
    triggers = {"comment": {"command": "/runbenchmark", "allow": ["Tester"]}}
    hub.send(
        hub.remote.open_pull(hub.prepare(triggers=triggers, inputs={"warmup": "5", "note": ""}))
    )
    assert "`allow`" in hub.say("/runbenchmark")
    assert "no suite answers" in hub.say("/benchmark", login="tester")
    assert not hub.runs()

    hub.say('Let us see.\r\n\r\n/runbenchmark bench warmup=9 note="a b; $(c)"\r\n', login="tester")
    assert dict(hub.runs()[0].inputs) == {"warmup": "9", "note": "a b; $(c)"}
    hub.say("/runbenchmark", login="tester")
    assert hub.states() == ["cancelled", "queued"]
    hub.say("/runbenchmark cancel", login="tester")
    assert hub.states() == ["cancelled", "cancelled"]
    hub.say("/runbenchmark help", login="tester")
    assert "`/runbenchmark bench note=… warmup=5`" in hub.reply()


def test_only_a_maintainers_mistake_gets_a_reply_and_bots_edits_and_quotes_get_nothing(bridge):
    hub = bridge()
    hub.send(hub.remote.open_pull(hub.prepare(triggers=["comment"])))
    hub.remote.set_permission("helper[bot]", "write")
    hub.remote.set_permission("triager", "read")

    hub.say("/benchmark bnech", login="triager")
    hub.say("/benchmark", login="helper[bot]")
    hub.say("> /benchmark\n\nWhat does that do?")
    hub.send(hub.remote.edit_comment(hub.last_comment_id, "/benchmark"))
    hub.say("/benchmark", number=99)
    hub.settle()
    assert (hub.runs(), hub.ours()) == ([], [])

    hub.say("/benchmark bnech")
    assert "did you mean 'bench'" in hub.reply()
    assert hub.remote.reactions(hub.last_comment_id) == []
    hub.say("/benchmark @everyone=1")
    assert "@everyone" not in hub.reply()


@pytest.mark.parametrize(
    "body",
    [
        "> /benchmark",
        "> quoted\n/benchmark",
        "```\n/benchmark\n```",
        "    /benchmark",
        "`/benchmark`",
        "<!--\n/benchmark\n-->",
        "try /benchmark",
        "- /benchmark",
        "/benchmark/results is the folder",
    ],
)
def test_a_command_that_is_only_mentioned_is_none(body):
    assert commands.command_lines(body) == []


@pytest.mark.parametrize(
    "arguments", ["approve", "approve main", "cancel all", "a b", "x='open", "--mode duet"]
)
def test_a_malformed_command_is_a_mistake(arguments):
    with pytest.raises(InputError):
        commands.parse_command(arguments)


def test_a_command_takes_patterns_among_its_inputs():
    command = commands.parse_command("--bench 'a b' speed --bench=c* size=1")
    assert command == commands.Start("speed", {"size": "1"}, ("a b", "c*"))


def test_a_new_suite_does_not_get_round_approval_and_approving_twice_is_harmless(bridge):
    hub = bridge()
    with_new = {".benchfleet.yml": "suites: {bench: {run: a}, extra: {run: b}}"}
    sha = hub.prepare(head=with_new, triggers={"pull-request": {"approval": "always"}})
    hub.send(hub.remote.open_pull(sha))
    assert hub.states() == ["awaiting_approval"] * 2
    for _ in range(2):
        hub.say(f"/benchmark approve {sha}")
        assert hub.states() == ["queued"] * 2


def test_a_command_that_arrives_after_a_later_cancel_starts_nothing(bridge):
    hub = bridge()
    hub.send(hub.remote.open_pull(hub.prepare(triggers=["comment"])))
    late = hub.remote.comment_on(1, "maintainer", "/benchmark")
    hub.say("/benchmark cancel")
    assert "later comment" in hub.send(late)
    assert not hub.runs()
