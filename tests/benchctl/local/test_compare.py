"""`benchctl compare`, with nothing set up."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.programs import BIN, benchctl, is_running, until
from tests.support.repos import HARNESS, Repo, values

READ = ["--format=custom-json", "--", "bash", "harness.sh"]


def compare(repo, *arguments, **options):
    return benchctl("compare", "--json", *arguments, **{"cwd": repo.path} | options)


def everything_in(folder):
    """Git renews the date of an object that it would have written, so those count by content."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path: (path.read_bytes(), "objects" in path.parts or path.stat().st_mtime_ns)
        for path in files
    }


def test_two_commits_are_compared_and_nothing_is_left_behind(repo, tmp_path):
    repo.with_change().write({"values": "dirty", "untracked": "x"})
    before = everything_in(repo.path)
    (tmp_path / "tmp").mkdir()

    result = compare(repo, "main", "HEAD", env={"TMPDIR": str(tmp_path / "tmp")})

    assert (result.code, result.verdicts) == (1, {"parse": "regressed", "render": "unchanged"})
    assert result.json["base"] == {"sha": repo.git("rev-parse", "main"), "ref": "main"}
    assert everything_in(repo.path) == before
    assert not list((tmp_path / "tmp").iterdir())


def test_with_no_arguments_the_working_tree_meets_its_merge_base(repo):
    repo.with_change(
        base={".gitignore": "ignored\n", "gone": ""},
        build="test ! -e ignored; cat more* >> values || :",
    )
    fork_point = repo.git("rev-parse", "main")
    repo.git("checkout", "main")
    repo.commit({"values": values(parse=1)})
    repo.git("checkout", "change")
    repo.write({"values": values(parse=50, render=200), "more-staged": "staged 1\n", "gone": None})
    repo.git("add", "more-staged")
    repo.write({"more-untracked": "untracked 1\n", "ignored": ""})
    before = everything_in(repo.path)

    result = compare(repo)

    assert (result.json["base"]["sha"], result.json["head"]["ref"]) == (fork_point, "working tree")
    assert result.verdicts == {
        "parse": "improved",
        "staged": "added",
        "untracked": "added",
        "render": "unchanged",
    }
    assert everything_in(repo.path) == before


def start(repo, *arguments, **env):
    # A test run that was started in the background has SIGINT ignored, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    command = [BIN / "benchctl", "compare", *arguments]
    return subprocess.Popen(
        command, cwd=repo.path, env=os.environ | env, stdout=subprocess.PIPE, text=True
    )


def test_edits_made_while_it_runs_do_not_reach_the_snapshot(repo, latch):
    repo.with_change(build=latch.script).write({"values": values(parse=100, render=200)})
    with start(repo) as process:
        latch.reached()
        repo.write({"values": values(parse=900)})
        latch.open()
        assert process.stdout.readline() == "2 unchanged. The gate passes.\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_it_is_stopped_no_process_remains(repo, latch, tmp_path, number):
    with start(repo.with_change(build=latch.script), TMPDIR=str(tmp_path)) as process:
        latch.reached()
        family = [each.pid for each in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(number)
    if number == signal.SIGKILL:
        until(lambda: not any(map(is_running, family)))
    else:
        assert process.returncode == 128 + number
        assert not any(map(is_running, family))
        assert not list(tmp_path.glob("benchfleet-*"))


def test_a_command_is_timed_where_the_user_stands(repo, tmp_path):
    repo.commit({"sub dir/it's.sh": "true"})
    repo.commit({"sub dir/it's.sh": "sleep 0.3"})
    options = ["--threshold=50%", "--save", tmp_path / "kept"]
    result = compare(
        repo, "HEAD~1", "HEAD", *options, "--", "bash", "it's.sh", cwd=repo.path / "sub dir"
    )
    assert (result.code, result.verdicts) == (1, {"command": "regressed"})
    assert result.job["benchmarks"][0]["head"] >= 0.2
    assert "Round 1: head" in (tmp_path / "kept/log.txt").read_text()
    assert benchctl("analyze", tmp_path / "kept/samples.csv").stdout.startswith("1 regressed")


def test_flags_stand_in_for_a_suite(repo):
    repo.commit({"values": values(parse=100), "harness.sh": "exit 9"})
    repo.commit({"values": values(parse=200), "harness.sh": HARNESS})
    options = ["--from-head=harness.sh", "--build=echo built 1 >> values", "--repo", repo.path]
    result = compare(repo, "HEAD~1", *options, *READ, cwd="/")
    assert result.verdicts == {"parse": "regressed", "built": "unchanged"}


def test_an_uncommitted_suite_file_serves_older_commits(repo):
    repo.with_change(base={".gitignore": ".benchfleet.yml"}, runs_on={"labels": ["in-the-fleet"]})
    assert compare(repo, "main", "change").verdicts["parse"] == "regressed"


def test_submodules_are_taken_as_they_are_locally(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit({"values": values(parse=100)})
    repo.git("submodule", "add", "../library", "library")
    repo.with_change(build="cp library/values .")
    Repo(repo.path / "library").commit({"values": values(parse=200)})
    repo.commit()
    repo.write({"library/values": values(parse=400)})
    before = everything_in(repo.path)

    assert compare(repo, "HEAD").job["benchmarks"][0]["change"] == pytest.approx(1)
    assert everything_in(repo.path) == before


def test_a_shallow_clone_with_submodules_not_yet_fetched_works(repo, tmp_path):
    Repo(tmp_path / "library").commit({"extra": values(extra=1)})
    repo.git("submodule", "add", "../library", "library")
    repo.commit()
    repo.with_change(build="cat library/extra >> values")
    repo.git("clone", "--depth=2", f"file://{repo.path}", tmp_path / "shallow")
    result = compare(Repo(tmp_path / "shallow"), "HEAD~1", "HEAD")
    assert (result.verdicts["parse"], result.verdicts["extra"]) == ("regressed", "unchanged")


def test_a_partial_clone_gets_the_files_that_it_lacks(repo, tmp_path):
    repo.with_change().git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", f"file://{repo.path}", tmp_path / "partial")
    partial = Repo(tmp_path / "partial")
    assert compare(partial, "HEAD~1", "HEAD").verdicts["parse"] == "regressed"


def test_on_the_default_branch_a_stale_namesake_is_not_the_base(repo):
    repo.with_change().git("branch", "-M", "main", "master")
    repo.git("branch", "-M", "main")
    repo.write({"notes": ""})
    assert compare(repo).verdicts["parse"] == "unchanged"


def test_the_death_of_the_private_agent_ends_the_wait(repo, latch):
    with start(repo.with_change(build=latch.script)) as process:
        latch.reached()
        children = psutil.Process(process.pid).children()
        next(each for each in children if "benchfleet_agent.main" in each.cmdline()).kill()
    assert process.returncode == 3


def test_it_works_from_a_linked_worktree_and_from_a_git_hook(repo, tmp_path):
    repo.with_change().git("worktree", "add", "--detach", tmp_path / "linked")
    hook = {
        "GIT_DIR": str(tmp_path / "elsewhere"),
        "GIT_INDEX_FILE": "index",
        "BENCHFLEET_LEASE": "bad",
    }
    assert compare(repo, cwd=tmp_path / "linked", env=hook).verdicts["parse"] == "regressed"


def test_pythonpath_into_the_repository_gives_each_side_its_own_code(repo):
    repo.commit({"src/cost.py": "ns = 100"})
    repo.commit({"src/cost.py": "ns = 200"})
    report = 'import cost, json; print(json.dumps([dict(name="a", unit="ns", value=cost.ns)]))'
    command = ["--format=custom-json", "--", sys.executable, "-S", "-c", report]
    result = compare(repo, "HEAD~1", *command, env={"PYTHONPATH": str(repo.path / "src")})
    assert result.verdicts == {"a": "regressed"}


def test_a_path_into_the_working_tree_is_warned_of(repo):
    result = compare(
        repo.with_change(), "--format=custom-json", "--", "bash", repo.path / "harness.sh"
    )
    assert "relative path" in result.json["caveats"][0]


def test_bad_input_is_one_line_with_a_remedy(repo, tmp_path):
    def refused(*arguments, words, **options):
        result = compare(repo, *arguments, **options)
        result.refused(2, words)
        assert len(result.stderr.splitlines()) == 1

    refused("--", "true", words="--repo", cwd=tmp_path)
    refused("--", "true", words="no commit yet")
    repo.commit()
    refused("--", "true", words="nothing to compare")
    refused("mian", "--", "true", words="did you mean 'main'")
    refused("main", "main", words="benchctl init")
    refused("main", "--", words="no command")
    refused("main", "--threshold=5", "--", "true", words="2%")
    refused("main", "--budget=soon", "--", "true", words="90s")
    refused("main", "--format=gogle-benchmark", "--", "true", words="google-benchmark")
    repo.write({".benchfleet.yml": "suites:\n  a:\n    run: x\n    timeout: 5\n"})
    refused(words=".benchfleet.yml:4: ")


def test_a_command_that_is_missing_shows_bashs_complaint(repo):
    result = compare(repo.with_change(), "--", "./build/bench")
    result.refused(3, "exited with 127 on head")
    assert "No such file" in result.stderr


def test_calibrate_spends_its_rounds_on_one_commit_built_twice(repo, tmp_path):
    noisy = "echo parse $((100 + (BENCH_ROUND * $(printf %d \\'$BENCH_SIDE)) % 13)) > values"
    repo.with_change(
        build=f"git rev-parse HEAD >> {tmp_path}/built",
        run=f"{noisy}; echo steady 5 >> values; bash harness.sh",
        measure={"max-rounds": 40},
    )
    report = benchctl("calibrate", "main", "--json", cwd=repo.path).json
    assert (tmp_path / "built").read_text().split() == [repo.git("rev-parse", "main")] * 2
    parse, steady = report["benchmarks"]
    assert (report["rounds"], steady["name"], steady["noise"]) == (40, "steady", 0)
    assert 0.02 < parse["noise"] < 0.1
    assert parse["detectable"] > steady["detectable"]


def test_the_demo_finds_the_slowdown_and_the_speed_up():
    result = benchctl("demo", "--json")
    assert result.code == 0
    assert list(result.verdicts) == ["count_words", "unique_words", "checksum"]
    assert (result.verdicts["count_words"], result.verdicts["unique_words"]) == (
        "regressed",
        "improved",
    )
