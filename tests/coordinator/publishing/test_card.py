from markdown_it import MarkdownIt

from benchfleet_coordinator.publishing.card import performance_section
from tests.support.reports import HOSTILE, failed_job, finding, job, run, sha


def test_the_section_has_a_sentence_a_table_and_the_pictures_that_exist():
    kernel = job(finding("silu", 11.2048e-3, 6.5153e-3), sides=("reference", "kernel"))
    files = ["latency-light.svg", "latency-dark.svg", "changes-light.svg", "badge.svg"]
    assert performance_section(run(kernel), files, "our media") == (
        f"benchfleet measured 1 benchmark of `inference` at `{sha(0)[:10]}` "
        "on 1 × NVIDIA L40S, AMD EPYC 7R13, 16 CPUs, 64 GiB.\n\n"
        "| Benchmark | reference | kernel | Change |\n"
        "|:--|--:|--:|--:|\n"
        "| `silu` | 11.2 ms | 6.515 ms | 1.72× faster |\n\n"
        "![The latency of each benchmark](our%20media/latency-light.svg#hf-light-mode-only)\n"
        "![The latency of each benchmark](our%20media/latency-dark.svg#hf-dark-mode-only)\n"
    )


def test_a_long_table_of_head_alone_is_cut_and_says_so():
    section = performance_section(run(job(*(finding(f"b{n}", None, n) for n in range(30)))), [], "")
    assert "| Benchmark | Value |" in section
    assert section.endswith("| `b29` | 29 s |\n\nShows the 10 most important of 30 rows.\n")


def test_a_failed_run_says_so():
    assert performance_section(run(failed_job()), [], "media").startswith("Could not measure")


def test_names_stay_text():
    hostile = job(finding(HOSTILE, 1, 2, unit=HOSTILE), sides=(HOSTILE, "`|`"))
    hostile.attempts[0].hardware.cpu_model = HOSTILE
    html = MarkdownIt().enable("table").render(performance_section(run(hostile), [], ""))
    assert "<img" not in html
    assert (html.count("</th>"), html.count("</td>")) == (4, 4)
