"""TensorRT's trtexec: its log, and the JSON of `--exportTimes`."""

import re
from dataclasses import dataclass, field
from typing import Any

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import Unit
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.harnesses._rows import broken_row
from benchfleet_shared.readers.json_objects import first_item_has, top_level_objects
from benchfleet_shared.readers.measurements import THROUGHPUT, failure, measured, median_of
from benchfleet_shared.readers.reader import Note, Reader, ReaderOutput, json_reader
from benchfleet_shared.text.read_errors import cut_short, quote

_NAME = "trtexec"
_LATENCY = "latency"
_COMPUTE = "gpu-compute-time"
_QPS = Unit("qps", Better.HIGHER)
_METRICS = {
    "latency": _LATENCY,
    "host latency": _LATENCY,
    "gpu compute time": _COMPUTE,
    "gpu compute": _COMPUTE,
    "end-to-end host latency": "end-to-end-latency",
    "enqueue time": "enqueue-time",
    "h2d latency": "h2d-latency",
    "d2h latency": "d2h-latency",
}
_JSON_METRICS = {
    "latencyMs": _LATENCY,
    "computeMs": _COMPUTE,
    "h2dMs": "h2d-latency",
    "d2hMs": "d2h-latency",
}

_STATUS = re.compile(r"&&&& (RUNNING|PASSED|FAILED) TensorRT\.trtexec[^#]*+(?:# \S++(.*))?")
_NUMBER = r"(\d++(?:\.\d++)?(?:e[+-]\d++)?)"
_THROUGHPUT = re.compile(rf"[Tt]hroughput: {_NUMBER} qps")
# From version 8, a metric's statistics are on its own line. Before, each had a line below it.
_STATISTIC = re.compile(rf"(min|mean|median|percentile\([\d.]++%\)) = {_NUMBER} ms")
_OLD_STATISTIC = re.compile(rf"(min|mean|median|percentile): {_NUMBER} ms(?: at ([\d.]++)%)?")
_MODELS = ("onnx", "uff", "deploy", "loadEngine")
# These options say what to write, where to run or how long to measure, and not what is measured.
_NOT_IN_NAME = re.compile(
    r"export|dump|save|verbose|timingCacheFile|profilingVerbosity|separateProfileRun|device$"
    r"|duration|iterations|warmUp|avgRuns|percentile|tempdir"
)
_FOLDER = re.compile(r"(?<![^,:])[^,:]*[/\\]")


@dataclass
class _Run:
    """What one run of trtexec has logged so far."""

    arguments: str = ""
    throughput: float | None = None
    times: dict[str, dict[str, float]] = field(default_factory=dict)


def _name(arguments: str) -> str:
    models, options = {}, []
    for argument in f" {arguments}".split(" --")[1:]:
        key, _, value = argument.strip().partition("=")
        value = _FOLDER.sub("", value)  # A folder may differ between the sides.
        if key in _MODELS:
            models[key] = value
        elif not _NOT_IN_NAME.match(key):
            options.append(f"{key}={value}" if value else key)
    model = next((models[key] for key in reversed(_MODELS) if key in models), _NAME)
    return "/".join((model, *sorted(options)))


def _recognises(document: Document) -> bool:
    text = document.non_json_text
    return ("&&&& " in text and bool(_STATUS.search(text))) or (
        " qps" in text and ("[I] Throughput: " in text or "[I] throughput: " in text)
    )


def _read_log(document: Document, _: ReaderOptions) -> ReaderOutput:
    run, section = _Run(), ""
    for number, line in document.numbered_lines():
        if "&&&& " in line and (status := _STATUS.search(line)):
            if status[1] == "RUNNING":
                if document.ends_within(number):
                    raise cut_short(number, "a performance summary")
                yield from _results(run, None)
                run = _Run(status[2] or " ")
            else:
                run.arguments = run.arguments or status[2] or ""
                yield from _results(run, status[1])
                run = _Run()
            continue
        message = line.partition("[I] ")[2]
        label, colon, rest = message.partition(": ")
        metric = _METRICS.get(label.lower())
        if match := _THROUGHPUT.match(message):
            if run.throughput is not None:  # A summary that was cut out of its log.
                yield from _results(run, None)
                run = _Run()
            run.throughput = float(match[1])
        elif metric and not colon:
            section = metric
        elif metric and "mean = " in rest and rest.endswith(" ms"):
            run.times[metric] = {key: float(n) for key, n in _STATISTIC.findall(rest)}
        elif section and (match := _OLD_STATISTIC.match(message)):
            key = f"percentile({match[3]}%)" if match[3] else match[1]
            run.times.setdefault(section, {})[key] = float(match[2])
        elif label.lower() == "throughput" or (metric and rest.startswith("min")):
            yield broken_row(document, number, "a whole line of the performance summary")
    yield from _results(run, None)


def _results(run: _Run, status: str | None) -> ReaderOutput:
    name = _name(run.arguments)
    is_empty = not run.times and run.throughput is None
    # A run that started and has no end was killed.
    if status == "FAILED" or (status is None and run.arguments and is_empty):
        yield failure(name, THROUGHPUT, _QPS)
    elif not is_empty:
        if status is None and run.arguments:
            yield Note(f"the log of {quote(name)} ends before `&&&& PASSED`", True)
        if run.throughput:  # Version 7 prints 0 for an explicit batch.
            yield measured(name, THROUGHPUT, _QPS, run.throughput)
        for metric, statistics in run.times.items():
            yield from _times(name, metric, statistics)
    elif status and not re.search("--(?:buildOnly|skipInference)", run.arguments):
        yield Note(f"{quote(name)} passed, but its log has no performance summary", True)


def _times(name: str, metric: str, statistics: dict[str, float]) -> ReaderOutput:
    mean, is_judged = statistics.get("mean"), metric in (_LATENCY, _COMPUTE)
    if (value := statistics.get("median", mean)) is not None:
        best = statistics.get("min")
        yield measured(name, metric, "ms", value, best=best, mean=mean, primary=is_judged)
    for key, value in statistics.items():
        if is_judged and key.startswith("percentile("):
            percent = key.removeprefix("percentile(").removesuffix("%)")
            yield measured(name, f"p{percent}-{metric}", "ms", value, primary=False)


def _read_times(value: Any) -> ReaderOutput:
    queries = list(top_level_objects(value))
    for key, metric in _JSON_METRICS.items():
        if queries and (metric == _COMPUTE or queries[0].has(key)):
            samples = [query.number(key) for query in queries]
            is_judged = metric in (_LATENCY, _COMPUTE)
            yield measured(
                _NAME, metric, "ms", median_of(samples), samples=samples, primary=is_judged
            )


_EXPECTS = "trtexec's log, or the JSON of its `--exportTimes`"
READERS = (
    json_reader(_EXPECTS, lambda value: first_item_has(value, "startComputeMs"), _read_times),
    Reader(_EXPECTS, _recognises, _read_log),
)
