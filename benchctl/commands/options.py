"""Options and arguments that several commands take."""

from __future__ import annotations

import contextlib
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.rpc.addresses import DEFAULT_GRPC, Address
from benchfleet_shared.runtime.cli import default_data_dir

if TYPE_CHECKING:
    from benchctl.client.client import Client


def connect(ctx: typer.Context) -> Client:
    """Returns a client for the coordinator and the token that benchctl's own options name."""
    from benchctl.client.client import Client
    from benchctl.output.terminal import say_outage, say_slow_call
    from benchfleet_shared.rpc.channels import Endpoint

    settings = ctx.find_root().params
    token = settings["token"]
    if not token and settings["coordinator"] == DEFAULT_GRPC:
        # A coordinator started here with no configuration leaves its token in the default folder.
        with contextlib.suppress(OSError):
            token = (default_data_dir("coordinator") / "admin.token").read_text()
    address = Address.parse(settings["coordinator"], "BENCHFLEET_COORDINATOR")
    authority = Path(settings["tls_ca"]) if settings["tls_ca"] else None
    return Client(Endpoint(address, settings["tls"], authority), token, say_outage, say_slow_call)


def _completer(names: Callable[[Client], Iterable[str]]) -> Callable[..., list[str]]:
    """Returns a shell completion callback that asks the coordinator for `names`."""

    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        with contextlib.suppress(BenchfleetError):
            client = connect(ctx).with_timeout(1)  # Completion must not hang the prompt.
            return [name for name in names(client) if name.startswith(incomplete)]
        return []

    return complete


Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Markdown = Annotated[
    bool, typer.Option("--markdown", help="Print Markdown, as in a pull request's comment.")
]
All = Annotated[bool, typer.Option("--all", help="Show every row of a long report.")]
SuiteName = Annotated[
    str | None,
    typer.Option(
        "--suite",
        metavar="NAME",
        help="The suite to run. Needed if there are several and none is the default.",
    ),
]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="KEY=VALUE", help="Set one of the suite's inputs. Repeatable."),
]
Cell = Annotated[
    list[str] | None,
    typer.Option(
        "--cell", metavar="KEY=VALUE", help="Name a matrix cell by one of its values. Repeatable."
    ),
]
RepoPath = Annotated[
    Path,
    typer.Option(
        "--repo",
        metavar="PATH",
        help="The git repository. [default: the current folder]",
        show_default=False,
    ),
]
RunId = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A run's id, or its first few characters.",
        autocompletion=_completer(lambda client: (run.id for run in client.runs())),
    ),
]
RepositoryName = Annotated[
    str,
    typer.Argument(
        metavar="REPO",
        help="A repository's name, as `benchctl repos list` shows it.",
        autocompletion=_completer(lambda client: (each.name for each in client.repositories())),
    ),
]
AgentName = Annotated[
    str,
    typer.Argument(
        metavar="AGENT",
        help="An agent's name or id.",
        autocompletion=_completer(lambda client: (each.name for each in client.agents())),
    ),
]


def require_one_format(as_json: bool, as_markdown: bool) -> None:
    if as_json and as_markdown:
        raise InputError("--json and --markdown both print the result; drop one of them")


def parse_pairs(flag: str, pairs: list[str] | None) -> dict[str, str]:
    """Returns the KEY=VALUE words that were given with `flag`, as a dict."""
    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"{flag} {pair} has no value; write {flag} {pair}=VALUE")
    return dict(pair.split("=", 1) for pair in pairs or [])


class TrailingCommand(TyperCommand):
    """A Typer command that takes a shell command after `--`, apart from its own arguments."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta["command"] = args[:split], args[split + 1 :]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND]"]


def trailing_command(ctx: typer.Context) -> str | None:
    """Returns what follows `--` as one shell command, or None if there is no `--`.

    A single word is used as it is. Several words are quoted, as a program and its arguments.
    """
    words: list[str] | None = ctx.meta.get("command")
    if words is None:
        return None
    if not any(word.strip() for word in words):
        raise InputError("no command follows --; give one, or drop -- to use the suite file")
    return words[0] if len(words) == 1 else shlex.join(words)
