"""The options' three forms: the suite file's section, the wire message and the flags of `parse`."""

import json
import shlex

import pytest
import typer
import yaml
from pydantic import ValidationError
from typer.testing import CliRunner

from benchctl.commands.parse import parse
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.reader_options import DecimalMark, MetricOptions, ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.readers import read_results
from benchfleet_shared.rpc import convert
from benchfleet_shared.suite.results import ResultsSection
from benchfleet_shared.v1 import results_pb2

FULL = ReaderOptions(
    format="json",
    better=Better.HIGHER,
    rows="cases",
    name=("op",),
    metrics=(
        MetricOptions("stats.mean", "time"),
        MetricOptions("size", None, "KiB", Better.LOWER, exact=True, primary=True),
    ),
    unit="ms",
    decimal=DecimalMark.COMMA,
)


def options(**section):
    return ResultsSection.model_validate(section).reader_options()


@pytest.mark.parametrize("given", [ReaderOptions(), ReaderOptions(pattern="(?P<a>.)"), FULL])
def test_options_survive_the_wire(given):
    sent = convert.to_message(given, results_pb2.ReaderOptions).SerializeToString()
    assert convert.from_message(results_pb2.ReaderOptions.FromString(sent), ReaderOptions) == given


def test_a_section_of_text_scalars_gives_the_options():
    size = {"unit": "KiB", "better": "lower", "exact": "true", "primary": "true"}
    section = {"format": "json", "better": "higher", "rows": "cases", "name": "op"}
    metrics = {"time": "stats.mean", "size": size}
    assert options(**section, metrics=metrics, unit="ms", decimal="comma") == FULL


@pytest.mark.parametrize("metrics", ["infer(ms)", ["infer(ms)"], {"infer(ms)": ""}])
def test_metrics_may_be_given_by_name_alone(metrics):
    assert options(metrics=metrics).metrics == (MetricOptions("infer(ms)"),)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"format": "google-benchmrak"}, "did you mean 'google-benchmark'?"),
        ({"format": "pytest"}, "did you mean 'pytest-benchmark'?"),
        ({"format": "csv"}, "did you mean 'table'?"),
        ({"format": "go", "metrics": "a"}, "`metrics` does not apply to the format go"),
        ({"pattern": "(?P<a>.)", "rows": "a"}, "`rows` does not apply to the format regex"),
        ({"format": "regex"}, "needs a `pattern`"),
        ({"pattern": "(?P<a>"}, "not a regular expression"),
        ({"pattern": r"(\d+)"}, "no named group"),
        ({"pattern": "(?P<a>.)", "name": "b"}, "no group 'b'; it has a"),
        ({"pattern": "(?P<a>(x{1000}){1000}){1000}"}, "repeats over 100,000 times"),
        ({"pattern": "a" * 2001}, "may have 2,000 characters"),
        ({"rows": "a[?"}, "is not JMESPath"),
        ({"rows": "(" * 900 + "a" + ")" * 900}, "is not JMESPath"),
        ({"rows": "lenght(a)"}, "no function lenght()"),
        ({"rows": "|".join(["[@, @]"] * 40)}, "copies its input too many times"),
        ({"metrics": [{"a": "b"}]}, "a list of metrics holds names"),
    ],
)
def test_options_that_cannot_work_are_refused_where_they_are_written(section, message):
    with pytest.raises(ValidationError) as caught:
        options(**section)
    [error] = caught.value.errors()
    assert message in error["msg"]
    assert "\n" not in error["msg"]


def run(*arguments, stdin=None):
    app = typer.Typer()
    app.command()(parse)
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def test_parse_prints_the_documented_json():
    printed = json.loads(run("-", "--json", stdin="name,heap_kb,time_ms\na,1,2000\n").stdout)
    first = printed["benchmarks"][0]
    assert printed["format"] == "table"
    wanted = {"name": "a", "metric": "time", "unit": "s", "better": "lower", "value": 2}
    assert first.items() >= (wanted | {"samples": []}).items()


def test_parse_flags_set_options_for_one_metric_or_for_all():
    flags = ["--rows", "[?n==`1`]", "--name", "op", "--metric", "time=t", "--metric", "n"]
    flags += ["--unit", "time=ms", "--better", "n=higher", "--exact", "n", "--json"]
    printed = json.loads(run("-", *flags, stdin='[{"op": "a", "t": 2000, "n": 1}]').stdout)
    found = [(m["metric"], m["value"], m["better"], m["exact"]) for m in printed["benchmarks"]]
    assert found == [("time", 2, "lower", False), ("n", 1, "higher", True)]


def test_parse_merges_files_and_prints_a_table(tmp_path):
    files = [tmp_path / name for name in "ab"]
    for file, milliseconds in zip(files, (1, 3), strict=True):
        file.write_text(f"name,time_ms\n[bold]x,{milliseconds}\n")
    row = run(*files, "--repeats").stdout.splitlines()[1]
    assert row.split() == ["[bold]x", "time", "2", "ms", "2", "lower", "yes"]


def test_parse_says_how_many_rows_its_table_leaves_out(monkeypatch):
    monkeypatch.setattr("benchctl.output.parsed_results._MAX_ROWS", 1)
    result = run("-", stdin="name,time_ms\na,1\nb,2\nc,3\n")
    assert len(result.stdout.splitlines()) == 2
    assert "2 more rows not shown" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.json"], "missing.json: No such file"),
        (["-", "--better", "up"], "--better must be lower or higher"),
        (["-", "--exact", "size"], "add --metric size"),
        (["-", "--format", "jhm"], "did you mean 'jmh'"),
        (["-"], "standard input: expected results"),
    ],
)
def test_parse_refuses_bad_input_in_one_line(arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments, stdin="")


def test_parse_says_what_each_column_became_and_why():
    table = "commit,op,size,Speed (GB/s),stddev\n3469684a,sort,8,2,1\n"
    assert run("-", stdin=table).stderr.splitlines()[1:5] == [
        "  commit: not used (it says where a row comes from)",
        "  op: name (it is text)",
        "  size: name (its heading is a parameter's)",
        "  Speed (GB/s): metric speed, judged "
        "(in GB/s, from its heading; higher is better, from its unit)",
    ]
    columns = json.loads(run("-", "--json", stdin=table).stdout)["columns"]
    assert columns[1] == {"column": "op", "use": "name", "reason": "it is text"}


def test_a_question_comes_with_flags_and_suite_lines_that_answer_it():
    table = "name,time_s,cache state?\nsort,1,cold\nsort,3,warm\n"
    with pytest.raises(InputError) as caught:
        run("-", stdin=table)
    _, advice, *section = caught.value.__notes__[:4]
    flags = shlex.split(advice.partition(" pass ")[2].partition(", and add")[0])

    assert "sort/warm" in run("-", *flags, stdin=table).stdout
    pasted = options(**yaml.safe_load("\n".join(section))["results"])
    assert len(read_results(table.encode(), pasted, "out").measurements) == 2
