"""The status badge."""


def test_the_badge_shows_the_newest_commit_of_a_public_repository(fleet, repo, visit):
    _, slower, _ = repo.with_history(100, 150, 150)
    name = fleet.add(repo)
    path = f"/repos/{name}/-/badge.svg"
    assert visit().get(path, follow_redirects=False).status_code == 303
    assert visit("read").get(path).headers["Cross-Origin-Resource-Policy"] == "same-origin"

    fleet.client.update_repository(name, public=True)
    assert "no runs" in visit().get(path).text
    for head in ("main", slower):
        fleet.wait(fleet.submit(name, head=head))
    badge = visit().get(path)
    assert "<title>bench: 2 unchanged</title>" in badge.text
    assert badge.headers["Content-Type"] == "image/svg+xml"
    assert badge.headers["Cross-Origin-Resource-Policy"] == "cross-origin"
    assert "<b>" not in visit().get(path, params={"suite": "<b>"}).text
