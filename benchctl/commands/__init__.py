"""benchctl's commands. Each is imported only when it is used, so that benchctl starts quickly."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from benchctl.commands.options import TrailingCommand
from benchfleet_shared.runtime.cli import new_app

COMMANDS = {
    "compare": ("compare", "compare"),
    "bisect": ("bisect", "bisect"),
    "calibrate": ("calibrate", "calibrate"),
    "init": ("suites", "init"),
    "validate": ("suites", "validate"),
    **{name: (name, name) for name in ("parse", "analyze", "doctor", "demo", "submit", "logs")},
    "backfill": ("backfill", "backfill"),
    "history": ("history", "history"),
    "export": ("history", "export"),
    "import": ("importing", "import_history"),
    "imports": ("imports", "app"),
    "publish": ("publish", "publish"),
    "backup": ("admin", "backup"),
    "audit": ("admin", "audit"),
    **{name: (name, "app") for name in ("runs", "agents", "repos", "tokens", "secrets", "github")},
    "notify": ("notify", "app"),
    "deliveries": ("deliveries", "deliveries"),
    "outbox": ("deliveries", "outbox"),
    "action": ("action", "app"),
}
"""For each command: its module, and the function or Typer group in that module."""
_TAKE_A_COMMAND = ("compare", "bisect", "calibrate", "init")


class LazyGroup(TyperGroup):
    """A Typer group that imports a command's module when the command is asked for."""

    def __init__(self, **options: Any) -> None:
        # Listing commands and suggesting a spelling need only the names.
        options["commands"] = dict.fromkeys(COMMANDS)
        super().__init__(**options)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name]
        found = getattr(import_module(f"{__name__}.{module}"), attribute)
        holder = new_app()
        if isinstance(found, typer.Typer):
            holder.add_typer(found)
        else:
            kind = TrailingCommand if cmd_name in _TAKE_A_COMMAND else None
            holder.command(cmd_name, cls=kind)(found)
        return typer.main.get_group(holder).commands[cmd_name]
