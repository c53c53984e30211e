"""Asks the harness which benchmarks there are, before any is measured."""

from collections.abc import Set
from dataclasses import dataclass

from benchfleet_agent.errors import BadInputError
from benchfleet_agent.worker.measuring.active_sides import ActiveSides
from benchfleet_agent.worker.measuring.harness_options import HarnessOptions
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner
from benchfleet_agent.worker.workspace.benchmark_files import swapping_scripts
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.selection import select


@dataclass(frozen=True)
class BenchmarkList:
    """Benchmarks' names. It is empty where nothing needs them, or the harness cannot list."""

    listed: frozenset[str] = frozenset()
    vanished: frozenset[str] = frozenset()
    """Those that base had until `from-head` replaced its files, and that head lacks."""


def list_benchmarks(
    plan: Plan, active_sides: ActiveSides, runner: BenchmarkRunner, options: HarnessOptions
) -> BenchmarkList:
    if not (harness := options.harness):
        return BenchmarkList()

    def names_on(side: Side) -> frozenset[str]:
        found = harness.list_benchmarks(
            options.hooks, plan.benchmarks, lambda controls: runner.listing(side, controls)
        )
        return frozenset(plan.aliases.get(name, name) for name in found)

    has_base = Side.BASE in active_sides.sides
    may_hide = has_base and active_sides.diff.replaces_files and not harness.needs_compiling
    if not ((plan.benchmarks or may_hide) and (head := names_on(Side.HEAD))):
        return BenchmarkList()
    vanished: frozenset[str] = frozenset()
    if may_hide:
        swap, swap_back = swapping_scripts(plan.from_head, runner.checkouts[Side.BASE])
        runner.prepare(Side.BASE, swap)
        vanished = names_on(Side.BASE) - head
        runner.prepare(Side.BASE, swap_back)
    if not plan.benchmarks:
        return BenchmarkList(vanished=vanished)
    base = names_on(Side.BASE) if has_base else frozenset()
    wanted = chosen_by(plan, head | base | vanished)
    check_selection(wanted, head, base, active_sides)
    return BenchmarkList(head | base, vanished & wanted)


def check_selection(
    wanted: Set[str], head: Set[str], base: Set[str], active_sides: ActiveSides
) -> None:
    """Against the benchmarks that each side has. Nothing is known of a base with none."""
    if not wanted & head:
        raise BadInputError(
            f"--bench chooses only benchmarks that head does not run, such as `{min(wanted)}`; "
            "choose others, or drop it"
        )
    if base and not wanted & base and Side.BASE in active_sides.sides:
        active_sides.base_lacks_the_selection()


def chosen_by(plan: Plan, names: frozenset[str]) -> frozenset[str]:
    try:
        return select(plan.benchmarks, names) if plan.benchmarks else names
    except NotFoundError as error:
        raise BadInputError(str(error)) from error
