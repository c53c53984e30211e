"""Which rows of a table are one benchmark, and what each is called."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchfleet_shared.model.policy import Override, Policy
from benchfleet_shared.model.rules import rule_for, with_present_names
from benchfleet_shared.readers import ReaderOptions, ResultsError, merge_results, read_results
from tests.shared.readers.reading import by_key, primary, read, refusal


def answers(content, **options):
    with pytest.raises(ResultsError) as caught:
        read(content, **options)
    return [dict(each.keys) for each in caught.value.answers]


def test_a_sections_title_is_part_of_the_name():
    results = read("""
        === Encode ===
        name   time_ms
        png    1000
        jpeg   2000

        === Decode (took 3.2 s) ===
        name   time_ms
        png    3000
    """)
    assert primary(results) == {"Encode/png": 1, "Encode/jpeg": 2, "Decode/png": 3}


def test_a_title_keeps_a_duration_that_is_a_parameter():
    text = "".join(f"Delay {n} ms\nname   time_s\nping   {n}\n\n" for n in (5, 10))
    assert primary(read(text)) == {"Delay 5 ms/ping": 5, "Delay 10 ms/ping": 10}


def test_sections_that_only_count_the_runs_are_repeats():
    text = "".join(f"Run {n} of 2\nname   time_s\nsort   {n}\n\n" for n in (1, 2))
    assert by_key(read(text))["sort", "time"].samples == (1, 2)


def test_a_lone_tables_title_is_in_the_name_only_on_request():
    text = "Forward\nname   time_s\nconv   1\n"
    assert list(primary(read(text))) == ["conv"]
    assert list(primary(read(text, name=("$section", "name")))) == ["Forward/conv"]


def test_a_title_is_found_above_a_line_that_every_section_has():
    text = "".join(f"{way}\ndevice: A100\nname   time_s\nconv   1\n\n" for way in ("Fwd", "Bwd"))
    assert list(primary(read(text))) == ["Fwd/conv", "Bwd/conv"]


@pytest.mark.parametrize("heading", ["thread_count", "message_count", "num_tokens", "Size (MB)"])
def test_a_leading_amount_names_the_rows(heading):
    assert len(primary(read(f"{heading},time_ms\n1,100\n4,30\n"))) == 2


@pytest.mark.parametrize("heading", ["qps", "rank", "iterations"])
def test_a_leading_column_that_rises_is_not_pooled_unasked(heading):
    assert answers(f"{heading},time_ms\n1,100\n4,30\n")[0] == {"name": [f"{heading}="]}


def test_rows_with_one_name_are_a_question_that_either_answer_settles():
    table = "name,time_s,flavour\nsort,1,stable\nsort,3,quick\n"
    apart, pooled = answers(table)
    assert primary(read(table, name=tuple(apart["name"]))) == {"sort/stable": 1, "sort/quick": 3}
    assert by_key(read(table, **pooled))["sort", "time"].samples == (1, 3)


def test_rows_that_nothing_tells_apart_are_not_pooled_unasked():
    assert answers("name,time_s\nsort,1\nsort,3\n") == [{"repeats": True}]


def test_a_declared_name_says_that_its_rows_are_repeats():
    results = read("name,time_s\nsort,1\nsort,3\n", name=("name",))
    assert by_key(results)["sort", "time"].samples == (1, 3)


@pytest.mark.parametrize("size", ["256", "256.0", "256.000000", "2.56E+02", "256,0000"])
def test_a_swept_size_is_the_name_however_it_is_written(size):
    assert list(primary(read(f"N;ours (GB/s)\n{size};9\n"))) == ["n=256"]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("build_commit", ("3469684a", "b7e1f00c")),
        ("revision", ("r1200", "r1201")),
        ("test_time", ("2026-01-05T10:00:00Z", "2026-01-05T10:00:09Z")),
        ("when", ("2026-01-05 10:00:00", "2026-01-06 11:00:00")),
        ("started", ("Mon Jan  5 10:00:00 2026", "Mon Jan  5 10:00:09 2026")),
        ("build", ("v1.2-14-g0a1b2c3", "v1.2-15-g3469684")),
        ("tree", ("3469684a", "b7e1f00c")),
    ],
)
def test_a_commit_or_a_time_stamp_is_in_no_name(heading, cells):
    rows = "".join(f"{cell},{op},1\n" for cell, op in zip(cells, ("sort", "sum"), strict=True))
    assert list(primary(read(f"{heading},op,time_s\n{rows}"))) == ["sort", "sum"]


def test_a_measured_value_never_tells_rows_apart():
    assert answers("op,time_s,error_pct\nsort,1,0.5\nsort,2,0.7\n") == [{"repeats": True}]


def test_one_name_in_two_files_is_a_question_unless_the_file_is_in_the_name():
    def merged(**options):
        options = ReaderOptions(**options)
        files = ("out/cpu.csv", "out/gpu.csv")
        return merge_results([read_results(b"op,time_s\nsort,1\n", options, f) for f in files])

    with pytest.raises(ResultsError, match=r"name: \[\$file, COLUMN\]"):
        merged()
    assert list(primary(merged(name=("$file", "op")))) == ["cpu/sort", "gpu/sort"]


def test_two_hyperfine_commands_with_one_name_are_not_pooled():
    runs = [{"command": "build", "mean": t, "median": t, "times": [t]} for t in (1, 9)]
    assert "several results are named 'build'" in refusal({"results": runs})


def test_a_cargo_name_does_not_depend_on_the_other_targets():
    def output(*targets):
        return "".join(
            f"  Running benches/{each}.rs (target/release/deps/{each}-0123456789abcdef)\n"
            "test parse ... bench: 5 ns/iter (+/- 1)\n"
            for each in targets
        )

    alone = read(output("yaml"))
    assert primary(alone).keys() < primary(read(output("json", "yaml"))).keys()
    assert alone.former_names == {"parse": "yaml::parse"}


def test_a_go_name_keeps_its_own_number_on_one_cpu():
    line = "BenchmarkSort/size-{} 100 5 ns/op\n"
    assert list(primary(read(line.format(16)))) == ["BenchmarkSort/size-16"]


def test_a_name_that_has_grown_is_linked_to_the_shorter_one():
    results = read("op,size,time_s\nsort,8,1\nsum,64,2\n")
    assert results.former_names == {"sort": "sort/size=8", "sum": "sum/size=64"}
    assert not read("op,size,time_s\nsort,8,1\nsort,64,2\n").former_names


@pytest.mark.parametrize("pattern", ["sort", "*ort"])
def test_an_override_of_the_shorter_name_still_applies(pattern):
    policy = Policy(overrides=(Override(pattern, threshold=0.5),))
    policy = with_present_names(policy, {"sort": "sort/size=8", "sum": "sum/size=8"})
    assert rule_for("sort/size=8", "time", policy).threshold == 0.5
    assert rule_for("sum/size=8", "time", policy).threshold == policy.threshold


CELLS = {
    "op": st.sampled_from(["sort", "sum", "big scan", "fft_2d"]),
    "name": st.sampled_from(["a", "b", "1024", "4k"]),
    "size": st.sampled_from(["8", "64", "1024.000000", "4096"]),
    "threads": st.sampled_from(["1", "2", "16"]),
    "dtype": st.sampled_from(["fp16", "fp32", "int8"]),
    "cached": st.sampled_from(["True", "False"]),
    "commit": st.sampled_from(["3469684a", "b7e1f00c", "0a1b2c3d"]),
}
RESULTS = {
    "time_ms": st.integers(1, 10**6).map(lambda n: str(n / 100)),
    "tok_s": st.integers(1, 10**4).map(str),
    "peak (MB)": st.integers(1, 999).map(str),
}
LAYOUTS = [
    ",".join,
    "\t".join,
    lambda row: f"| {' | '.join(row)} |",
    lambda row: "".join(f"{cell:<14}" for cell in row),
]


@st.composite
def tables(draw):
    """A header, rows that differ in a parameter, and some of those rows in another order."""
    keys = draw(
        st.lists(st.sampled_from(sorted(CELLS.keys() - {"commit"})), min_size=1, unique=True)
    )
    metrics = draw(st.lists(st.sampled_from(sorted(RESULTS)), min_size=1, unique=True))
    header = [*["commit"] * draw(st.booleans()), *keys, *metrics]
    row = st.fixed_dictionaries({key: (CELLS | RESULTS)[key] for key in header})
    rows = draw(
        st.lists(row, min_size=1, max_size=8, unique_by=lambda e: tuple(e[key] for key in keys))
    )
    some = draw(st.permutations(rows))[: draw(st.integers(1, len(rows)))]
    return header, rows, some


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(table=tables(), layout=st.sampled_from(LAYOUTS))
def test_other_rows_never_change_a_rows_name_or_value(table, layout):
    header, rows, some = table

    def measurements(chosen):
        lines = [header, *([row[key] for key in header] for row in chosen)]
        return set(read("".join(f"{layout(line)}\n" for line in lines)).measurements)

    whole = measurements(rows)
    assert len({found.name for found in whole}) == len(rows)
    assert measurements(some) <= whole
