"""The repositories that a campaign measures. Their jobs' output is known, so any loss shows."""

import threading

import yaml

from tests.faults.cluster import CURRENT
from tests.faults.processes import OF_A_JOB
from tests.support.repos import Repo

NAME = "acme/parser"
HOSTED_NAME = "lexer"
ROUNDS = 5
"""The fewest that can show a change."""
CELLS = ["a", "b", "c"]
BASE_NANOSECONDS, CHANGE_NANOSECONDS = 100, 150
PULL_LINES = 300

# It prints on for as long as its ticket is held, and leaves a process outside its session.
BUILD = f"""\
echo "$INPUT_TICKET ${{MATRIX_CELL:-}}" > ticket.txt
[ "$BENCH_SIDE" = head ] || exit 0
[ "$INPUT_PADDING" = 0 ] || seq "$INPUT_PADDING" >> ticket.txt
setsid sleep 600 > /dev/null 2>&1 &
count=$INPUT_LINES
seq -f "line %.0f of ticket $INPUT_TICKET" "$count"
while [ -e "${OF_A_JOB}/holds/$INPUT_TICKET" ]; do
    echo "line $((++count)) of ticket $INPUT_TICKET"
    sleep 0.1
done
echo "printed $count lines"
exit "$INPUT_EXIT"
"""
RUN = """\
read -r parse < nanoseconds
printf '[{"name": "parse", "unit": "ns", "value": %s}, {"name": "stamp", "unit": "ns", "value": %s}]\\n' \\
    "$parse" "$((INPUT_TICKET * 100 + BENCH_ROUND))" > "$BENCH_OUTPUT"
"""
COLLECT = 'cat "$BENCH_ARTIFACTS"/*/head/ticket.txt > tickets.txt || true'


def stamp(ticket, round_number):
    """What the benchmark `stamp` reads."""
    return ticket * 100 + round_number


def _suite_file(folder, agents):
    def suite(**keys):
        return {
            "inputs": {"ticket": 0, "lines": PULL_LINES, "exit": 0, "padding": 0},
            "env": {OF_A_JOB: str(folder)},
            "build": BUILD,
            "run": RUN,
            "results": {},
            "artifacts": "ticket.txt",
            "measure": {"warmup": 0, "min-rounds": ROUNDS, "max-rounds": ROUNDS},
            "triggers": {"comment": {}},
        } | keys

    one_each = [{"cell": name, "runs-on": {"labels": name}} for name in agents]
    suites = {
        "single": suite(triggers={"pull-request": {}}),
        "matrix": suite(
            matrix={"cell": CELLS}, collect={"run": COLLECT, "artifacts": "tickets.txt"}
        ),
        "roll-call": suite(matrix={"cell": agents, "include": one_each}),
        **{label: suite(**{"runs-on": {"labels": label}}) for label in (CURRENT, *agents)},
    }
    return yaml.safe_dump({"version": 1, "suites": suites})


class MeasuredProject:
    """The repository on the fake GitHub, with a clone in which to make commits."""

    def __init__(self, folder, github, agents):
        self._repo = Repo(folder / "clone")
        self.remote = github.add_repository(NAME, folder / "remote.git", source=self._repo.path)
        self._repo.write({".benchfleet.yml": _suite_file(folder, agents)})
        self.main = self._repo.commit({"nanoseconds": f"{BASE_NANOSECONDS}\n"})
        self.remote.push("main", self.main)
        self.remote.push("change", self.commit_on(self.main, CHANGE_NANOSECONDS))

    def commit_on(self, parent, nanoseconds):
        self._repo.git("checkout", "--quiet", "--detach", parent)
        return self._repo.commit({"nanoseconds": f"{nanoseconds}\n"})


class HostedProject:
    """The same repository on a plain git host."""

    def __init__(self, folder, repo_folder, agents):
        self.repo = Repo(repo_folder / HOSTED_NAME)
        self._lock = threading.Lock()
        self.repo.write({".benchfleet.yml": _suite_file(folder, agents)})
        self.repo.commit({"nanoseconds": f"{BASE_NANOSECONDS}\n"})
        self.repo.git("checkout", "--quiet", "-b", "change")

    def add_commit(self, ticket):
        """Move the branch `change` to a commit that no mirror has, so that each has to fetch."""
        with self._lock:
            self.repo.commit({"nanoseconds": f"{CHANGE_NANOSECONDS}\n", "ticket": f"{ticket}\n"})
