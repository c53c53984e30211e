import json
import re
import textwrap
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.load import load_suite_file
from benchfleet_shared.suite.model import Suite

ROOT = Path(__file__).parents[3]
SCHEMA = json.loads((ROOT / "benchfleet.schema.json").read_text())
# What the docs' snippets take for granted.
AROUND = {
    "run": "x",
    "results": "{}",
    "inputs": "{kernel: relu}",
    "matrix": "{backend: [numpy]}",
}


class EditorsLoader(yaml.SafeLoader):
    """YAML 1.2, in which `no` and `off` are text."""

    def construct_flag(self, node):
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


EditorsLoader.add_constructor("tag:yaml.org,2002:bool", EditorsLoader.construct_flag)


def schema_errors(text):
    as_json = json.loads(json.dumps(yaml.load(text, EditorsLoader), default=str))
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(as_json)]


def in_a_suite(keys, around):
    added = [f"{k}: {v}\n" for k, v in around.items() if not re.search(f"^{k}:", keys, re.M)]
    return "suites:\n  a:\n" + textwrap.indent("".join([*added, keys]), "    ")


def as_file(text):
    return text if re.search("^suites:", text, re.M) else in_a_suite(text, {"run": "x"})


def snippets():
    suite_keys = {field.alias for field in Suite.model_fields.values()}
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/README.md")]
    for page in sorted(pages):
        blocks = re.findall(r"^```ya?ml\n(.*?)^```", page.read_text(), re.M | re.S)
        for number, block in enumerate(blocks):
            name = f"{page.relative_to(ROOT)}-{number}"
            keys = re.findall(r"^([\w-]+):", block, re.M)
            if "suites" in keys:
                yield pytest.param(block, id=name)
            elif suite_keys.intersection(keys) and "jobs" not in keys:
                # A key that is repeated shows alternatives, one a line.
                for part in block.splitlines() if len(set(keys)) < len(keys) else [block]:
                    yield pytest.param(in_a_suite(part, AROUND), id=name)


def examples():
    for path in sorted(ROOT.glob("examples/**/.benchfleet.yml")):
        yield pytest.param(path.read_text(), id=str(path.parent.relative_to(ROOT)))


def test_the_schema_is_one_and_describes_every_key():
    Draft7Validator.check_schema(SCHEMA)
    for definition in [SCHEMA, *SCHEMA["definitions"].values()]:
        for form in definition.get("anyOf", [definition]):
            for key, each in form.get("properties", {}).items():
                assert re.fullmatch(r".{8,}\.", each["description"]), key


def test_there_is_something_to_check():
    assert len(list(snippets())) > 10
    assert list(examples())


@pytest.mark.parametrize("text", [*examples(), *snippets()])
def test_examples_and_docs_pass_both(text):
    load_suite_file(text.encode())
    assert schema_errors(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "version: 1\nsuites: {a: {run: true}}",
        "version: '1'\nsuites: {3.10: {run: x}}",
        "suites: {a: &a {run: x, build: y}, b: {<<: *a, run: z, build: }}",
        "env: {A: 3.10, B: no, C: true, D: '', E: 2024-01-01}",
        "results:",
        "results: {format: table, name: Model, metrics: time}",
        "results: {metrics: [time, 95], decimal: comma}",
        "results: {metrics: {a: , b: column, c: {exact: yes}}}",
        "allow-exit: 1",
        "allow-exit: [1, '2']",
        "artifacts: .github/..out",
        "inputs: {a: 5, b: text, c: false, d: {required: true}}",
        "matrix: {python: 3.11, debug: [true, false], include: [{python: 3.11, timeout: 1h}]}",
        "runs-on: {gpus: 2, labels: 4090}",
        "runs-on: {gpus: {model: 4090, memory: 24000000000}}",
        "runs-on: {gpus: {memory: 1.5 GiB}}",
        "container: {image: debian, user: 1000}",
        "container: {image: , dockerfile: Dockerfile, context: .}",
        "cache: {path: build}",
        "timeout: 1h 30m",
        "network: on",
        "gate: no",
        "gate: {fail-above: .5 %, notify: acme/team}",
        "triggers: push",
        "triggers: []",
        "triggers: [pull-request, merge-queue]",
        "triggers: {pull-request: , comment: false, push: true, workflow: false}",
        "triggers: {schedule: ['0  0 * * MON', '*/5 1-3 1,15 * *']}",
        "timeout: 0h0.5m",
        "results: {format: go, pattern: , better: lower}",
        "publish: {hub: acme/model}",
        "publish: {hub: acme/model, type: kernel, secret: TOKEN, message: New}",
        "publish: {branch: a, path: ., site: no, author: A <a@b>, signoff: yes, message: New}",
        "artifacts: out\npublish: [{branch: results, files: {from: out, to: raw/}}]",
    ],
)
def test_short_forms_pass_both(text):
    load_suite_file(as_file(text).encode())
    assert schema_errors(as_file(text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "suites: {}",
        "suites: {a: {build: x}}",
        "suites: {a b: {run: x}}",
        "suites: {a: {run: ''}}",
        "version: 2\nsuites: {a: {run: x}}",
        "on: push\nsuites: {a: {run: x}}",
        "biuld: y",
        "from_head: a",
        "build: [a, b]",
        "timeout: 120",
        "timeout: 2 hours",
        "measure: {treshold: 2%}",
        "measure: {threshold: 0.02}",
        "measure: {mode: together}",
        "measure: {warmup: few}",
        "measure: {warmup: -1}",
        "measure: {max-rounds: 0}",
        "measure: {pin: maybe}",
        "measure: {overrides: {ignore: true}}",
        "gate: 20%",
        "gate: {notify: '@octocat'}",
        "results: go",
        "results: {format: csv}",
        "results: {better: faster}",
        "results: {metrics: [{time: a}]}",
        "results: {metrics: {a: {units: ms}}}",
        "allow-exit: 256",
        "artifacts: /etc/passwd",
        "from-head: [a/../../b]",
        "sides: both",
        "sides: {base: {}}",
        "env: {A-B: 1}",
        "env: {A: }",
        "env: [A=1]",
        "secrets: 1",
        "inputs: {a: {type: string}}",
        "matrix: {os: [{name: a}]}",
        "runs-on: ubuntu-latest",
        "runs-on: {gpus: true}",
        "runs-on: {gpus: {memory: lots}}",
        "container: {image: a, dockerfile: b}",
        "cache: build",
        "cache: {key-files: a}",
        "collect: {artifacts: a}",
        "triggers: pull_request",
        "triggers: [schedule]",
        "triggers: {workflow: }",
        "triggers: {workflow: true}",
        "triggers: {push: {tags: v1}}",
        "triggers: {schedule: [{cron: '0 0 * * *'}]}",
        "triggers: {comment: {command: benchmark}}",
        "publish: gh-pages",
        "publish: {hub: model}",
        "publish: {hub: acme/model, path: bench}",
        "publish: {branch: gh-pages, secret: TOKEN}",
        "container: {image: debian, context: docker}",
        "results: {format: go, metrics: time}",
        "results: {format: table, rows: cases}",
        "triggers: {schedule: '@daily'}",
        "triggers: {schedule: '0 0 0 * * *'}",
        "timeout: 0m",
        "from-head: .",
    ],
)
def test_typical_mistakes_fail_both(text):
    with pytest.raises(InputError):
        load_suite_file(as_file(text).encode())
    assert schema_errors(as_file(text))
