"""Caches, and the agent's disk."""

import os
import re
import shutil

from benchfleet_agent.daemon.disk import DiskQuota
from benchfleet_agent.data_dir import DataDir
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.containers import HAS_BUBBLEWRAP
from tests.support.programs import verdicts_of
from tests.support.repos import ONCE

# Each build says what its copy of the cache holds, then adds its own lock file's content.
NOTE = 'mkdir -p $DEPS; echo "$BENCH_SIDE has:" $(ls $DEPS); touch $DEPS/$(cat lock)'


def holdings(fleet, name, **fields):
    run = fleet.wait(fleet.submit(name, **fields))
    assert run.state == pb.STATE_SUCCEEDED, run.jobs[0].failure
    return dict(re.findall(r"^(base|head) has: ?(.*)", fleet.log(run.id), re.MULTILINE))


def test_a_cache_is_found_by_its_key_or_else_is_the_latest(fleet, repo):
    suite = {"build": NOTE, "env": {"DEPS": "deps"}, "sides": "head", "measure": ONCE}
    cache = {"path": "deps", "key-files": "lock"}
    name = fleet.add(repo.with_change({"lock": "one"}, {"lock": "two"}, cache=cache, **suite))
    assert holdings(fleet, name, head="main") == {"head": ""}
    assert holdings(fleet, name) == {"head": "one"}
    assert holdings(fleet, name, head="main") == {"head": "one"}
    assert holdings(fleet, name) == {"head": "one two"}


def test_nothing_is_kept_that_is_not_declared_or_did_not_build(fleet, repo):
    build = f"test ! -e built; touch built; {NOTE}; test ! -e broken"
    suite = {"build": build, "cache": {"env": "DEPS"}, "sides": "head", "measure": ONCE}
    name = fleet.add(repo.with_change({"lock": "good"}, {"lock": "bad", "broken": ""}, **suite))
    holdings(fleet, name, head="main")
    assert fleet.wait(fleet.submit(name)).state == pb.STATE_FAILED
    assert holdings(fleet, name, head="main") == {"head": "good"}


def test_sides_have_their_own_copies_and_an_untrusted_commit_only_reads(new_fleet, repo, needs):
    needs(HAS_BUBBLEWRAP, "a bubblewrap that works")
    fleet = new_fleet()
    fleet.start_agent("box", "--executor=sandbox")
    measured = 'echo "$BENCH_SIDE runs with:" $(ls $DEPS) >&2; bash harness.sh'
    suite = {"build": NOTE, "run": measured, "cache": {"env": "DEPS"}, "measure": ONCE}
    name = fleet.add(repo.with_change({"lock": "old"}, {"lock": "new"}, **suite))

    assert holdings(fleet, name) == {"head": "", "base": "new"}
    assert "head runs with: new\n" in fleet.log(fleet.client.runs()[0].id)

    repo.commit({"lock": "poison"})
    fork = repo.pull_request()
    assert holdings(fleet, name, head=fork) == {"head": "new old", "base": "new old"}
    assert holdings(fleet, name, head="main") == {"head": "new old"}


def test_base_is_not_given_what_head_made_for_other_key_files(new_fleet, repo, needs):
    needs(HAS_BUBBLEWRAP, "a bubblewrap that works")
    fleet = new_fleet()
    fleet.start_agent("box", "--executor=sandbox")
    repo.with_change(
        build="$BENCH_CACHE_HIT || { mkdir -p deps; cp values deps; echo installed; }",
        run="cd deps; bash ../harness.sh",
        cache={"path": "deps", "key-files": "values"},
    )
    name = fleet.add(repo)
    for installs in (2, 0):
        run = fleet.wait(fleet.submit(name))
        assert verdicts_of(run.jobs[0])["parse"] == "regressed"
        assert fleet.log(run.id).count("installed") == installs


def test_what_head_built_into_a_cache_is_never_taken_for_bases(new_fleet, repo, needs):
    needs(HAS_BUBBLEWRAP and shutil.which("make"), "make, and a bubblewrap that works")
    fleet = new_fleet()
    fleet.start_agent("box", "--executor=sandbox")
    makefile = {"Makefile": "out/values: values\n\tmkdir -p out; cp values out\n"}
    repo.with_change(
        makefile, build="make", run="cd out; bash ../harness.sh", cache={"path": "out"}
    )
    assert fleet.measure(repo).verdicts["parse"] == "regressed"


def test_ccache_hits_across_sides_and_jobs(fleet, repo, needs):
    needs(shutil.which("ccache") and shutil.which("g++"), "ccache and g++")
    build = """
        ccache --zero-stats > /dev/null
        for name in same changed; do ccache g++ -g -c "$PWD/$name.cc"; done
        echo "$BENCH_SIDE has:" $(ccache --print-stats | awk '/^cache_miss/ {print $2}') misses
    """
    base = {"same.cc": "int same() { return 1; }", "changed.cc": "int changed() { return 1; }"}
    head = {"changed.cc": "int changed() { return 2; }"}
    name = fleet.add(
        repo.with_change(base, head, build=build, cache={"env": "CCACHE_DIR"}, measure=ONCE)
    )
    assert holdings(fleet, name) == {"head": "2 misses", "base": "1 misses"}
    assert holdings(fleet, name) == {"head": "0 misses", "base": "0 misses"}


def test_what_was_used_longest_ago_goes_when_the_cap_is_passed(tmp_path):
    layout = DataDir(tmp_path)
    stores = [layout.caches / "a/old", layout.mirrors / "older.git", layout.caches / "a/new"]
    for age, store in zip((200, 300, 100), stores, strict=True):
        store.mkdir(parents=True)
        (store / "data").write_bytes(os.urandom(1 << 20))
        os.utime(store, (1000 - age, 1000 - age))
    assert DiskQuota(layout, 5 << 19, 0).evict() == ""
    assert [store.exists() for store in stores] == [True, False, True]


def test_an_agent_short_of_disk_says_so_and_takes_no_work(new_fleet, repo):
    fleet = new_fleet()
    full = fleet.start_agent("box", f"--min-free-disk={shutil.disk_usage(repo.path).total}")
    run_id = fleet.submit(repo.with_change(measure=ONCE))

    assert "short of disk (box)" in fleet.job(run_id).waiting.reason
    shown = fleet.ctl("agents", "show", "box").stdout
    assert "disk-full" in shown
    assert "free some space there" in shown

    full.close()
    fleet.start_agent("box")
    assert fleet.wait(run_id).state == pb.STATE_SUCCEEDED
