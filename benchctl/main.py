"""benchctl."""

from pathlib import Path
from typing import Annotated

from benchctl.commands import (
    agents,
    analyze,
    calibrate,
    compare,
    demo,
    doctor,
    github,
    history,
    importing,
    logs,
    operations,
    parse,
    publish,
    repos,
    runs,
    secrets,
    submit,
    suites,
    tokens,
)
from benchctl.options import TakesCommand
from benchfleet_shared import program
from benchfleet_shared.addresses import DEFAULT_GRPC

app = program.new_app(no_args_is_help=True)


@app.callback()
def benchctl(
    coordinator: Annotated[str, program.COORDINATOR] = DEFAULT_GRPC,
    token: Annotated[
        str | None, program.setting("--token", "From `benchctl tokens create`.", metavar="TOKEN")
    ] = None,
    tls: Annotated[bool | None, program.TLS] = None,
    tls_ca: Annotated[Path | None, program.TLS_CA] = None,
    version: Annotated[bool, program.VERSION] = False,
) -> None:
    """Did this change make the code slower?

    Start with `benchctl compare main HEAD -- COMMAND`, which needs nothing set up.

    Exit codes: 0 fine, 1 the gate failed, 2 bad usage or input, 3 could not measure.
    """


for with_command in (compare.compare, calibrate.calibrate, suites.init):
    app.command(cls=TakesCommand)(with_command)
for command in (
    suites.validate,
    parse.parse,
    analyze.analyze,
    doctor.doctor,
    demo.demo,
    submit.submit,
    logs.logs,
    history.history,
    history.export,
):
    app.command()(command)
app.command("import")(importing.import_history)
for operation in (publish.publish, operations.backup, operations.audit):
    app.command()(operation)
for group in (runs, agents, repos, tokens, secrets, github):
    app.add_typer(group.app)


def main() -> None:
    program.run(app, "benchctl")


if __name__ == "__main__":
    main()
