"""Real git repositories, with a harness whose figures are in the commit and so have no noise."""

import textwrap

import yaml

from tests.support.waiting import run_command

# Prints `values` ("name nanoseconds" lines) as results.
HARNESS = """\
while read -r name value; do
    rows+=${rows:+,}'{"name": "'$name'", "unit": "ns", "value": '$value'}'
done < values
echo "[$rows]"
"""

# A conftest.py that spares pytest-benchmark a second of describing the CPU, in every process.
# As HARNESS, but it follows the lockstep protocol, which bash can do as well as any language.
TAKING_TURNS = r"""
    touch "$BENCH_TAKES_TURNS"
    [ -z "$BENCH_LOCKSTEP" ] || exec 3>"$BENCH_LOCKSTEP/to-agent" 4<"$BENCH_LOCKSTEP/from-agent"
    echo "name,time(s)"
    while read -r name microseconds; do
        seconds=${microseconds}e-6
        if [ "$BENCH_LOCKSTEP" ] && [ "$name" != alone ]; then
            echo "ready $name" >&3
            while read -r word number _ <&4 && [ "$word" = run ]; do
                echo "took $((number * microseconds))e-6" >&3
            done
            seconds=$number
        fi
        echo "$name,$seconds"
    done < values
"""
QUICK_PYTEST = """
import pytest

@pytest.hookimpl(tryfirst=True)
def pytest_benchmark_generate_machine_info(config):
    return {}
"""


# The least that a job can do.
ONCE = {"warmup": 0, "max-rounds": 1}


def suite_file(**keys):
    """One suite, which reads the harness's results unless `results=None`."""
    suite = {"run": "bash harness.sh", "results": {}} | {
        key.replace("_", "-"): value for key, value in keys.items()
    }
    suite = {key: value for key, value in suite.items() if value is not None}
    return yaml.safe_dump({"version": 1, "suites": {"bench": suite}})


def values(**nanoseconds):
    return "".join(f"{name} {value}\n" for name, value in nanoseconds.items())


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        if not (path / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        command = ["git", "-c", "protocol.file.allow=always", *arguments]
        return run_command(*command, cwd=self.path).strip()

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            path = self.path / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(textwrap.dedent(text))

    def commit(self, files=None, branch=None):
        if branch:
            self.git("checkout", "--quiet", "-B", branch)
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")

    def pull_request(self, number=1):
        """Takes `change` off every branch, as a fork's commit is. Returns its ref."""
        self.git("update-ref", f"refs/pull/{number}/head", "change")
        self.git("checkout", "--quiet", "main")
        self.git("branch", "--quiet", "-D", "change")
        return f"refs/pull/{number}/head"

    def with_history(self, *parse, **suite):
        """A commit on `main` for each time of `parse`. None does not build. Returns their SHAs."""
        suite = {"build": "test ! -s broken"} | suite
        self.write({".benchfleet.yml": suite_file(**suite), "harness.sh": HARNESS})
        return [
            self.commit({"values": values(parse=each, render=200), "broken": "" if each else "yes"})
            for each in parse
        ]

    def with_change(self, base=None, head=None, **suite):
        """`main`, and a branch `change` on it; by default `parse` is 50% slower there."""
        start = {".benchfleet.yml": suite_file(**suite), "harness.sh": HARNESS}
        self.commit(start | {"values": values(parse=100, render=200)} | (base or {}))
        self.commit({"values": values(parse=150, render=200)} | (head or {}), branch="change")
        return self
