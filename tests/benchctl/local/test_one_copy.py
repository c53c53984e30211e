"""Both sides importing one installed copy of the project."""

import sys

import pytest

from tests.support.programs import benchctl

REPORT = 'import json, tiny; print(json.dumps([dict(name="a", unit="ns", value=tiny.cost)]))'


@pytest.fixture
def compare(repo, tmp_path):
    """With a copy of the package installed outside the repository."""
    (tmp_path / "site/tiny").mkdir(parents=True)
    (tmp_path / "site/tiny/__init__.py").write_text("cost = 100")
    repo.commit({"src/tiny/__init__.py": "cost = 100", "bench.py": REPORT})

    def run(script):
        arguments = ["--json", "--format=custom-json", "--", f"{script}{sys.executable} bench.py"]
        return benchctl(
            "compare", *arguments, cwd=repo.path, env={"PYTHONPATH": str(tmp_path / "site")}
        )

    return run


def test_a_changed_package_that_neither_side_imports_is_no_pass(repo, compare, tmp_path):
    repo.write({"src/tiny/__init__.py": "cost = 500"})
    result = compare("")
    result.refused(3, f"both sides import tiny from {tmp_path}/site/tiny,", "benchctl init")
    assert result.job["gate"] is None


@pytest.mark.parametrize(
    "script", ["PYTHONPATH=src:$PYTHONPATH ", "cp -r src/tiny ../../../site; "]
)
def test_sides_that_get_their_own_code_are_compared(repo, compare, tmp_path, script):
    repo.write({"src/tiny/__init__.py": "cost = 5000"})
    result = compare(script.replace("../../../site", str(tmp_path / "site")))
    assert result.verdicts == {"a": "regressed"}


def test_a_package_that_did_not_change_may_come_from_anywhere(repo, compare):
    repo.write({"README": "", "examples/tiny/__init__.py": ""})
    assert compare("").verdicts == {"a": "unchanged"}


def test_a_script_that_is_only_named_like_a_dependency_is_no_copy_of_it(repo, compare):
    repo.commit({"src/tiny/__init__.py": None, "src/tiny.py": ""})
    repo.write({"src/tiny.py": "changed = True"})
    assert compare("").verdicts == {"a": "unchanged"}


def test_a_command_that_cannot_be_watched_is_warned_of(repo, compare, tmp_path):
    repo.write({"src/tiny/__init__.py": "cost = 500"})
    caveats = compare(f"PYTHONPATH={tmp_path}/site ").job["caveats"]
    assert any("may import one copy of tiny" in each for each in caveats)


def test_the_users_own_sitecustomize_still_runs(repo, compare, tmp_path):
    (tmp_path / "site/sitecustomize.py").write_text("import builtins; builtins.factor = 5")
    repo.write({"src/tiny/__init__.py": "cost = 100 * factor"})
    assert compare(
        "PYTHONPATH=$PYTHONPATH:src; rm -rf " + str(tmp_path / "site/tiny") + "; "
    ).verdicts == {"a": "regressed"}
