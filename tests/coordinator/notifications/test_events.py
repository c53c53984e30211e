"""Which events give a message, with a real coordinator and agent."""

import re

import pytest

from benchctl.client.history import SeriesQuery
from benchfleet_shared.v1.history_pb2 import Record
from tests.support.junit import junit
from tests.support.repos import suite_file, values
from tests.support.waiting import until

CHAT = {"secret": "CHAT"}


@pytest.fixture
def connect(fleet, repo, webhook):
    """Registers the repository with the webhook as its secret CHAT, and returns its name."""

    def add(to=fleet):
        name = to.add(repo)
        to.set_secret(name, "CHAT", f"{webhook.url}/hook/private-part")
        return name

    return add


def measure(fleet, name, head="main"):
    """Runs it, and waits until all that it causes has been sent."""
    run = fleet.wait(fleet.submit(name, head=head))
    settle(fleet, name)
    return run


def settle(fleet, name):
    until(lambda: not any(each.repository == name for each in fleet.client.outbox()))


def test_a_regression_gives_one_message_that_a_retry_does_not_repeat(fleet, repo, connect, webhook):
    repo.with_history(100, 150, notify=[CHAT, CHAT | {"on": "regression"}])
    name = connect()
    run = measure(fleet, name)
    fleet.wait(fleet.client.retry(run.id).id)
    settle(fleet, name)

    [message] = webhook.messages()
    assert (message["title"], message["type"]) == (
        f"1 regression in {name} (bench) on main",
        "failure",
    )
    assert message["message"].startswith("parse +50.0%, from 100 ns to 150 ns\n")


def test_a_newly_failing_test_is_named(fleet, repo, connect, webhook):
    repo.write({".benchfleet.yml": suite_file(run="cat junit.xml", notify=CHAT)})
    repo.commit({"junit.xml": junit(passed=["a"], failed=["b"])})
    repo.commit({"junit.xml": junit(passed=["b"], failed=["a"])})
    measure(fleet, connect())
    [message] = webhook.messages()
    assert message["message"].startswith("newly failing: Case::a\n")


def test_a_failure_is_sent_again_only_after_a_run_without_it(fleet, repo, connect, webhook):
    repo.with_history(100, None, notify=CHAT | {"on": ["failure"]})
    name = connect()
    measure(fleet, name)
    repo.commit()
    measure(fleet, name)
    assert ["`build` exited with 1 on head" in e["message"] for e in webhook.messages()] == [True]

    repo.commit({"broken": "", "values": values(parse=100)})
    measure(fleet, name)  # Its base is still broken.
    repo.commit({"values": values(parse=150)})
    measure(fleet, name)
    assert len(webhook.messages()) == 1
    repo.commit({"broken": "yes"})
    measure(fleet, name)
    assert len(webhook.messages()) == 2


def test_a_change_can_neither_send_elsewhere_nor_read_the_address(fleet, repo, connect, webhook):
    stealing = suite_file(
        build='echo "address: ${CHAT:-none}"', secrets=["CHAT"], notify={"secret": "OTHER"}
    )
    repo.with_change(head={".benchfleet.yml": stealing}, notify=CHAT | {"branches": "main"})
    name = connect()
    fleet.set_secret(name, "OTHER", f"{webhook.url}/other")
    run = measure(fleet, name, "change")
    assert "address: none" in fleet.log(run.id)
    assert "No job gets CHAT" in run.caveats[0]
    assert webhook.requests == []

    repo.git("checkout", "--quiet", "main")
    repo.commit({".benchfleet.yml": "suites: ["})
    assert "address: none" in fleet.log(measure(fleet, name, "change").id)


def test_a_step_is_sent_once_however_many_points_follow_it(fleet, repo, connect, webhook):
    repo.with_history(130, sides="head", notify=CHAT | {"on": "step"})
    name = connect()
    measure(fleet, name)
    [series] = [e for e in fleet.client.series(SeriesQuery(name)).series if e.benchmark == "parse"]
    series.ClearField("latest")
    past = [
        Record(
            series=series,
            point={"value": value + 1e-10 * (n % 3), "measured_at": {"seconds": 1_600_000_000 + n}},
        )
        for n, value in enumerate([100e-9] * 30 + [130e-9] * 8)
    ]
    fleet.client.import_history(name, past)
    for _ in range(2):
        measure(fleet, name)
    [message] = webhook.messages()
    assert message["title"].startswith("1 new step")
    assert re.match(r"parse stepped \+(29|30)\.\d% at 2020-09-13, from 100", message["message"])


def test_a_bisections_culprit_is_sent(fleet, repo, connect, webhook):
    commits = repo.with_history(100, 100, 150, 150, notify=CHAT)
    name = connect()
    assert fleet.ctl("bisect", commits[0], "main", "--on", name, "--wait").code == 0
    settle(fleet, name)
    [message] = webhook.messages()
    assert message["title"] == f"1 slower commit in {name} (bench)"
    assert message["message"].startswith(f"{commits[2][:10]} (change): parse +50.0%")


def test_a_message_waits_through_an_outage_and_a_kill_and_a_lost_agent_is_sent_once(
    new_fleet, repo, connect, webhook
):
    fleet = new_fleet("--public-url=https://bench.example")
    repo.with_history(100, 150, notify=CHAT)
    name = connect(fleet)
    agents = [fleet.start_agent(each) for each in ("lost", "drained")]
    webhook.status = 503
    run = fleet.wait(fleet.submit(name, head="main"))
    until(lambda: any("503" in each.error for each in fleet.client.outbox()))
    assert "private-part" not in fleet.ctl("outbox").stdout + fleet.coordinator.log

    fleet.client.drain_agent("drained")
    for each in (*agents, fleet.coordinator):
        each.kill()
    webhook.status = 200
    fleet.restart_with("--lease=100ms")
    until(lambda: len(webhook.requests) == 2)
    settle(fleet, name)
    fleet.coordinator.kill()
    fleet.start_coordinator()
    events = "SELECT max(version) FROM outbox WHERE subject = 'agents/'"
    until(lambda: fleet.sql(events) == [(2,)])
    settle(fleet, name)

    missing, regression = sorted(webhook.messages(), key=lambda each: each["title"])
    assert regression["message"].endswith(f"\nhttps://bench.example/runs/{run.id}")
    assert missing["title"] == f"1 missing agent in the fleet of {name}"
    assert missing["message"].startswith("lost was last heard at ")


def test_a_test_message_goes_to_each_address_and_each_mistake_is_named(
    fleet, repo, connect, webhook
):
    repo.with_history(100, notify=[CHAT, {"secret": "UNSET"}])
    name = connect()
    both = fleet.ctl("notify", "test", name)
    both.refused(3, f"`benchctl secrets set {name} UNSET`")
    assert both.stdout == "CHAT: sent, as JSON.\n"
    assert webhook.titles() == [f"A test message for {name}"]

    fleet.set_secret(name, "ODD", "not an address")
    odd = fleet.ctl("notify", "test", name, "ODD", "--json")
    assert "not an address that Apprise knows" in odd.json[0]["error"]
    repo.commit({".benchfleet.yml": suite_file()})
    fleet.ctl("notify", "test", name).refused(2, "has `notify`")
