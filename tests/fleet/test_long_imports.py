"""Imports that take several requests."""

import pytest

from benchctl.client.history import SeriesQuery
from benchctl.history_files import storing
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.read_file import read_histories
from benchfleet_shared.errors import NotFoundError
from tests.support.programs import benchctl
from tests.support.services import NGINX, Nginx


def test_a_long_import_passes_nginx_and_is_one_import_that_a_repeat_leaves_alone(
    fleet, repo, tmp_path, needs
):
    needs(NGINX, "nginx")
    name = fleet.add(repo.with_change())
    rows = (f"{10**9 + n // 3},{'abc'[n % 3] * 250},{n}\n" for n in range(10_200))
    table = f"timestamp,name,time_ms\n{''.join(rows)}".encode()
    with Nginx(tmp_path / "nginx", fleet.address) as proxy:
        env = fleet.env | {"BENCHFLEET_COORDINATOR": proxy.address}
        first, again = (benchctl("import", name, "-", "--json", env=env, stdin=table) for _ in "12")

    assert "Storing 10,200 points: 100%" in first.stderr
    assert [(e.json["added"], e.json["known"]) for e in (first, again)] == [
        (10_200, 0),
        (0, 10_200),
    ]
    assert [(e.id, e.points) for e in fleet.client.imports(name)] == [(first.json["id"], 10_200)]
    fleet.client.undo_import(first.json["id"])
    assert not list(fleet.client.export_history(SeriesQuery(name)))


def test_an_import_that_is_refused_after_its_first_request_leaves_nothing(fleet, repo, monkeypatch):
    monkeypatch.setattr(storing, "_MAX_RECORDS", 1)
    [commit] = repo.with_history(100)
    name = fleet.add(repo)
    result = '[{{"name": "{}", "unit": "ns", "value": 1}}]'
    files = [(f"{e}.json", result.format(n).encode()) for n, e in enumerate([commit, "0a" * 20])]

    with pytest.raises(NotFoundError, match=r"0a\.json: the repository has no commit"):
        storing.store_history(fleet.client, name, read_histories(files, ImportOptions()), "")
    assert not fleet.client.imports(name)
    assert not list(fleet.client.export_history(SeriesQuery(name)))


def test_a_point_is_known_again_after_its_commit_has_joined_the_branch(fleet, repo):
    repo.with_change()
    name = fleet.add(repo)
    point = {"commit": repo.git("rev-parse", "change"), "measured_at": {"seconds": 10**9}}
    records = [{"series": {"benchmark": "a", "metric": "m"}, "point": point}]
    assert fleet.client.import_history(name, records).added == 1
    repo.git("update-ref", "refs/heads/main", point["commit"])
    assert fleet.client.import_history(name, records).known == 1
