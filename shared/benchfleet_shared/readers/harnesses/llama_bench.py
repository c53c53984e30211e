"""llama.cpp's llama-bench: Markdown, CSV, JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import Unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import broken_row, csv_rows, former_names
from benchfleet_shared.readers.json_objects import (
    JsonObject,
    first_item_has,
    has_keys,
    top_level_objects,
)
from benchfleet_shared.readers.measurements import measured
from benchfleet_shared.readers.model import Measurement
from benchfleet_shared.readers.reader import Note, Reader, ReaderOutput, json_values, text_reader
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError, cut_short, quote

_METRIC = "t/s"
_UNIT = Unit("t/s", Better.HIGHER)

# Each setting's field, its heading in Markdown, and its default. A default is left out of the
# name, so that a name is the same whether or not a version prints that setting.
_SETTINGS = {
    "n_gpu_layers": ("ngl", "99"),
    "n_cpu_moe": ("n_cpu_moe", "0"),
    "n_threads": ("threads", ""),
    "cpu_mask": ("cpu_mask", "0x0"),
    "cpu_strict": ("cpu_strict", "0"),
    "poll": ("poll", "50"),
    "n_batch": ("n_batch", "2048"),
    "n_ubatch": ("n_ubatch", "512"),
    "f16_kv": ("f16_kv", "1"),
    "type_k": ("type_k", "f16"),
    "type_v": ("type_v", "f16"),
    "main_gpu": ("main_gpu", "0"),
    "mul_mat_q": ("mmq", "1"),
    "split_mode": ("sm", "layer"),
    "no_kv_offload": ("nkvo", "0"),
    "flash_attn": ("fa", "0"),
    "devices": ("dev", "auto"),
    "tensor_split": ("ts", "0.00"),
    "tensor_buft_overrides": ("ot", "none"),
    "use_mmap": ("mmap", "1"),
    "use_direct_io": ("dio", "0"),
    "load_mode": ("lm", "auto"),
    "embeddings": ("embd", "0"),
    "no_op_offload": ("nopo", "0"),
    "no_host": ("noh", "0"),
    "fit_target": ("fitt", "0"),
    "fit_min_ctx": ("fitc", "0"),
}
_DEFAULTS = dict(_SETTINGS.values())
_UNSET = ("0", "", "none", "auto")
_NOT_SETTINGS = {"model_size", "model_type", "n_gen", "n_depth", "size", "params", "backend"}

_CSV_HEADER = re.compile(r"build_commit,.*\bavg_ts\b")
_MARKDOWN_HEADER = re.compile(r" *\| *model *\|.*\| *test *\| *t/s *\|$")
_TEST = re.compile(r"(?:pp|tg) ?\d")
_RATE = re.compile(r"(\d++(?:\.\d++)?|-?nan|inf)(?: ++\S++ ++\S++)?")
_ERROR = re.compile(r"^(?:main|llama_bench|test_\w+): (?:error: )?failed to .*", re.MULTILINE)
_OBJECT = re.compile(r'\{\s*+"build_commit"')


def _name(model: str, settings: Iterable[tuple[str, str]], test: str) -> str:
    parts = [
        f"{key}={value}"
        for key, value in settings
        if (value != _DEFAULTS[key] if key in _DEFAULTS else value not in _UNSET)
    ]
    return "/".join((model, *parts, test))


def _name_of_fields(fields: Mapping[str, Any]) -> str:
    prompt, generated, depth = (str(fields.get(key, 0)) for key in ("n_prompt", "n_gen", "n_depth"))
    test = f"pp{prompt}" if generated == "0" else f"tg{generated}"
    if prompt != "0" and generated != "0":
        test = f"pp{prompt}+{test}"
    if depth != "0":
        test += f" @ d{depth}"
    # Different models can have the same type. The folder may differ between the sides.
    file = str(fields.get("model_filename", "")).replace("\\", "/").rpartition("/")[2]
    model = "/".join(filter(None, (str(fields.get("model_type", "")), file.removesuffix(".gguf"))))
    values = ((heading, fields[key]) for key, heading in _setting_fields(tuple(fields)))
    return _name(model, ((k, str(int(v) if type(v) is bool else v)) for k, v in values), test)


@lru_cache(maxsize=16)
def _setting_fields(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """Returns each setting's field and heading. Forks and later versions add to the same range."""
    known = [(key, heading) for key, (heading, _) in _SETTINGS.items() if key in keys]
    if "model_n_params" not in keys or "n_prompt" not in keys:
        return known
    between = keys[keys.index("model_n_params") + 1 : keys.index("n_prompt")]
    return known + [(k, k) for k in between if k not in _SETTINGS and k not in _NOT_SETTINGS]


def _errors(document: Document) -> Iterator[Note]:
    """llama-bench stops at an error, and does not say which test it was running."""
    if document.mentions("failed to "):
        for match in _ERROR.finditer(document.text):
            yield Note(f"llama-bench did not run every test: {quote(match[0])}", True)


def _read_markdown(document: Document) -> ReaderOutput:
    headings: list[str] = []
    names = []
    for number, line in document.numbered_lines():
        if "t/s" in line and _MARKDOWN_HEADER.match(line):
            headings = _cells(line, [])
        elif headings and line.lstrip().startswith("|") and line.strip("|-: "):
            cells = _cells(line, headings)
            is_whole = len(cells) == len(headings) and line.endswith("|")
            if not (is_whole and _TEST.match(cells[-2]) and (rate := _RATE.fullmatch(cells[-1]))):
                yield broken_row(document, number, "a test and its tokens per second")
                continue
            columns = zip(headings[1:-2], cells[1:-2], strict=True)
            settings = (column for column in columns if column[0] not in _NOT_SETTINGS)
            test = cells[-2].replace("pp ", "pp").replace("tg ", "tg")
            name = _name(cells[0], settings, test)
            names.append((f"{cells[0]}/{cells[-2]}", name))
            yield measured(name, _METRIC, _UNIT, float(rate[1]))
    if not names and (error := _ERROR.search(document.text)):
        raise ReadError("", f"expected a test, found {quote(error[0])}", "fix that error first")
    yield from former_names(names)
    yield from _errors(document)


def _cells(line: str, headings: list[str]) -> list[str]:
    cells = line.strip().removeprefix("|").removesuffix("|").split("|")
    if (extra := len(cells) - len(headings)) > 0 and "ot" in headings:
        # This setting is a regular expression, whose bars are not escaped.
        at = headings.index("ot")
        cells[at : at + extra + 1] = ["|".join(cells[at : at + extra + 1])]
    return [cell.strip() for cell in cells]


def _read_csv(document: Document) -> ReaderOutput:
    for row in csv_rows(document, _CSV_HEADER):
        if isinstance(row, Note):
            yield row
        elif rate := _RATE.fullmatch(row.cells.get("avg_ts", "")):
            yield measured(_name_of_fields(row.cells), _METRIC, _UNIT, float(rate[1]))
        else:
            yield row.unread()
    yield from _errors(document)


def _matches(value: Any) -> bool:
    return has_keys(value, "avg_ts", "n_prompt") or first_item_has(value, "avg_ts")


def _is_json(document: Document) -> bool:
    return any(map(_matches, document.json.values)) or (
        '"avg_ts"' in document.non_json_text and bool(_OBJECT.search(document.text))
    )


def _read_json(document: Document, _: ReaderOptions) -> ReaderOutput:
    is_mixed = not document.json.is_only_json and _OBJECT.search(document.text)
    for value in _objects_among_logs(document) if is_mixed else json_values(document, _matches):
        for test in top_level_objects(value):
            yield _json_test(test)
    yield from _errors(document)


def _objects_among_logs(document: Document) -> Iterator[Any]:
    """The list is printed as the tests run, so log lines may come between its items."""
    text, decoder, end = document.text, json.JSONDecoder(strict=False), 0
    while match := _OBJECT.search(text, end):
        try:
            value, end = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError) as error:
            place = f"line {text.count(chr(10), 0, match.start()) + 1}"
            raise ReadError(place, "expected a whole test in valid JSON", CUT_SHORT) from error
        yield value
    if text.startswith("[\n") + text.count("\n[\n") > text.count("\n]"):
        raise cut_short(len(document.lines), "the end of the list of tests")


def _json_test(test: JsonObject) -> Measurement:
    name, samples = _name_of_fields(test.fields), test.numbers("samples_ts")
    return measured(name, _METRIC, _UNIT, test.number("avg_ts"), samples=samples)


_EXPECTS = "llama-bench's Markdown, CSV or JSON"
READERS = (
    Reader(_EXPECTS, _is_json, _read_json),
    text_reader(_EXPECTS, "avg_ts", _CSV_HEADER, _read_csv),
    text_reader(_EXPECTS, "t/s", _MARKDOWN_HEADER, _read_markdown),
)
