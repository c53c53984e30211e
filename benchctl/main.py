"""benchctl."""

import gc
from pathlib import Path
from typing import Annotated

from benchctl.commands import OnDemand
from benchfleet_shared import program
from benchfleet_shared.addresses import DEFAULT_GRPC

app = program.new_app(cls=OnDemand, no_args_is_help=True)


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

    Exit codes: 0 fine, 1 the gate failed, 2 bad usage or input, 3 could not measure or judge.
    """


def main() -> None:
    # A short command makes many objects and little garbage; looking for it would add a tenth.
    gc.set_threshold(50_000)
    try:
        program.run(app, "benchctl")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
