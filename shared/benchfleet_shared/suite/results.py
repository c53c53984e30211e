"""A suite's `results` section."""

from pydantic import Field

from benchfleet_shared.readers.options import ReaderOptions
from benchfleet_shared.samples import Better
from benchfleet_shared.suite.fields import RelativePath, Section


class ResultsSection(Section):
    source: RelativePath | None = Field(None, alias="from")
    """`stdout`, `stderr` or a glob. The default is $BENCH_OUTPUT, else stdout."""
    format: str | None = None
    better: Better | None = None

    def reader_options(self) -> ReaderOptions:
        return ReaderOptions(format=self.format, better=self.better)
