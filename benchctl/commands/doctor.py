"""`benchctl doctor`."""

import dataclasses

from benchctl.commands.options import Json
from benchctl.output.terminal import Span, Styled, print_json, print_table


def doctor(as_json: Json = False) -> None:
    """Check this machine for noise, try its sandbox, containers and GPUs, and suggest fixes."""
    from benchctl.doctor.checks import diagnose, gather_facts
    from benchctl.doctor.trials import run_trials

    # The noise is measured first, since the trials add to it.
    noise = list(diagnose(gather_facts()))
    trials = list(run_trials())
    if as_json:
        print_json({"checks": [dataclasses.asdict(each) for each in (*noise, *trials)]})
        return
    rows: list[list[Span]] = []
    for checks, not_ok in ((noise, Styled("noisy", "yellow")), (trials, Styled("failed", "red"))):
        for each in checks:
            rows.append([each.name, Styled("ok", "green") if each.ok else not_ok, each.finding])
            if each.remedy:
                rows.append(["", "", Styled(each.remedy, "dim")])
    print_table(["CHECK", "RESULT", "FINDING"], rows)
