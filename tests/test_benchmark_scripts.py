"""The scripts in benchmarks/ use the tests' support code, so moving that must not break them."""

from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = sorted(path.stem for path in (Path(__file__).parents[1] / "benchmarks").glob("[a-z]*.py"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_can_be_imported_and_says_what_it_is(name):
    assert import_module(f"benchmarks.{name}").__doc__
