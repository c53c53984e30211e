"""What a person at a terminal sees."""

import os
import pty
import select
import subprocess
import sys

from tests.support.programs import BIN, benchctl, until


class Terminal:
    def __init__(self, env, *arguments):
        self._screen, device = pty.openpty()
        self.process = subprocess.Popen(
            [BIN / "benchctl", *arguments],
            env=os.environ | env | {"TERM": "xterm", "COLUMNS": "200"},
            stdin=device,
            stdout=device,
            stderr=device,
        )
        os.close(device)
        self.seen = b""

    def shows(self, text):
        def is_shown():
            while text.encode() not in self.seen and select.select([self._screen], [], [], 0)[0]:
                self.seen += os.read(self._screen, 4096)
            return text.encode() in self.seen

        until(is_shown, f"the terminal to show {text!r}")


def test_progress_goes_from_the_queue_through_the_build_to_the_rounds(
    new_fleet, repo, latch, tmp_path
):
    fleet = new_fleet()
    built = tmp_path / "built"
    repo.with_change(
        build=f"until [ -e {built} ]; do sleep 0.02; done",
        run=f"[ $BENCH_ROUND != 3 ] || {{ {latch.script}; }}; bash harness.sh",
    )
    terminal = Terminal(fleet.env, "submit", fleet.add(repo), "--head=change", "--wait")
    terminal.shows("Queued at position 1")
    fleet.start_agent("box")
    terminal.shows("Building head on box")
    built.touch()
    terminal.shows("Measuring on box: round 3, 2 benchmarks not settled, at most ")
    latch.open()
    terminal.shows("The gate fails")
    assert terminal.process.wait() == 1


def test_a_log_on_a_terminal_keeps_colours_and_nothing_else(fleet, repo):
    run = fleet.measure(
        repo.with_change(build=r"printf '\033[31mred\033]0;title\007\033[2J done\n'")
    )
    terminal = Terminal(fleet.env, "logs", run.json["id"])
    terminal.shows("Finished measuring")
    assert b"\x1b[31mred done" in terminal.seen
    assert terminal.process.wait() == 0


def completions(line, **env):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
    return benchctl(env={"_BENCHCTL_COMPLETE": "complete_bash", **words, **env}).stdout.split()


def test_the_shell_completes_commands_and_names(fleet):
    assert completions("benchctl su") == ["submit"]
    assert completions("benchctl agents drain wo", **fleet.env) == ["worker"]
    assert completions("benchctl agents drain wo", **fleet.env | {"BENCHFLEET_TOKEN": "x"}) == []


def test_help_loads_nothing_heavy():
    code = "import atexit, sys, benchctl.main as m; atexit.register(lambda: print(*sys.modules)); m.main()"
    *_, last = subprocess.check_output([sys.executable, "-c", code, "-h"], text=True).splitlines()
    loaded = set(last.split())
    assert "benchctl.commands.history" in loaded
    assert not loaded & {"grpc", "numpy", "pydantic", "rich", "yaml", "google.protobuf", "httpx"}
