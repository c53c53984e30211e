"""Templates call into Python modules by name, which neither ruff nor mypy checks."""

import inspect
from pathlib import Path

from jinja2 import nodes

import benchctl
import benchfleet_coordinator
import benchfleet_shared
from benchfleet_shared.pages.templating import page_environment


def test_every_module_attribute_that_a_template_names_exists():
    jinja = page_environment()
    modules = {name: each for name, each in jinja.globals.items() if inspect.ismodule(each)}
    used = {
        (node.node.name, node.attr, path.name)
        for package in (benchctl, benchfleet_coordinator, benchfleet_shared)
        for path in Path(package.__file__).parent.rglob("*.html")
        for node in jinja.parse(path.read_text()).find_all(nodes.Getattr)
        if isinstance(node.node, nodes.Name) and node.node.name in modules
    }
    assert {module for module, _, _ in used} == set(modules)
    assert [each for each in used if not hasattr(modules[each[0]], each[1])] == []
