"""agent/pyproject.toml, the small distribution, needs just what the agent imports."""

import importlib.metadata
import importlib.util
import sys
import tomllib
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.waiting import run_command

ROOT = Path(__file__).parents[2]
FULL = tomllib.loads((ROOT / "pyproject.toml").read_text())
SMALL = tomllib.loads((ROOT / "agent/pyproject.toml").read_text())
OWN_PACKAGES = ("benchfleet_agent", "benchfleet_shared")
# Imports inside functions that the agent never calls.
NEVER_RUN = {
    "benchfleet_shared.stats.intervals": "scipy",  # For the final verdicts.
    "benchfleet_shared.harnesses.asv": "yaml",  # For `benchctl init`.
}


def libraries_that_the_agent_imports():
    graph = grimp.build_graph(*OWN_PACKAGES, include_external_packages=True, cache_dir=None)
    for importer, imported in NEVER_RUN.items():
        details = graph.get_import_details(importer=importer, imported=imported)
        source = Path(importlib.util.find_spec(importer).origin).read_text().splitlines()
        assert details
        assert all(source[each["line_number"] - 1].startswith(" ") for each in details)
        graph.remove_import(importer=importer, imported=imported)
    # Readers are loaded by name, so no import leads to them.
    modules = {
        module
        for package in ("benchfleet_agent", "benchfleet_shared.readers")
        for module in graph.find_upstream_modules(package, as_package=True)
    }
    return {each.partition(".")[0] for each in modules} - {*OWN_PACKAGES, *sys.stdlib_module_names}


def test_its_dependencies_are_the_libraries_that_the_agent_imports():
    # Several distributions may add to the namespace `google`.
    providers = importlib.metadata.packages_distributions() | {"google": ["protobuf"]}
    imported = {providers[library][0] for library in libraries_that_the_agent_imports()}
    declared = {Requirement(each).name for each in SMALL["project"]["dependencies"]}
    assert set(map(canonicalize_name, declared)) == set(map(canonicalize_name, imported))


def test_it_asks_for_the_same_versions_as_the_full_distribution():
    assert set(SMALL["project"]["dependencies"]) <= set(FULL["project"]["dependencies"])
    assert SMALL["project"]["requires-python"] == FULL["project"]["requires-python"]
    assert SMALL["project"]["scripts"].items() <= FULL["project"]["scripts"].items()


def test_both_distributions_read_their_version_from_one_file():
    small = ROOT / "agent" / SMALL["tool"]["hatch"]["version"]["path"]
    assert small.samefile(ROOT / FULL["tool"]["hatch"]["version"]["path"])


def test_its_lock_pins_each_dependency_as_the_full_lock_does():
    pins = (ROOT / "requirements/agent.lock").read_text().splitlines()
    assert set(pins) <= set((ROOT / "requirements/run.lock").read_text().splitlines())
    declared = {Requirement(each).name for each in SMALL["project"]["dependencies"]}
    assert declared <= {Requirement(each).name for each in pins}


def test_the_stopping_rule_works_without_scipy():
    code = """if True:
        import sys
        sys.modules["scipy"] = None
        from benchfleet_shared.model.policy import Policy
        from benchfleet_shared.stats.stopping import Experiment
        from benchfleet_shared.stats.table import by_round
        from tests.shared.stats.simulated import NOISES, simulate

        for noise in NOISES:
            experiment = Experiment(Policy(max_rounds=12))
            for samples in by_round(simulate(noise, 12, 3, [0.5, -0.3])):
                experiment.add_round(samples)
                experiment.open_benchmarks(), experiment.suspects()
            print(experiment.stop_reason().name)
    """
    assert "MAX_ROUNDS" in run_command(sys.executable, "-c", code, cwd=ROOT)
