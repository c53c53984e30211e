"""Commands in a comment, such as `/benchmark inference warmup=10`."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.triggers import COMMAND_WORD


@dataclass(frozen=True)
class StartCommand:
    """`/benchmark [SUITE] [KEY=VALUE ...] [--bench PATTERN]`: measure the newest commit."""

    suite: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    benchmarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApproveCommand:
    """`/benchmark approve SHA`: let one commit run."""

    sha: str
    """A full SHA, or a prefix of one."""


@dataclass(frozen=True)
class AcceptCommand:
    """`/benchmark accept REASON [--bench PATTERN]`: declare regressions to be meant."""

    reason: str
    benchmarks: tuple[str, ...] = ()


@dataclass(frozen=True)
class CancelCommand:
    """`/benchmark cancel`: stop the pull request's runs."""


@dataclass(frozen=True)
class HelpCommand:
    """`/benchmark help`: list the commands."""


SlashCommand = StartCommand | ApproveCommand | AcceptCommand | CancelCommand | HelpCommand
_BENCH_OPTION = re.compile(r"""(?:^|\s)--bench(?:=|\s+|$)(?:([`"'])(.*?)\1|(\S*))""")


def command_lines(body: str) -> list[tuple[str, str]]:
    """The word and the arguments of each line like a command, outside quotations and code."""
    paragraphs = [
        token.content
        for token in MarkdownIt("commonmark").disable("inline").parse(body)
        if token.type == "inline" and token.level == 1
    ]
    line = re.compile(rf"^({COMMAND_WORD})(?:[^\S\n]+(.*))?$", re.MULTILINE)
    return [(m[1].lower(), m[2] or "") for each in paragraphs for m in line.finditer(each)]


def parse_command(arguments: str, suites: Collection[str] = ()) -> SlashCommand:
    """Read what follows the command's word. Raises InputError with a message for its author."""
    # A reason is prose, in which a quote need not be closed. A suite may have had the name first.
    accepting = re.fullmatch(r"accept\b(?![.=-]):?(.*)", arguments, re.IGNORECASE)
    if accepting and "accept" not in suites:
        patterns = (each[2] or each[3] or "" for each in _BENCH_OPTION.finditer(accepting[1]))
        return AcceptCommand(_BENCH_OPTION.sub("", accepting[1]).strip(), tuple(patterns))
    try:
        words = shlex.split(arguments)
    except ValueError as error:
        raise InputError("a quote is not closed; close it") from error
    match [words[0].lower(), *words[1:]] if words else []:
        case ["help", *_]:
            return HelpCommand()
        case ["cancel"]:
            return CancelCommand()
        case ["cancel", *_]:
            raise InputError("`cancel` stops every run of this pull request; drop what follows it")
        case ["approve", sha] if re.fullmatch(r"[0-9a-fA-F]{7,64}", sha):
            return ApproveCommand(sha.lower())
        case ["approve", *_]:
            raise InputError("`approve` needs the SHA of the commit that you have read")
    words, benchmarks = _without_patterns(words)
    suite = words.pop(0) if words and "=" not in words[0] else None
    for word in words:
        if "=" not in word:
            raise InputError(f"{word!r} is not an input; write KEY=VALUE")
    return StartCommand(suite, dict(word.split("=", 1) for word in words), benchmarks)


def _without_patterns(words: list[str]) -> tuple[list[str], tuple[str, ...]]:
    """Split off the pattern of each `--bench`, which may be in backticks for Markdown's sake."""
    others = []
    patterns = []
    remaining = iter(words)
    for word in remaining:
        option, equals, pattern = word.partition("=")
        if option == "--bench":
            patterns.append((pattern if equals else next(remaining, "")).strip("`"))
        elif word.startswith("--"):
            raise InputError(f"{option!r} is not an option; the only one is `--bench PATTERN`")
        else:
            others.append(word)
    return others, tuple(patterns)
