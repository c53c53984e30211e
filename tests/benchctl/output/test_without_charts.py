"""A report on a machine where the chart renderer cannot start."""

import json
import subprocess

from tests.support.programs import BIN


def test_under_ulimit_v_the_cause_is_named_and_the_results_are_kept(repo, tmp_path):
    repo.with_change()
    limited = ["bash", "-c", 'ulimit -c 0 -v $((16 << 20)) && exec "$@"', "-", BIN / "benchctl"]
    arguments = ["compare", "main", "change", "--json", f"--report={tmp_path / 'report'}"]
    done = subprocess.run([*limited, *arguments], cwd=repo.path, capture_output=True, text=True)

    assert "`ulimit -v` allows 16 GiB" in done.stderr
    assert "lift that limit" in done.stderr
    run = json.loads(done.stdout)
    assert done.returncode == 1, "the gate's own exit code"
    assert json.loads((tmp_path / "report/run.json").read_text())["id"] == run["id"]
    assert "parse" in (tmp_path / "report/index.html").read_text()
