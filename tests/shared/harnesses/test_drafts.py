"""The suites that adapters draft without installing anything, as `init --no-check` writes them."""

import pytest

from benchfleet_shared.suite.load import choose_suite, load_suite_file
from tests.support.programs import benchctl

BENCHMARK = "def test_it(benchmark): benchmark(int)\n"
PYTEST = {"benchmarks/test_speed.py": BENCHMARK}
VITEST = {"a.bench.ts": "bench('a', () => {})"}


def package(more=""):
    return {"pyproject.toml": f'[project]\nname = "tiny"\nversion = "1"\n{more}'}


def vitest(version, more=""):
    return VITEST | {"package.json": f'{{"devDependencies": {{"vitest": "{version}"}}{more}}}'}


def draft(repo, files, env=None):
    repo.commit(files)
    result = benchctl("init", "--no-check", cwd=repo.path, env=env)
    assert result.code == 0, result.stderr
    [suite] = load_suite_file((repo.path / ".benchfleet.yml").read_bytes()).suites.values()
    return suite


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        (
            package('optional-dependencies = {testing = ["a"], benchmarking = ["b"]}'),
            "-e '.[benchmarking]'",
        ),
        (
            package('optional-dependencies = {docs = ["a"], all = ["pytest_benchmark>=4"]}'),
            "-e '.[all]'",
        ),
        (
            package('optional-dependencies = {docs = ["a"], tests = ["b"], dev = ["c"]}'),
            "-e '.[tests]'",
        ),
        (
            package('[dependency-groups]\nperf = [{include-group = "x"}, "b"]\nx = ["a>1"]'),
            "-e . 'a>1' b",
        ),
        (package('[tool.poetry.group.test.dependencies]\nnumpy = "^2"'), "-e . numpy"),
        ({"setup.py": "setup(extras_require={'bench': ['a']})"}, "-e '.[bench]'"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntest =\n  a"}, "-e '.[test]'"),
        ({"python/pyproject.toml": "[build-system]"}, "-e ./python"),
        (
            {"requirements.txt": "a", "requirements/dev.txt": "b", "docs/requirements.txt": "c"},
            "-r requirements.txt -r requirements/dev.txt",
        ),
    ],
)
def test_python_gets_what_the_project_declares_for_its_benchmarks(repo, files, installs):
    assert draft(repo, PYTEST | files).build.splitlines() == [
        "python3 -m venv .bench-venv",
        f".bench-venv/bin/pip install --quiet {installs} pytest pytest-benchmark",
    ]


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ({"tox.ini": "[testenv]\ncommands = pytest --cov -n 4"}, ""),
        ({"tox.ini": "[pytest]\naddopts =\n  --cov=tiny"}, "--no-cov "),
        ({"pytest.ini": "[pytest]", "setup.cfg": "[tool:pytest]\naddopts = --cov"}, ""),
        (
            package('[tool.pytest]\naddopts = ["-n", "auto", "--benchmark-disable"]'),
            "--benchmark-enable -n0 ",
        ),
        (package("[tool.pytest.ini_options]\naddopts = \"-m 'not slow'\""), "-m '' "),
    ],
)
def test_only_pytests_own_settings_are_undone(repo, config, options):
    assert f"pytest -q benchmarks {options}--benchmark-only " in draft(repo, PYTEST | config).run


@pytest.mark.parametrize(
    ("files", "targets", "from_head"),
    [
        (
            {"tests/test_a.py": "def test_a(): pass", "tests/test_b.py": BENCHMARK},
            "tests/test_b.py",
            "tests/test_b.py",
        ),
        (
            PYTEST | {"tools/a.py": "def show(benchmark): pass\ndef test_show(): pass"},
            "benchmarks",
            "benchmarks",
        ),
        (
            {"workbench/tests/test_b.py": BENCHMARK},
            "workbench/tests/test_b.py",
            "workbench/tests/test_b.py",
        ),
        ({"src/perf/test_b.py": BENCHMARK}, "src/perf/test_b.py", "src/perf/test_b.py"),
        ({"bench/tests/test_b.py": BENCHMARK}, "bench/tests/test_b.py", "bench/tests/test_b.py"),
        ({"tests/perf/deep/test_b.py": BENCHMARK}, "tests/perf", "tests/perf"),
        ({"bench/speed.py": BENCHMARK}, "bench/speed.py", "bench"),
        (
            {
                "tests/conftest.py": "@pytest.fixture\ndef timed(benchmark): pass",
                "tests/test_b.py": "def test_b(timed): pass",
            },
            "tests/test_b.py",
            "tests/test_b.py",
        ),
    ],
)
def test_pytest_is_given_only_the_files_with_benchmarks(repo, files, targets, from_head):
    suite = draft(repo, files)
    assert f"pytest -q {targets} --benchmark-only" in suite.run
    assert suite.from_head == (from_head,)


@pytest.mark.parametrize(
    ("lock", "text", "install"),
    [
        ("package-lock.json", "{}", "npm ci"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "# yarn lockfile v1", "yarn install --frozen-lockfile"),
        ("yarn.lock", "__metadata:", "yarn install --immutable"),
        ("bun.lock", "{}", "bun install --frozen-lockfile"),
    ],
)
def test_the_lock_file_chooses_the_package_manager(repo, tmp_path, lock, text, install):
    manager = install.split()[0]
    (tmp_path / manager).symlink_to("/bin/true")
    files = vitest("^4", ', "scripts": {"build": "tsc"}') | {lock: text}
    suite = draft(repo, files, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert suite.build.splitlines() == [install, f"{manager} run build"]


@pytest.mark.parametrize(
    ("version", "output"),
    [
        ("^1.2.0", "--reporter=json --outputFile"),
        ("~4.1", "--outputJson"),
        ("5", "--reporter=json --outputFile"),
    ],
)
def test_vitest_is_asked_for_results_as_its_version_gives_them(repo, version, output):
    assert draft(repo, vitest(version)).run.endswith(f' --run {output}="$BENCH_OUTPUT"')


@pytest.mark.parametrize(
    ("files", "run"),
    [
        ({"Makefile": "bench: all\n\t./a"}, "make bench"),
        ({"scripts/bench: all.sh": ""}, "bash 'scripts/bench: all.sh'"),
        ({"bench/a.py": "class Suite: pass", "bench/b.py": "print(1)"}, "python3 bench/b.py"),
        ({"Cargo.toml": "", "src/lib.rs": "#[bench]"}, "cargo bench"),
        (package() | {"tests/test_a.py": "def test_a(): pass"}, "activate\npython -m pytest -q"),
    ],
)
def test_without_a_harness_a_likely_command_is_timed(repo, files, run):
    assert draft(repo, files).run.endswith(run)


def test_of_several_suites_one_is_the_default(repo):
    repo.commit(PYTEST | vitest("^4"))
    benchctl("init", "--no-check", cwd=repo.path)
    file = load_suite_file((repo.path / ".benchfleet.yml").read_bytes())
    assert (list(file.suites), choose_suite(file, None)[0]) == (["pytest", "vitest"], "pytest")
