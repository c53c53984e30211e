import functools
import json
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jinja2
import pytest

from benchfleet_coordinator.pages.templating import site_environment
from benchfleet_coordinator.publishing.site import SuitePage, branches_file, site_files
from tests.support import reports
from tests.support.browser import PHONE, draw_charts, overflows, strict_page
from tests.support.reports import HOSTILE, finding, job, run, scoreboard, trend


class StrictHandler(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", "default-src 'self'; img-src 'self' data:")
        super().end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    matrix = reports.matrix_run(number=34)
    older = run(job(finding("example", None, 1), cell={"backend": "tf"}), number=30)
    lines = [trend(hardware=HOSTILE), trend(levels=[(10, 0.007)], first=5, hardware="new")]
    lines[0].points[-1].subject = HOSTILE
    counts = run(job(finding("onnx", None, 1571, unit="tests")), suite="counts")
    many = [trend(f"op[{index}]", [(3, 1)]) for index in range(120)]
    long = trend("long", [(40, 1), (240, 2), (40, 3)])
    suites = [
        SuitePage(matrix, scoreboard(matrix, older), lines, lines, [matrix, older]),
        SuitePage(counts, scoreboard(counts), [long, *many], [long, *many], []),
    ]
    folder = tmp_path_factory.mktemp("site")
    files = site_files("acme/parser", HOSTILE, suites)
    for name, data in (files | branches_file("acme/parser", files, [])).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def served(site):
    """Under a policy that allows no eval, and no inline script or style."""
    handler = functools.partial(StrictHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_every_link_is_relative_and_leads_somewhere(site):
    for page in site.rglob("*.html"):
        links = re.findall(r'(?:href|src|srcset)="([^"]*)"', page.read_text())
        local = [link for link in links if not link.startswith(("#", "data:", reports.COMMIT_URL))]
        assert local
        assert [link for link in local if not (page.parent / link).is_file()] == []
    assert {"badge.svg", "history.json", "index.html", "trend-dark.svg", "trend-light.svg"} == {
        each.name for each in (site / "counts").iterdir()
    }


def test_it_works_from_disk_by_keyboard_on_a_phone(browser, site):
    with strict_page(browser, viewport=PHONE, color_scheme="dark") as page:
        page.goto((site / "index.html").as_uri())
        assert not overflows(page)
        page.get_by_role("link", name="overhead").press("Enter")
        page.wait_for_url("**/overhead/index.html")
        page.locator("summary", has_text="1 step, 35 points").press("Enter")
        steps = page.get_by_role("region", name="Steps")
        assert re.search(r"regressed \+40\.0%.*10 ms → 14 ms.*driver", steps.inner_text(), re.S)
        link = steps.get_by_role("link").get_attribute("href")
        assert link == reports.COMMIT_URL + reports.sha(20)
        assert draw_charts(page) == 5
        assert not overflows(page)


def test_charts_tooltips_and_links_work_under_a_strict_policy(browser, served):
    with strict_page(browser) as page:
        page.goto(f"{served}/overhead/index.html")
        draw_charts(page)
        dots = page.locator(".trend .mark-symbol.role-mark path")
        assert page.locator(".trend .mark-line path").count() == 2
        assert dots.count() == 45
        # The line of the hostile hardware comes first.
        dots.nth(34).hover()
        assert "<img src=x" in page.locator("#vg-tooltip-element.visible").inner_text()
        assert page.locator("img[onerror]").count() == 0
        dots.nth(34).click()
        page.wait_for_url(f"{served}/runs/{reports.run_id(34)}.html")
        assert draw_charts(page)


def test_the_scoreboard_marks_a_failed_cell_as_stale_and_never_as_best(browser, served):
    with strict_page(browser) as page:
        page.goto(f"{served}/overhead/index.html")
        rows = page.locator(".scoreboard tbody tr").all()
        assert [row.locator("td").all_inner_texts() for row in rows] == [
            ["succeeded", "succeeded", "succeeded", "failed"],
            [f"{reports.sha(34)[:10]}\n2026-02-04"] * 3
            + [f"stale {reports.sha(30)[:10]}\n2026-01-31"],
            ["best 5.904 s", "7.396 s", "23.13 s", "1 s"],
        ]


def test_many_trends_are_drawn_only_as_they_come_into_view(browser, served):
    with strict_page(browser) as page:
        page.goto(f"{served}/counts/index.html")
        page.locator(".chart.drawn").first.wait_for()
        assert page.locator(".chart").count() == 121
        assert page.locator(".chart.drawn").count() < 20
        page.locator(".chart").last.scroll_into_view_if_needed()
        page.locator(".chart.drawn", has_text="op[119]").wait_for()


def test_a_crowded_page_keeps_the_newest_points_and_the_json_keeps_all(site):
    page = (site / "counts/index.html").read_text()
    assert "The newest 247 points of each series" in page
    assert re.search(r"\+50\.0%.*?>(\w+)</a>", page, re.S)[1] == reports.sha(280)[:10]
    long = json.loads((site / "counts/history.json").read_text())[0]
    assert (long["series"]["benchmark"], len(long["points"]), len(long["steps"])) == (
        "long",
        320,
        2,
    )


def test_other_templates_can_use_the_macros_and_only_web_addresses_become_links():
    own = '{% from "macros/history.html" import trend %}{{ trend(trends, run_url) }}'
    line = trend()
    line.commit_url = "javascript:alert(1)//"
    template = site_environment(jinja2.DictLoader({"own.html": own})).get_template("own.html")
    page = template.render(trends=[line], run_url="/runs/{}".format)
    assert page.count('href="/runs/') == 35 + 1
    assert "javascript:" not in page
