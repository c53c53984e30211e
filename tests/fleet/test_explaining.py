"""`--explain` and `profile`, with real profilers and with a command of the suite's own."""

import os
import re
import shutil

import pytest

from tests.coordinator.web.visiting import Visitor, url_of
from tests.support.browser import PHONE, draw_charts, overflows, strict_page
from tests.support.programs import BIN, benchctl
from tests.support.repos import suite_file, values
from tests.support.three_functions import PROJECTS

TOOLS = {
    "pytest": ("python", "py-spy"),
    "python": ("python", "py-spy"),
    "go": ("go", "pprof"),
    "google-benchmark": ("perf", "perf"),
    "vitest": ("npm", "Node's profiler"),
}
PATH = f"{BIN}:{os.environ['PATH']}"
ODD_NAME = "<img src=x onerror=alert(1)>|@all"


def folded(lex):
    return f"main (app.py:2);parse (app.py:5);{ODD_NAME} (app.py:9) {lex}\nmain (app.py:2);parse (app.py:6) 8000\n"


def with_stacks(repo, **suite):
    """`parse` is half as slow again, and the file `stacks` puts all of that in one function."""
    suite = {"profile": {"command": "cat stacks"}} | suite
    return repo.with_change(
        {"stacks": folded(2000), "app.py": ""}, {"stacks": folded(7000)}, **suite
    )


@pytest.mark.wait_limit(280)
@pytest.mark.parametrize(
    "name", [pytest.param(e, marks=[pytest.mark.index] * (e == "vitest")) for e in PROJECTS]
)
def test_a_real_profiler_names_the_function_that_was_slowed(name, repo, needs, tmp_path):
    project, (program, profiler) = PROJECTS[name], TOOLS[name]
    needs(shutil.which(program, path=PATH), program)
    suite = suite_file(**project.suite, measure={"mode": "auto", "threshold": "20%"})
    repo.commit({**project.files, **project.source(), ".benchfleet.yml": suite})
    repo.commit(project.source(small=31))

    options = ["--explain", "--json", f"--save={tmp_path}/saved"]
    result = benchctl("compare", "HEAD~", "HEAD", *options, cwd=repo.path, env={"PATH": PATH})

    [row] = [each for each in result.job["benchmarks"] if each["primary"]]
    assert (row["verdict"], row["profile"]["profiler"]) == ("regressed", profiler), row
    first = row["causes"][0]
    lines = project.source()[project.file].splitlines()
    assert (first["function"].split(".")[-1], first["file"]) == ("small", project.file)
    assert "small(" in lines[first["line"] - 1]
    assert first["in_diff"]
    assert not any(each["in_diff"] for each in row["causes"][1:])
    stacks = (tmp_path / "saved" / row["profile"]["head"]).read_text()
    assert "large" in stacks
    assert not any(word in stacks for word in ("benchfleet_", "_pytest", "runN", "tinybench"))


def test_the_suites_command_explains_only_what_changed_and_its_names_stay_text(fleet, repo):
    result = fleet.measure(with_stacks(repo))
    parse, render = result.job["benchmarks"]
    [cause] = parse["causes"]
    assert (cause["function"], cause["file"], cause["line"]) == (ODD_NAME, "app.py", 9)
    assert (cause["base"], cause["head"]) == pytest.approx((20e-9, 70e-9))
    assert "causes" not in render
    assert ODD_NAME in fleet.ctl("runs", "show", result.json["id"]).stdout
    comment = fleet.ctl("runs", "show", result.json["id"], "--markdown").stdout
    assert (
        "| `parse` | `<img src=x onerror=alert(1)>\\|@all` | `app.py:9` | 20 ns | 70 ns | +50 ns |"
        in comment
    )


def test_a_profiler_that_fails_is_a_note_and_changes_nothing_else(fleet, repo):
    run = "bash harness.sh; echo measured > out.txt"
    profile = {"command": "echo profiled > out.txt; sleep 600 & exit 7"}
    result = fleet.measure(repo.with_change(run=run, profile=profile, artifacts=["out.txt"]))
    assert (result.code, result.verdicts["parse"]) == (1, "regressed")
    row = result.job["benchmarks"][0]
    assert (row["causes"], "too few samples" in row["profile"]["note"]) == ([], True)
    assert not any("left processes" in each for each in result.job["caveats"])
    assert b"".join(fleet.client.read_artifact(result.job["id"], "head/out.txt")) == b"measured\n"


def test_a_profiler_that_hangs_is_stopped_before_the_jobs_timeout(fleet, repo):
    quick = {"min-rounds": 12, "max-rounds": 12}
    result = fleet.measure(
        repo.with_change(profile={"command": "sleep 600"}, timeout="20s", measure=quick)
    )
    assert (result.job["state"], result.verdicts["parse"]) == ("succeeded", "regressed")
    assert "ran out of time" in result.job["benchmarks"][0]["profile"]["note"]


def test_a_missing_profiler_is_a_note_with_the_remedy(fleet, repo, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("bash", "mkdir"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    result = fleet.measure(repo.with_change(profile="regressions", env={"PATH": f"{tmp_path}/bin"}))
    assert result.code == 1
    assert "install linux-perf" in result.job["benchmarks"][0]["profile"]["note"]


def test_a_profile_that_names_an_impossible_file_costs_no_verdict(fleet, repo):
    command = r'printf "f ($PWD/a\0b.py:1) 7000\n"'
    result = fleet.measure(repo.with_change(profile={"command": command}))
    assert (result.code, result.job["attempts"]) == (1, 1)


def test_nothing_is_profiled_if_nothing_changed(fleet, repo, tmp_path):
    same = {"values": values(parse=100, render=200)}
    result = fleet.measure(
        repo.with_change(head=same, profile={"command": f"touch {tmp_path}/ran"})
    )
    assert (result.code, (tmp_path / "ran").exists()) == (0, False)


def test_the_flame_graph_searches_and_zooms_offline_and_on_the_runs_page(
    browser, fleet, repo, tmp_path
):
    run_id = fleet.measure(with_stacks(repo)).json["id"]
    benchctl("compare", "main", "change", f"--report={tmp_path}/report", cwd=repo.path)
    with Visitor(fleet) as visitor:
        [link, _] = [
            e for e in visitor.signed_in(fleet.token).links(f"/runs/{run_id}") if ".folded" in e
        ]
        assert "main (app.py);parse (app.py) 24000\n" in visitor.get(link).text
        page = visitor.get(f"/runs/{run_id}").text
        [anchor] = re.findall(r'href="#([^"]*)" aria-label="profile of parse"', page)
        assert f'id="{anchor}"' in page
        [row] = [e for e in visitor.links(f"/runs/{run_id}") if "benchmark?name=parse" in e]
        assert 'class="flame"' in visitor.get(row).text
        cookie = {
            "name": "benchfleet",
            "value": visitor.cookies["benchfleet"],
            "url": url_of(fleet),
        }
    for address in (f"file://{tmp_path}/report/index.html", f"{url_of(fleet)}/runs/{run_id}"):
        with strict_page(browser, viewport=PHONE) as page:
            page.context.add_cookies([cookie])
            page.goto(address)
            draw_charts(page)
            assert not overflows(page)
            assert page.locator("img[src=x]").count() == 0
            box = page.locator('.flame path[aria-label^="<img"]')
            page.get_by_label("Find a function").fill("IMG")
            page.keyboard.press("Enter")
            page.locator('.flame path[aria-label^="<img"][fill="var(--other)"]').wait_for()
            narrow = box.bounding_box()["width"]
            box.click()
            page.wait_for_function(
                "([box, width]) => box.getBBox().width > 2 * width",
                arg=[box.element_handle(), narrow],
            )
    assert len(list((tmp_path / "report").glob("*.folded"))) == 2


@pytest.mark.wait_limit(280)
def test_a_side_that_is_far_faster_is_called_often_enough_to_be_sampled(repo):
    project = PROJECTS["pytest"]
    suite = suite_file(**project.suite, measure={"mode": "auto", "max-rounds": 5})
    repo.commit({**project.files, **project.source(), ".benchfleet.yml": suite})
    repo.commit(project.source(small=1000))
    result = benchctl(
        "compare", "HEAD~", "HEAD", "--explain", "--json", cwd=repo.path, env={"PATH": PATH}
    )
    [row] = [each for each in result.job["benchmarks"] if each["primary"]]
    assert row["causes"][0]["function"] == "small", row
