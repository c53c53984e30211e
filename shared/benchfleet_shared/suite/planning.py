"""From a suite, its commits and its inputs to the plans of its jobs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.features import Feature
from benchfleet_shared.model.gpus import GpuNeed
from benchfleet_shared.model.plan import (
    CachePlan,
    CollectPlan,
    ContainerPlan,
    MeasureOptions,
    Mode,
    Plan,
    ProfilePlan,
    ResultsPlan,
    RoundSettings,
    SidePlan,
    SubmodulesPlan,
)
from benchfleet_shared.model.policy import Gate, Override, Policy, Summary
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.selection import check_patterns
from benchfleet_shared.suite.fields import inside_checkout, variable_name
from benchfleet_shared.suite.matrix import cells_of
from benchfleet_shared.suite.model import GateSection, ProfileSection, Reference, Suite, Variants
from benchfleet_shared.suite.placeholders import PlaceholderFiller, needs_a_cell
from benchfleet_shared.suite.placement import IMAGE, CollectSection, Container, RunsOn
from benchfleet_shared.suite.publications import PublishSection, checked_publication

DEFAULT_BUDGET_SECONDS = 300
DEFAULT_BUILD_SECONDS = 3600
_MAY_READ_OLD_FILES = re.compile(
    r"\bgit\s+(?!describe|rev-parse|status|submodule)|git\+file:|\basv\s+continuous"
)


@dataclass(frozen=True)
class RunParameters:
    """What a run adds to its suite: the commits, the inputs and the command line's settings."""

    suite_name: str
    repository_url: str
    head: str
    base: str | None
    trusted: bool
    inputs: Mapping[str, str]
    adjustments: MeasureOptions
    scheduled: bool = False
    publishing_branch: str | None = None
    files_commit: str | None = None


class PlannedJob(NamedTuple):
    """A job's plan, and the labels that its agent must have."""

    plan: Plan
    labels: tuple[str, ...]


def plan_jobs(suite: Suite, parameters: RunParameters) -> list[PlannedJob]:
    """A job for each cell, then one for `collect` if the suite has it."""
    check_patterns(parameters.adjustments.benchmarks)
    if parameters.adjustments.benchmarks and suite.results is None:
        raise InputError(
            "--bench chooses among a harness's benchmarks, but this command is timed whole; "
            "drop it, or have the results read with `results` or --format"
        )
    jobs = [
        _plan(cell.applied_to(suite), cell.values, parameters) for cell in cells_of(suite.matrix)
    ]
    if parameters.adjustments.against_itself:
        return jobs[:1]  # Calibration measures the machine, so one cell is enough.
    return [*jobs, _plan_collect(suite, suite.collect, parameters)] if suite.collect else jobs


def _plan_collect(suite: Suite, collect: CollectSection, parameters: RunParameters) -> PlannedJob:
    labels = tuple(each for each in suite.runs_on.labels if not needs_a_cell(each))
    as_suite = Suite(run=collect.run).model_copy(
        update={
            "artifacts": collect.artifacts,
            "runs_on": collect.runs_on or RunsOn(labels=labels),
            "container": collect.container,
            "env": {name: value for name, value in suite.env.items() if not needs_a_cell(value)},
            "secrets": suite.secrets,
            "timeout": suite.timeout,
            "submodules": suite.submodules,
            "whole_history": suite.whole_history,
        }
    )
    plan, labels = _plan(as_suite, {}, replace(parameters, base=None, adjustments=MeasureOptions()))
    collecting = CollectPlan(parameters.publishing_branch)
    return PlannedJob(replace(plan, collect=collecting, network=True), labels)


def _plan(suite: Suite, cell: Mapping[str, str], parameters: RunParameters) -> PlannedJob:
    suite = PlaceholderFiller(parameters.inputs, cell).suite(suite)
    adjustments = parameters.adjustments
    results = suite.results
    gpus = suite.runs_on.gpus
    policy = make_policy(suite, adjustments)
    schedule = _round_settings(suite, policy, adjustments)
    from_head = _paths([*suite.from_head, *adjustments.from_head])
    plan = Plan(
        suite=parameters.suite_name,
        repository_url=parameters.repository_url,
        sides=_sides(suite, cell, parameters),
        supported_if=suite.supported_if,
        build=suite.build,
        run=suite.run,
        results=ResultsPlan(_path(results.source), results.reader_options()) if results else None,
        allow_exit=suite.allow_exit,
        artifacts=_paths(suite.artifacts),
        from_head=from_head,
        timeout_seconds=suite.timeout or schedule.budget_seconds + DEFAULT_BUILD_SECONDS,
        schedule=schedule,
        policy=policy,
        gpus=GpuNeed(gpus.count, gpus.model, gpus.memory) if gpus and gpus.count else None,
        trusted=parameters.trusted,
        cell=cell,
        container=_container(suite.container, parameters.scheduled) if suite.container else None,
        network=suite.network,
        caches=tuple(CachePlan(e.env, _path(e.path), _paths(e.key_files)) for e in suite.cache),
        secrets=suite.secrets if parameters.trusted else (),
        aliases=suite.aliases,
        reference=suite.sides.reference if isinstance(suite.sides, Reference) else None,
        benchmarks=adjustments.benchmarks,
        submodules=None if suite.submodules is True else SubmodulesPlan(suite.submodules or ()),
        profile=_profile(suite, parameters),
        files_commit=parameters.files_commit if from_head else None,
        whole_history=_needs_whole_history(suite),
    )
    return PlannedJob(replace(plan, required_features=_features(plan)), suite.runs_on.labels)


def _needs_whole_history(suite: Suite) -> bool:
    if suite.whole_history is not None:
        return suite.whole_history
    commands = suite.supported_if, suite.build, suite.run
    return any(_MAY_READ_OLD_FILES.search(each or "") for each in commands)


def _features(plan: Plan) -> tuple[str, ...]:
    needs = {
        Feature.SELECT_BENCHMARKS: plan.benchmarks,
        Feature.SELECT_SUBMODULES: plan.submodules,
        Feature.LOCKSTEP: plan.schedule.mode in (Mode.LOCKSTEP, Mode.AUTO),
        Feature.PROFILE: plan.profile,
        Feature.FILES_COMMIT: plan.files_commit,
        Feature.IGNORE_TESTS: plan.policy.ignored_tests,
    }
    return tuple(feature.value for feature, is_needed in needs.items() if is_needed)


def _profile(suite: Suite, parameters: RunParameters) -> ProfilePlan | None:
    if parameters.adjustments.against_itself:
        return None
    if isinstance(suite.profile, ProfileSection):
        return ProfilePlan(suite.profile.command)
    is_wanted = parameters.adjustments.explain or suite.profile == "regressions"
    return ProfilePlan() if is_wanted else None


def _sides(
    suite: Suite, cell: Mapping[str, str], parameters: RunParameters
) -> tuple[SidePlan, ...]:
    env = suite.env | _variables("INPUT", parameters.inputs) | _variables("MATRIX", cell)
    head, base = parameters.head, parameters.base
    if isinstance(suite.sides, Reference):
        return (SidePlan(Side.HEAD, head, env, suite.sides.name),)
    if not isinstance(suite.sides, Variants):
        head_side = SidePlan(Side.HEAD, head, env)
        return (head_side, SidePlan(Side.BASE, base, env)) if base else (head_side,)
    variants = {Side.HEAD: suite.sides.head, Side.BASE: suite.sides.base}
    if parameters.adjustments.against_itself:
        variants[Side.BASE] = suite.sides.head
    return tuple(SidePlan(side, head, env | v.env, v.name or side) for side, v in variants.items())


def _variables(prefix: str, values: Mapping[str, str]) -> dict[str, str]:
    return {f"{prefix}_{variable_name(key)}": value for key, value in values.items()}


def _container(container: Container, afresh: bool) -> ContainerPlan:
    if container.image and not re.fullmatch(IMAGE, container.image):
        raise InputError(f"{container.image!r} is not an image's name; write it as in ubuntu:24.04")
    return ContainerPlan(
        image=container.image,
        dockerfile=_path(container.dockerfile),
        context="." if container.context == "./" else _paths([container.context])[0],
        args=container.args,
        env_file=_path(container.env_file),
        user=container.user,
        afresh=afresh,
    )


def _paths(paths: Iterable[str]) -> tuple[str, ...]:
    """Check paths again, after their placeholders have been filled in."""
    try:
        return tuple(map(inside_checkout, paths))
    except ValueError as error:
        raise InputError(str(error)) from error


def _path(path: str | None) -> str | None:
    return path and _paths([path])[0]


def publications_of(suite: Suite, inputs: Mapping[str, str]) -> list[PublishSection]:
    """The `publish` entries with the inputs filled in. `{matrix.x}` is left for later."""
    filled = (PlaceholderFiller(inputs).section(each) for each in suite.publish)
    return [
        checked_publication(each.model_dump(by_alias=True, exclude_defaults=True))
        for each in filled
    ]


def make_policy(suite: Suite, adjustments: MeasureOptions) -> Policy:
    measure = suite.measure
    max_rounds = measure.max_rounds or max(Policy.max_rounds, measure.min_rounds or 0)
    # A reference is one figure, with which the best of many iterations would not be comparable.
    with_reference = isinstance(suite.sides, Reference)
    return Policy(
        threshold=measure.threshold if adjustments.threshold is None else adjustments.threshold,
        false_alarm_rate=measure.false_alarm_rate,
        min_rounds=measure.min_rounds or min(Policy.min_rounds, max_rounds),
        max_rounds=max_rounds,
        summary=measure.summary or (Summary.MEAN if with_reference else Policy.summary),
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
        ignored_tests=suite.ignore_tests,
        fail_broken=with_reference and suite.gate is not False,
    )


def _gate(suite: Suite) -> Gate | None:
    # Variants and a reference are meant to differ, so they get a gate only by asking for one.
    is_one_commit = isinstance(suite.sides, Variants | Reference)
    if suite.gate is False or (is_one_commit and "gate" not in suite.model_fields_set):
        return None
    section = suite.gate if isinstance(suite.gate, GateSection) else GateSection()
    return Gate(section.fail_above, section.fail_inconclusive, section.fail_removed)


def _round_settings(suite: Suite, policy: Policy, adjustments: MeasureOptions) -> RoundSettings:
    measure = suite.measure
    budget = adjustments.budget_seconds or measure.budget
    # Where the budget and min-rounds conflict, the one that the user set beats the default.
    budget_wins = budget is not None and measure.min_rounds is None
    return RoundSettings(
        mode=adjustments.mode or measure.mode,
        warmup_rounds=measure.warmup,
        budget_seconds=budget or DEFAULT_BUDGET_SECONDS,
        guaranteed_rounds=1 if budget_wins else policy.min_rounds,
        spend_budget=adjustments.against_itself,
        may_pin=measure.pin,
        gpu_wait_seconds=measure.gpu_wait,
    )
