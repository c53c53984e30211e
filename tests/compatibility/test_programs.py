"""Today's coordinator works on from a release's data, with today's programs and the release's."""

import pytest

from tests.compatibility.releases import (
    AGENT,
    REPOSITORY,
    Installation,
    extract_source,
)


@pytest.fixture(scope="module")
def source(release, needs, tmp_path_factory):
    """The release's source, from git's history."""
    folder, commit = tmp_path_factory.mktemp("source"), release.facts["commit"]
    needs(extract_source(commit, folder), f"commit {commit}; run `git fetch --unshallow`")
    return folder


def points_by_series(installation):
    trends = installation.ctl("history", REPOSITORY, "*", "--json").json
    return {(each["series"]["suite"], each["series"]["id"]): len(each["points"]) for each in trends}


def check_that_work_goes_on(installation, agent, source=None):
    """Replays the release's actions with one agent, and with the `benchctl` in `source`."""
    points = points_by_series(installation)
    queues = installation.fleet.sql("SELECT id FROM queues")
    installation.start_agent(agent, source)
    assert installation.replay("actions", source) == []

    # Its build fails unless the stored secret reaches it.
    queued = installation.fleet.finished(installation.release.facts["runs"]["queued"])
    assert (queued.job["agent"], queued.job["state"]) == (agent, "succeeded")
    assert queued.verdicts == {"parse": "unchanged", "render": "unchanged"}

    later_points = points_by_series(installation)
    assert later_points.keys() == points.keys()
    grown = {
        suite for suite, series in points if later_points[suite, series] > points[suite, series]
    }
    assert grown == {"bench", "cells", "imported"}

    # A queue's id is a digest of its jobs' requirements, so the same needs must find the same one.
    assert sorted(installation.fleet.sql("SELECT id FROM queues")) == sorted(queues)


def test_todays_programs_continue_the_releases_jobs_series_and_queues(release, tmp_path):
    with Installation(release, tmp_path) as installation:
        check_that_work_goes_on(installation, AGENT)


def test_the_releases_agent_and_benchctl_work_with_todays_coordinator(release, source, tmp_path):
    with Installation(release, tmp_path) as installation:
        assert installation.lost_data(source) == []
        check_that_work_goes_on(installation, "newly-joined", source)

    # Python caches what it imports, which shows that the release's code is what ran.
    assert list(source.glob("benchctl/__pycache__/main.*.pyc"))
    assert list(source.glob("agent/*/__pycache__/main.*.pyc"))
    assert list(source.glob("agent/**/worker/__pycache__/__main__.*.pyc"))
