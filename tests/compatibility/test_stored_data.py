"""What a release stored opens whole, and today's programs carry on from it."""

import json

import pytest

from tests.compatibility import interface
from tests.compatibility.documents import lost_values
from tests.compatibility.releases import ROOT, Installation
from tests.support.repos import Repo
from tests.support.waiting import until


def test_released_migrations_are_unedited(release):
    released = release.interface["migrations"]
    assert released
    assert released.items() <= interface.migration_digests(ROOT).items()


@pytest.fixture(scope="module")
def opened(release, tmp_path_factory):
    """A coordinator on the data folder, which can publish."""
    folder = tmp_path_factory.mktemp("opened")
    with Installation(release, folder, accept_pushes=True) as installation:
        yield installation


def test_the_data_folder_opens_whole(release, tmp_path):
    with Installation(release, tmp_path) as installation:
        assert installation.lost_data() == []


def test_the_backup_restores_whole(release, database_url, tmp_path):
    database = f"--database-url={database_url}"
    with Installation(release, tmp_path, database, from_backup=True) as installation:
        assert installation.lost_data() == []


def test_stored_runs_are_found_by_their_verdicts(opened):
    listed = opened.ctl("runs", "list", "--verdict=regressed", "--json").json
    assert 0 < len(listed) < len(opened.ctl("runs", "list", "--json").json)


def test_tokens_keep_their_roles(release, opened):
    def exit_code(token, *command):
        return opened.ctl(*command, env={"BENCHFLEET_TOKEN": release.facts["tokens"][token]}).code

    assert exit_code("read", "runs", "list") == 0
    assert exit_code("read", "tokens", "list") == 2
    assert exit_code("revoked", "runs", "list") == 2


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_an_export_imports_whole(release, opened, kind):
    name = f"from-{kind}"
    assert opened.ctl("repos", "add", name, release.facts["urls"][0]).code == 0
    imported = opened.ctl("import", name, f"export.{kind}")
    assert imported.code == 0, imported.stderr
    exported = json.loads((release.folder / "files/export.json").read_text())
    for row in exported:
        # These name where a point is stored, and an import stores it elsewhere.
        del row["repository"], row["series_id"], row["run_id"]
    assert lost_values(exported, opened.ctl("export", name, "--json").json) == []


def test_a_site_that_is_published_again_keeps_its_files_and_their_data(release, opened):
    site = opened.published_site(release.facts["runs"]["second"])
    assert lost_values(release.load("outputs")["site"], site) == []


def test_a_pending_publication_is_delivered(release, opened):
    until(lambda: opened.ctl("github", "outbox", "--json").json == [])
    clone = Repo(opened.clone)
    clone.git("fetch", "--quiet", "origin", "results")
    assert clone.git("show", "FETCH_HEAD:raw/out.txt") == "1"
