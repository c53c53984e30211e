"""The command-line set-up that the three programs share: settings, errors and exit codes."""

import io
import os
import sys
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Any, NoReturn

import typer

from benchfleet_shared import __version__
from benchfleet_shared.errors import BenchfleetError, ExitCode, InputError
from benchfleet_shared.model.limits import GIT_SILENCE_SECONDS
from benchfleet_shared.text.sanitize import one_line

# Every fork is followed by an exec, so gRPC needs no fork support. Its log would clutter stderr.
GRPC_ENVIRONMENT = {"GRPC_ENABLE_FORK_SUPPORT": "0", "GRPC_VERBOSITY": "NONE"}


def new_app(**options: Any) -> typer.Typer:
    # Plain help: drawing it with rich would double the start-up time.
    return typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        **options,
    )


def setting(flag: str, help: str, **options: Any) -> Any:
    """An option that falls back on its BENCHFLEET_* variable, then on the config file."""
    name = flag.partition("/")[0].removeprefix("--")
    options.setdefault("envvar", f"BENCHFLEET_{name.upper().replace('-', '_')}")
    return typer.Option(flag, help=help, **options)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"benchfleet {__version__}")
        raise typer.Exit


VERSION = typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")

COORDINATOR = setting("--coordinator", "The coordinator's gRPC address.", metavar="HOST:PORT")
TLS = setting(
    "--tls/--no-tls",
    "Whether to connect with TLS. [default: TLS for every address but loopback]",
    show_default=False,
)
TLS_CA = setting(
    "--tls-ca", "The certificate of the private authority that signed the coordinator's."
)
GIT_TIMEOUT = setting(
    "--git-timeout", "How long a git host may send nothing before it is given up.", metavar="TIME"
)
DEFAULT_GIT_TIMEOUT = f"{GIT_SILENCE_SECONDS}s"


class LogFormat(StrEnum):
    """The format of a daemon's log."""

    TEXT = "text"
    JSON = "json"


LOG_FORMAT = setting("--log-format", "The format of the program's own log, on stderr.")


def config_path() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(os.environ.get("BENCHFLEET_CONFIG") or Path(home, "benchfleet", "config.toml"))


def default_data_dir(program: str) -> Path:
    home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(home, "benchfleet", program)


def _configured(section: str, known: Collection[str]) -> dict[str, Any]:
    """The values in one section of the config file, by parameter name."""
    path = config_path()
    # Unlike Path.exists, this is False behind a folder that we may not enter, as after `sudo -u`.
    if not os.path.exists(path) and not os.environ.get("BENCHFLEET_CONFIG"):  # noqa: PTH110
        return {}
    import tomllib

    from benchfleet_shared.text.suggest import did_you_mean

    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the config file {path}: {error}") from error
    for name, table in tables.items():
        if name not in ("agent", "benchctl", "coordinator") or not isinstance(table, dict):
            raise InputError(f"{path}: put {name!r} under [agent], [benchctl] or [coordinator]")
    values: dict[str, Any] = tables.get(section, {})
    if unknown := values.keys() - set(known):
        key = min(unknown)
        raise InputError(f"{path}: unknown key {key!r} in [{section}]; {did_you_mean(key, known)}")
    return {key.replace("-", "_"): value for key, value in values.items()}


def run(app: typer.Typer, section: str) -> NoReturn:
    """Run `app` with the defaults of its section of the config file."""
    for name, value in GRPC_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII locale cannot encode µ.
    command = typer.main.get_command(app)
    keys = [each.name.replace("_", "-") for each in command.params if each.name and each.envvar]
    try:
        command.main(default_map=_configured(section, keys))
    except BenchfleetError as error:
        _fail(str(error), error.exit_code, *getattr(error, "__notes__", ()))
    except OSError as error:
        # For a full disk or a forbidden folder, the system's message names the cause best.
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}", ExitCode.COULD_NOT_MEASURE)
    sys.exit(ExitCode.FINE)


def _fail(message: str, code: ExitCode, *more_lines: str) -> NoReturn:
    for line in (f"error: {message}", *more_lines):
        print(one_line(line), file=sys.stderr)
    sys.exit(code)
