"""The first line of a report, and what a report never folds away."""

import pytest

from benchctl.output.findings import print_comparison
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Comparison, Finding, GateResult, Interval, Verdict
from benchfleet_shared.reports import answer, markdown
from benchfleet_shared.reports.phrases import common_prefix
from benchfleet_shared.rpc.convert import to_message
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import verdicts_pb2


def row(name, verdict, change=0.0, ends=None, better=Better.LOWER):
    interval = ends and Interval(*ends)
    return Finding(name, "time", "s", better, verdict, True, 9, 1, 1 + change, change, interval)


def passing(*findings):
    return Comparison("", 9, findings, GateResult.PASSED)


def as_markdown(comparison):
    message = to_message(comparison, verdicts_pb2.Comparison)
    job = pb.Job(state=pb.STATE_SUCCEEDED, comparison=message, attempts=[pb.Attempt()])
    return markdown.render([markdown.ReportedRun(pb.Run(state=pb.STATE_SUCCEEDED, jobs=[job]))])


SAME = row("same", Verdict.UNCHANGED)
OPEN = row("open", Verdict.INCONCLUSIVE, 0.01, (-0.1, 0.1181))
SUSPECT = row("suspect", Verdict.INCONCLUSIVE, 6.41, (-0.1, 30))


@pytest.mark.parametrize(
    ("findings", "conclusion"),
    [
        ([OPEN, SAME], "No regression found; 1 benchmark could hide up to 12%."),
        (
            [row("rate", Verdict.INCONCLUSIVE, 0, (-0.5, 0.1), Better.HIGHER), OPEN],
            "No regression found; 2 benchmarks could hide up to 100%.",
        ),
        (
            [SUSPECT],
            "No regression found; 1 benchmark could hide up to 3,000%, and `suspect` looks 641% worse.",
        ),
        (
            [row("slower", Verdict.REGRESSED, 0.05), OPEN],
            "The gate passes; 1 benchmark could hide up to 12%.",
        ),
        (
            [row("unit", Verdict.INCOMPARABLE), SAME],
            "No regression found; 1 benchmark could not be compared.",
        ),
    ],
)
def test_a_pass_says_what_was_not_ruled_out(findings, conclusion):
    assert answer.conclusion(passing(*findings)) == conclusion
    assert answer.leaves_doubt(passing(*findings))


def test_a_pass_with_every_row_settled_leaves_no_doubt():
    assert answer.first_line(passing(SAME)) == "1 unchanged. The gate passes."
    assert not answer.leaves_doubt(passing(SAME))


def test_a_suspected_large_change_is_never_folded_away(capsys):
    many = [row(f"faster {n}", Verdict.IMPROVED, -0.5) for n in range(50)]
    comparison = passing(*many, SUSPECT, OPEN)
    shown, _, folded = as_markdown(comparison).partition("<details>")
    assert "| `suspect` |" in shown
    assert "| `open` |" in folded
    print_comparison(comparison, everything=False)
    assert [
        e.split()[1] for e in capsys.readouterr().out.splitlines() if e.startswith("inconclusive")
    ] == ["suspect"]


def test_a_removed_benchmarks_name_stays_text_in_the_heading():
    gone = row("`[x](http://a) @team\n<b>", Verdict.REMOVED)
    heading = as_markdown(passing(gone, SAME)).partition("\n")[0]
    assert heading.startswith("### 1 removed (`'[x](http://a) @team")
    assert heading.endswith("<b>`), 1 unchanged. The gate passes.")


@pytest.mark.parametrize(
    ("names", "prefix"),
    [
        (["tests/test_it.py::test_a", "tests/test_it.py::test_b"], "tests/test_it.py::"),
        (["example.com/me/pkg.BenchmarkA", "example.com/me/pkg/sub.BenchmarkB"], "example.com/me/"),
        (["tests/test_it.py::test_a[0.5]", "tests/test_it.py::test_a[0.7]"], "tests/test_it.py::"),
        (["tests/test_it.py::test_a"] * 2, ""),
        (["a.py::test_a", "a.py::test_b"], ""),
    ],
)
def test_names_are_shortened_by_whole_parts(names, prefix):
    assert common_prefix(names) == prefix
