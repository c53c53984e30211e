"""benchctl's commands. Each is loaded when it is asked for, which keeps the others' start short."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from benchctl.commands.options import TakesCommand
from benchfleet_shared.runtime.cli import new_app

COMMANDS = {
    "compare": ("compare", "compare"),
    "calibrate": ("calibrate", "calibrate"),
    "init": ("suites", "init"),
    "validate": ("suites", "validate"),
    **{name: (name, name) for name in ("parse", "analyze", "doctor", "demo", "submit", "logs")},
    "history": ("history", "history"),
    "export": ("history", "export"),
    "import": ("importing", "import_history"),
    "publish": ("publish", "publish"),
    "backup": ("admin", "backup"),
    "audit": ("admin", "audit"),
    **{name: (name, "app") for name in ("runs", "agents", "repos", "tokens", "secrets", "github")},
}
"""The module of each, and its function or group there."""
_TAKE_A_COMMAND = ("compare", "calibrate", "init")


class OnDemand(TyperGroup):
    def __init__(self, **options: Any) -> None:
        # The names alone are enough to list, and to suggest from.
        options["commands"] = dict.fromkeys(COMMANDS)
        super().__init__(**options)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name]
        found, holder = getattr(import_module(f"{__name__}.{module}"), attribute), new_app()
        if isinstance(found, typer.Typer):
            holder.add_typer(found)
        else:
            kind = TakesCommand if cmd_name in _TAKE_A_COMMAND else None
            holder.command(cmd_name, cls=kind)(found)
        return typer.main.get_group(holder).commands[cmd_name]
