"""Small facts about runs and commits, for templates."""

from collections.abc import Sequence

from google.protobuf.timestamp_pb2 import Timestamp
from markupsafe import Markup

from benchfleet_shared.model.verdicts import Finding, GateResult
from benchfleet_shared.reports import answer, phrases
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import control_pb2 as pb


def commit_link(commit_url: str, commit: str) -> str:
    """Empty where there is no web page to link to."""
    linkable = commit.isalnum() and commit_url.startswith(("https://", "http://"))
    return commit_url + commit if linkable else ""


def format_time(time: Timestamp) -> str:
    return time.ToDatetime().strftime("%Y-%m-%d %H:%M UTC") if time.seconds else ""


def sentence(message: str) -> Markup:
    """An error's or a caveat's line as prose, with what it puts in backticks as code."""
    first, *_ = message.split(" ", 1)
    # A name that starts the line keeps its case.
    text = one_line(message[:1].upper() + message[1:] if first.isalpha() else message)
    parts = (text if text.endswith((".", "?")) else f"{text}.").split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )


def split_rows(findings: Sequence[Finding], count: int) -> tuple[list[Finding], list[Finding]]:
    """The first `count` rows and every suspect; and the rest, to fold away."""
    first, later = list(findings[:count]), findings[count:]
    suspects = [each for each in later if answer.is_suspect(each)]
    return first + suspects, [each for each in later if not answer.is_suspect(each)]


def state_word(state: int) -> str:
    return (enum_word(state, pb.State) or "unknown").replace("-", " ")


def outcome(run: pb.Run) -> str:
    """`bad`, `good` or `neutral`: the class that gives a run's headline its sign."""
    merged = phrases.merged_comparison(run)
    broken = run.state in (pb.STATE_FAILED, pb.STATE_TIMED_OUT)
    if phrases.fails_gate(run) or broken or merged.unjudged:
        return "bad"
    passed = merged.gate == GateResult.PASSED and not answer.leaves_doubt(merged)
    return "good" if passed and run.state == pb.STATE_SUCCEEDED else "neutral"
