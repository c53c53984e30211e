"""Forks, approval, and commands in comments."""

import pytest

from benchfleet_coordinator.forges import commands
from benchfleet_shared.errors import InputError
from tests.support.repos import suite_file


def test_nothing_of_a_fork_runs_until_that_very_commit_is_approved(new_bridge, tmp_path):
    bridge = new_bridge()
    own_rules = suite_file(
        build=f"touch {tmp_path}/ran", triggers={"pull-request": {"approval": "never"}}
    )
    first = bridge.prepare(head={".benchfleet.yml": own_rules})
    bridge.fleet.start_agent("box", "--allow-untrusted")
    bridge.send(bridge.remote.open_pull(first, fork=True))
    assert f"`/benchmark approve {first}`" in bridge.report("approval").body
    assert "write permission" in bridge.say(f"/benchmark approve {first}", login="outsider")

    bridge.fleet.ctl("runs", "cancel", bridge.runs()[0].id)
    bridge.fleet.ctl("runs", "retry", bridge.runs()[0].id)
    assert bridge.states() == ["cancelled", "awaiting_approval"]
    assert not (tmp_path / "ran").exists()

    bridge.say(f"/benchmark approve {first}")
    bridge.report("regressed")
    assert bridge.remote.reactions(bridge.last_comment_id) == ["eyes"]
    assert (bridge.runs()[-1].approved_by, bridge.runs()[-1].trusted) == ("maintainer", False)

    second = bridge.repo.commit()
    bridge.send(bridge.remote.push_to_pull(1, second))
    bridge.say(f"/benchmark approve {first}")
    assert f"newest commit, which is {second}" in bridge.reply()
    assert bridge.states()[-1] == "awaiting_approval"


def test_the_checks_button_and_benchctl_approve_too(new_bridge):
    bridge = new_bridge(app=True)
    sha = bridge.prepare(triggers={"pull-request": {"approval": "always"}})
    bridge.send(bridge.remote.open_pull(sha))
    bridge.report("approval")
    [check] = bridge.remote.check_runs(sha)
    assert check.conclusion == "action_required"
    bridge.send(bridge.remote.press_button(check, "approve", by="outsider"))
    assert bridge.states() == ["awaiting_approval"]
    bridge.send(bridge.remote.press_button(check, "approve"))
    assert bridge.states() == ["queued"]

    bridge.send(bridge.remote.push_to_pull(1, bridge.repo.commit()))
    assert "is cancelled" in bridge.send(bridge.remote.press_button(check, "approve"))
    assert bridge.states() == ["cancelled", "awaiting_approval"]
    bridge.fleet.start_agent("box")
    assert bridge.fleet.ctl("runs", "approve", bridge.runs()[-1].id, "--wait").code == 1
    bridge.fleet.ctl("runs", "approve", bridge.runs()[-1].id).refused(2, "no approval")
    bridge.report("regressed")
    assert {each.status for each in bridge.remote.check_runs()} == {"completed"}


def test_an_approved_fork_still_needs_an_agent_that_opted_in(new_bridge):
    bridge = new_bridge()
    bridge.fleet.start_agent("careful")
    bridge.send(
        bridge.remote.open_pull(
            bridge.prepare(triggers={"pull-request": {"approval": "never"}}), fork=True
        )
    )
    assert "allow-untrusted" in bridge.report("Queued").body
    assert bridge.states() == ["queued"]


def test_a_bare_command_on_a_fork_runs_only_a_commit_that_we_had_seen_before_it(new_bridge):
    bridge = new_bridge()
    bridge.send(bridge.remote.open_pull(bridge.prepare(), fork=True))

    slipped_in = bridge.repo.commit()
    push = bridge.remote.push_to_pull(1, slipped_in)
    bridge.say("/benchmark")
    assert f"approve {slipped_in}" in bridge.reply()

    bridge.send(push)
    for command in ("/benchmark", f"/benchmark approve {slipped_in[:7]}"):
        bridge.say(command, seconds_later=-60)
        assert "may be newer than your comment" in bridge.reply()
    assert "queued" not in bridge.states()

    bridge.say("/benchmark")
    assert (bridge.states()[-1], bridge.runs()[-1].head.sha) == ("queued", slipped_in)
    assert bridge.states().count("awaiting_approval") == 0


def test_approval_of_a_full_sha_may_overtake_the_pull_requests_own_event(new_bridge):
    bridge = new_bridge()
    sha = bridge.prepare()
    opened = bridge.remote.open_pull(sha, fork=True)
    bridge.say(f"/benchmark approve {sha}")
    bridge.send(opened)
    assert bridge.states() == ["queued"]


def test_an_allow_list_takes_the_place_of_write_permission(new_bridge):
    bridge = new_bridge()
    triggers = {"comment": {"command": "/runbenchmark", "allow": ["Tester"]}}
    bridge.send(
        bridge.remote.open_pull(
            bridge.prepare(triggers=triggers, inputs={"warmup": "5", "note": ""})
        )
    )
    assert "`allow`" in bridge.say("/runbenchmark")
    assert "no suite answers" in bridge.say("/benchmark", login="tester")
    assert not bridge.runs()

    bridge.say(
        'Let us see.\r\n\r\n/runbenchmark bench warmup=9 note="a b; $(c)"\r\n', login="tester"
    )
    assert dict(bridge.runs()[0].inputs) == {"warmup": "9", "note": "a b; $(c)"}
    bridge.say("/runbenchmark", login="tester")
    assert bridge.states() == ["cancelled", "queued"]
    bridge.say("/runbenchmark cancel", login="tester")
    assert bridge.states() == ["cancelled", "cancelled"]
    bridge.say("/runbenchmark help", login="tester")
    reply = bridge.reply()
    assert "`/runbenchmark bench note=… warmup=5`" in reply
    assert "every suite" in reply


def test_only_a_maintainers_mistake_gets_a_reply_and_bots_edits_and_quotes_get_nothing(new_bridge):
    bridge = new_bridge()
    bridge.send(bridge.remote.open_pull(bridge.prepare(triggers=["comment"])))
    bridge.remote.set_permission("helper[bot]", "write")
    bridge.remote.set_permission("triager", "read")

    bridge.say("/benchmark bnech", login="triager")
    bridge.say("/benchmark", login="helper[bot]")
    bridge.say("> /benchmark\n\nWhat does that do?")
    bridge.send(bridge.remote.edit_comment(bridge.last_comment_id, "/benchmark"))
    bridge.say("/benchmark", number=99)
    bridge.settle()
    assert (bridge.runs(), bridge.ours()) == ([], [])

    bridge.say("/benchmark bnech")
    assert "did you mean 'bench'" in bridge.reply()
    assert bridge.remote.reactions(bridge.last_comment_id) == []
    bridge.say("/benchmark @everyone=1")
    assert "@everyone" not in bridge.reply()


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
    assert command == commands.StartCommand("speed", {"size": "1"}, ("a b", "c*"))


def test_a_new_suite_does_not_get_round_approval_and_approving_twice_is_harmless(new_bridge):
    bridge = new_bridge()
    with_new = {".benchfleet.yml": "suites: {bench: {run: a}, extra: {run: b}}"}
    sha = bridge.prepare(head=with_new, triggers={"pull-request": {"approval": "always"}})
    bridge.send(bridge.remote.open_pull(sha))
    assert bridge.states() == ["awaiting_approval"] * 2
    for _ in range(2):
        bridge.say(f"/benchmark approve {sha}")
        assert bridge.states() == ["queued"] * 2


def test_a_command_that_arrives_after_a_later_cancel_starts_nothing(new_bridge):
    bridge = new_bridge()
    bridge.send(bridge.remote.open_pull(bridge.prepare(triggers=["comment"])))
    late = bridge.remote.comment_on(1, "maintainer", "/benchmark")
    bridge.say("/benchmark cancel")
    assert "later comment" in bridge.send(late)
    assert not bridge.runs()
