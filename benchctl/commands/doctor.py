"""`benchctl doctor`."""

from benchctl.commands.options import Json
from benchctl.output.terminal import Styled, print_json, print_table

_COLOURS = {"ok": "green", "noisy": "yellow", "failed": "red"}


def doctor(as_json: Json = False) -> None:
    """Check this machine for noise, try its sandbox, containers and GPUs, and suggest fixes."""
    from benchctl.doctor.trials import run_trials
    from benchfleet_shared.host.noise import diagnose, gather_facts
    from benchfleet_shared.model.checks import HEADINGS, Diagnosis

    # The noise is measured first, since the trials add to it.
    found = Diagnosis(list(diagnose(gather_facts())), list(run_trials()))
    if as_json:
        print_json(found.document())
        return
    rows = (
        (name, Styled(result, _COLOURS[result]), text) if name else ("", "", Styled(text, "dim"))
        for name, result, text in found.rows()
    )
    print_table(HEADINGS, rows)
