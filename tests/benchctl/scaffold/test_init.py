"""`benchctl init` and `benchctl validate`. tests/harnesses has what is drafted for each harness."""

from benchfleet_shared.suite.load import load_suite_file
from tests.support.programs import benchctl
from tests.support.repos import Repo


def written(repo):
    [suite] = load_suite_file((repo.path / ".benchfleet.yml").read_bytes()).suites.values()
    return suite


def test_it_neither_guesses_nor_overwrites(repo):
    repo.commit({"README": ""})
    benchctl("init", cwd=repo.path).refused(2, "benchctl init -- ")
    benchctl("init", "--no-check", "--", "./a --b: 'c' # d", cwd=repo.path)
    assert written(repo).run == "./a --b: 'c' # d"
    benchctl("init", "--", "true", cwd=repo.path).refused(2, "--force")
    assert benchctl("init", "--force", "--no-check", "--", "true", cwd=repo.path).code == 0
    assert written(repo).run == "true"


def test_the_suite_is_proved_on_the_working_tree_and_its_budget_is_sized(repo):
    repo.commit()
    repo.write({"bench.sh": "true"})
    result = benchctl("init", cwd=repo.path)
    assert result.code == 0
    assert "Checking the suite bench on the working tree" in result.stderr
    assert "A round takes " in result.stdout
    assert f"so the time budget is {written(repo).measure.budget / 60:.0f}m." in result.stdout


def test_a_failed_proof_shows_the_real_error_and_keeps_the_file(repo):
    repo.commit({"bench.sh": "echo no dataset here >&2; exit 7"})
    result = benchctl("init", cwd=repo.path)
    result.refused(3, "the suite bench does not work yet", "exited with 7")
    assert "| no dataset here" in result.stderr
    assert written(repo).run == "bash bench.sh"


def test_only_submodules_that_cannot_be_fetched_are_left_out(repo, tmp_path):
    for name in ("data", "gone"):
        Repo(tmp_path / name).commit({"file": name})
        repo.git("submodule", "add", f"../{name}", f"modules/{name}")
    repo.commit({"bench.sh": "test -e modules/data/file; test ! -e modules/gone/file"})
    repo.git("clone", repo.path, tmp_path / "clone")
    (tmp_path / "gone").rename(tmp_path / "moved")
    clone = Repo(tmp_path / "clone")

    result = benchctl("init", cwd=clone.path)

    assert (result.code, written(clone).submodules) == (0, ("modules/data",))
    assert "Continuing without modules/gone" in result.stderr
    assert clone.git("status", "--short") == "?? .benchfleet.yml"


def test_validate_finds_the_file_from_a_subfolder(repo):
    repo.with_change(base={"src/a": ""})
    assert benchctl("validate", "--json", cwd=repo.path / "src").json["suites"] == ["bench"]
    repo.write({".benchfleet.yml": "suites:\n  a:\n    rnu: x\n"})
    benchctl("validate", cwd=repo.path).refused(2, ".benchfleet.yml:3:", "did you mean 'run'")
    benchctl("validate", "nothing.yml", cwd=repo.path).refused(2, "benchctl init")
