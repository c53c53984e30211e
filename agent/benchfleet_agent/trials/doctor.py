"""`benchfleet-agent --doctor`: what `benchctl doctor` shows, for a machine that lacks benchctl."""

import json
from collections.abc import Iterable

from benchfleet_shared.host.noise import diagnose, gather_facts
from benchfleet_shared.model.checks import HEADINGS, Check, Diagnosis
from benchfleet_shared.text.sanitize import one_line


def print_diagnosis(trials: Iterable[Check], *, as_json: bool) -> None:
    """`trials` must not have run yet, since they would add to the noise."""
    found = Diagnosis(list(diagnose(gather_facts())), list(trials))
    if as_json:
        print(json.dumps(found.document()), flush=True)
        return
    rows = [HEADINGS, *found.rows()]
    width = max(len(name) for name, _, _ in rows)
    for name, result, text in rows:
        print(f"{name:{width}}  {result:6}  {one_line(text)}", flush=True)
