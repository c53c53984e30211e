import pytest

from benchfleet_shared.model.reader_options import MetricOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers.general import json as json_format
from benchfleet_shared.readers.general import regex as regex_format
from tests.shared.readers.reading import by_key, metrics, primary, read, refusal

LOG = "start\nparse took 990 ns\nparse took 1.1 µs\nsort took 1,500.5 ms\nload took FAILED -\n"


def test_each_match_is_a_sample_in_its_own_unit():
    results = read(LOG, pattern=r"^(?P<name>\w+) took (?P<value>\S+) (?P<unit>\S+)")
    assert results.format == "regex"
    assert primary(results) == pytest.approx({"parse": 1.045e-6, "sort": 1.5005, "load": None})


def test_groups_are_metrics_with_units_in_their_names():
    pattern = r"(?P<name>\w+): (?P<rss_kb>\d+) (?P<time_ms>\d+)(?: (?P<hits>\d+))?"
    results = read("a: 2 3000\nb: 2 3000 7\n", pattern=pattern)
    assert metrics(results) == {"time": (3, "s", "lower"), "rss": (2000, "bytes", "lower")}
    assert by_key(results)["b", "hits"].value == 7


def test_a_pattern_needs_no_name_and_takes_its_unit_from_the_options():
    assert primary(read("score 2000", pattern=r"(?P<value>\d+)", unit="ms")) == {"benchmark": 2}


@pytest.mark.parametrize("mark", ".,")
def test_the_output_of_bashs_time_is_read_in_any_locale(mark):
    printed = "\nreal\t1m1.500s\nuser\t0m0.250s\n".replace(".", mark)
    results = read(
        printed, pattern=r"(?P<name>real|user)\s+(?P<time>\S+)", metrics=(MetricOptions("time"),)
    )
    assert (primary(results), results.measurements[0].unit) == ({"real": 61.5, "user": 0.25}, "s")
    assert not any("thousands" in note for note in results.notes)


def test_a_time_with_minutes_is_a_value_in_a_metrics_column_and_otherwise_a_name():
    results = read(
        "window,time\n1m0s,45s\n5m0s,1m30s\n9m0s,1h0m0.5s\n", metrics=(MetricOptions("time"),)
    )
    assert primary(results) == {"1m0s": 45, "5m0s": 90, "9m0s": 3600.5}


def test_a_pattern_that_matches_nothing_is_an_error():
    assert "expected text that matches the pattern" in refusal(LOG, pattern=r"x=(?P<value>\d)")


def test_a_pattern_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(regex_format, "MAX_EXPRESSION_SECONDS", 0.05)
    assert "expected the pattern to finish" in refusal("a" * 200, pattern=r"(?P<v>(a|aa)+)\1[bc]")


def test_rows_names_and_metrics_are_jmespath():
    cases = [{"op": "sort", "n": 8, "runs": [{"time_ms": 3000}, {"time_ms": 1000}]}, {"op": "skip"}]
    results = read(
        {"cases": cases},
        rows="cases[?runs]",
        name=("op", "n"),
        metrics=(MetricOptions("min(runs[*].time_ms)", "time"),),
    )
    assert results.measurements[0][:5] == ("sort/8", "time", "s", "lower", 1)


def test_json_lines_may_mix_results_with_events_and_logs():
    lines = """
        starting
        {"event": "start"}
        {"id": "a", "took": 1, "unit": "s"}
        [INFO] halfway
        {"id": "a", "took": 3000, "unit": "ms"}
    """
    results = read(lines, name=("id",), metrics=(MetricOptions("took"),))
    assert (results.format, results.measurements[0].samples) == ("json", (1, 3))


def test_a_record_with_a_failed_status_and_no_number_is_a_failure():
    records = [{"id": "a", "took": 1}, {"id": "b", "status": "error"}, {"status": "error"}]
    results = read(records, name=("id",), metrics=(MetricOptions("took"),))
    assert primary(results) == {"a": 1, "b": None}


def test_without_options_the_fields_of_records_are_columns():
    results = read([{"case": "a", "stats": {"mean_ms": 2000}, "tags": [1]}], format="json")
    assert results.measurements[0][:5] == ("a", "stats-mean", "s", "lower", 2)


def test_entries_turns_the_keys_of_an_object_into_names():
    assert primary(read({"a": 1, "b": 2}, rows="entries(@)", unit="s")) == {"a": 1, "b": 2}


def test_a_report_of_lists_gives_exact_counts_and_a_rate():
    chosen = (
        MetricOptions("length(passed)", exact=True),
        MetricOptions("length(skipped)", exact=True),
        MetricOptions("percent(length(passed), `4`)", "score", "%", Better.HIGHER),
    )
    results = read({"passed": [], "skipped": ["a", "b"]}, name=("'ort'",), metrics=chosen)
    assert primary(results) == {"ort": 0}
    assert list(metrics(results).items()) == [
        ("passed", (0, "", "higher")),
        ("skipped", (2, "", "lower")),
        ("score", (0, "%", "higher")),
    ]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("tiem", "expected a number from 'tiem', found nothing in any row; this row has 'name'"),
        ("runs", "expected one value from 'runs', found a list"),
        ("length(time)", "for length(), found number"),
        ("name", "expected a number in 'name', found 'a'"),
    ],
)
def test_an_expression_that_gives_no_number_says_what_it_gave(expression, message):
    record = {"name": "a", "time": 1, "runs": [1]}
    assert message in refusal([record], format="json", metrics=(MetricOptions(expression),))


def test_expressions_that_take_too_long_are_stopped(monkeypatch):
    monkeypatch.setattr(json_format, "MAX_EXPRESSION_SECONDS", -1)
    assert "expected the expressions to finish" in refusal([{"a": 1}], rows="@")


def test_the_lines_of_bashs_time_are_no_table():
    printed = "name,time(ms)\nparse,1\nrender,2\n\nreal\t0m1.503s\nuser\t0m1.2s\nsys\t0m0.1s\n"
    assert primary(read(printed)) == pytest.approx({"parse": 1e-3, "render": 2e-3})
