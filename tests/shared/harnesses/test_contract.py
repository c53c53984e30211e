"""What every adapter does, with its real harness: find, build, list and select."""

import re

import pytest
import yaml

from benchfleet_shared.model.plan import MeasureOptions
from tests.shared.harnesses import projects
from tests.support.programs import benchctl

pytestmark = [pytest.mark.timeout(900), pytest.mark.wait_limit(600)]
INDEX = pytest.mark.index


@pytest.mark.parametrize(
    "sample",
    [
        pytest.param(projects.PYTEST, id="pytest-benchmark", marks=INDEX),
        pytest.param(projects.CODSPEED, id="pytest-codspeed", marks=INDEX),
        pytest.param(projects.ASV, id="asv", marks=INDEX),
        pytest.param(projects.GO, id="go"),
        pytest.param(projects.GOOGLE_BENCHMARK, id="google-benchmark"),
        pytest.param(projects.VITEST, id="vitest", marks=INDEX),
        pytest.param(projects.CRITERION, id="criterion"),
    ],
)
def test_init_writes_a_suite_that_works_and_bench_selects_in_any_run_line(
    sample, repo, tmp_path, needs
):
    """One test, since its steps share two slow builds."""
    for what, present in sample.needs.items():
        needs(present, what)
    mark, suite_file = tmp_path / "mark", repo.path / ".benchfleet.yml"
    repo.commit(sample.files | sample.costing(1))
    repo.commit(sample.costing(1000), branch="change")

    def ctl(*arguments):
        # Most of what pip would compile is never imported.
        env = {"MARK": str(mark), "PIP_COMPILE": "false"}
        return benchctl(*arguments, "--json", cwd=repo.path, env=env)

    def edit_suite(measure, **keys):
        file = yaml.safe_load(suite_file.read_text())
        [suite] = file["suites"].values()
        suite.pop("profile", None)
        suite.update(keys, measure=suite["measure"] | measure)
        suite_file.write_text(yaml.safe_dump(file))

    written = ctl("init")
    assert written.code == 0, written.stderr
    [proof] = written.json["suites"]
    assert proof["benchmarks"] == 3
    assert proof["budget_seconds"] >= 10 * proof["seconds_per_round"] > 0
    assert repo.git("status", "--short") == "?? .benchfleet.yml"

    mark.unlink()
    assert "profile: regressions" in suite_file.read_text()
    # Profiling has its own tests, and would take half of this one's time.
    edit_suite({"max-rounds": 5, "min-rounds": 5})
    compared = ctl("compare", "--bench", sample.pattern)
    assert (compared.code, compared.verdicts) == (1, {sample.small: "regressed"}), compared.stderr
    assert compared.job["mode"] == "lockstep", compared.job["caveats"]
    assert not mark.exists()

    edit_suite({"max-rounds": 1, "min-rounds": 1, "warmup": 0}, **sample.hand_written)
    by_hand = ctl("compare", "--bench", sample.pattern)
    assert list(by_hand.verdicts) == [sample.small], by_hand.stderr
    assert not mark.exists()
    ctl("compare", "--bench", "smoll").refused(2, "matches no benchmark", sample.small)


def test_an_allocation_that_go_gains_is_a_regression(repo, needs):
    needs(projects.GO.needs["Go"], "Go")
    source = "package tiny\n\nvar Kept []byte\n\nfunc Work(size int) { BODY }\n"
    files = {name: projects.GO.files[name] for name in ("go.mod", "tiny_test.go")}
    repo.commit(files | {"tiny.go": source.replace("BODY", "")})
    assert benchctl("init", "--no-check", cwd=repo.path).code == 0
    suite = (repo.path / ".benchfleet.yml").read_text()
    repo.write(
        {
            "tiny.go": source.replace("BODY", "Kept = make([]byte, 4096)"),
            ".benchfleet.yml": re.sub(" *profile:.*\n", "", suite).replace(
                "budget: 5m", "max-rounds: 5"
            ),
        }
    )
    rows = benchctl("compare", "--json", "--bench=large", cwd=repo.path).job["benchmarks"]
    [row] = [each for each in rows if each["metric"] == "allocations"]
    assert (row["base"], row["head"], row["verdict"], row["fails_gate"]) == (
        0,
        1,
        "regressed",
        True,
    )


def test_a_go_benchmark_keeps_its_name_when_it_runs_alone_on_one_cpu(fleet, repo, needs):
    needs(projects.GO.needs["Go"], "Go")
    files = projects.GO.files | projects.GO.costing(1)
    test = files["tiny_test.go"].replace("small (a+b)", "size-10").replace("large", "size-20")
    repo.with_change(
        base=files | {"tiny_test.go": test},
        run="go test -bench . -benchtime 1x -cpu 1",
        sides="head",
        measure={"max-rounds": 1},
    )
    result = fleet.measure(repo, options=MeasureOptions(benchmarks=("size-10",)))
    assert list(result.verdicts) == ["example.invalid/tiny.BenchmarkSum/size-10"]


def test_init_leaves_out_the_google_benchmark_cases_that_would_take_most_of_a_round(repo, needs):
    sample = projects.GOOGLE_BENCHMARK
    needs(sample.needs["libbenchmark-dev"], "libbenchmark-dev")
    source = """
        #include <benchmark/benchmark.h>
        #include <unistd.h>

        static void Load(benchmark::State& state) {
            sleep(state.range(0));
            for (auto _ : state) {}
        }
        BENCHMARK(Load)->Arg(0)->Arg(600);
    """
    repo.commit(sample.files | {"perf/speed.cc": source})
    result = benchctl("init", cwd=repo.path)
    assert "cmake: 1 benchmark." in result.stdout
    assert "leaves out 1 case that would take most of a round, such as Load/600" in result.stdout
