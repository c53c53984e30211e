"""Tables in the terminal."""

from benchctl.output.findings import print_rows
from benchfleet_shared.model.verdicts import Finding, Verdict


def test_a_row_has_no_needless_padding_metric_or_minus_sign(capsys):
    print_rows(
        [
            Finding(name, "value", "s", None, Verdict.UNCHANGED, base=1, head=1, change=-1e-6)
            for name in ("parse", "x" * 200, "render")
        ]
    )
    header, short, long, _ = capsys.readouterr().out.splitlines()
    assert "METRIC" not in header
    assert short == "unchanged  parse       1 s   1 s   +0.0%"
    assert "x" * 200 in long
