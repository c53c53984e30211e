"""Builds and caches that last from one local comparison to the next."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.programs import benchctl
from tests.support.repos import suite_file, values


@pytest.fixture
def compare(repo, tmp_path):
    """Returns the sides that were built."""
    built = tmp_path / "built"

    def run(*arguments, **env):
        built.write_text("")
        env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "BUILT": str(built), **env}
        run.result = benchctl("compare", "--json", *arguments, cwd=repo.path, env=env)
        assert run.result.code in (0, 1), run.result.stderr
        return built.read_text().split()

    return run


NOTE = 'echo $BENCH_SIDE >> "$BUILT"'


def test_only_a_side_whose_tree_or_build_has_changed_is_built_again(repo, compare):
    repo.with_change(build=f"{NOTE}; echo linked 5 >> values")
    assert compare() == ["head", "base"]
    assert compare() == []
    assert compare.result.verdicts == {
        "parse": "regressed",
        "render": "unchanged",
        "linked": "unchanged",
    }
    assert "The build of base was kept" in compare.result.job["caveats"][1]

    repo.write({"values": values(parse=50, render=200)})
    assert (compare(), compare.result.verdicts["parse"]) == (["head"], "improved")
    assert compare(SSH_TTY="/dev/pts/9") == []
    assert compare(READ_BY_A_SCRIPT="1") == ["head", "base"]
    assert compare("--fresh") == ["head", "base"]
    repo.write(
        {".benchfleet.yml": suite_file(build=f"{NOTE}; echo linked 5 >> values", gate=False)}
    )
    assert compare() == []
    repo.write({".benchfleet.yml": suite_file(build=NOTE)})
    assert compare() == ["head", "base"]


def test_base_is_built_again_when_the_files_that_it_gets_from_head_change(repo, compare):
    repo.with_change(base={"bench/size": "1"}, build=NOTE, from_head="bench")
    compare()
    repo.write({"bench/size": "2"})
    assert compare() == ["head", "base"]


def test_a_kept_build_has_nothing_that_a_round_left_and_is_of_the_right_commit(repo, compare):
    once = 'if [ $BENCH_ROUND = 0 ]; then test ! -e left; git log -1 --format=%H >> "$BUILT"; fi'
    repo.with_change(build="true", run=f"{once}; touch left; bash harness.sh")
    compare()
    same_tree = repo.commit()
    assert compare() == [same_tree, repo.git("rev-parse", "main")]


def test_a_failed_or_an_old_build_is_not_used(repo, compare, tmp_path):
    repo.with_change(build=f"{NOTE}; test -e {tmp_path}/works")
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "BUILT": str(tmp_path / "built")}
    assert benchctl("compare", cwd=repo.path, env=cache).code == 3
    (tmp_path / "works").touch()
    assert compare() == ["head", "base"]
    for stamp in tmp_path.glob("cache/benchfleet/*/builds/*/*"):
        os.utime(stamp, (0, 0))
    assert compare() == ["head", "base"]


def test_a_cache_hits_in_the_next_comparison(repo, compare):
    build = 'echo $BENCH_SIDE-$BENCH_CACHE_HIT-$(cat deps/mark) >> "$BUILT"; mkdir -p deps; echo old > deps/mark'
    repo.with_change(build=build, cache={"path": "deps"})
    assert compare() == ["head-false-", "base-false-"]
    repo.write({"notes": ""})
    assert compare() == ["head-true-old"]


def test_a_build_that_writes_outside_its_checkout_is_never_taken_for_another(
    repo, compare, tmp_path
):
    outside = f"{tmp_path}/out-$BENCH_SIDE"
    repo.with_change(build=f"cp values {outside}", run=f"cp {outside} values; bash harness.sh")
    for cost, verdict in ((500, "regressed"), (100, "unchanged"), (500, "regressed")):
        repo.write({"values": values(parse=cost)})
        compare()
        assert compare.result.verdicts["parse"] == verdict


def test_the_builds_used_longest_ago_go_when_the_limit_is_passed(repo, compare, tmp_path):
    repo.with_change(build=f"{NOTE}; head -c 4M /dev/urandom > program")
    repo.git("clone", ".", tmp_path / "other")
    compare()
    compare("--repo", tmp_path / "other", "origin/main", BENCHFLEET_CACHE_LIMIT="14MiB")
    assert len(list(tmp_path.glob("cache/benchfleet/*/builds/*"))) == 3
    assert compare() == ["head"]


def test_two_comparisons_of_one_repository_can_run_at_once(repo, latch):
    repo.with_change(build=latch.script)
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(benchctl, "compare", "--json", cwd=repo.path) for _ in range(2)]
        latch.reached(times=2)
        latch.open()
    assert [each.result().verdicts["parse"] for each in both] == ["regressed"] * 2


def test_with_nowhere_to_keep_builds_it_works_without(repo, compare, tmp_path):
    (tmp_path / "cache").write_text("a file")
    repo.with_change(build=NOTE)
    assert compare() == compare() == ["head", "base"]
