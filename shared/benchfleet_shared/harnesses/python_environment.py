"""The virtual environment that a Python project's benchmarks need."""

import ast
import configparser
import contextlib
import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchfleet_shared.harnesses.project import Project, ToolOutput, folder_of

VENV = ".bench-venv"
WHY_VENV = "Each side gets an environment of its own, so that each imports its own code."
_FOR_BENCHMARKS = re.compile(r"bench|perf(?!\w)|performance|codspeed|asv")
_FOR_TESTS = ("test", "dev")
_MAX_TRIES = 5
_NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"


@dataclass(frozen=True)
class PythonRequirements:
    """One of a project's extras, dependency groups or requirements files."""

    name: str
    specifiers: tuple[str, ...]
    is_extra: bool = False
    file: str | None = None

    def provides(self, name: str) -> bool:
        """Whether it holds this package, or one named like this module, as PyYAML is like yaml."""
        wanted = _normalized_name(name)
        spellings = {wanted, f"py{wanted}", f"python{wanted}", f"{wanted}py"}
        return any(_normalized_name(each) in spellings for each in self.specifiers)


@dataclass(frozen=True)
class VirtualEnvironment:
    """The packages that a suite's `build` installs."""

    package: str | None
    """The folder of the project's package, if it is one."""
    declared: tuple[PythonRequirements, ...]
    chosen: tuple[PythonRequirements, ...] = ()
    tools: tuple[str, ...] = ()

    @classmethod
    def around(cls, project: Project, path: str) -> "VirtualEnvironment":
        """The environment for the package that holds `path`, with no requirements chosen yet."""
        package = _package_around(project, path)
        folder = package or "."
        declared = (
            *(_extras(project, folder) if package else ()),
            *_groups(project.toml(posixpath.join(folder, "pyproject.toml"))),
            *_requirements_files(project, {".", folder, folder_of(path)}),
        )
        always = tuple(each for each in declared if each.file == "requirements.txt")
        return cls(package, declared, always)

    def for_harness(self, *tools: str) -> "VirtualEnvironment":
        """Adds the requirements for benchmarks, else those with the harness, else the tests'."""
        named = [each for each in self.declared if _FOR_BENCHMARKS.search(each.name.lower())]
        with_tool = [each for each in self.declared if tools and each.provides(tools[-1])]
        smallest = sorted(with_tool, key=lambda each: len(each.specifiers))[:1]
        return replace(self.adding(named or smallest or self._for_tests()), tools=tools)

    def adding(self, more: Iterable[PythonRequirements]) -> "VirtualEnvironment":
        return replace(self, chosen=tuple(dict.fromkeys([*self.chosen, *more])))

    def provider_of(self, module: str) -> PythonRequirements | None:
        providers = (each for each in self.declared if each.provides(module))
        return min(providers, key=lambda each: len(each.specifiers), default=None)

    @property
    def build(self) -> list[str]:
        words = []
        if self.package:
            extras = ",".join(each.name for each in self.chosen if each.is_extra)
            folder = "." if self.package == "." else f"./{self.package}"
            words += ["-e", f"{folder}[{extras}]" if extras else folder]
        listed = [each for each in self.chosen if not (each.is_extra or each.file)]
        words += [word for each in self.chosen if each.file for word in ("-r", each.file)]
        words += dict.fromkeys([*(s for each in listed for s in each.specifiers), *self.tools])
        install = [f"{VENV}/bin/pip install --quiet {shlex.join(words)}"] if words else []
        return [f"python3 -m venv {VENV}", *install]

    def install_until_working(
        self, project: Project, load: Callable[[], ToolOutput]
    ) -> "VirtualEnvironment | None":
        """Installs, and adds requirements until `load` succeeds. None if nothing installs.

        Only what the project declares is ever added: a name guessed from an import could be
        anybody's package.
        """
        installed, trying = None, self
        for _ in range(_MAX_TRIES):
            project.progress(f"Installing: {trying.build[-1].removeprefix(f'{VENV}/bin/')}")
            if not project.run("\n".join(trying.build)).ok:
                if installed or not trying.chosen:
                    break
                # One package that cannot be installed here must not stop those that are needed.
                trying = replace(trying, chosen=(), declared=trying._one_by_one())
                continue
            installed = trying
            if (loaded := load()).ok:
                break
            providers = filter(None, map(trying.provider_of, missing_modules(loaded.output)))
            trying = trying.adding(providers)
            if trying == installed and (trying := trying.adding(trying._for_tests())) == installed:
                break
        return installed

    def _for_tests(self) -> list[PythonRequirements]:
        for word in _FOR_TESTS:
            if found := [each for each in self.declared if word in each.name.lower()]:
                return [min(found, key=lambda each: len(each.name))]
        return []

    def _one_by_one(self) -> tuple[PythonRequirements, ...]:
        specifiers = dict.fromkeys(s for each in self.declared for s in each.specifiers)
        return tuple(PythonRequirements("", (each,)) for each in specifiers)


def bytecode_env() -> dict[str, str]:
    """The suite's `env`. Where this variable is set, every round would compile the project anew."""
    return {_NO_BYTECODE: ""} if os.environ.get(_NO_BYTECODE) else {}


def missing_modules(output: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"No module named '(\w+)", output)))


def read_ini(text: str) -> configparser.ConfigParser:
    """Parses as much of an INI file as is valid."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        parser.read_string(text)
    return parser


def _package_around(project: Project, path: str) -> str | None:
    """The nearest package above `path`; or else the project's only one."""
    manifests = [
        each
        for each in project.named("pyproject.toml", "*/pyproject.toml", "setup.py", "*/setup.py")
        if each.endswith(".py") or _declares_a_package(project.toml(each))
    ]
    folders = list(dict.fromkeys(map(folder_of, manifests)))
    above = [each for each in folders if each == "." or path.startswith(f"{each}/")]
    # A folder of benchmarks may have a manifest of its own, but the code to measure is above it.
    measured = [each for each in above if not _FOR_BENCHMARKS.search(each)] or above
    return measured[-1] if measured else folders[0] if len(folders) == 1 else None


def _declares_a_package(pyproject: dict[str, Any]) -> bool:
    return "project" in pyproject or "build-system" in pyproject


def _extras(project: Project, folder: str) -> Iterator[PythonRequirements]:
    pyproject = project.toml(posixpath.join(folder, "pyproject.toml"))
    setup_cfg = read_ini(project.text(posixpath.join(folder, "setup.cfg")))
    extras = _setup_py_extras(project.text(posixpath.join(folder, "setup.py")))
    if setup_cfg.has_section("options.extras_require"):
        extras |= {k: v.strip().splitlines() for k, v in setup_cfg.items("options.extras_require")}
    extras |= pyproject.get("project", {}).get("optional-dependencies", {})
    for name, specifiers in extras.items():
        yield PythonRequirements(name, tuple(specifiers), is_extra=True)


def _setup_py_extras(source: str) -> dict[str, Sequence[str]]:
    """The extras that are given to `setup()` as a literal."""
    with contextlib.suppress(SyntaxError, ValueError, TypeError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.keyword) and node.arg == "extras_require":
                return dict(ast.literal_eval(node.value))
    return {}


def _groups(pyproject: dict[str, Any]) -> Iterator[PythonRequirements]:
    """The dependency groups, expanded: pip reads them only from 25.1, and Poetry's not at all."""
    groups, tools = pyproject.get("dependency-groups", {}), pyproject.get("tool", {})

    def expanded(name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
        for entry in groups.get(name, []) if name not in seen else ():
            if isinstance(entry, str):
                yield entry
            else:
                yield from expanded(entry.get("include-group", ""), (*seen, name))

    for name in groups:
        yield PythonRequirements(name, tuple(dict.fromkeys(expanded(name))))
    if for_uv := tools.get("uv", {}).get("dev-dependencies"):
        yield PythonRequirements("dev", tuple(for_uv))
    for name, env in tools.get("hatch", {}).get("envs", {}).items():
        yield PythonRequirements(name, tuple(env.get("dependencies", ())))
    poetry = tools.get("poetry", {})
    if for_poetry := poetry.get("dev-dependencies"):
        yield PythonRequirements("dev", tuple(for_poetry))
    for name, group in poetry.get("group", {}).items():
        yield PythonRequirements(name, tuple(group.get("dependencies", ())))


def _requirements_files(project: Project, folders: set[str]) -> Iterator[PythonRequirements]:
    for path in project.named("*requirements*.txt"):
        folder = folder_of(path)
        if folder in folders or re.fullmatch(r"requirements|tests?|bench\w*", folder):
            lines = (
                line.partition("#")[0].strip("\\ \t") for line in project.text(path).split("\n")
            )
            yield PythonRequirements(path, tuple(e for e in lines if e[:1].isalnum()), file=path)


def _normalized_name(specifier: str) -> str:
    """The package's name, without the case and punctuation in which spellings differ."""
    return re.sub(r"[-_.]", "", re.split(r"[^\w.-]", specifier.strip())[0]).lower()
