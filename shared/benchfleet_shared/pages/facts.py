"""Small functions for templates."""

from collections.abc import Sequence

from google.protobuf.timestamp_pb2 import Timestamp
from markupsafe import Markup

from benchfleet_shared.model.verdicts import Finding, GateResult
from benchfleet_shared.reports import answer, phrases
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import control_pb2 as pb


def commit_link(commit_url: str, commit: str) -> str:
    """Returns the address of a commit's web page. Empty if there is none."""
    linkable = commit.isalnum() and commit_url.startswith(("https://", "http://"))
    return commit_url + commit if linkable else ""


def format_time(time: Timestamp) -> str:
    return time.ToDatetime().strftime("%Y-%m-%d %H:%M UTC") if time.seconds else ""


def sentence(message: str) -> Markup:
    """Turns an error or a caveat into an HTML sentence, with text in backticks shown as code."""
    first, *_ = message.split(" ", 1)
    # A name that starts the line keeps its case.
    text = one_line(message[:1].upper() + message[1:] if first.isalpha() else message)
    parts = (text if text.endswith((".", "?", "…")) else f"{text}.").split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part
        for index, part in enumerate(parts)
    )


def split_rows(findings: Sequence[Finding], count: int) -> tuple[list[Finding], list[Finding]]:
    """Splits rows into those to show (the first `count`, and all suspects) and those to fold."""
    first, later = list(findings[:count]), findings[count:]
    suspects = [each for each in later if answer.is_suspect(each)]
    return first + suspects, [each for each in later if not answer.is_suspect(each)]


def state_word(state: int) -> str:
    return (enum_word(state, pb.State) or "unknown").replace("-", " ")


def outcome(run: pb.Run) -> str:
    """Returns the CSS class of a run's headline: `bad`, `good` or `neutral`."""
    merged = phrases.merged_comparison(run)
    broken = run.state in (pb.STATE_FAILED, pb.STATE_TIMED_OUT)
    if phrases.fails_gate(run) or broken or merged.unjudged:
        return "bad"
    passed = merged.gate == GateResult.PASSED and not answer.leaves_doubt(merged)
    return "good" if passed and run.state == pb.STATE_SUCCEEDED else "neutral"
