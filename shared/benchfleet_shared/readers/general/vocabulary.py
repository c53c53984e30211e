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
    EXIT_CODE = auto()


OUTCOMES = (Meaning.ERROR, Meaning.SUCCESS, Meaning.EXIT_CODE)
"""The columns that say whether a row failed."""
_WHOLE = {
    Meaning.NAME: _words("name benchmark benchmarkname"),
    Meaning.REPEAT: _words(
        "run runid runno round iteration iter rep repeat repetition sample trial "
        "timestamp date datetime ts started startedat finishedat createdat runname"
    ),
    Meaning.INCIDENTAL: _words("index idx id no rank buildnumber buildid pid uuid") | {""},
    Meaning.REMARK: _words(
        "note notes comment comments description result verdict check match label "
        "correctness validation"
    ),
    Meaning.ERROR: _words("error erroroccurred errormessage errormsg exception failed failure"),
    Meaning.SUCCESS: _words("ok success succeeded passed correct iscorrect valid verified"),
    Meaning.EXIT_CODE: _words("exitcode exitstatus returncode retcode rc"),
    Meaning.SIZE: _words("n m k b c d h l p q t w x y z requestrate"),
}
_ANY_WORD = {
    Meaning.INCIDENTAL: _words("commit sha revision git timestamp hostname date"),
    Meaning.REMARK: _words("best chosen"),
    Meaning.SIZE: _words(
        "size len length width height depth dim dims shape batch batchsize bs seq seqlen ctx "
        "context threads workers procs processes cores cpus gpus ranks clients connections "
        "concurrency streams rows cols columns elements items keys heads layers hidden channels "
        "tile block chunk stride level order degree scale seed param parameter arg args "
        "prompt gen tp thread worker bits resolution topk experts sparsity density"
    ),
    Meaning.COUNT: _words("iterations iters runs rounds samples calls count cnt reps loops warmup"),
    Meaning.CHOICE: _words(
        "dtype precision type mode variant impl implementation backend device gpu algorithm algo "
        "method kernel layout format dataset input workload config provider framework library lib "
        "model engine compiler op operation phase direction case scenario test"
    ),
    Meaning.SETUP: _words("version branch ref tag host machine os info"),
}
# With one of these, a heading such as `binary size` is a result.
_OF_RESULTS = _words("compressed binary code heap peak used result total avg mean median")
_MEMORY = _words("memory mem rss heap peak used allocated alloc allocs allocations size")
_AMOUNTS = _words("count cnt samples size")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

TOTAL = re.compile(r"(?:(?:grand |sub)?totals?(?: time)?|overall|geo(?:metric )?mean)(?: \(.*)?")
YES, NO = _words("true yes on"), _words("false no off")
DATE_OR_COMMIT = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:T|\b)|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d:\d\d"
    r"|(?=[a-f]*\d)(?=\d*[a-f])(?!\d+e\d+\b)[0-9a-f]{7,64}\b"
    r"|(?:[A-Z][a-z]{2},? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* +\d"
    r"|\S*?(?:20\d{6}[_T-]\d{6}|[-+]g(?:it)?[0-9a-f]{7})"
)


@lru_cache(maxsize=1024)
def meaning_of(heading: str) -> Meaning | None:
    key = heading_key(heading.replace("/", "per"))
    if whole := next((meaning for meaning, keys in _WHOLE.items() if key in keys), None):
        return whole
    words = {each.lower() for each in _WORD.findall(heading)}
    found = next((meaning for meaning, known in _ANY_WORD.items() if words & known), None)
    if found is None and (re.match(r"(?i)(?:n|num)[_ ]", heading) or key == "tokens"):
        found = Meaning.SIZE
    if found is Meaning.SIZE and (words & _OF_RESULTS or key == "outputsize"):
        return None
    # `rows/s` and `commit_ms` are results.
    return None if parse_heading(heading).is_quantity else found


def is_an_amount(heading: str) -> bool:
    """Whether a heading such as `message_count` or `Size (MB)` may be that of a swept size."""
    return not _AMOUNTS.isdisjoint(each.lower() for each in _WORD.findall(heading))


def is_about_memory(heading: str) -> bool:
    return not _MEMORY.isdisjoint(each.lower() for each in _WORD.findall(heading))
