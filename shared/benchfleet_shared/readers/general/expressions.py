"""Compiles a user's regular expressions and JMESPath, and rejects those no timeout could stop."""

import re
from math import prod
from typing import Any

import jmespath
import regex
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.parser import ParsedResult

from benchfleet_shared.readers.limits import MAX_EXPRESSION_LENGTH
from benchfleet_shared.text.read_errors import quote

_MAX_UNROLLED = 100_000
_MAX_COPIES = 256
_LEAST_REPEATS = re.compile(r"([)\s}])?\{\s*(\d+)")


class ExtraFunctions(Functions):
    """The functions added to JMESPath, which can neither divide nor pair keys with values."""

    @signature({"types": ["object"]})
    def _func_entries(self, members: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"key": key, "value": value} for key, value in members.items()]

    @signature({"types": ["number"]}, {"types": ["number"]})
    def _func_percent(self, part: float, whole: float) -> float | None:
        return 100 * part / whole if whole else None


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Compiles a regular expression that has a named group, or raises a ValueError."""
    _check_length(pattern)
    # The timeout does not cover compiling, which writes out `(a{1000}){1000}` in full.
    repeats = _LEAST_REPEATS.findall(pattern)
    of_groups = prod(max(int(count), 1) for after_group, count in repeats if after_group)
    of_atoms = max((int(count) for after_group, count in repeats if not after_group), default=1)
    if of_groups * max(of_atoms, 1) > _MAX_UNROLLED:
        raise ValueError(
            f"the pattern repeats over {_MAX_UNROLLED:,} times; use + in place of {{n}}"
        )
    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise ValueError(f"the pattern is not a regular expression: {error}") from error
    if not compiled.groupindex:
        raise ValueError(r"the pattern has no named group; write one as in (?P<value>[\d.]+)")
    return compiled


def compile_path(expression: str) -> ParsedResult:
    """Compiles a JMESPath expression, or raises a ValueError."""
    _check_length(expression)
    try:
        compiled = jmespath.compile(expression)
        copies = _copies(compiled.parsed)
    except (JMESPathError, RecursionError) as error:
        position = getattr(error, "lex_position", getattr(error, "lexer_position", None))
        where = "" if position is None else f" at character {position + 1}"
        raise ValueError(
            f"{quote(expression)} is not JMESPath{where}; "
            'put a key with spaces or dashes in double quotes, as in "mean-ms"'
        ) from error
    # `[@, @] | [@, @] | ...` doubles its input at each step, inside one call with no timeout.
    if copies > _MAX_COPIES:
        raise ValueError(f"{quote(expression)} copies its input too many times; simplify it")
    return compiled


def _copies(node: Any) -> int:
    """Returns the most copies of its input that an expression can make."""
    if not isinstance(node, dict):
        return 1
    is_call = node["type"] == "function_expression"
    if is_call and not hasattr(ExtraFunctions, f"_func_{node['value']}"):
        raise ValueError(f"JMESPath has no function {node['value']}(); check its spelling")
    children = list(map(_copies, node["children"]))
    side_by_side = is_call or node["type"].startswith("multi_select")
    return max(sum(children), 1) if side_by_side else prod(children)


def _check_length(expression: str) -> None:
    if len(expression) > MAX_EXPRESSION_LENGTH:
        raise ValueError(f"an expression may have {MAX_EXPRESSION_LENGTH:,} characters; shorten it")
