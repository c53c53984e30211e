"""From a suite, its commits and its inputs to the plan of a job."""

from collections.abc import Mapping

import regex

from benchfleet_shared.errors import InputError
from benchfleet_shared.gpus import GpuNeed
from benchfleet_shared.plan import Adjustments, Plan, ResultsPlan, Schedule, SidePlan
from benchfleet_shared.policy import Gate, Override, Policy
from benchfleet_shared.samples import Side
from benchfleet_shared.suggest import did_you_mean
from benchfleet_shared.suite.fields import inside_checkout
from benchfleet_shared.suite.model import GateSection, Suite, Variants

DEFAULT_BUDGET_SECONDS = 300
DEFAULT_BUILD_SECONDS = 3600
MAX_INPUT_LENGTH = 4096


def resolve_inputs(suite: Suite, given: Mapping[str, str]) -> dict[str, str]:
    """Every input of the suite with its value: the one given, else its default, else empty."""
    for name in sorted(given.keys() - suite.inputs.keys()):
        remedy = did_you_mean(name, suite.inputs) if suite.inputs else "declare it under `inputs`"
        raise InputError(f"the suite has no input {name!r}; {remedy}")
    values = {}
    for name, declared in suite.inputs.items():
        value = given.get(name, declared.default)
        if declared.required and not value:
            raise InputError(
                f"the input {name!r} is required; give {name}=VALUE to --input or the command"
            )
        if value is not None:
            _check_input(name, value, declared.pattern)
        values[name] = value or ""
    return values


def _check_input(name: str, value: str, pattern: str | None) -> None:
    if len(value) > MAX_INPUT_LENGTH or "\0" in value:
        raise InputError(f"input {name!r} must be text of up to {MAX_INPUT_LENGTH} characters")
    try:
        if pattern and not regex.fullmatch(pattern, value, timeout=1):
            raise InputError(f"input {name!r} is {value!r}; give a value that matches {pattern}")
    except TimeoutError as error:
        raise InputError(f"the pattern of input {name!r} takes too long; simplify it") from error


def make_plan(
    name: str,
    suite: Suite,
    *,
    repository_url: str,
    head: str,
    base: str | None,
    inputs: Mapping[str, str],
    adjustments: Adjustments,
) -> Plan:
    env = suite.env | {f"INPUT_{k.upper().replace('-', '_')}": v for k, v in inputs.items()}
    if isinstance(suite.sides, Variants):
        base_variant = suite.sides.head if adjustments.against_itself else suite.sides.base
        sides = [
            SidePlan(Side.HEAD, head, env | suite.sides.head.env),
            SidePlan(Side.BASE, head, env | base_variant.env),
        ]
    else:
        sides = [
            SidePlan(Side.HEAD, head, env),
            *([SidePlan(Side.BASE, base, env)] if base else []),
        ]
    try:
        from_head = (*suite.from_head, *map(inside_checkout, adjustments.from_head))
    except ValueError as error:
        raise InputError(f"--from-head: {error}") from error
    results, gpus = suite.results, suite.runs_on.gpus
    policy = make_policy(suite, adjustments)
    schedule = _schedule(suite, policy, adjustments)
    return Plan(
        suite=name,
        repository_url=repository_url,
        sides=tuple(sides),
        supported_if=suite.supported_if,
        build=suite.build,
        run=suite.run,
        results=ResultsPlan(results.source, results.reader_options()) if results else None,
        allow_exit=suite.allow_exit,
        artifacts=suite.artifacts,
        from_head=from_head,
        timeout_seconds=suite.timeout or schedule.budget_seconds + DEFAULT_BUILD_SECONDS,
        schedule=schedule,
        policy=policy,
        gpus=GpuNeed(gpus.count, gpus.model, gpus.memory) if gpus and gpus.count else None,
    )


def make_policy(suite: Suite, adjustments: Adjustments) -> Policy:
    measure = suite.measure
    max_rounds = measure.max_rounds or max(Policy.max_rounds, measure.min_rounds or 0)
    return Policy(
        threshold=measure.threshold if adjustments.threshold is None else adjustments.threshold,
        false_alarm_rate=measure.false_alarm_rate,
        min_rounds=measure.min_rounds or min(Policy.min_rounds, max_rounds),
        max_rounds=max_rounds,
        summary=measure.summary,
        overrides=tuple(
            Override(
                benchmark=each.benchmark,
                metric=each.metric,
                threshold=each.threshold,
                fail_above=each.fail_above,
                judge=None if each.ignore is None else not each.ignore,
                better=each.better,
                exact=each.exact,
            )
            for each in measure.overrides
        ),
        gate=_gate(suite),
    )


def _gate(suite: Suite) -> Gate | None:
    if suite.gate is False or isinstance(suite.sides, Variants):
        return None
    section = suite.gate if isinstance(suite.gate, GateSection) else GateSection()
    return Gate(section.fail_above, section.fail_inconclusive)


def _schedule(suite: Suite, policy: Policy, adjustments: Adjustments) -> Schedule:
    measure = suite.measure
    budget = adjustments.budget_seconds or measure.budget
    # Between the budget and min-rounds, a default yields to what the user wrote.
    budget_wins = budget is not None and measure.min_rounds is None
    return Schedule(
        mode=adjustments.mode or measure.mode,
        warmup_rounds=measure.warmup,
        budget_seconds=budget or DEFAULT_BUDGET_SECONDS,
        guaranteed_rounds=1 if budget_wins else policy.min_rounds,
        spend_budget=adjustments.against_itself,
        may_pin=measure.pin,
        gpu_wait_seconds=measure.gpu_wait,
    )
