import json
import re
import shutil
import sys

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.bridge import NAME
from tests.support.programs import verdicts_of
from tests.support.repos import QUICK_PYTEST, Repo

LINALG, SCALAR = "externals/linalg", "third_party/scalar"
DENSE, SPARSE = (f"benchmark/regression_benchmark.py::test_mv_{e}" for e in ("dense", "sparse"))
SLOW_SCALAR = """\
inline double multiply_add(double a, double b, double sum) {
  volatile double total = a * b + sum;
  for (int i = 0; i < 16; ++i) total = total * 3 / 3;
  return total;
}
"""
OLD_RATES = [5000, 4000]
# Reports the time that the commit holds, so that a slowdown can lie right beside the line.
STEADY_PYTEST = """\
read -r t < seconds
printf '{"benchmarks": [{"fullname": "%s::test_mv_dense", "stats": {"min": %s, "mean": %s}}]}' \\
    "$1" "$t" "$t" > "$3"
"""


def old_history():
    entries = [
        {
            "commit": {"id": str(day) * 40, "message": "An earlier change"},
            "date": 1_700_000_000_000 + day * 86_400_000,
            "tool": "pytest",
            "benches": [{"name": DENSE, "value": rate, "unit": "iter/sec"}],
        }
        for day, rate in enumerate(OLD_RATES, 1)
    ]
    data = {"lastUpdate": entries[-1]["date"], "entries": {"Benchmark": entries}}
    return f"window.BENCHMARK_DATA = {json.dumps(data)}"


def hosted(team, folder, path):
    """Makes a folder a submodule, with a repository of its own. Returns what pushes a change."""
    name, repo = path.rpartition("/")[2], Repo(folder / path)
    bare = team.fleet.folder / f"{name}.git"
    remote = team.github.add_repository(f"acme/{name}", bare, source=repo.path)
    (folder / ".gitmodules").write_text(f'[submodule "{name}"]\npath={path}\nurl=../{name}.git\n')
    return lambda files=None: remote.push("main", repo.commit(files))


def test_a_push_past_120_percent_fails_mentions_the_maintainer_and_joins_the_old_history(
    project, needs, tmp_path
):
    needs(all(map(shutil.which, ["cmake", "g++", "make", "ccache"])), "cmake, g++, make and ccache")
    team = project("push-regression")
    fleet, repo, remote = team.fleet, team.repo, team.remote
    push_scalar = hosted(team, repo.path / LINALG, SCALAR)
    push_linalg = hosted(team, repo.path, LINALG)
    push_scalar()
    push_linalg()
    # Starting pytest is most of this test's cost, and so large a change needs few rounds.
    repo.write(team.edited(".benchfleet.yml", "budget: 30m", "max-rounds: 6"))
    repo.write({"conftest.py": QUICK_PYTEST})
    before = team.register()
    pytest = f'{sys.executable} -m pytest -p pytest_benchmark.plugin -p no:cacheprovider "$@"'
    team.add_tool("pytest", f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {pytest}")
    team.start_agent("box")

    pages = Repo(tmp_path / "pages")
    pages.commit({"dev/bench/data.js": old_history(), "dev/bench/index.html": "The old page"})
    pages.git("push", "--quiet", remote.git.path, "main:gh-pages")
    imported = fleet.ctl("import", NAME, pages.path / "dev/bench/data.js", "--suite=regression")
    assert "Added 2 points" in imported.stdout

    # The cause lies in a submodule's submodule.
    push_scalar({"scalar.h": SLOW_SCALAR})
    push_linalg()
    slower = repo.commit()
    assert "skipped" in team.send(remote.push("topic", slower))
    team.send(remote.push("main", slower))
    [run] = team.runs()
    run = fleet.published(run.id)
    team.settle()

    assert (run.state, run.base.sha) == (pb.STATE_SUCCEEDED, before)
    assert verdicts_of(run.jobs[0]) == {DENSE: "regressed", SPARSE: "regressed"}
    assert run.jobs[0].policy.gate.fail_above == 0.2
    # Of its two files, base compiles only the one that differs from head's.
    assert re.findall(r"^  Hits: +(\d+) / +(\d+)", fleet.log(run.id), re.MULTILINE)[-1] == (
        "1",
        "4",
    )

    status = remote.statuses(slower)[-1]
    assert (status.context, status.state) == ("benchfleet / regression (push)", "failure")
    [comment] = remote.commit_comments(slower)
    assert comment.body.startswith("### 2 regressed. The gate fails.")
    assert "\n@lead-maintainer\n" in comment.body

    assert "regression" in team.on_github("show", "gh-pages:dev/bench/index.html")
    assert {"dev/bench/data.js", "dev/bench/regression/trend-dark.svg"} <= team.files_on("gh-pages")
    history = json.loads(team.on_github("show", "gh-pages:dev/bench/regression/history.json"))
    dense = [each for each in history if each["series"]["benchmark"] == DENSE]
    new, old = sorted(dense, key=lambda each: each["series"]["hardware"] == "imported")
    assert [point["value"] for point in old["points"]] == [1 / rate for rate in OLD_RATES]
    assert [point["commit"] for point in new["points"]] == [slower]

    # GitHub tells of our own push too.
    team.send(remote.push("gh-pages", remote.git.commit("gh-pages")))
    assert len(team.runs()) == 1


def test_every_push_is_judged_and_the_line_lies_between_119_and_121_percent(project):
    team = project("push-regression")
    repo, remote = team.repo, team.remote
    for name, script in {"cmake": "", "ccache": "", "pytest": STEADY_PYTEST}.items():
        team.add_tool(name, script)
    repo.write(team.edited(".benchfleet.yml", "publish:", "# publish:"))  # Charts are costly.
    repo.write({"seconds": "1\n"})
    before = team.register()

    # Both are pushed before an agent comes: the newer neither cancels nor hides the older.
    below, above = (repo.commit({"seconds": f"{each}\n"}) for each in (1.19, 1.19 * 1.21))
    for sha in (below, above):
        team.send(remote.push("main", sha))
    team.start_agent("box")
    runs = [team.shown(run.id) for run in team.runs()]
    team.settle()

    assert [(e.base.sha, e.head.sha) for e in team.runs()] == [(before, below), (below, above)]
    rows = [row for run in runs for row in run["jobs"][0]["benchmarks"]]
    assert [(row["verdict"], round(row["change"], 3)) for row in rows] == [
        ("regressed", 0.19),
        ("regressed", 0.21),
    ]
    assert (remote.statuses(below)[-1].state, remote.commit_comments(below)) == ("success", [])
    assert remote.statuses(above)[-1].state == "failure"
    [comment] = remote.commit_comments(above)
    assert "\n@lead-maintainer\n" in comment.body
