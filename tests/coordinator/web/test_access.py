"""Signing in, forms from elsewhere, and what a visitor can learn."""

from urllib.parse import quote

import pytest

from benchctl.client.history import SeriesQuery
from tests.coordinator.web.visiting import (
    asks_to_sign_in,
    cancel,
    import_series,
    job_url,
    revoke,
    set_public,
    words,
)
from tests.support.repos import ONCE


def test_a_token_buys_a_guarded_cookie_of_which_only_a_hash_is_stored(fleet, visit):
    visitor, token = visit(), fleet.new_token("read")
    assert visitor.get("/queue?page=2").headers["location"] == "/sign-in?next=%2Fqueue%3Fpage%3D2"

    answer = visitor.post("/sign-in", data={"token": f" {token}\n", "next": "/queue?page=2"})

    assert answer.headers["location"] == "/queue?page=2"
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert token not in cookie
    assert visitor.cookies["benchfleet"] not in str(fleet.sql("SELECT * FROM logins"))
    assert (
        "unsafe" not in visitor.get("/queue").raise_for_status().headers["content-security-policy"]
    )


def test_other_tokens_are_refused_with_the_remedy(fleet, visit):
    revoked = fleet.new_token("admin")
    revoke(fleet, revoked)
    for token, cause in [
        ("", "does not know the token"),
        (revoked, "was revoked"),
        (fleet.new_token("join"), "role join cannot sign in"),
    ]:
        answer = visit().post("/sign-in", data={"token": token, "next": "/agents"})
        assert (answer.status_code, "set-cookie" in answer.headers) == (403, False)
        assert cause in words(answer)
        assert 'name="next" value="/agents"' in answer.text


def test_signing_in_leads_to_no_other_site(fleet, visit):
    visitor = visit()
    for place in [
        "//a.invalid",
        "/\\a.invalid",
        "/\t/a.invalid",
        "https://a.invalid",
        "/a\r\nb: c",
    ]:
        answer = visitor.post("/sign-in", data={"token": fleet.token, "next": place})
        assert answer.headers["location"] == "/"


@pytest.mark.parametrize("cause", ["sign-out", "expiry", "revocation"])
def test_a_login_ends(fleet, visit, cause):
    visitor = visit("read")
    kept = {"cookie": f"benchfleet={visitor.cookies['benchfleet']}"}
    assert visit().get("/agents", headers=kept).status_code == 200
    if cause == "sign-out":
        visitor.send_form("/sign-out")
    elif cause == "expiry":
        fleet.sql("UPDATE logins SET expires_at = '2020-01-01 00:00:00.000000'")
    else:
        revoke(fleet, visitor.token)
    assert asks_to_sign_in(visit().get("/agents", headers=kept))


def test_a_change_needs_the_role_the_forms_key_and_our_own_page(fleet, visit, measured):
    submitter, reader = visit("submit"), visit("read")
    key, start = {"key": submitter.form_key()}, f"/repos/{measured.repository}/-/start"
    changes = [
        start,
        *(f"/runs/{measured.id}/{each}" for each in ("retry", "cancel", "approve", "accept")),
    ]
    changes += ["/batches/any/cancel", "/series/any/bisect"]
    for address in changes:
        assert asks_to_sign_in(visit().post(address, data=key))
        assert "may only read" in words(reader.send_form(address))
    for address in [*changes, "/sign-out"]:
        for sent in [{}, {"key": reader.form_key()}, {"key": "é"}]:
            assert submitter.post(address, data=sent).status_code == 403
    for address in [*changes, "/sign-out", "/sign-in"]:
        for headers in [
            {"sec-fetch-site": "same-site"},
            {"origin": "http://a.invalid"},
            {"origin": "null"},
        ]:
            answer = submitter.post(address, data=key | {"token": fleet.token}, headers=headers)
            assert (answer.status_code, "Another site" in words(answer)) == (403, True)
    assert submitter.get(changes[1]).status_code == 404
    assert submitter.send_form(start, {"head": "x" * 300_000}).status_code == 400
    assert len(fleet.client.runs(repository=measured.repository)) == 1
    assert "Retry" not in reader.read(f"/runs/{measured.id}")


def test_to_a_visitor_what_is_private_is_as_what_does_not_exist(fleet, visit, measured, repo):
    public = fleet.wait(fleet.submit(repo.with_change(measure=ONCE)))
    set_public(fleet, public.repository)
    wanted = SeriesQuery(repository=measured.repository)
    series = fleet.client.series(wanted).series[0].id
    visitor, artifact = visit(), f"artifacts/head/{quote('<i>a page?#.html')}"

    def addresses(name, run, job, series):
        below = ["", "/log", "/log.txt", "/log.json", f"/{artifact}"]
        return [
            *(f"/repos/{name}{each}" for each in ("", "/-/trends", "/-/scoreboard", "/-/start")),
            *(f"/runs/{run}/jobs/{job}{each}" for each in below),
            *(f"/runs/{run}", f"/runs/{run[:1]}", f"/series/{series}", "/queue", "/agents"),
        ]

    private = addresses(measured.repository, measured.id, measured.jobs[0].id, series)
    for address in [*private, *addresses("nothing", "0" * 12, "0" * 12, "0" * 16)]:
        answer = visitor.get(address)
        assert asks_to_sign_in(answer), address
        assert not answer.content
    for job in (measured.jobs[0].id, "0" * 12):
        for page in ("log.txt", artifact):
            answer = visitor.get(f"/runs/{public.id}/jobs/{job}/{page}")
            assert (answer.status_code, "has no job" in answer.text) == (404, True)
    assert public.id in visitor.get("/").text
    assert measured.repository not in visitor.get("/").text
    assert "==> Round 1" in visitor.read(f"{job_url(public)}/log")

    set_public(fleet, public.repository, False)
    assert asks_to_sign_in(visitor.get(f"/runs/{public.id}"))


def test_a_public_repository_names_no_agent_host_or_token(fleet, visit, repo):
    name = fleet.add(repo.with_change(measure=ONCE))
    set_public(fleet, name)
    done, lost = (fleet.wait(fleet.submit(name)) for _ in range(2))
    fleet.sql(
        "UPDATE attempts SET lost_because = 'worker stopped answering' WHERE job_id = :job",
        job=lost.jobs[0].id,
    )
    repo.with_change(runs_on={"labels": ["absent"]})
    stuck = fleet.submit(name)
    series = import_series(fleet, name, "moved", [1] * 10 + [2] * 10)
    imported = import_series(fleet, name, "theirs", [1] * 10 + [2] * 10, host="Runner")
    visitor, reader = visit(), visit("read")

    for address, secret in [
        (f"/runs/{done.id}", "on worker"),
        (f"/runs/{done.id}", "admin"),
        (f"/runs/{lost.id}", "worker stopped"),
        (f"/runs/{stuck}", "nearest is worker"),
        (f"/series/{series}", "rack-9"),
        (f"/series/{imported}", "rack-9"),
    ]:
        assert secret in reader.read(address)
        page = visitor.get(address).raise_for_status().text
        assert secret not in page
        assert "<form" not in page
    cancel(fleet, stuck)
