"""Reads what one run of a side's command measured."""

import dataclasses
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from benchfleet_agent.executors.contract import Usage
from benchfleet_agent.worker.command_runner import CommandOutput
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.harnesses import PYTEST
from benchfleet_shared.model.plan import ResultsPlan
from benchfleet_shared.model.samples import CPU_TIME, PEAK_MEMORY, TIME, Better
from benchfleet_shared.readers import (
    MAX_BYTES,
    Measurement,
    Results,
    ResultsError,
    merge_results,
    read_results,
)
from benchfleet_shared.text.sanitize import without_controls

WHOLE_COMMAND = "command"


def whole_command(name: str, usage: Usage) -> Results:
    """The results of a suite that has no harness, and times the command itself."""
    figures = [
        (TIME, "s", usage.wall_seconds),
        (CPU_TIME, "s", usage.cpu_seconds),
        (PEAK_MEMORY, "bytes", usage.peak_memory_bytes),
    ]
    return Results(
        WHOLE_COMMAND,
        tuple(
            Measurement(name, metric, unit, Better.LOWER, value, primary=metric == TIME)
            for metric, unit, value in figures
            if value is not None
        ),
    )


def renamed(results: Results, aliases: Mapping[str, str]) -> Results:
    """Replace old names by new ones, so that a base from before a rename is still compared."""
    present = {each.name for each in results.measurements}
    names = {old: new for old, new in aliases.items() if old in present and new not in present}
    if not names:
        return results
    rows = (each._replace(name=names.get(each.name, each.name)) for each in results.measurements)
    return dataclasses.replace(results, measurements=tuple(rows))


def with_failed_tests(results: Results, output: CommandOutput) -> Results:
    """Mark the benchmarks that pytest's closing summary names as failed.

    pytest-benchmark reports a time even for a test whose assertion then failed. The summary gives
    a test's path from the working folder, so only the file's name is compared.
    """
    if results.format not in PYTEST.formats:
        return results
    summary = without_controls(output.stdout.decode(errors="replace"))
    lines = re.findall(r"^(?:FAILED|ERROR) (?:[^:\n]*/)?(.+::.+)", summary, re.MULTILINE)

    def has_failed(name: str) -> bool:
        short = re.sub(r"^[^:]*/", "", name)
        return any(line == short or line.startswith(f"{short} - ") for line in lines)

    measurements = tuple(
        each._replace(failed=True) if has_failed(each.name) else each
        for each in results.measurements
    )
    return dataclasses.replace(results, measurements=measurements)


class ResultsReader:
    """The reader of one side's results. It reads only what the latest run wrote."""

    def __init__(
        self, plan: ResultsPlan, checkout: Checkout, mask: Callable[[bytes], bytes]
    ) -> None:
        self._mask = mask
        self._plan = plan
        self._checkout = checkout
        self._glob = None if plan.source in (None, "stdout", "stderr") else plan.source
        self._read_before: list[Path] = []
        self._already_there: set[tuple[Path, tuple[int, int]]] = set()

    def before_run(self) -> None:
        # Removed, not just remembered: a harness that appends would bring their rows back.
        for path in (self._checkout.output_file, *self._read_before):
            self._checkout.dirs.remove(path)
        self._already_there = self._matches()

    def read(self, output: CommandOutput) -> Results:
        if self._glob:
            self._read_before = sorted(path for path, _ in self._matches() - self._already_there)
            if not self._read_before:
                raise ResultsError(f"it wrote no file that matches {self._glob}; check `from`")
            # A program that was asked for none of its benchmarks leaves an empty file.
            written = [path for path in self._read_before if path.stat().st_size]
            names = {
                str(path.relative_to(self._checkout.directory)): path
                for path in written or self._read_before
            }
            return merge_results([self._read_file(p, name) for name, p in names.items()])
        if self._plan.source is None and self._checkout.output_file.is_file():
            return self._read_file(self._checkout.output_file, "$BENCH_OUTPUT")
        if self._plan.source == "stderr":
            return self._parse(bytes(output.stderr), "stderr")
        source = "stdout" if self._plan.source else "stdout (nothing was written to $BENCH_OUTPUT)"
        return self._parse(bytes(output.stdout), source)

    def read_stdout(self, output: CommandOutput) -> Results:
        return self._parse(bytes(output.stdout), "stdout")

    def _matches(self) -> set[tuple[Path, tuple[int, int]]]:
        """The matching files, each with its mtime and size. A chmod changes neither."""
        paths = self._checkout.files(self._glob) if self._glob else []
        stats = ((path, path.stat()) for path in paths)
        return {(path, (stat.st_mtime_ns, stat.st_size)) for path, stat in stats}

    def _read_file(self, path: Path, name: str) -> Results:
        try:
            with self._checkout.dirs.open(path) as file:
                # Enough for a reader to see that a file is too large.
                data = file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES + 1))
        except OSError as error:
            raise ResultsError(f"{name} cannot be read: {error.strerror}") from error
        return self._parse(data, name)

    def _parse(self, data: bytes, source: str) -> Results:
        """Read the results. An error quotes the masked text, or it could show half a secret."""
        try:
            return read_results(data, self._plan.options, source)
        except ResultsError:
            masked = self._mask(data)
            if masked == data:
                raise
        return read_results(masked, self._plan.options, source)
