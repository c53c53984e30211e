"""Words the readers' errors for someone who gives flags, and has no suite file at hand."""

import re
import shlex

from benchfleet_shared.readers import ResultsError
from benchfleet_shared.readers.model import Answer
from benchfleet_shared.readers.questions import key_lines
from benchfleet_shared.text.read_errors import CUT_SHORT

_FLAGS = {key: f"--{key}" for key in ("format", "pattern", "rows", "name", "unit", "decimal")} | {
    "metrics": "--metric",
    "better": "--better",
    "repeats": "--repeats",
}
_KEY = re.compile(rf"`({'|'.join(_FLAGS)})`")


def in_terms_of_flags(error: Exception) -> str:
    # The readers advise checking that the benchmark ran, which does not apply to a history.
    message, advice, _ = str(error).partition(CUT_SHORT)
    if advice:
        message += "check that the file is whole and has not been edited"
    for answer in error.answers if isinstance(error, ResultsError) else ():
        if flags := _as_flags(answer):
            message = message.replace(f"set `{', '.join(key_lines(answer))}`", f"add {flags}")
    return _KEY.sub(lambda key: _FLAGS[key[1]], message.replace(" under `results`", ""))


def _as_flags(answer: Answer) -> str | None:
    words = []
    for key, value in answer.keys.items():
        if key not in _FLAGS or isinstance(value, dict):
            return None
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [_FLAGS[key]] if each is True else [_FLAGS[key], str(each)]
    return shlex.join(words)
