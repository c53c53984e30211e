"""`benchctl init` and `benchctl validate`."""

import pytest

from benchfleet_shared.suite.load import load_suite_file
from tests.support.programs import benchctl

PACKAGE = {
    "pyproject.toml": """
        [project]
        name = "tiny"
        version = "1"
        optional-dependencies = {docs = ["sphinx"], test = ["numpy"]}
    """,
    "src/tiny/__init__.py": "",
}
PYTEST = {"benchmarks/test_speed.py": "def test_it(benchmark): benchmark(int)\n"}


def init(repo, files, *arguments):
    repo.commit(files)
    result = benchctl("init", *arguments, cwd=repo.path)
    assert result.code == 0, result.stderr
    [suite] = load_suite_file((repo.path / ".benchfleet.yml").read_bytes()).suites.values()
    return suite


def test_a_python_package_gets_an_environment_for_each_side(repo):
    suite = init(repo, PACKAGE | PYTEST | {"requirements-dev.txt": "", "docs/requirements.txt": ""})
    assert suite.build.splitlines() == [
        "python3 -m venv .bench-venv",
        ".bench-venv/bin/pip install --quiet -e '.[test]' -r requirements-dev.txt pytest pytest-benchmark",
    ]
    assert suite.run.startswith(".bench-venv/bin/python -m pytest -q benchmarks ")
    assert (suite.results.format, suite.from_head) == ("pytest-benchmark", ("benchmarks",))


@pytest.mark.parametrize(
    ("files", "format_id", "run"),
    [
        ({"go.mod": "", "a/b_test.go": "func BenchmarkA(b *testing.B) {}"}, "go", "go test"),
        ({"Cargo.toml": 'criterion = "0.5"', "benches/a.rs": ""}, "criterion", "cargo bench"),
        ({"package.json": '"vitest"', "a.bench.ts": ""}, "vitest", "vitest bench"),
        (
            {"perf/CMakeLists.txt": "target_link_libraries(speed PRIVATE benchmark::benchmark)"},
            "google-benchmark",
            "build/perf/speed ",
        ),
        ({"bench/speed.py": "def test_it(benchmark): pass"}, "pytest-benchmark", "bench/speed.py"),
        (
            PYTEST | {"pytest.ini": "addopts = -n auto --benchmark-disable"},
            "pytest-benchmark",
            "--benchmark-enable -n0",
        ),
        ({"Makefile": "bench: all\n\t./a"}, None, "make bench"),
        ({"scripts/bench: all.sh": ""}, None, "bash 'scripts/bench: all.sh'"),
        (PACKAGE | {"tests/test_a.py": "def test_a(): pass"}, None, "activate\npython -m pytest"),
    ],
)
def test_the_harness_is_recognised(repo, files, format_id, run):
    suite = init(repo, files)
    assert (suite.results and suite.results.format) == format_id
    assert run in suite.run


def test_it_neither_guesses_nor_overwrites(repo):
    repo.commit({"README": ""})
    benchctl("init", cwd=repo.path).refused(2, "benchctl init -- ")
    assert init(repo, {}, "--", "./a --b: 'c' # d").run == "./a --b: 'c' # d"
    benchctl("init", "--", "true", cwd=repo.path).refused(2, "--force")
    assert init(repo, {}, "--force", "--", "true").run == "true"


def test_validate_finds_the_file_from_a_subfolder(repo):
    repo.with_change(base={"src/a": ""})
    assert benchctl("validate", "--json", cwd=repo.path / "src").json["suites"] == ["bench"]
    repo.write({".benchfleet.yml": "suites:\n  a:\n    rnu: x\n"})
    benchctl("validate", cwd=repo.path).refused(2, ".benchfleet.yml:3:", "did you mean 'run'")
    benchctl("validate", "nothing.yml", cwd=repo.path).refused(2, "benchctl init")
