"""Finding runs, taking their data, and what their pages say after each action."""

import csv
import io
import json
import re
import signal

from benchctl.csv_files.samples import read_samples
from benchfleet_shared.model.run_verdicts import RunVerdict
from tests.coordinator.web.visiting import (
    asks_to_sign_in,
    cancel,
    job_url,
    revoke,
    set_public,
    words,
)
from tests.support.programs import until
from tests.support.repos import ONCE, values

ABSENT = {"labels": ["absent"]}


def form_fields(visitor, address):
    hidden = r'<input type="hidden" name="([\w-]+)" value="([^"]*)"'
    return dict(re.findall(hidden, visitor.get(address).text))


def test_a_run_is_found_by_its_verdict_and_its_data_is_downloaded(fleet, visit, repo):
    sides = {
        side: {"values": f"=1+1 {slow}\na,b 200\n"} for side, slow in [("base", 100), ("head", 150)]
    }
    run = fleet.wait(fleet.submit(repo.with_change(**sides)))
    name, visitor, page = run.repository, visit("read"), f"/runs/{run.id}"

    def found():
        listed = (each for each in RunVerdict if fleet.client.runs(repository=name, verdict=each))
        return set(listed)

    assert found() == {"gate-failed", "regressed"}
    assert page in visitor.links(f"/repos/{name}?verdict=regressed")
    assert page not in visitor.links(f"/repos/{name}?verdict=improved")
    assert page not in visitor.links(f"/repos/{name}?state=succeeded")
    assert run.id in fleet.ctl("runs", "list", "--repo", name, "--verdict", "gate-failed").stdout
    bearer = {"Authorization": f"Bearer {fleet.token}"}
    for verdict, count in [("regressed", 1), ("unchanged", 0)]:
        answer = visitor.get(f"/api/v1/runs?repository={name}&verdict={verdict}", headers=bearer)
        assert len(answer.json()["items"]) == count
    fleet.client.accept(run.id, "@meant")
    assert found() == {"regressed"}
    assert page in visitor.links(f"/repos/{name}?state=succeeded")

    files = [each for each in visitor.links(page) if each.endswith((".csv", ".json"))]
    assert all(asks_to_sign_in(visit().get(each)) for each in files)
    set_public(fleet, name)
    table, results, samples, rounds = (visit().get(each).text for each in files)
    slow, same = csv.DictReader(io.StringIO(table))
    assert (slow["benchmark"], slow["accepted"], same["benchmark"]) == ("'=1+1", "'@meant", "a,b")
    assert round(float(slow["change"]), 1) == 0.5
    [job] = json.loads(results)["jobs"]
    assert (job["agent"], job["benchmarks"][0]["name"]) == ("an agent", "=1+1")
    assert {each.benchmark for each in read_samples(samples.encode(), "")} == {"=1+1", "a,b"}
    assert len(json.loads(rounds)) == job["rounds"]
    set_public(fleet, name, False)


def test_rows_are_filtered_and_sorted(fleet, visit, repo):
    base = {"values": values(case10=100, case9=300, other=200)}
    head = {"values": values(case10=150, case9=150, other=200, new=900)}
    run, visitor = fleet.wait(fleet.submit(repo.with_change(base, head))), visit("read")
    for query, names in {
        "q=CASE": "case10 case9",
        "q=1+case": "case10",
        "q=absent": "",
        "verdict=improved": "case9",
        "verdict=&sort=name": "case9 case10 new other",
        "sort=worse": "case10 other case9 new",
        "sort=better": "case9 other case10 new",
        "sort=value&q=new": "new",
    }.items():
        page = visitor.get(f"/runs/{run.id}?{query}").raise_for_status().text
        assert re.findall(r"/benchmark\?name=(\w+)", page) == names.split(), query
    assert visitor.get(f"/runs/{run.id}?sort=size").status_code == 400
    assert visitor.get(f"{job_url(run)}/benchmark?name=absent").status_code == 404


def test_a_form_that_is_sent_twice_makes_one_run_and_a_retry_links_both_ways(fleet, visit, repo):
    name, visitor = fleet.add(repo.with_change(runs_on=ABSENT)), visit("submit")

    def send_twice(page, action, **entries):
        form = form_fields(visitor, page) | entries
        [address] = {visitor.post(action, data=form).headers["location"] for _ in range(2)}
        assert "stuck" in visitor.read(f"/repos/{name}")
        cancel(fleet, address.removeprefix("/runs/"))
        return address

    start = f"/repos/{name}/-/start"
    first = send_twice(start, start, head="change")
    retries = [send_twice(first, f"{first}/retry") for _ in range(2)]
    assert len(fleet.client.runs(repository=name)) == 3
    assert set(retries) < set(visitor.links(first))
    assert first in visitor.links(retries[1])
    assert "stuck" not in visitor.read(f"/repos/{name}?state=cancelled").replace(name, "")


def test_the_start_form_is_prefilled_and_outlasts_a_mistyped_head(fleet, visit, repo):
    repo.with_change(inputs={"kernel": {"required": True}}, measure=ONCE)
    address, visitor = f"/repos/{fleet.add(repo)}/-/start", visit("submit")

    page = visitor.get(f"{address}?base=main&head=change&suite=bench").text
    for each in ('"base" value="main"', '"head" value="change"', 'value="bench" checked'):
        assert each in page
    assert "has no suite 'old'" in visitor.read(f"{address}?suite=old")
    mistyped = words(visitor.send_form(address, {"head": "chnage"}))
    assert "did you mean" in mistyped
    assert "as on main bench kernel required" in mistyped
    assert "is required; fill it in below" in words(visitor.send_form(address, {"head": "change"}))


def test_an_ended_login_says_so_and_leads_back_to_the_page_with_its_query(fleet, visit):
    visitor, address = visit("read"), "/queue?line=any&page=2"
    revoke(fleet, visitor.token)
    sign_in = visitor.get(address).headers["location"]
    assert "Signed out" in visitor.read(sign_in)
    form = form_fields(visitor, sign_in) | {"token": fleet.token}
    assert form["next"] == address.replace("&", "&amp;")


def test_a_running_job_is_cancelling_until_it_stops_and_then_names_who_asked(
    new_fleet, visit, repo, latch
):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    agent, visitor = fleet.start_agent("box"), visit("submit", fleet)
    run_id = fleet.submit(repo.with_change(build=f"echo begun; {latch.script}"))
    until(lambda: "begun" in fleet.log(run_id))
    agent.signal(signal.SIGSTOP)
    try:
        visitor.send_form(f"/runs/{run_id}/cancel")
        page, listing = visitor.read(f"/runs/{run_id}"), visitor.read("/")
    finally:
        agent.signal(signal.SIGCONT)
    assert ("Cancelling…" in page, "Cancel the run" in page) == (True, False)
    assert "cancelling" in listing
    fleet.wait(run_id)
    page = visitor.read(f"/runs/{run_id}")
    assert re.search(r"Cancelled by ?a submit", page)
    assert ("Stopped on request." in page, "Failed" in page) == (True, False)
