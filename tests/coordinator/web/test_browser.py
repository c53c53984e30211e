"""The dashboard in Chromium."""

import re

from benchctl.client.history import SeriesQuery
from tests.coordinator.web.visiting import job_url, revoke, url_of
from tests.support.browser import PHONE, draw_charts, overflows, strict_page
from tests.support.repos import ONCE, values


def sign_in(page, fleet, address, token=None):
    page.set_default_timeout(0)
    page.goto(url_of(fleet) + address)
    page.get_by_label("Token").fill(token or fleet.token)
    page.keyboard.press("Enter")
    page.wait_for_url(url_of(fleet) + address)


def log_text(page):
    return page.get_by_role("region", name="Log").text_content()


def test_every_page_fits_a_phone_and_draws_its_charts(browser, fleet, measured, matrix):
    wanted = SeriesQuery(repository=measured.repository, benchmark="*parse*")
    [series] = fleet.client.series(wanted).series
    charts = {
        **dict.fromkeys(["/", "/queue", "/agents", f"{job_url(measured)}/log"], False),
        **{
            f"/repos/{matrix.repository}/-/{each}": False
            for each in ("trends", "scoreboard", "start")
        },
        **dict.fromkeys(
            [f"/runs/{matrix.id}", f"/runs/{measured.id}", f"/series/{series.id}"], True
        ),
    }
    with strict_page(browser, viewport=PHONE, color_scheme="dark") as page:
        sign_in(page, fleet, "/agents")
        for address, has_charts in charts.items():
            page.goto(url_of(fleet) + address)
            assert bool(draw_charts(page)) == has_charts, address
            assert not overflows(page), address
            assert page.locator("i").count() == 0, address
        page.locator(".mark-symbol.role-mark path").click()
        page.wait_for_url(f"**/runs/{measured.id}")


def test_a_run_is_started_by_keyboard_and_its_page_follows_it_to_the_verdict(
    browser, fleet, repo, latch
):
    build = f'echo "hello $INPUT_WHO"; printf 10%%; {latch.script}; printf "\\r99%%\\n"'
    name = fleet.add(repo.with_change(build=build, inputs={"who": "nobody"}))
    with strict_page(browser) as page:
        sign_in(page, fleet, f"/repos/{name}/-/start")
        page.get_by_label("Head").select_text()
        page.keyboard.type("change")
        for _ in ("base", "suite", "who"):
            page.keyboard.press("Tab")
        page.keyboard.type("<i>you\n")
        page.get_by_text("hello <i>you").wait_for()
        page.get_by_text(re.compile("On worker: building")).wait_for()
        page.get_by_role("link", name=name).focus()
        page.evaluate("window.notReloaded = true")

        latch.open()

        page.get_by_role("heading", name="1 regressed, 1 unchanged.").wait_for()
        page.locator(".chart.drawn", has_text="Changes").wait_for()
        page.get_by_text("The log has ended.").wait_for()
        assert log_text(page) == fleet.log(page.url.rpartition("/")[2]).replace("10%\r", "")
        assert page.evaluate("window.notReloaded && document.activeElement.textContent") == name


def test_one_of_300_benchmarks_is_found_and_followed_by_keyboard_on_a_phone(browser, fleet, repo):
    many = {f"case{n}": 100 for n in range(300)}
    base, head = ({"values": values(**many | {"case217": each})} for each in (100, 150))
    run = fleet.wait(fleet.submit(repo.with_change(base, head, measure=ONCE)))
    for scheme in ("light", "dark"):
        with strict_page(browser, viewport=PHONE, color_scheme=scheme) as page:
            sign_in(page, fleet, f"/runs/{run.id}")
            assert page.get_by_role("link", name="Queue").bounding_box()["height"] >= 44
            page.get_by_role("searchbox").focus()
            page.keyboard.type("case21")
            for key in ("Tab", "Tab", "ArrowDown", "Tab", "Enter"):
                page.keyboard.press(key)
            page.get_by_text("11 of 300 rows").wait_for()
            assert not overflows(page)
            with page.expect_download() as download:
                page.get_by_label("Download the results as CSV").press("Enter")
            assert len(download.value.path().read_text().splitlines()) == 301
            page.get_by_role("link", name="case217", exact=True).press("Enter")
            page.locator(".chart.drawn").wait_for()
            assert not overflows(page)
            page.get_by_role("link", name="See the trend").press("Enter")
            page.wait_for_url("**/series/*")


def test_a_full_log_is_followed_through_a_restart_and_another_attempt(
    browser, new_fleet, repo, latch
):
    fleet, lines = new_fleet("--http-listen=127.0.0.1:0"), 270_000
    build = f"echo begun; {latch.script}; seq -f '%0100.0f' {lines}"
    run = fleet.client.run(fleet.submit(repo.with_change(build=build, sides="head", measure=ONCE)))
    with browser.new_context() as context:
        page, other = context.new_page(), browser.new_page()
        sign_in(page, fleet, f"{job_url(run)}/log")
        sign_in(other, fleet, f"{job_url(run)}/log", token := fleet.new_token("read"))
        agent = fleet.start_agent("box")
        for each in (page, other):
            each.get_by_text("begun").wait_for()
        revoke(fleet, token)
        other.get_by_text("Your sign-in has ended").wait_for()
        other.close()

        agent.kill()
        fleet.coordinator.close()
        page.get_by_text("The connection was lost").wait_for()
        fleet.start_coordinator()
        latch.open()
        fleet.start_agent("box")

        page.locator("#log-status", has_text="The log has ended.").wait_for()
        first, second = log_text(page).split("\n==> Attempt 2 begins.\n")
        assert (first.count("begun"), second.count("begun")) == (1, 1)
        is_whole = first + second == fleet.log(run.id)
        assert is_whole
        assert second.count("0" * 94) == lines
        assert page.locator(".log").evaluate(
            "e => e.scrollHeight - e.scrollTop - e.clientHeight < 40"
        )


def test_two_commits_of_a_trend_are_compared_by_keyboard(browser, fleet, repo):
    commits = repo.with_history(100, 100, 150)
    name = fleet.add(repo)
    series = {"benchmark": "parse", "metric": "time"}
    fleet.client.import_history(name, [{"series": series, "point": {"commit": e}} for e in commits])
    [found] = fleet.client.series(SeriesQuery(name)).series
    with strict_page(browser, viewport=PHONE) as page:
        sign_in(page, fleet, f"/series/{found.id}")
        page.get_by_label("Base").fill(commits[0][:10])
        page.get_by_label("Head").fill(commits[2][:10])
        page.get_by_role("button", name="Compare").press("Enter")
        page.wait_for_url(re.compile("/start"), timeout=20_000)
        shown = [page.get_by_label(each).input_value() for each in ("Base", "Head")]
        assert shown == [commits[0][:10], commits[2][:10]]
