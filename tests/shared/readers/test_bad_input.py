import gzip
import json
import subprocess
import sys

import pytest

from benchfleet_shared.readers import ResultsError, measurements, merge_results, pipeline
from benchfleet_shared.readers.formats import FORMATS
from benchfleet_shared.readers.limits import MAX_DEPTH
from tests.shared.readers.reading import primary, read, refusal
from tests.shared.readers.writers import LAYOUTS

ENTRY = {"name": "a", "unit": "s", "value": 1}


@pytest.mark.parametrize("content", [b"", b" \r\n\r\n", b"\xef\xbb\xbf", b"\x1b[0m"])
def test_empty_output_is_an_error(content):
    assert refusal(content).startswith("out.txt: expected results, but it is empty;")


@pytest.mark.parametrize("format_id", sorted(set(FORMATS) - {"regex"}))
@pytest.mark.parametrize("content", ["nothing to see\n", "{}", "[]", "<testsuites/>"])
def test_no_format_succeeds_on_output_without_benchmarks(format_id, content):
    assert "expected" in refusal(content, format=format_id)


@pytest.mark.parametrize("layout", sorted(set(LAYOUTS) - {"log"}))
def test_a_file_cut_in_the_middle_of_a_result_is_refused_with_its_line(layout):
    _, write, options = LAYOUTS[layout]
    text = write([("first", 1000), ("second", 2000)])
    cut = text[: text.rindex("second") + len("second") + 3].encode()
    assert refusal(cut, **vars(options)).startswith("out.txt: line ")


def test_a_wrong_value_is_named_by_its_path():
    message = refusal({"benchmarks": [{"fullname": "a", "stats": {"mean": "fast"}}]})
    assert message.startswith(
        "out.txt: at benchmarks[0].stats.mean: expected a number, found 'fast'"
    )


def test_unknown_json_points_to_the_json_reader():
    assert "set `format` to json" in refusal({"took": 3})


def test_json_is_found_amid_logs_and_several_documents_are_one_result():
    document = json.dumps([ENTRY], indent=2)
    output = f"[1/2] building\n{{'python': 'dict'}}\n{document}\nagain\n{document} done\n"
    assert read(output).measurements[0].samples == (1, 1)


def test_broken_json_in_the_log_of_a_text_format_does_no_harm():
    assert primary(read('{"log": oops\nBenchmarkA 1 1 sec/op\n')) == {"BenchmarkA": 1}


def nested(depth):
    extra = "[" * (depth - 2) + "]" * (depth - 2)
    return '[{"name": "a \\\\\\"[[[", "value": 1, "extra": ' + extra + "}]"


def test_json_may_nest_to_the_limit_and_no_further():
    assert read(nested(MAX_DEPTH)).measurements
    for depth in (MAX_DEPTH + 1, 1_000_000):
        assert "nested at most 100 deep" in refusal(nested(depth))


def test_deep_xml_and_entities_are_refused():
    assert "nested at most 100 deep" in refusal("<testsuite>" * 1000)
    entities = '<!DOCTYPE x [<!ENTITY a "aaaa">]>\n<testsuite name="&a;" tests="1"/>'
    assert "without entity declarations" in refusal(entities)


def test_the_size_limit_also_holds_for_what_gzip_unpacks_to(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_BYTES", 1 << 20)
    large = b" " * (2 << 20)
    for content in (large, gzip.compress(large)):
        assert "expected at most 1 MiB" in refusal(content)


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(measurements, "MAX_MEASUREMENTS", 2)
    assert "expected at most 2 values" in refusal([ENTRY] * 3)


def test_names_cannot_carry_control_characters_or_lone_surrogates():
    [found] = read([ENTRY | {"name": "a\x1b[2J\nb\ud800"}]).measurements
    assert found.name == "a b\ufffd"


@pytest.mark.parametrize("value", [None, float("nan"), float("inf")])
def test_a_file_in_which_everything_failed_is_still_a_result(value):
    [found] = read([ENTRY | {"value": value}]).measurements
    assert (found.failed, found.value) == (True, None)


def test_files_merge_into_more_samples_and_one_failure_is_a_failure():
    one, three, broken = (read([ENTRY | {"value": value}], repeats=True) for value in (1, 3, None))
    [found] = merge_results([one, three]).measurements
    assert (found.value, found.samples) == (2, (1, 3))
    assert primary(merge_results([one, broken])) == {"a": None}


def test_no_files_are_no_result():
    with pytest.raises(ResultsError, match="no file of results"):
        merge_results([])


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, benchfleet_shared.readers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "regex", "jmespath", "defusedxml"} & set(loaded)
