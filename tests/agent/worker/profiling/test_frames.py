"""Reading profilers' output, cutting the harness from it, and finding a function in its file."""

import pytest

from benchfleet_agent.worker.profiling.formats import read_perf_script, read_pprof_raw
from benchfleet_agent.worker.profiling.sources import function_lines
from benchfleet_agent.worker.profiling.trimming import Trimmer
from benchfleet_shared.harnesses import PYTEST
from benchfleet_shared.model.stacks import Frame, read_folded, write_folded


def text_of(stacks):
    return write_folded(stacks, 10_000).decode().splitlines()


def test_perf_gives_inlined_functions_without_template_arguments():
    sample = (
        "\t    193d std::sort<std::vector<int> >\n  /usr/include/stl_algo.h:4820 (inlined)\n"
        "\t    193d Loop.constprop.0 (/src/speed)\n  /src/speed.cc:6\n"
        "\t   2d1dd [unknown] (/usr/lib/libbenchmark.so)\n  :0\n"
        "\tffffffff [unknown] ([unknown])\n\n\n"
    )
    assert read_perf_script(sample * 2) == {
        (
            Frame("[unknown]", "/usr/lib/libbenchmark.so"),
            Frame("Loop", "/src/speed.cc", 6),
            Frame("std::sort", "/usr/include/stl_algo.h", 4820),
        ): 2
    }


@pytest.mark.parametrize("column", ["", ":0"])
def test_pprof_gives_counts_and_inlined_functions(column):
    raw = (
        "Samples:\nsamples/count cpu/nanoseconds\n     7   14000000: 1 2 \nLocations\n"
        f"     1: 0x4f M=1 x.mix /my src/x.go:5{column} s=0\n             x.Run /my src/x.go:9{column} s=0\n"
        f"     2: 0x4a M=1 testing.(*B).runN /go/benchmark.go:193{column} s=0\nMappings\n1: 0x4/0x5/0x0 /x\n"
    )
    assert text_of(read_pprof_raw(raw)) == [
        "testing.(*B).runN (/go/benchmark.go);x.Run (/my src/x.go);x.mix (/my src/x.go) 7"
    ]


def test_only_what_the_timing_loop_calls_is_kept_and_an_installed_copy_is_the_repositorys():
    hook, site = "/w/given/hooks/lockstep/hook.py:1", "/w/src/.venv/lib/site-packages"
    loop = f"test (/w/src/test_a.py:3);call ({hook});runner ({site}/pytest_benchmark/fixture.py:9)"
    stacks = read_folded(
        f"{loop};parse ({site}/pkg/a.py:4);<listcomp> ({site}/pkg/a.py:5);0x7f12 (libc.so.6) 5\n"
        f"{loop};dumps ({site}/other/a.py:4) 4\n"
        f"{loop} 3\n"
        f"call ({hook});_untimed ({hook});set_up (/w/src/test_a.py:8) 2\n"
        "wait (/w/src/pool.py:1) 99\n"
    )
    trimmer = Trimmer("/w/src", ["src/pkg/a.py", "test_a.py", "pool.py"], {})
    assert text_of(trimmer.below_harness(stacks, PYTEST.timing_loop, other_threads=False)) == [
        "parse (src/pkg/a.py);[unknown] (/libc.so.6) 5",
        "dumps (/other/a.py) 4",
    ]


def test_a_large_profile_keeps_its_frequent_stacks_and_its_total():
    stacks = read_folded("".join(f"main;f{n} {n}\n" for n in range(1, 5000)) + "no count\n\n")
    written = write_folded(stacks, 2000)
    assert len(written) <= 2000
    assert written.startswith(b"main;f4999 4999\n")
    assert read_folded(written.decode()).total() == stacks.total()


def test_a_very_deep_stack_keeps_both_its_ends():
    [stack] = read_folded(f"outer;{'again;' * 5000}inner 1")
    assert (stack[0].function, stack[-1].function, len(stack) < 300) == ("outer", "inner", True)


PYTHON = """\
class Parser:
    def parse(
        self, text
    ):
        if text:
            return self.parse(text[1:])

        return 0

    def other(self): return 1
"""
CPP = """\
int Lexer::next(int x)
{
  // next
  return x + 1;
}
int after;
"""


@pytest.mark.parametrize(
    ("source", "function", "line", "lines"),
    [
        (PYTHON, "parse", 6, range(2, 9)),
        (PYTHON, "parse", 8, range(2, 9)),
        (PYTHON, "other", 10, range(10, 11)),
        ("def walk(x):\n  for y in walk(x):\n    yield y", "walk", 3, range(1, 4)),
        ("func F() {\n\tgo func() {\n\t\tg()\n\t}()\n}", "x.F.func1", 3, range(1, 5)),
        (PYTHON, "<lambda>", 6, range(6, 7)),
        (PYTHON, "parse", 500, range(2, 9)),
        (CPP, "Lexer::next", 4, range(1, 5)),
    ],
)
def test_a_function_is_found_from_one_of_its_lines(source, function, line, lines):
    assert function_lines(source.split("\n"), function, line) == lines
