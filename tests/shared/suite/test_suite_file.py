import pytest

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import MeasureOptions, Mode, Plan
from benchfleet_shared.rpc.convert import from_message, to_message
from benchfleet_shared.suite.inputs import resolve_inputs
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.suite.planning import RunParameters, plan_jobs
from benchfleet_shared.v1 import jobs_pb2


def suite(*lines):
    """The lines start at line 4."""
    text = "suites:\n  a:\n    run: x\n" + "".join(f"    {line}\n" for line in lines)
    return load_suite_file(text.encode()).suites["a"]


def plan(*lines, **adjustments):
    [job] = plan_jobs(
        suite(*lines), RunParameters("a", "/r", "h", "b", True, {}, MeasureOptions(**adjustments))
    )
    return job.plan


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["biuld: y"], ":4: unknown key 'biuld' in suites.a; did you mean 'build'?"),
        (["from_head: [a]"], "did you mean 'from-head'?"),
        (["measure:", "  budget: 1m", "  treshold: 2%"], ":6: unknown key 'treshold'"),
        (["measure: {overrides: [{ignor: true}]}"], "did you mean 'ignore'?"),
        (["gate: {fail-abov: 2%}"], "did you mean 'fail-above'?"),
        (["inputs: {a: {requird: true}}"], "did you mean 'required'?"),
        (["sides: {base: {cpus: 1}, head: {}}"], "choose from env"),
        (["sides: both"], ":4: suites.a.sides: expected 'commits' or 'head', not 'both'"),
        (["measure: {threshold: 0.02}"], "write it with its sign"),
        (["measure: {min-rounds: 9, max-rounds: 3}"], "min-rounds is above max-rounds"),
        (["measure: {warmup: few}"], "expected a valid integer, not 'few'"),
        (["timeout: 120"], ":4: suites.a.timeout: '120' is not a duration"),
        (["from-head: [../secrets]"], "inside the repository"),
        (["artifacts: [/etc/passwd]"], "inside the repository"),
        (["env: {A-B: 1}"], "a variable's name"),
        (["env:", "  A:"], ":5: suites.a.env.A: has no value"),
        (["build: [a, b]"], "expected text"),
        (["run: again"], ":4: 'run' is already set on line 3"),
        (["build: 'open", "timeout: 1m"], ":4: not YAML"),
        (["build: echo a: b"], ":4: not YAML"),
        (["\tbuild: x"], "indent with spaces"),
        (['build: "a\\0b"'], "NUL or a lone surrogate"),
        (['env: {"a\\0b": [1]}'], "NUL or a lone surrogate"),
        (["env: &loop {A: *loop}"], "use fewer aliases"),
        (["env: &loop {<<: *loop}"], "at most 500"),
        (["inputs: {a: {pattern: '('}}"], "not a regular expression"),
    ],
)
def test_a_mistake_is_named_with_its_line(lines, message):
    with pytest.raises(InputError) as raised:
        suite(*lines)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "has no suites"),
        ("- a", "has no suites"),
        ("suites: {}", "is empty"),
        ("suites:\n  a:\n    build: x", ":2: suites.a has no 'run'"),
        ("suites:\n  a b:\n    run: x", "letters, digits"),
        ("version: 2\nsuites: {a: {run: x}}", "write `version: 1`"),
        ("[" * 5000, "nested"),
        ("#" * 300_000, "over 256 KiB"),
        (BOMB, "use fewer aliases"),
    ],
    ids=range(9),
)
def test_a_file_that_is_no_suite_file_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        load_suite_file(data.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_commands(encoding):
    text = "suites:\n  a:\n    run: |\n      echo µ\n      true\n".replace("\n", "\r\n")
    assert load_suite_file(text.encode(encoding)).suites["a"].run == "echo µ\ntrue"


def test_values_stay_as_they_were_typed():
    assert suite("env: {A: 3.10, B: no, C: 010, D: 1:30}").env == {
        "A": "3.10",
        "B": "no",
        "C": "010",
        "D": "1:30",
    }


def test_suites_can_share_keys_through_an_anchor():
    file = load_suite_file(b"suites: {a: &a {run: x, build: y}, b: {<<: *a, run: z}}")
    assert (file.suites["b"].run, file.suites["b"].build) == ("z", "y")
    with pytest.raises(InputError, match="--suite: a, b"):
        choose_suite(file, None)


def test_a_bare_results_key_reads_results_and_its_absence_times_the_command():
    assert plan("results:").results.options.format is None
    assert plan().results is None


def test_inputs_take_defaults_and_must_match_their_whole_pattern():
    declared = suite(r"inputs: {warmup: 5, kernel: {pattern: '[\w-]+'}}")
    assert resolve_inputs(declared, {}) == {"warmup": "5", "kernel": ""}
    with pytest.raises(InputError, match="matches"):
        resolve_inputs(declared, {"kernel": "relu; rm"})


def test_flags_take_the_place_of_the_suites_settings():
    made = plan(
        "measure: {budget: 1h, threshold: 5%}", mode=Mode.DUET, budget_seconds=9, threshold=0
    )
    assert (made.schedule.mode, made.schedule.budget_seconds, made.policy.threshold) == (
        Mode.DUET,
        9,
        0,
    )


def test_the_default_timeout_leaves_room_for_the_budget():
    assert plan("measure: {budget: 3h}").timeout_seconds == 4 * 3600


@pytest.mark.parametrize(
    "lines",
    [
        [],
        [
            "build: y",
            "results: {from: stderr, better: higher}",
            "allow-exit: 1",
            "env: {A: b}",
            "gate: {fail-above: 0%}",
            "measure: {summary: mean, overrides: [{benchmark: a*, exact: false, ignore: true}]}",
        ],
    ],
)
def test_a_plan_crosses_the_wire_unchanged(lines):
    sent = to_message(plan(*lines), jobs_pb2.Plan).SerializeToString()
    assert from_message(jobs_pb2.Plan.FromString(sent), Plan) == plan(*lines)
