"""Errors for output that could be read in several ways. Each names the keys that settle it."""

import json
import re

from benchfleet_shared.readers.model import Answer
from benchfleet_shared.text.read_errors import ReadError, quote

REPEATS = Answer("if they are repeats of one benchmark", {"repeats": True})


class QuestionError(ReadError):
    """A guess that could be wrong, and so is left to the user."""

    def __init__(self, place: str, problem: str, *answers: Answer, otherwise: str = "") -> None:
        ways = [f"{each.when}, set `{', '.join(key_lines(each))}`" for each in answers]
        remedy = f"{', or '.join(ways)} under `results`"
        super().__init__(
            place, problem, f"{remedy}; otherwise {otherwise}" if otherwise else remedy
        )
        self.answers = answers


def same_name(name: str, otherwise: str = "give each a name of its own") -> QuestionError:
    return QuestionError(
        "", f"several results are named {quote(name)}", REPEATS, otherwise=otherwise
    )


def key_lines(answer: Answer) -> list[str]:
    """Returns the answer's keys as YAML, with one on each line."""
    return [f"{key}: {_as_yaml(value)}" for key, value in answer.keys.items()]


def _as_yaml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!null$)[A-Za-z$][\w.=-]*", value, re.I):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
