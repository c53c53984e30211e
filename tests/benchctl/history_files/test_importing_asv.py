"""asv's results folder, and other folders, read by the real command and coordinator."""

import json
import math

import pytest

from benchctl.history_files.folders import find_result_files
from benchfleet_shared.errors import InputError
from tests.support.programs import benchctl
from tests.support.repos import suite_file

GO = "BenchmarkA-4 10 3 ns/op\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def write_run(folder, machine, env, commit, day, version="new", **results):
    write(folder / machine / "machine.json", {"machine": machine, "ram": "8000", "version": 1})
    content = {
        "commit_hash": commit,
        "env_name": env,
        "date": 1_704_067_200_000 + day * 86_400_000,
        "params": {"machine": machine, "ram": "8000", "python": "3.11"},
        "result_columns": ["result", "params", "version"],
        "results": {f"b.{name}": [[value], [], version] for name, value in results.items()},
    }
    return write(folder / machine / f"{commit[:8]}-{env}.json", content)


@pytest.fixture
def name(fleet, repo):
    repo.commit({".benchfleet.yml": suite_file()})
    return fleet.add(repo)


def stored(fleet, name, fields):
    rows = fleet.ctl("export", name, "--json").json
    return sorted(tuple(row[field] or "" for field in fields.split()) for row in rows)


def test_a_results_folder_imports_whole_and_once(fleet, repo, name, tmp_path):
    old, new, skipped = (repo.commit() for _ in range(3))
    folder = tmp_path / "results"
    listed = {"b.track_size": {"unit": "KiB", "version": "new"}, "version": 2}
    write(folder / "benchmarks.json", listed)
    write_run(folder, "box", "py311", old, 0, version="old", time_a=9)
    write_run(folder, "box", "py311", new, 1, time_a=1, track_size=2, time_broken=None)
    write_run(folder, "box", "py311", skipped, 2, time_a=math.nan)
    write_run(folder, "box", "py312", new, 1, time_a=2)
    write_run(folder, "arm", "py311", new, 1, time_a=3)

    first = fleet.ctl("import", name, folder)

    assert "Added 5 points to 5 series." in first.stdout
    for said in ("Skipped 4 files", "commit_hash", "'b.time_broken'", "version of 1 benchmark"):
        assert said in first.stderr
    day = "2024-01-0{}T00:00:00Z".format
    assert stored(fleet, name, "benchmark hardware variant value unit commit measured_at") == [
        ("b.time_a", "arm (py311)", "", 3, "s", new, day(2)),
        ("b.time_a", "box (py311)", "", 1, "s", new, day(2)),
        ("b.time_a", "box (py311)", "version old", 9, "s", old, day(1)),
        ("b.time_a", "box (py312)", "", 2, "s", new, day(2)),
        ("b.track_size", "box (py311)", "", 2048, "bytes", new, day(2)),
    ]
    for again in ([folder], [folder / "box"], (folder / "box").glob("*.json")):
        assert fleet.ctl("import", name, *again, "--json").json["added"] == 0
    fleet.ctl("import", name, folder, "--hardware=any").refused(2, "--hardware would mix")


def test_the_coordinator_dates_a_commit_or_stores_nothing(fleet, repo, name, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2023-08-04T12:00:00Z")
    commits = [repo.commit(), repo.commit(branch="topic")]
    for commit in commits:
        write(tmp_path / "go" / f"{commit}.txt", GO)
    unknown = write(tmp_path / "go" / "0a1b2c3.txt", GO)

    fleet.ctl("import", name, unknown.parent).refused(2, str(unknown), "no commit", "--date")
    assert not stored(fleet, name, "commit")

    unknown.unlink()
    assert "1970" not in fleet.ctl("import", name, unknown.parent, "--dry-run").stdout
    assert fleet.ctl("import", name, unknown.parent, "--json").json["added"] == 2
    assert fleet.ctl("import", name, unknown.parent, "--json").json["known"] == 2
    expected = [(commit, "2023-08-04T12:00:00Z") for commit in sorted(commits)]
    assert stored(fleet, name, "commit measured_at") == expected


def test_a_folder_gives_each_file_that_may_hold_results_once(tmp_path):
    wanted = [write(tmp_path / "a.txt", GO), write(tmp_path / "sub/benchmarks.json", {"benchmarks": []})]  # fmt: skip
    for other in ("README.md", "index.html", ".hidden", ".git/config"):
        write(tmp_path / other, "text")

    found = find_result_files([str(tmp_path), str(wanted[0]), "-"])

    assert found.files == [*map(str, wanted), "-"]
    assert found.notes[0].startswith("skipped 2 files with no results")


def test_paths_with_no_results_are_refused(tmp_path):
    machine = write(tmp_path / "box/machine.json", {"machine": "box"})
    (tmp_path / "empty").mkdir()
    for path in (machine, tmp_path / "empty"):
        with pytest.raises(InputError, match=f"no results in {path}"):
            find_result_files([str(path)])


def test_parse_reads_a_folder_and_skips_what_describes_the_machine(tmp_path):
    box = write_run(tmp_path, "box", "py311", "0a1b2c3d", 0, time_a=1, time_b=2).parent
    for paths in ([tmp_path], box.glob("*.json")):
        found = benchctl("parse", *paths, "--json").json
        assert [each["name"] for each in found["benchmarks"]] == ["b.time_a", "b.time_b"]
        assert found["notes"] == [f"skipped 1 file with no results: {box / 'machine.json'}"]
