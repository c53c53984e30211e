"""What the pages say and do without a script."""

import html
import re

from benchctl.client.history import SeriesQuery
from benchfleet_shared.v1 import control_pb2 as pb
from tests.coordinator.web.visiting import cancel, import_series, job_url, words
from tests.support.programs import until
from tests.support.repos import ONCE, values


def test_a_runs_page_has_its_verdicts_charts_and_log(visit, measured):
    page = visit("read").read(f"/runs/{measured.id[:10]}")
    assert "1 regressed, 1 unchanged. The gate fails." in page
    assert re.search(r"<i>parse</i>\s*trend\s*100 ns\s*150 ns\s*\+50.0%", page)
    for part in (
        "Changes",
        "Round by round",
        "The machine during the job",
        "Artifacts",
        "<i>built</i>",
    ):
        assert part in page


def test_every_link_of_a_repository_leads_somewhere_and_users_text_stays_text(visit, measured):
    visitor, seen, waiting = visit("submit"), set(), [f"/repos/{measured.repository}"]
    while waiting:
        seen.add(address := waiting.pop())
        answer = visitor.get(address).raise_for_status()
        if "text/html" in answer.headers["content-type"]:
            assert "<i>" not in answer.text, address
            assert not re.search(r"<script>|<style| style=| on\w+=", answer.text), address
            waiting += set(visitor.links(address)) - seen - {"/", "/queue", "/agents", *waiting}
    assert len(seen) > 15


def test_an_artifact_is_a_download_whatever_it_holds(visit, measured):
    visitor = visit("read")
    [address] = [each for each in visitor.links(job_url(measured)) if "/artifacts/head/" in each]
    answer = visitor.get(address)
    assert answer.text == "<script>alert(1)</script>\n"
    assert answer.headers["content-type"] == "application/octet-stream"
    assert answer.headers["content-disposition"].startswith("attachment; ")
    assert answer.headers["x-content-type-options"] == "nosniff"
    assert "sandbox" in answer.headers["content-security-policy"]
    assert visitor.get(f"{job_url(measured)}/artifacts/").status_code == 404


def test_each_cell_has_a_page_and_a_log_and_the_scoreboard_marks_the_failed_one(visit, matrix):
    visitor = visit("read")
    assert "Could not measure 1 of 2 cells." in visitor.read(f"/runs/{matrix.id}")
    assert "failed at the build step" in visitor.read(job_url(matrix, 1))
    logs = [visitor.get(f"{job_url(matrix, index)}/log.txt").text for index in (0, 1)]
    assert [re.findall(r"cell \w", each) for each in logs] == [["cell a"], ["cell b"]]
    board = visitor.read(f"/repos/{matrix.repository}/-/scoreboard")
    assert "kind=b: failed in the latest run, so its figures come from an earlier run." in board
    assert "2 cells" not in visitor.read(f"/repos/{matrix.repository}?state=queued")
    assert "1 cell failed, 1 succeeded" in visitor.read(f"/repos/{matrix.repository}?state=failed")


def test_a_scoreboard_says_which_commit_and_inputs_it_is_of(fleet, visit, repo):
    repo.with_change(sides="head", measure=ONCE, inputs={"size": "large"})
    run = fleet.wait(fleet.submit(repo, head="main", inputs={"size": "tiny"}))
    board = visit("read").read(f"/repos/{run.repository}/-/scoreboard")
    assert f"at {run.head.sha[:10]} with size=tiny" in board


def test_a_runs_page_keeps_itself_current_until_the_run_is_published(new_fleet, visit, repo):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    fleet.start_agent("box")
    repo.with_change(sides="head", measure=ONCE, publish={"hub": "acme/parser"})
    run, visitor = fleet.wait(fleet.submit(repo, head="main")), visit("read", fleet)

    def shown():
        page = visitor.get(f"/runs/{run.id}")
        return re.search(r"acme/parser: ([\w ]+)", words(page))[1], 'id="live"' in page.text

    # Without its secret, it never leaves the coordinator.
    assert shown() == ("pending", True)
    fleet.sql("UPDATE outbox SET wanted_at = '2020-01-01 00:00:00.000000'")
    until(lambda: shown() == ("given up", False))


def test_the_rounds_and_scores_of_many_benchmarks_are_paged(fleet, visit, repo):
    many = {"values": values(**{f"case{n}": 100 for n in range(210)})}
    run = fleet.wait(fleet.submit(repo.with_change(base=many, head=many, measure=ONCE)))
    visitor, board = visit("read"), f"/repos/{run.repository}/-/scoreboard"
    assert "186 more benchmarks" in visitor.read(f"/runs/{run.id}")
    assert visitor.get(f"/runs/{run.id}?page=9").text.count("<figcaption><strong>case") == 18
    assert f"{board}?page=2" in visitor.links(board)
    assert len(re.findall(r"case\d+", visitor.read(f"{board}?page=2"))) == 10


def test_trends_are_searched_and_a_long_one_is_paged(fleet, visit, repo):
    name, visitor = fleet.add(repo.with_change()), visit("read")
    assert "No history yet" in visitor.read(f"/repos/{name}/-/trends")
    assert "No scoreboard yet" in visitor.read(f"/repos/{name}/-/scoreboard")
    series = import_series(fleet, name, "sort[10]", [1] * 1000 + [2] * 30)
    import_series(fleet, name, "other", [-1e308, 1e308])

    found = visitor.read(f"/repos/{name}/-/trends?benchmark=RT[1")
    assert "1 series" in found
    assert "regressed +100% 2020-10-25 2 s" in found
    assert "other" in visitor.read(f"/repos/{name}/-/trends")
    import_series(fleet, name, "zip", [1] * 100 + [3] * 1000)
    everything = visitor.read(f"/repos/{name}/-/trends")
    assert everything.index("+200") < everything.index("+100") < everything.index("other")
    assert "zip" in visitor.read(f"/repos/{name}").partition("What got slower lately")[2]
    [old] = fleet.client.series(SeriesQuery(name, benchmark="zip")).series
    assert "+200" in visitor.read(f"/series/{old.id}").partition("Among the other points")[2]
    assert "No series matches" in visitor.read(f"/repos/{name}/-/trends?suite=none")
    assert "host went from rack-1 to rack-9" in visitor.read(f"/series/{series}")
    assert f"/series/{series}?page=2" in visitor.links(f"/series/{series}")
    assert "10 earlier points" in visitor.read(f"/series/{series}?page=2")
    assert "No points this far back" in visitor.read(f"/series/{series}?page=3")


def test_the_queue_says_what_each_job_waits_for(fleet, visit, repo):
    repo.with_change(matrix={"n": list(range(120))}, runs_on={"labels": ["absent"]})
    run, visitor = fleet.client.run(fleet.submit(repo)), visit("read")

    page = visitor.read("/queue")
    assert f"120 jobs of {run.repository} label absent Stuck. Needs an agent that has" in page
    assert "And 110 more" in page
    [line] = [each for each in visitor.links("/queue") if "line=" in each]
    jobs = [each for each in visitor.links(f"{line}&page=2") if "/jobs/" in each]
    assert jobs == [job_url(run, index) for index in range(100, 120)]
    cancel(fleet, run.id)
    assert run.repository not in visitor.read("/queue")


def test_a_run_is_approved_cancelled_and_retried(fleet, visit, repo):
    first, visitor = fleet.submit(repo.with_change(runs_on={"labels": ["absent"]})), visit("submit")
    cancel(fleet, first)
    # As a fork's is, without a GitHub to send it.
    fleet.sql("UPDATE runs SET needs_approval = true WHERE id = :id", id=first)

    address = visitor.send_form(f"/runs/{first}/retry").headers["location"]
    second = address.removeprefix("/runs/")
    assert "Approve " in visitor.read(address)
    assert "Waiting for approval" in visitor.read("/queue")
    assert visitor.send_form(f"{address}/approve").headers["location"] == address
    assert fleet.client.run(second).approved_by.startswith("a submit (token ")
    again = visitor.send_form(f"{address}/approve")
    assert (again.status_code, "needs no approval" in words(again)) == (409, True)
    visitor.send_form(f"{address}/cancel")
    assert fleet.client.run(second).state == pb.STATE_CANCELLED


def test_a_refused_form_names_the_cause_and_keeps_what_was_typed(fleet, visit, repo):
    inputs = {"kernel": {"required": True, "pattern": r"\w+"}, "warmup": "5"}
    name, visitor = fleet.add(repo.with_change(inputs=inputs, measure=ONCE)), visit("submit")
    address = f"/repos/{name}/-/start"
    good = {"head": "change", "base": "main", "suite": "bench", "bench/kernel": "relu"}
    for wrong, cause in [
        ({"bench/kernel": '"><i>'}, "give a value that matches"),
        ({"bench/kernel": ""}, "is required"),
        ({"bench/gone": "1"}, "has no input 'gone'"),
        ({"head": "chnage"}, "did you mean"),
        ({"head": "--help"}, "has no branch, tag or commit"),
        ({"head": ""}, "Head is empty"),
    ]:
        answer = visitor.send_form(address, good | wrong)
        assert answer.is_client_error
        assert cause in words(answer)
        for field, value in (good | wrong).items():
            kept = re.search(rf'name="{field}" value="([^"]*)"', answer.text)[1]
            assert html.unescape(kept) == value or not value
    assert "is not a valid git ref" in words(visitor.send_form(address, good | {"head": "a\0"}))
    assert visitor.send_form(address, good | {"reload": "yes"}).status_code == 200
    assert not fleet.client.runs(repository=name)

    started = visitor.send_form(address, good | {"bench/warmup": ""}).headers["location"]
    run = fleet.wait(started.removeprefix("/runs/"))
    assert (run.inputs, run.submitted_by) == ({"kernel": "relu", "warmup": "5"}, "a submit")


def test_errors_are_pages_with_a_cause_and_a_remedy(visit, measured):
    visitor = visit("read")
    for address, status, text in [
        ("/nowhere", 404, "check its spelling"),
        ("/runs/zzz", 404, "No run has the id 'zzz'"),
        ("/series/zzz", 404, "see the repository's trends"),
        (f"/repos/{measured.repository}x", 404, "did you mean"),
        (f"/repos/{measured.repository}/-/scoreboard?suite=x", 404, "choose another"),
        (f"/repos/{measured.repository}/-/start", 403, "--role submit"),
        ("/?page=0", 400, "bad page"),
        (f"{job_url(measured)}/log?after={1 << 70}", 400, "bad after"),
    ]:
        answer = visitor.get(address)
        assert (answer.status_code, "Sign out" in answer.text) == (status, True), address
        assert text in words(answer)
