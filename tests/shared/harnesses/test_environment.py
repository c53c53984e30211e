"""The filters that adapters hand to their harnesses."""

import re
import subprocess

import pytest

from benchfleet_shared.harnesses import HARNESSES, PYTEST, harness_of
from benchfleet_shared.harnesses.contract import HarnessRequest


def seen_by_a_command(harness, variable, inherited, **request):
    controls = harness.environment(HarnessRequest("/the hooks", **request))
    script = controls.script(f'printf %s "${variable}"')
    return subprocess.check_output(["bash", "-c", script], env=inherited | controls.env, text=True)


def test_pytest_never_deselects_the_start_of_a_wanted_benchmarks_name():
    request = {"wanted": {"t::ab"}, "skipped": {"t::a", "t::c[$d e]"}}
    options = seen_by_a_command(PYTEST, "PYTEST_ADDOPTS", {"PYTEST_ADDOPTS": "-q"}, **request)
    assert options == "-q '--deselect=t::c[$d e]'"


def test_a_commands_own_search_path_is_kept():
    assert seen_by_a_command(PYTEST, "PYTHONPATH", {}) == "/the hooks/pytest"
    assert seen_by_a_command(PYTEST, "PYTHONPATH", {"PYTHONPATH": "a b"}) == "/the hooks/pytest:a b"


@pytest.mark.parametrize("format_id", ["google-benchmark", "asv", "criterion", "vitest"])
def test_a_filter_matches_the_wanted_names_exactly(format_id):
    request = HarnessRequest("", wanted={"BM<a*>/8", "f(x|y)"}, skipped={"BM<a*>/80"})
    env = harness_of(format_id, "").environment(request).env
    [expression] = [value for name, value in env.items() if name.endswith("_FILTER")]
    matched = [name for name in ("BM<a*>/8", "f(x|y)", "BM<a*>/80") if re.search(expression, name)]
    assert matched == ["BM<a*>/8", "f(x|y)"]


@pytest.mark.parametrize("harness", HARNESSES, ids=lambda each: each.formats[0])
def test_a_filter_never_outgrows_an_environment_variable(harness):
    names = [f"example.invalid/large.Benchmark{n}OfMany" for n in range(20_000)]
    env = harness.environment(HarnessRequest("", wanted=names[::2], skipped=names[1::2])).env
    assert sum(map(len, env.values())) < 128 << 10


@pytest.mark.parametrize(
    ("format_id", "run", "found"),
    [
        (None, "go test -run xxx -bench . ./...", "go"),
        ("go", "make bench", "go"),
        ("table", "pytest | ./convert", None),
        (None, "pytest; cargo bench", None),
    ],
)
def test_a_declared_format_chooses_the_adapter_before_the_words_of_run(format_id, run, found):
    harness = harness_of(format_id, run)
    assert (harness and harness.formats[0]) == found
