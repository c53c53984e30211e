"""What the usual headings of a table of results mean."""

import re
from enum import Enum, auto
from functools import lru_cache

from benchfleet_shared.tables.headings import heading_key, parse_heading


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Meaning(Enum):
    """What a heading says of its column, whatever the cells are."""

    NAME = auto()
    SIZE = auto()
    """A parameter that may be a number, such as `batch`."""
    CHOICE = auto()
    """A parameter if it is text, such as `precision`."""
    REPEAT = auto()
    """It numbers or dates the repeats of a measurement."""
    INCIDENTAL = auto()
    """It says where a row comes from, such as `commit`."""
    SETUP = auto()
    """Incidental too, unless nothing else names the rows, such as `version`."""
    COUNT = auto()
    """How often the harness chose to run the benchmark."""
    REMARK = auto()
    ERROR = auto()
    SUCCESS = auto()


_WHOLE = {
    Meaning.NAME: _words("name benchmark benchmarkname"),
    Meaning.REPEAT: _words(
        "run runid runno round iteration iter rep repeat repetition sample trial "
        "timestamp date datetime"
    ),
    Meaning.INCIDENTAL: _words("index idx id no rank buildnumber buildid pid uuid") | {""},
    Meaning.REMARK: _words(
        "note notes comment comments description result verdict check match label"
    ),
    Meaning.ERROR: _words("error erroroccurred errormessage errormsg exception failed failure"),
    Meaning.SUCCESS: _words("ok success succeeded passed correct valid verified"),
    Meaning.SIZE: _words("n m k b c d h l p q t w x y z"),
}
_ANY_WORD = {
    Meaning.INCIDENTAL: _words("commit sha revision git timestamp hostname"),
    Meaning.COUNT: _words("iterations iters runs rounds samples calls count cnt reps loops warmup"),
    Meaning.SIZE: _words(
        "size len length width height depth dim dims shape batch batchsize bs seq seqlen ctx "
        "context threads workers procs processes cores cpus gpus ranks clients connections "
        "concurrency streams rows cols columns elements items keys heads layers hidden channels "
        "tile block chunk stride level order degree scale seed param parameter arg args "
        "prompt gen tp"
    ),
    Meaning.CHOICE: _words(
        "dtype precision type mode variant impl implementation backend device algorithm algo "
        "method kernel layout format dataset input workload config provider framework library lib "
        "model engine compiler op operation phase direction case scenario test"
    ),
    Meaning.SETUP: _words("version branch tag host machine os info"),
}
# With one of these, a heading such as `binary size` is a result.
_OF_RESULTS = _words("compressed binary code heap peak used result total avg mean median")
_MEMORY = _words("memory mem rss heap peak used allocated alloc allocs allocations size")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

TOTALS = _words("total totals subtotal geomean") | {"grand total", "geometric mean"}
YES, NO = _words("true yes on"), _words("false no off")
DATE_OR_COMMIT = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:T|\b)|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d:\d\d"
    r"|(?=[a-f]*\d)(?=\d*[a-f])(?!\d+e\d+\b)[0-9a-f]{7,64}\b"
)


@lru_cache(maxsize=1024)
def meaning_of(heading: str) -> Meaning | None:
    key = heading_key(heading)
    if whole := next((meaning for meaning, keys in _WHOLE.items() if key in keys), None):
        return whole
    words = {each.lower() for each in _WORD.findall(heading)}
    found = next((meaning for meaning, known in _ANY_WORD.items() if words & known), None)
    if found is Meaning.SIZE and (words & _OF_RESULTS or key == "outputsize"):
        return None
    # `rows/s` and `commit_ms` are results.
    return None if parse_heading(heading).is_quantity else found


def is_about_memory(heading: str) -> bool:
    return not _MEMORY.isdisjoint(each.lower() for each in _WORD.findall(heading))
