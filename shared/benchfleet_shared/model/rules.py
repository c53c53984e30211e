"""The settings that apply to one benchmark and metric, after a policy's overrides."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

from benchfleet_shared.model.policy import Override, Policy
from benchfleet_shared.model.samples import Better
from benchfleet_shared.text.suggest import nearest_names


class Rule(NamedTuple):
    """The settings for one benchmark and metric.

    Where `judge`, `better` or `exact` is None, the samples decide.
    """

    threshold: float
    fail_above: float | None
    judge: bool | None = None
    better: Better | None = None
    exact: bool | None = None


def rule_for(benchmark: str, metric: str, policy: Policy) -> Rule:
    rule = Rule(policy.threshold, policy.gate.fail_above if policy.gate else None)
    for override in policy.overrides:
        if _matches(override, benchmark, metric):
            settings = {name: getattr(override, name) for name in Rule._fields}
            rule = rule._replace(**{name: v for name, v in settings.items() if v is not None})
    # With no gate, it would waste rounds to find on which side of `fail_above` a row lies.
    return rule if policy.gate else rule._replace(fail_above=None)


def with_present_names(policy: Policy, former_names: Mapping[str, str]) -> Policy:
    """The policy, with each override that names a benchmark as release 0.1.0 did brought along."""
    overrides = []
    for override in policy.overrides:
        matches = wildcards(override.benchmark).match
        lost = [new for old, new in former_names.items() if matches(old) and not matches(new)]
        if not lost or "*" in override.benchmark or "?" in override.benchmark:
            overrides.append(override)
        overrides += [replace(override, benchmark=name) for name in lost]
    return replace(policy, overrides=tuple(overrides))


def unmatched_overrides(rows: Collection[tuple[str, str]], policy: Policy) -> list[str]:
    """A sentence for each override that matches none of these benchmarks and metrics."""
    sentences = []
    for override in policy.overrides:
        if any(_matches(override, *row) for row in rows):
            continue
        metrics = [metric for name, metric in rows if wildcards(override.benchmark).match(name)]
        if metrics:
            key, pattern, names = "metric", override.metric, metrics
        else:
            key, pattern, names = "benchmark", override.benchmark, [name for name, _ in rows]
        sentences.append(
            f"The override for the {key} `{pattern}` matches nothing; "
            f"the nearest: {', '.join(nearest_names(pattern, names))}."
        )
    return sentences


def _matches(override: Override, benchmark: str, metric: str) -> bool:
    return bool(
        wildcards(override.benchmark).match(benchmark) and wildcards(override.metric).match(metric)
    )


@lru_cache(maxsize=1024)
def wildcards(pattern: str) -> re.Pattern[str]:
    """Compile a pattern in which `*` is any text and `?` any character."""
    # Brackets are literal, because `test_sort[1000]` is how pytest names a benchmark.
    return re.compile(translate(pattern.replace("[", "[[]")))
