"""A release's commands, flags, keys, routes, metrics and log events still exist."""

import pytest

from tests.compatibility import interface
from tests.compatibility.documents import lost_values
from tests.compatibility.releases import ROOT, Installation
from tests.support.programs import benchctl, run


@pytest.fixture(scope="module")
def installation(release, tmp_path_factory):
    with Installation(release, tmp_path_factory.mktemp("interface")) as installation:
        yield installation


def test_every_command_accepts_its_flags(release):
    """Unknown flags are refused before `--help` is shown, so an unlisted alias passes too."""
    refused = {}
    for command, flags in release.interface["commands"].items():
        arguments = [f"{flag}=1" if flags[flag]["takes_value"] else flag for flag in flags]
        outcome = run(*command.split(), "--help", *arguments)
        if outcome.code != 0:
            refused[command] = outcome.stderr
    assert refused == {}


def test_every_flag_keeps_its_choices_and_its_environment_variable(release):
    lost = []
    for command, flags in release.interface["commands"].items():
        checked = {flag: old for flag, old in flags.items() if {"choices", "variable"} & old.keys()}
        if not checked:
            continue
        _, today = interface.read_help(command)
        for flag, old in checked.items():
            new = today.get(flag, {})
            keeps_choices = set(old.get("choices", [])) <= set(new.get("choices", []))
            if not keeps_choices or old.get("variable") not in (None, new.get("variable")):
                lost.append(f"{command} {flag} was {old}, and is {new}")
    assert lost == []


@pytest.mark.parametrize("program", ["benchctl", "benchfleet-agent", "benchfleet-coordinator"])
def test_a_config_file_with_every_key_loads(release, program, tmp_path):
    config = release.folder / "files/config.toml"
    outcome = run(program, "--version", env={"BENCHFLEET_CONFIG": str(config)})
    assert outcome.code == 0, outcome.stderr

    # The check above means something only while an unknown key is refused.
    misspelt = tmp_path / "config.toml"
    misspelt.write_text(config.read_text().replace("\ntls-c", "\nunknown-c"))
    assert run(program, "--version", env={"BENCHFLEET_CONFIG": str(misspelt)}).code == 2


def test_a_suite_file_with_every_key_is_valid(release):
    outcome = benchctl("validate", release.folder / "files/suite.yml")
    assert outcome.code == 0, outcome.stderr


def test_every_metric_keeps_its_type_and_labels(release, installation):
    installation.ctl("repos", "list")  # A counter has no sample before the first call.
    with interface.Browser(installation.fleet) as browser:
        today = browser.metrics()
    for name, old in release.interface["metrics"].items():
        assert name in today
        assert today[name]["type"] == old["type"], name
        assert set(today[name]["labels"]) >= set(old["labels"]), name


def test_every_route_answers_as_it_did(release, installation):
    """Each address names objects that exist, so a 404 means that the route is gone."""
    lost = []
    with interface.Browser(installation.fleet) as browser:
        for route, old in release.interface["routes"].items():
            answer = browser.answer_to(route.split()[0], old["address"], old["form"])
            lost += lost_values(old["answer"], answer, route)
    assert lost == []


def test_every_log_event_is_still_named_in_the_source(release):
    source = interface.source_text(ROOT)
    assert [name for name in release.interface["log_events"] if f'"{name}"' not in source] == []


def test_local_commands_keep_their_json_fields_and_exit_codes(release, installation):
    assert installation.replay("local") == []
