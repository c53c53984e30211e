"""vLLM: the JSON and the console output of `vllm bench serve`, `latency` and `throughput`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import TIME, Better
from benchfleet_shared.model.units import Unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import broken_row, plain_number
from benchfleet_shared.readers.json_objects import JsonObject, has_keys, top_level_objects
from benchfleet_shared.readers.measurements import failure, measured, median_of
from benchfleet_shared.readers.reader import Note, Reader, ReaderOutput, json_values
from benchfleet_shared.text.read_errors import cut_short, quote

# The console's labels are turned into the JSON's keys, so both give the same metrics.
_KEYS = {
    "successful_requests": "completed",
    "failed_requests": "failed",
    "benchmark_duration": "duration",
    "total_generated_tokens": "total_output_tokens",
    "input_token_throughput": "input_throughput",
    "output_token_throughput": "output_throughput",
    "peak_output_token_throughput": "max_output_tokens_per_s",
    "peak_concurrent_requests": "max_concurrent_requests",
    "acceptance_rate": "spec_decode_acceptance_rate",
    "acceptance_length": "spec_decode_acceptance_length",
    "maximum_request_concurrency": "max_concurrency",
    "max_request_concurrency": "max_concurrency",
    "request_rate_configured": "request_rate",
    "traffic_request_rate": "request_rate",
    "burstiness_factor": "burstiness",
}
_THROUGHPUTS = {
    "request_throughput": "req/s",
    "request_goodput": "req/s",
    "output_throughput": "tok/s",
    "input_throughput": "tok/s",
    "total_token_throughput": "tok/s",
}
_LATENCY = re.compile(r"(?:mean|median|p[\d.]++)_(?:ttft|tpot|itl|e2el|e2e_latency)_ms")
_SHOWN = {
    "duration": Unit("s", None),
    "total_input_tokens": Unit("tokens", None),
    "total_output_tokens": Unit("tokens", None),
    "max_output_tokens_per_s": Unit("tok/s", Better.HIGHER),
    "max_concurrent_requests": Unit("requests", None),
    "spec_decode_acceptance_rate": Unit("%", Better.HIGHER),
    "spec_decode_acceptance_length": Unit("tokens", Better.HIGHER),
}
_COUNTS = {
    "completed": ("successful-requests", Unit("requests", Better.HIGHER)),
    "failed": ("failed-requests", Unit("requests", Better.LOWER)),
}
_LOAD = ("label", "num_prompts", "request_rate", "burstiness", "max_concurrency")
_SIZES = ("batch_size", "input_len", "output_len")
_RANDOM_SIZES = ("random_input_len", "random_output_len")
_SETTINGS = (*_LOAD, "dataset_name", *_SIZES, *_RANDOM_SIZES)
_UNSET = ("None", "inf", "Infinity", "not set", "")

_START = " Serving Benchmark Result "
_MARKS = (_START, "Avg latency: ", " requests/s, ")
_ARGUMENT = re.compile(r"[( ](\w++)=(?:'([^']*+)'|([^,()\s]++))")
_ANNOUNCED = re.compile(
    r"(Traffic request rate|Burstiness factor|Maximum request concurrency): (\S+)"
)
_ENTRY = re.compile(r" *+(\w[^:(]*+)(?:\(([^()]*+)\))?: *+(.*)")
_AVERAGE = re.compile(r"Avg latency: ([\d.e+-]++) seconds$")
_PERCENTILE = re.compile(r"(\d++)% percentile latency: ([\d.e+-]++) seconds$")
_RATES = re.compile(
    r"Throughput: ([\d.]++) requests/s, ([\d.]++) (?:total )?tokens/s"
    r"(?:, ([\d.]++) output tokens/s)?$"
)


def _name(command: str, settings: Mapping[str, Any]) -> str:
    model = str(settings.get("model_id") or settings.get("model") or "None")
    if model.startswith(("/", ".")):  # A folder may differ between the sides.
        model = model.rstrip("/").rpartition("/")[2]
    parts = [command] if model in _UNSET else [command, model]
    for key in _SETTINGS:
        if key not in settings or (value := str(settings[key])) in _UNSET:
            continue
        number = plain_number(value)
        is_unused = key in _RANDOM_SIZES and "random" not in str(settings.get("dataset_name"))
        if not (is_unused or (key == "burstiness" and number == 1)):
            parts.append(f"{key}={value if number is None or key == 'label' else f'{number:.12g}'}")
    return "/".join(parts)


def _requests(name: str, values: Mapping[str, float]) -> ReaderOutput:
    """Yields the metrics of `serve` or `throughput`, from numbers under the JSON's keys."""
    if values.get("completed") == 0:
        yield failure(name, "request-throughput", "req/s")
        return
    for key, unit in _THROUGHPUTS.items():
        if key in values:
            yield measured(name, key.replace("_", "-"), unit, values[key])
    for key, value in values.items():
        metric = key.removesuffix("_ms").replace("_", "-")
        if key.endswith("_ms"):
            yield measured(name, metric, "ms", value, primary=bool(_LATENCY.fullmatch(key)))
        elif key in _COUNTS:
            yield measured(name, *_COUNTS[key], value, primary=False, exact=True)
        elif key in _SHOWN:
            yield measured(name, metric, _SHOWN[key], value, primary=False)
    if values.get("failed", 0) > 0:
        yield Note(f"{values['failed']:g} of the requests of {quote(name)} failed", True)


def _latency(
    name: str, mean: float, percentiles: Mapping[str, float], samples: Sequence[float] = ()
) -> ReaderOutput:
    median = median_of(samples) if samples else percentiles.get("50", mean)
    yield measured(name, TIME, "s", median, samples=samples, mean=mean)
    for percent, value in percentiles.items():
        if percent != "50":
            yield measured(name, f"p{percent}", "s", value, primary=False)


def _matches(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return (
        has_keys(first, "request_throughput", "completed")
        or has_keys(first, "avg_latency", "latencies", "percentiles")
        or has_keys(first, "elapsed_time", "total_num_tokens", "requests_per_second")
    )


def _read_json(document: Document, _: ReaderOptions) -> ReaderOutput:
    # Appended results are not known to be repeats: the file omits the lengths of the prompts.
    for value in json_values(document, _matches):
        for result in top_level_objects(value):
            yield from _json_result(result)


def _json_result(result: JsonObject) -> ReaderOutput:
    fields = result.fields
    if "avg_latency" in fields:
        percentiles = result.optional_child("percentiles").counters()
        mean, samples = result.number("avg_latency"), result.numbers("latencies")
        yield from _latency(_name("latency", fields), mean, percentiles, samples)
    elif "requests_per_second" in fields:
        values = {
            "request_throughput": result.number("requests_per_second"),
            "total_token_throughput": result.number("tokens_per_second"),
            "duration": result.number("elapsed_time"),
        }
        name = _name("throughput", fields | {"num_prompts": fields.get("num_requests")})
        yield from _requests(name, values)
    else:
        values = result.counters() | {"request_throughput": result.number("request_throughput")}
        if "failed" not in values and has_keys(values, "num_prompts", "completed"):
            values["failed"] = max(values["num_prompts"] - values["completed"], 0)
        yield from _requests(_name("serve", fields), values)


def _is_console(document: Document) -> bool:
    text = document.non_json_text
    return any(mark in text for mark in _MARKS) and any(
        f"={_START}=" in line or _AVERAGE.search(line) or _RATES.search(line)
        for line in document.lines
    )


def _read_console(document: Document, _: ReaderOptions) -> ReaderOutput:
    settings: dict[str, str] = {}
    is_serving = False
    lines = document.numbered_lines()
    for number, line in lines:
        if "Namespace(" in line:
            if document.ends_within(number):
                raise cut_short(number, "the results of this run")
            yield from _unfinished(settings, is_serving)
            is_serving = False
            settings = {key: text or other for key, text, other in _ARGUMENT.findall(line)}
            continue
        if f"={_START}=" in line:
            yield from _serve_block(document, lines, line.index("="), settings)
        elif match := _AVERAGE.search(line):
            following = map(_PERCENTILE.search, document.lines[number : number + 6])
            percentiles = {found[1]: _number(found[2]) for found in following if found}
            yield from _latency(_name("latency", settings), _number(match[1]), percentiles)
        elif match := _RATES.search(line):
            keys = ("request_throughput", "total_token_throughput", "output_throughput")
            rates = {key: _number(n) for key, n in zip(keys, match.groups(), strict=True) if n}
            yield from _requests(_name("throughput", settings), rates)
        else:
            if match := _ANNOUNCED.search(line):
                settings[_key(match[1])] = match[2]
                is_serving = True
            elif " requests/s, " in line or "Avg latency: " in line:
                yield broken_row(document, number, "a latency or a throughput")
            continue
        settings, is_serving = {}, False
    yield from _unfinished(settings, is_serving)


def _unfinished(settings: Mapping[str, str], is_serving: bool) -> ReaderOutput:
    """A run that announced its load and printed no results has failed."""
    if is_serving:
        yield failure(_name("serve", settings), "request-throughput", "req/s")


def _serve_block(
    document: Document, lines: Iterator[tuple[int, str]], margin: int, settings: dict[str, str]
) -> ReaderOutput:
    """Takes from `lines` up to the block's closing rule. `margin` is the prefix's width."""
    values: dict[str, float] = {}
    for number, line in lines:
        text = line[margin:]
        if text.startswith("=====") and _START not in text:
            yield from _requests(_name("serve", settings), values)
            return
        if _START in text:
            break
        if not ((match := _ENTRY.match(text)) and match[3]):
            continue
        key = _key(match[1]) + ("_ms" if match[2] == "ms" else "")
        if key in _LOAD:
            settings[key] = match[3]
        elif (value := plain_number(match[3])) is not None:
            values[key] = value
        elif match[2] or key in _COUNTS:
            yield broken_row(document, number, "a number")
    raise cut_short(len(document.lines), "the line of `=` that ends the results")


def _key(label: str) -> str:
    key = "_".join(label.lower().split())
    return _KEYS.get(key, key)


def _number(text: str) -> float:
    number = plain_number(text)
    return float("nan") if number is None else number


_EXPECTS = "the JSON or the console output of `vllm bench`"
READERS = (
    Reader(_EXPECTS, lambda document: any(map(_matches, document.json.values)), _read_json),
    Reader(_EXPECTS, _is_console, _read_console),
)
