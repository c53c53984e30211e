"""deploy/ uses only settings that the programs have. `deploy/check` runs the files for real."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from benchfleet_agent.main import app as agent
from benchfleet_coordinator.main import app as coordinator
from benchfleet_shared.rpc.addresses import DEFAULT_GRPC

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
OPTIONS = {
    "agent": typer.main.get_command(agent).params,
    "coordinator": typer.main.get_command(coordinator).params,
}


def settings_of(program):
    options = OPTIONS[program]
    flags = {flag for each in options for flag in (*each.opts, *each.secondary_opts)}
    return flags | {each.envvar for each in options}


def variables_in(text):
    return set(re.findall(r"BENCHFLEET_[A-Z_]+", text))


def flags_in(words):
    return {word.partition("=")[0] for word in words if word.startswith("--")}


def containers_in(value):
    if isinstance(value, dict):
        yield from value.get("containers", [])
        for each in value.values():
            yield from containers_in(each)


def containers():
    for path in sorted(DEPLOY.glob("kubernetes/*/*.yaml")):
        for document in yaml.safe_load_all(path.read_text()):
            for container in containers_in(document):
                yield path, container


def uses():
    """Each place that starts a program, with the flags and variables that it gives."""
    for program in OPTIONS:
        for path in sorted(DEPLOY.glob(f"*/*{program}.*")):
            text = path.read_text()
            commands = re.findall(rf"(?:^|bin/)benchfleet-{program}( .*)", text, re.M)
            yield path, program, variables_in(text) | flags_in(shlex.split(" ".join(commands)))
    for path, container in containers():
        yield path, container["name"], variables_in(str(container)) | flags_in(container["args"])
    path = DEPLOY / "docker/compose.yaml"
    services = yaml.safe_load(path.read_text())["services"]
    for program in OPTIONS:
        service = services[program]
        yield path, program, variables_in(str(service)) | flags_in(service.get("command", []))


@pytest.mark.parametrize(
    ("program", "used"),
    [pytest.param(program, used, id=f"{path.name}-{program}") for path, program, used in uses()],
)
def test_each_flag_and_variable_is_one_of_its_program(program, used):
    assert used
    assert used - settings_of(program) == set()


def test_no_other_file_names_an_unknown_variable():
    known = settings_of("agent") | settings_of("coordinator") | {"BENCHFLEET_TOKEN"}
    for path in [ROOT / "docs/deploy.md", *filter(Path.is_file, DEPLOY.rglob("*"))]:
        assert variables_in(path.read_text()) - known == set(), path


def test_the_manifests_use_the_default_ports():
    [http] = [each.default for each in OPTIONS["coordinator"] if each.name == "http_listen"]
    ports = [int(address.rpartition(":")[2]) for address in (DEFAULT_GRPC, http)]
    [container] = [each for _, each in containers() if each["name"] == "coordinator"]
    assert [each["containerPort"] for each in container["ports"]] == ports


def test_kubernetes_never_runs_two_versions_of_the_coordinator_at_once():
    documents = yaml.safe_load_all((DEPLOY / "kubernetes/fleet/coordinator.yaml").read_text())
    [deployment] = [each for each in documents if each["kind"] == "Deployment"]
    assert deployment["spec"]["strategy"] == {"type": "Recreate"}


def test_the_images_get_all_that_the_package_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {each.partition("/")[0] for each in [*packages, project["project"]["readme"]]}
    assert needed <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    [extras] = re.findall(r"/src\[(.+)\]", (DEPLOY / "docker/coordinator.Dockerfile").read_text())
    assert set(extras.split(",")) == project["project"]["optional-dependencies"].keys()


def test_the_agents_image_finds_the_driver_where_gke_mounts_it():
    dockerfile = (DEPLOY / "docker/agent.Dockerfile").read_text()
    assert re.search(r"^ +LD_LIBRARY_PATH=\S*/usr/local/nvidia/lib64 ", dockerfile, re.M)


def test_the_agents_image_holds_the_agent_alone():
    dockerfile = (DEPLOY / "docker/agent.Dockerfile").read_text()
    [arguments] = re.findall(r"pip install (.+?)[ \\]*$", dockerfile, re.M)
    assert arguments.endswith("-c /src/requirements/agent.lock /src/agent")
