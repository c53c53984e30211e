"""Cells and placeholders."""

import pytest

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.matrix import cells_of
from benchfleet_shared.suite.planning import RunParameters, plan_jobs, publications_of
from tests.shared.suite.test_suite_file import suite


def jobs(*lines, trusted=True, **inputs):
    return plan_jobs(
        suite(*lines), RunParameters("a", "/r", "h", "b", trusted, inputs, MeasureOptions())
    )


def test_include_extends_the_cells_that_agree_and_else_adds_one():
    matrix = suite(
        "matrix:",
        "  py: [3.10, 3.9]",
        "  lib: [numpy, jax]",
        "  exclude: [{py: 3.9, lib: jax}]",
        "  include: [{jit: no}, {lib: jax, jit: yes}, {py: 3.9, lib: jax}]",
    ).matrix
    assert [cell.values for cell in cells_of(matrix)] == [
        {"py": "3.10", "lib": "numpy", "jit": "no"},
        {"py": "3.10", "lib": "jax", "jit": "yes"},
        {"py": "3.9", "lib": "numpy", "jit": "no"},
        {"py": "3.9", "lib": "jax"},
    ]


def test_a_cell_has_its_own_agent_container_and_variables():
    cpu, gpu, collect = jobs(
        "matrix: {include: [{on: cpu}, {on: gpu, runs-on: {gpus: 1}, container: 'acme/{matrix.on}'}]}",
        "runs-on: {labels: [lab, 'has-{matrix.on}']}",
        "container: {dockerfile: '{matrix.on}/Dockerfile'}",
        "collect: ./merge",
    )
    assert (cpu.labels, cpu.plan.container.dockerfile) == (("lab", "has-cpu"), "cpu/Dockerfile")
    assert (gpu.labels, gpu.plan.container.image, gpu.plan.gpus.count) == ((), "acme/gpu", 1)
    assert [side.env for side in gpu.plan.sides] == [{"MATRIX_ON": "gpu"}] * 2
    assert (collect.labels, collect.plan.container, len(collect.plan.sides)) == (("lab",), None, 1)


def test_an_input_is_never_pasted_into_a_command_or_filled_in_twice():
    lines = "inputs: {k: x}", "build: make {inputs.k}", "env: {K: '<{inputs.k}>'}"
    [(plan, _)] = jobs(*lines, k="$(a) {inputs.k}/..")
    assert (plan.build, plan.sides[0].env["K"]) == ("make {inputs.k}", "<$(a) {inputs.k}/..>")


@pytest.mark.parametrize("value", ["a/b", "..", "", "a b", "-rf", "*", "a:b", "a@b"])
def test_an_input_cannot_add_a_path_segment_or_change_an_owner(value):
    with pytest.raises(InputError, match="give one word"):
        jobs("inputs: {k: x}", "artifacts: out/{inputs.k}", k=value)
    with pytest.raises(InputError, match="give one word"):
        publications_of(suite("inputs: {k: x}", "publish: {hub: 'acme/{inputs.k}'}"), {"k": value})


def test_a_place_is_checked_again_once_its_inputs_are_filled_in():
    named = suite("inputs: {v: x}", "publish: {branch: 'of-{inputs.v}'}")
    assert publications_of(named, {"v": "1.0+cu121"})[0].branch == "of-1.0+cu121"
    with pytest.raises(InputError, match="a branch's name"):
        publications_of(named, {"v": "a..b"})


def test_a_cells_value_cannot_lead_out_of_the_checkout():
    with pytest.raises(InputError, match="inside the repository"):
        jobs("matrix: {d: [../..]}", "cache: {path: '{matrix.d}/x'}")


def test_only_a_trusted_plan_names_secrets():
    assert [jobs("secrets: A", trusted=t)[0].plan.secrets for t in (True, False)] == [("A",), ()]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["matrix: {a: []}"], "has no cell"),
        (["matrix: {a: [1, 1]}"], "the cell a=1 twice"),
        (["matrix: {a: [1], exclude: [{b: 1}]}"], "unknown axis 'b'"),
        (["matrix: {a: [one], exclude: [{a: onee}]}"], "did you mean 'one'"),
        (["matrix: {a: [1], exlude: [{a: 1}]}"], "did you mean 'exclude'"),
        (["matrix: {include: [{a: 1, run-on: big}]}"], "did you mean 'runs-on'"),
        (["matrix: {include: [{a: 1, env: {A: 1}}]}"], "hold more than plain values"),
        (["matrix: {a-b: [1], a_b: [1]}"], "become the same variable"),
        (["matrix: {a: [1]}", "inputs: {a: 1}"], "an input and a key of the matrix"),
        (["runs-on: l40s"], "indented below it: gpus, labels"),
        (["container: Bad Image!"], "an image's name"),
        (["publish: {branch: a..b}"], "a branch's name"),
        (["publish: [{branch: a}, {branch: a, site: false}]"], "have the same destination"),
        (["publish: {branch: a, files: {from: x, to: y}}"], "name them under `artifacts`"),
        (["matrix: {include: [{a: 1, runs-on: {lables: x}}]}"], "did you mean 'labels'"),
        (["matrix: {a: &n [0,1,2,3,4,5,6,7,8,9], b: *n, c: *n}"], "over 256 cells"),
        (["matrix: {a: &n [0,1,2,3,4,5,6,7,8,9], b: *n, c: *n, d: *n, e: *n, f: *n, g: *n}"], "over 256"),
        (["matrix: {size: [1]}", "env:", "  A: '{matrix.sise}'"], ":6: suites.a.env.A: {matrix.sise} is not declared; did you mean 'size'"),
        (["matrix: {a: [1]}", "concurrency: '{matrix.a}'"], "is not filled in here"),
        (["container: {image: a, dockerfile: b}"], "either `image` or `dockerfile`"),
        (["container: {imag: a}"], "did you mean 'image'"),
        (["inputs: {o: x}", "container: '{inputs.o}/image'"], "may not choose the owner"),
        (["inputs: {o: x}", "publish: {hub: '{inputs.o}/name'}"], "may not choose the owner"),
        (["cache: [{key-files: a}]"], "either `env` or `path`"),
        (["cache: {env: A, keyfiles: a}"], "did you mean 'key-files'"),
        (["cache: [{path: a}, {path: a/b}]"], "share a folder"),
        (["publish: {hub: a/b, signoff: true}"], "`signoff` does not go with `hub`"),
        (["publish: [{branch: a, files: {form: x, to: y}}]"], "did you mean 'from'"),
        (["publish: {branch: a, path: ../x}"], "inside the repository"),
        (["triggers: {schedule: '* * *'}"], "five fields"),
        (["triggers: {schedule: '0 0 31 2 *'}"], "not a cron schedule"),
        (["inputs: {k: {required: true}}", "triggers: {schedule: '0 0 * * *'}"], "add a default"),
        (["aliases: {a: b, b: c}"], "'b' is an old and a new name"),
        (["sides: {reference: ref}"], "add `results`"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_with_its_remedy(lines, message):
    with pytest.raises(InputError) as error:
        suite(*lines)
    assert message in str(error.value)
