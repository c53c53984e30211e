"""A log in pieces: no byte twice, and none left out."""

import asyncio
import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchfleet_coordinator.views.logs import LogRange
from benchfleet_coordinator.web.dashboard.excerpts import read_excerpt
from tests.coordinator.web.visiting import asks_to_sign_in, cancel, job_url, revoke
from tests.support.programs import until
from tests.support.repos import ONCE


def test_wherever_a_log_has_got_to_its_pieces_add_up_to_the_same_text():
    data = "é\x1b[1;31mred\x1b[0m 😀\r\n10%\r20%\r\r\n".encode() + b"\xff\xe2"

    async def piece(start, end):
        log = LogRange(start, end, end, end == len(data), [data[start:end]])
        return await read_excerpt(log, None, whole_first_line=False)

    async def in_two(cut):
        first = await piece(0, cut)
        rest = await piece(first.end, len(data))
        kept = first.text.rfind("\n") + 1 if rest.redraws_line else None
        return first.text[:kept] + rest.text

    async def at_every_cut():
        return {await in_two(cut) for cut in range(len(data))}

    assert asyncio.run(at_every_cut()) == {"éred 😀\n20%\n\ufffd\ufffd"}


def test_a_long_log_is_read_by_the_page_in_both_directions(fleet, visit, repo):
    run = fleet.wait(fleet.submit(repo.with_change(build="seq 60000", sides="head", measure=ONCE)))
    visitor, address, whole = visit("read"), f"{job_url(run)}/log", fleet.log(run.id)

    def pages(address, relation):
        while address:
            page = visitor.get(html.unescape(address)).text
            yield html.unescape(re.search(r"<pre>\n(.*)</pre>", page, re.S)[1])
            address = next(iter(re.findall(rf'rel="{relation}" href="([^"]*)"', page)), None)

    backwards = list(pages(address, "prev"))
    assert len(backwards) == 3
    assert "".join(reversed(backwards)) == whole
    assert "".join(pages(f"{address}?after=0", "next")) == whole
    assert visitor.get(f"{address}.txt").text == whole
    beyond = visitor.get(f"{address}.json?after={1 << 40}").json()
    assert beyond == {"text": "", "end": len(whole), "last": True}


@pytest.mark.parametrize("cause", ["sign-out", "revocation"])
def test_a_reader_who_waits_for_news_is_turned_away_when_the_login_ends(fleet, visit, repo, cause):
    run = fleet.client.run(fleet.submit(repo.with_change(runs_on={"labels": ["absent"]})))
    visitor = visit("read")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(visitor.get, f"{job_url(run)}/log.json")
        until(waiting.running)
        assert "Nothing has been logged yet" in visitor.get(f"{job_url(run)}/log").text
        assert not waiting.done()
        visitor.send_form("/sign-out") if cause == "sign-out" else revoke(fleet, visitor.token)
        assert asks_to_sign_in(waiting.result())
    cancel(fleet, run.id)
