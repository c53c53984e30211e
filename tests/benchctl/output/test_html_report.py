import json
import re

import pytest

from benchctl.output.html_report import report_files
from benchfleet_shared.charts.theme import DARK, LIGHT
from benchfleet_shared.pages.assets import STYLESHEET, static_files
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support import reports
from tests.support.browser import PHONE, draw_charts, overflows, strict_page
from tests.support.reports import HOSTILE, failed_job, finding, job, run


def make_report():
    found = finding("tokenize", 0.010, 0.012, fails_gate=True), finding(HOSTILE, 1, 1, note=HOSTILE)
    measured = job(*found, cell={"backend": "numpy", "python": "3.12", "threads": "1"})
    measured.caveats.append("It was noisy; see `<doctor>`.")
    whole = run(measured, failed_job({"backend": HOSTILE}, HOSTILE, HOSTILE))
    rounds = [pb.JobRound(job_id=measured.id, round=each) for each in reports.rounds(measured, 6)]
    return report_files(whole, rounds)


@pytest.fixture(scope="module")
def files():
    return make_report()


@pytest.fixture
def alone(files, tmp_path):
    """The page, copied without the other files."""
    (tmp_path / "index.html").write_bytes(files["index.html"])
    return (tmp_path / "index.html").as_uri()


def test_the_same_run_gives_the_same_bytes(files):
    assert {"index.html", "run.json", "badge.svg", "latency-dark.svg"} < set(files)
    assert json.loads(files["run.json"])["jobs"][0]["benchmarks"][0]["verdict"] == "regressed"
    assert make_report() == files


def test_a_caveat_shows_its_commands_as_code(files):
    assert b"It was noisy; see <code>&lt;doctor&gt;</code>." in files["index.html"]


def test_the_page_draws_everything_by_itself_on_a_phone(browser, alone):
    with strict_page(browser, viewport=PHONE) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(alone)
        assert draw_charts(page) == 4 + 2 + 4
        assert [url for url in requests if not url.startswith("data:")] == [alone]
        assert not overflows(page)
        widths = page.eval_on_selector_all(".plot > svg", "all => all.map(s => s.clientWidth)")
        assert set(widths) == {390 - 32}
        row = page.get_by_role("row").filter(has_text="tokenize").inner_text()
        assert re.search(r"regressed fails the gate.*10 ms.*12 ms.*\+20\.0%", row, re.DOTALL)
        assert "<img src=x onerror=alert(1)>" in page.locator("pre").inner_text()
        assert page.locator("img[onerror]").count() == 0


def test_a_chart_follows_the_scheme_and_the_width(browser, alone):
    with strict_page(browser, viewport=PHONE, color_scheme="light") as page:
        page.goto(alone)
        name = page.locator(".plot svg text", has_text="tokenize").first
        for scheme, theme in (("light", LIGHT), ("dark", DARK)):
            page.emulate_media(color_scheme=scheme)
            fill = name.evaluate("text => getComputedStyle(text).fill")
            assert fill == f"rgb{tuple(bytes.fromhex(theme.ink[1:]))}"
        page.set_viewport_size({"width": 600, "height": 800})
        page.locator(f".plot > svg[width='{600 - 32}']").first.wait_for()


def test_without_scripts_it_shows_stills(browser, alone):
    with strict_page(browser, java_script_enabled=False) as page:
        page.goto(alone)
        still = page.get_by_role("img", name="Changes")
        assert still.evaluate("image => image.naturalWidth") > 600


def test_the_stylesheet_has_the_charts_colours():
    colours = re.findall(r"--(\w+): (#\w+);", static_files()[STYLESHEET].decode())
    assert colours == [*LIGHT._asdict().items(), *DARK._asdict().items()]
