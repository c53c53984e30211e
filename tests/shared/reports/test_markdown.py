import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from benchfleet_shared.reports.links import JobLinks, RunLinks, flame_graphs
from benchfleet_shared.reports.markdown import ReportedRun, render
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import verdicts_pb2 as verdicts

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def a_run(names, verdict=verdicts.VERDICT_REGRESSED, suite="bench", words=""):
    run = pb.Run(
        id="abc", suite=suite, state=pb.STATE_SUCCEEDED, head=pb.Commit(sha="f" * 40, ref=words)
    )
    job = run.jobs.add(caveats=[words] * bool(words), attempts=[pb.Attempt(agent=words)])
    job.comparison.rounds = 9
    job.outputs.add(text=words)
    for name in names:
        job.comparison.findings.add(
            name=name,
            metric=words,
            unit=words,
            note=words,
            verdict=verdict,
            base=1,
            head=2,
            change=1,
        )
    return run


AWKWARD = [
    "|",
    "\\",
    "`",
    "```",
    "\n",
    "\r",
    " ",
    "@all",
    "#1",
    "<b>",
    "</details>",
    "[a](b)",
    "![",
    "*",
    "~~",
    "&amp;",
    "http://x.y",
    "a",
    "é",
    "\x1b[2J",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=7).map("".join))
def test_no_text_can_break_the_table_add_markup_or_mention_anyone(words):
    tokens = PARSER.parse(render([ReportedRun(a_run([words, "after"], words=words))]))
    inline = [child for token in tokens for child in token.children or ()]

    assert sum(token.type == "td_open" for token in tokens) == 2 * 7
    assert [t.content for t in tokens if t.type == "inline"].count("+100%") == 2
    assert {child.type for child in inline} <= {"text", "code_inline", "html_inline"}
    html = "".join(t.content for t in [*tokens, *inline] if t.type.startswith("html"))
    assert sorted(re.findall("<[^>]*>", html)) == sorted(
        ["<details>", "<summary>", "</summary>", "</details>", "<sub>", "</sub>"]
    )
    assert not re.search(r"@\w|#\d|://", "".join(c.content for c in inline if c.type == "text"))


@pytest.mark.parametrize("verdict", [verdicts.VERDICT_REGRESSED, verdicts.VERDICT_UNCHANGED])
@pytest.mark.parametrize("suites", [1, 4, 300])
def test_thousands_of_rows_fit_with_a_count_of_what_was_left_out(verdict, suites):
    rows = 5000 if suites < 10 else 3
    names = [f"tests/測定.py::test_{n}[{'長' * 40}]" for n in range(rows)]
    body = render([ReportedRun(a_run(names, verdict, f"s{n}", "w" * 300)) for n in range(suites)])

    assert len(body.encode()) <= 65_000
    assert body.count("<details>") == body.count("</details>")
    left_out = sum(int(n.replace(",", "")) for n in re.findall(r"([\d,]+) rows? left out", body))
    left_out += rows * sum(map(int, re.findall(r"(\d+) more suites? left out", body)))
    assert body.count("| `test_") + left_out == rows * suites


def test_the_worst_suite_comes_first_and_an_older_commits_result_says_so():
    passing, failing = a_run(["a"], verdicts.VERDICT_UNCHANGED, "a"), a_run(["b"], suite="z")
    failing.jobs[0].comparison.gate = verdicts.GATE_RESULT_FAILED
    assert render([ReportedRun(passing), ReportedRun(failing)]).startswith(
        "### `z`: 1 regressed. The gate fails. · `a`"
    )
    assert render([ReportedRun(passing, outdated=True)]).startswith(
        "### For an older commit: 1 unchanged."
    )


def test_a_changed_row_links_to_its_trend_and_its_flame_graph():
    run = a_run(["profiled", "plain"])
    [job] = run.jobs
    job.id = "j"
    job.explanations.add(benchmark="profiled", base={"path": "a"}, head={"path": "b"})
    trends = {("profiled", ""): "https://b/series/1"}
    links = RunLinks(
        "https://b/run", jobs={"j": JobLinks(trends, flame_graphs(job, "https://b/j"))}
    )
    body = render([ReportedRun(run, links=links)])
    assert "[The run's page](https://b/run)" in body
    assert (
        "| `profiled`<br>[trend](https://b/series/1) · [flame graph](https://b/j#flame-j-0) |"
        in body
    )
    assert sum(token.type == "td_open" for token in PARSER.parse(body)) == 2 * 7


def test_a_note_is_folded_with_its_row():
    run = a_run(["open", "folded"])
    folded = run.jobs[0].comparison.findings[1]
    folded.verdict, folded.note = verdicts.VERDICT_UNCHANGED, "A remark."
    folded.basis = verdicts.BASIS_NEAR_NORMAL
    shown, _, hidden = render([ReportedRun(run)]).partition("<details>")
    for words in ("A remark.", "roughly normal"):
        assert (words in shown, words in hidden) == (False, True)


def test_a_long_start_of_every_name_is_given_once():
    body = render([ReportedRun(a_run(["tests/test_speed.py::a", "tests/test_speed.py::b"]))])
    assert "| `a` |" in body
    assert body.count("tests/test_speed.py") == 1
    assert "Every name begins with `tests/test_speed.py::`." in body
