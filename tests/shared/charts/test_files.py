"""The static pictures, from the real vl-convert."""

import socket

import pytest

from benchfleet_shared.charts.drawings import badge, race
from benchfleet_shared.charts.files import run_files
from benchfleet_shared.charts.rendering import render
from benchfleet_shared.charts.theme import DARK, LIGHT
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.model.verdicts import Verdict
from tests.support import reports
from tests.support.browser import strict_page
from tests.support.charts import assert_only_draws, texts
from tests.support.reports import HOSTILE, failed_job, finding, job, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def files():
    awkward = job(
        finding("silu", 11.2048e-3, 6.5153e-3),
        finding(HOSTILE, 1, 2),
        finding("__proto__", 0, 1e-9),
        finding("🔥" * 200, -2, 3),
        sides=("constructor", "<b>"),
    )
    return run_files(run(awkward, suite="<i>&"))


def test_every_chart_comes_in_both_schemes(files):
    names = ("latency", "throughput", "race", "overhead", "changes")
    assert set(files) == {"badge.svg", *(f"{n}-{s}.svg" for n in names for s in ("light", "dark"))}
    for name in names:
        light, dark = files[f"{name}-light.svg"], files[f"{name}-dark.svg"]
        assert texts(light) == texts(dark)
        assert (LIGHT.ink.encode() in light, LIGHT.ink.encode() in dark) == (True, False)
        assert DARK.ink.encode() in dark


def test_the_pictures_say_what_was_found(files):
    assert {"silu", "1.72× faster", "6.515 ms", "<b>"} <= set(texts(files["latency-light.svg"]))
    assert {"+100% regressed", "-41.9% improved"} <= set(texts(files["changes-light.svg"]))


def test_names_stay_text(files):
    for name, svg in files.items():
        assert_only_draws(svg)
        assert name == "badge.svg" or any(text.startswith("</script>") for text in texts(svg))


def test_what_has_nothing_to_show_is_left_out():
    assert list(run_files(run(failed_job()))) == ["badge.svg"]


def test_the_worker_loads_nothing():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/data.json"
        with pytest.raises(BenchfleetError, match=r"could not draw the charts: .*not allowed"):
            render({"a.svg": {"data": {"url": url}, "mark": "point"}})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("motion", "durations"), [("no-preference", [4000, 1000, 2000, 4000]), ("reduce", [])]
)
def test_the_slower_side_of_a_race_takes_four_seconds(browser, tmp_path, motion, durations):
    path = tmp_path / "race.svg"
    path.write_bytes(race(run(job(finding("a", 4, 1), finding("b", 1, 2))), LIGHT))
    with strict_page(browser, reduced_motion=motion) as page:
        page.goto(path.as_uri())
        playing = "document.getAnimations().map((each) => each.effect.getTiming().duration)"
        assert page.evaluate(playing) == durations


def test_a_race_has_the_benchmarks_with_a_rate_beside_those_with_a_time():
    mixed = job(finding("load", 2, 1), finding("decode", 900, 600, unit="tokens/s"))
    assert {"2.00× faster", "1.50× slower", "600 tokens/s"} <= set(texts(race(run(mixed), LIGHT)))


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        (reports.mixed_run().jobs, "2 regressed"),
        ([job(finding("a", 1, 1), finding("b", None, 1, verdict=Verdict.ADDED))], "1 unchanged"),
        ([job(finding("a", None, 1))], "1 measured"),
        ([job(finding("a", 2, 1), finding("b", 8, 1), sides=("ref", "ours"))], "4.00× faster"),
        ([job(finding("a", 1.01, 1), sides=("ref", "ours"))], "1 unchanged"),
        ([job(finding("a", 1.1, 1, spread=0.2), sides=("ref", "ours"))], "1 inconclusive"),
        (reports.matrix_run().jobs, "1 of 4 cells failed"),
        ([failed_job()], "failed"),
    ],
)
def test_the_badge_gives_the_news(jobs, message):
    assert texts(badge(run(*jobs))) == ["inference", message]
