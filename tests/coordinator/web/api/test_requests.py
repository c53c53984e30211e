"""Cursors, idempotency keys and bad requests."""

import asyncio

import pytest

from benchfleet_coordinator.operations import imports
from benchfleet_shared.model.states import Role
from tests.coordinator.operations.fleet_data import records

pytestmark = pytest.mark.anyio


@pytest.fixture
def api(api_of, services):
    return api_of(services, Role.SUBMIT)


async def pages(api, path, between=None, **query):
    found, cursor = [], {}
    while True:
        page = (await api.get(path, params=query | cursor)).raise_for_status().json()
        found.append(page.get("items", page.get("points")))
        if not page["next_cursor"]:
            return found
        cursor = {"cursor": page["next_cursor"]}
        if between:
            await between()


def submit(api, key=None, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return api.post(
        "/runs", json={"repository": "open", "head": "change"} | fields, headers=headers
    )


async def test_pages_of_runs_hold_each_run_once_while_more_are_submitted(api):
    [everything] = await pages(api, "/runs")
    found = await pages(api, "/runs", lambda: submit(api), limit=3)
    assert [run["id"] for page in found for run in page] == [run["id"] for run in everything]
    assert [len(page) for page in found] == [3, 3, 2]
    [waiting] = await pages(api, "/runs", repository="closed", state="awaiting-approval")
    assert [(run["repository"], run["state"]) for run in waiting] == [
        ("closed", "awaiting-approval")
    ]


async def test_pages_of_series_are_not_shifted_by_a_new_series(api, services, data):
    def add(name):
        return imports.import_history(services, data.actors[Role.ADMIN], "open", records(name))

    for name in "pq":
        await add(name)
    found = await pages(api, "/series", lambda: add("a"), repository="open", limit=1)
    assert [each["benchmark"] for [each] in found] == ["old", "p", "q"]


async def test_samples_and_points_come_in_pages(api, data):
    rounds = await pages(api, f"/runs/{data.public.regressed_run}/samples", limit=4)
    assert [each["round"] for page in rounds for each in page] == list(range(1, 16))
    points = await pages(api, f"/series/{data.public.series}", limit=10)
    assert [{each["value"] for each in page} for page in points] == [{2}, {1}]


async def test_one_key_makes_one_run_even_when_it_is_sent_twice_at_once(api, api_of, services):
    first, second = await asyncio.gather(submit(api, "k"), submit(api, "k"))
    assert (first.status_code, second.status_code) == (201, 201)
    assert first.json()["id"] == second.json()["id"] == (await submit(api, "k")).json()["id"]
    assert (await api.get(f"http://a{first.headers['Location']}")).json()["id"] == first.json()[
        "id"
    ]

    other = await submit(api, "k", budget="5s")
    assert (other.status_code, other.json()["error"]["code"]) == (409, "conflict")
    more = [await submit(api), await submit(api), await submit(api_of(services, Role.ADMIN), "k")]
    assert len({each.json()["id"] for each in (first, *more)}) == 4


async def test_a_retry_takes_a_key_too(api, data):
    path, key = f"/runs/{data.public.finished_run}/retry", {"Idempotency-Key": "k"}
    ids = {(await api.post(path, headers=key)).json()["id"] for _ in range(2)}
    assert len(ids - {data.public.finished_run}) == 1


async def test_a_submission_takes_the_options_of_benchctl(api):
    run = (await submit(api, base="main", bench=["parse"], threshold="5%")).json()
    [job] = run["jobs"]
    assert (run["base"]["ref"], job["selection"], job["threshold"]) == ("main", ["parse"], 0.05)


async def test_waiting_ends_with_the_run_or_with_its_time(api, data):
    path = f"/runs/{data.public.waiting_run}"
    assert (await api.get(f"{path}/wait?seconds=0")).json()["state"] == "awaiting-approval"
    waiting = asyncio.create_task(api.get(f"{path}/wait?seconds=55"))
    await api.post(f"{path}/cancel")
    assert (await waiting).json()["state"] == "cancelled"


async def test_a_log_is_read_from_an_offset_until_its_job_has_ended(api, data):
    ended = await api.get(f"/runs/{data.public.finished_run}/jobs/{data.public.job}/log?offset=2")
    assert (ended.text, ended.headers.get("Benchfleet-Next-Offset")) == ("log", None)
    run = (await submit(api)).json()
    queued = await api.get(f"/runs/{run['id']}/jobs/{run['jobs'][0]['id']}/log")
    assert (queued.text, queued.headers["Benchfleet-Next-Offset"]) == ("", "0")


JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("request_", "options", "status", "words"),
    [
        ("GET /nothing", {}, 404, "openapi.json"),
        ("DELETE /runs", {}, 405, "does not take DELETE"),
        ("GET /runs/ffffffff", {}, 404, "no run has the id"),
        ("GET /runs/%00", {}, 404, "no run has the id"),
        ("GET /runs?limit=501", {}, 400, "`limit`"),
        ("GET /runs?state=done", {}, 400, "'queued'"),
        ("GET /runs?cursor=%%%", {}, 400, "next_cursor"),
        ("GET /runs?repository=opne", {}, 404, "'open'"),
        ("GET /series", {}, 400, "no `repository`"),
        ("GET /series?repository=open&cursor=YQ", {}, 400, "first page"),
        ("GET /series/a?cursor=YQ", {}, 400, "next_cursor"),
        ("POST /runs", {}, 400, "JSON object"),
        ("POST /runs", {"content": b"{", "headers": JSON}, 400, "JSON object"),
        ("POST /runs", {"content": b"\xff", "headers": JSON}, 400, "JSON object"),
        ("POST /runs", {"data": {"head": "a"}}, 400, "Content-Type"),
        ("POST /runs", {"content": b" " * (2 << 20), "headers": JSON}, 413, "1 MiB"),
        ("POST /runs", {"json": {"repository": "open", "haed": "a"}}, 400, "unknown key `haed`"),
        ("POST /runs", {"json": {"repository": "open", "head": "a\0"}}, 400, "bad `head`"),
        ("POST /runs", {"content": rb'{"repository": "open", "head": "\ud800"}', "headers": JSON}, 400, "`head`"),
        ("POST /runs", {"json": {"repository": "open", "head": "--upload-pack=a"}}, 404, "no branch"),
        ("POST /runs", {"json": {"repository": "open", "head": "main", "budget": "9"}}, 400, "unit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
async def test_a_bad_request_gets_the_cause_and_the_remedy(
    api_of, unchanged_services, request_, options, status, words
):
    response = await api_of(unchanged_services, Role.SUBMIT).request(*request_.split(), **options)
    assert response.status_code == status
    assert words in response.json()["error"]["message"]
