"""`benchctl doctor`."""

import dataclasses

from benchctl.commands.options import Json
from benchctl.output.terminal import Span, Styled, print_json, print_table


def doctor(as_json: Json = False) -> None:
    """Check this machine for sources of noise, and suggest fixes."""
    from benchctl.doctor.checks import diagnose, gather_facts

    checks = list(diagnose(gather_facts()))
    if as_json:
        print_json({"checks": [dataclasses.asdict(each) for each in checks]})
        return
    rows: list[list[Span]] = []
    for each in checks:
        status = Styled("ok", "green") if each.ok else Styled("noisy", "yellow")
        rows.append([each.name, status, each.finding])
        if each.remedy:
            rows.append(["", "", Styled(each.remedy, "dim")])
    print_table(["CHECK", "RESULT", "FINDING"], rows)
