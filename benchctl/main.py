"""The entry point of benchctl, and the options that come before a command."""

import gc
from pathlib import Path
from typing import Annotated

from benchctl.commands import LazyGroup
from benchfleet_shared.rpc.addresses import DEFAULT_GRPC
from benchfleet_shared.runtime import cli

app = cli.new_app(cls=LazyGroup, no_args_is_help=True)


@app.callback()
def benchctl(
    coordinator: Annotated[str, cli.COORDINATOR] = DEFAULT_GRPC,
    token: Annotated[
        str | None,
        cli.setting(
            "--token",
            "Your token for the coordinator, from `benchctl tokens create`.",
            metavar="TOKEN",
        ),
    ] = None,
    tls: Annotated[bool | None, cli.TLS] = None,
    tls_ca: Annotated[Path | None, cli.TLS_CA] = None,
    version: Annotated[bool, cli.VERSION] = False,
) -> None:
    """Did this change make the code slower?

    Start with `benchctl compare main HEAD -- COMMAND`, which needs nothing set up.

    Exit codes: 0 success; 1 the gate failed (by default, a benchmark regressed); 2 bad usage or
    input; 3 could not measure, or could not reach a verdict.
    """


def main() -> None:
    # A short command makes little garbage, and collecting it would add 10% to the run time.
    gc.set_threshold(50_000)
    try:
        cli.run(app, "benchctl")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
