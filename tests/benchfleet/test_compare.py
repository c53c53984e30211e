"""`benchfleet.compare`."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import benchfleet
from tests.support.programs import is_running
from tests.support.waiting import until


def test_it_works_in_a_thread_prints_nothing_and_gives_a_row_for_each_cell(repo, tmp_path, capfd):
    repo.with_change(
        matrix={"size": [1, 2]}, inputs={"warm": "false"}, build='[ "$INPUT_WARM" = true ]'
    )
    options = {"bench": "parse", "inputs": {"warm": True}, "budget": 20, "save": tmp_path / "saved"}
    with ThreadPoolExecutor() as pool:
        run = pool.submit(benchfleet.compare, "main", repo=repo.path, **options).result()

    assert run.gate == "failed"
    assert [(row["cell.size"], row["name"], row["verdict"]) for row in run.rows()] == [
        ("1", "parse", "regressed"),
        ("2", "parse", "regressed"),
    ]
    assert {type(value) for row in run.rows() for value in row.values()} <= {
        str,
        float,
        int,
        bool,
        type(None),
    }
    assert (tmp_path / "saved/samples.csv").exists()
    assert capfd.readouterr() == ("", "")


def test_a_run_that_failed_is_an_error_unless_it_is_asked_for(repo):
    arguments = {"repo": repo.with_change().path, "command": ["sh", "-c", "echo oh no; exit 3"]}
    with pytest.raises(benchfleet.RunFailedError, match=r"exited with 3.*\noh no") as failure:
        benchfleet.compare("main", **arguments)
    assert pickle.loads(pickle.dumps(failure.value)).run == failure.value.run
    run = benchfleet.compare("main", **arguments, check=False)
    assert (run.state, run.gate) == ("failed", None)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"base": "mian"}, benchfleet.NotFoundError, "'main'"),
        ({"bench": "prase"}, benchfleet.InputError, "parse"),
        ({"threshold": 0.02}, benchfleet.InputError, '"2%"'),
        ({"mode": "fast"}, benchfleet.InputError, "'lockstep'"),
        ({"budget": -1}, benchfleet.InputError, "not a duration"),
        ({"gpus": "many"}, benchfleet.InputError, "`gpus`"),
        ({"inputs": ["a=1"]}, benchfleet.InputError, "`inputs`"),
        ({"bench": 3}, benchfleet.InputError, "`bench`"),
        ({"threshold": f"{'9' * 400}%"}, benchfleet.InputError, "too large"),
        ({"command": " "}, benchfleet.InputError, "empty"),
    ],
)
def test_a_wrong_argument_is_named(repo, arguments, error, words):
    with pytest.raises(error, match=words):
        benchfleet.compare(repo=repo.with_change().path, **arguments)


def test_nothing_goes_on_running_when_the_caller_is_killed(repo, latch):
    repo.with_change(build=latch.script)
    script = "import benchfleet; benchfleet.compare()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=repo.path) as caller:
        building = latch.reached()
        caller.kill()
    until(lambda: not is_running(building))
