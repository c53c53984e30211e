"""Facts, and the plain-text message that tells of some."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from pydantic import BaseModel

from benchfleet_shared.suite.notifications import NotifyEvent
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.sanitize import one_line, shorten

# Teams takes 1,000 characters.
_MAX_LINES = 5
_MAX_LINE_LENGTH = 150
_MAX_TITLE_LENGTH = 200
# What a chat service would make a mention, a link or a command of.
_ACTIVE = re.compile(r"[@<]|\](?=\()|:(?=//)|\bwww(?=\.)", re.IGNORECASE)
_NOUNS = {
    NotifyEvent.FAILURE: "failure",
    NotifyEvent.REGRESSION: "regression",
    NotifyEvent.CULPRIT: "slower commit",
    NotifyEvent.STEP: "new step",
    NotifyEvent.AGENT: "missing agent",
}


@dataclass(frozen=True)
class Fact:
    """One thing to tell of. An address hears of each `subject` and `key` once."""

    event: NotifyEvent
    subject: str
    key: str
    line: str
    near_keys: Sequence[str] = ()
    """Other keys under which the same thing may have been announced."""


@dataclass(frozen=True)
class News:
    """What one event has brought."""

    place: str
    """Where it happened, for the title."""
    facts: Sequence[Fact] = ()
    context: str = ""
    """A line that applies to all the facts."""
    path: str = ""
    """The dashboard's page about it."""
    ended_subjects: Sequence[str] = field(default_factory=tuple)
    """Their facts no longer hold, and so are news if they come again."""


class Message(BaseModel):
    """A notification. The outbox stores it as JSON."""

    title: str
    body: str
    level: Literal["info", "warning", "failure"] = "info"


def compose(news: News, facts: Sequence[Fact], dashboard_url: str | None) -> Message:
    """The one message for those of the news's facts that an address has yet to hear."""
    facts = sorted(facts, key=lambda each: list(_NOUNS).index(each.event))
    counts = [
        plural(len([*its]), _NOUNS[event]) for event, its in groupby(facts, lambda e: e.event)
    ]
    lines = [_inert(each.line, _MAX_LINE_LENGTH) for each in facts[:_MAX_LINES]]
    if len(facts) > _MAX_LINES:
        lines.append(f"And {len(facts) - _MAX_LINES:,} more.")
    lines.append(_inert(news.context, _MAX_LINE_LENGTH // 2))
    if dashboard_url:
        lines.append(dashboard_url.rstrip("/") + news.path)
    is_bad = facts[0].event in (NotifyEvent.FAILURE, NotifyEvent.REGRESSION)
    return Message(
        title=_inert(f"{', '.join(counts)} in {news.place}", _MAX_TITLE_LENGTH),
        body="\n".join(filter(None, lines)),
        level="failure" if is_bad else "warning",
    )


def _inert(text: str, length: int) -> str:
    """Put a zero-width space into whatever a service would act on."""
    return shorten(_ACTIVE.sub("\\g<0>\u200b", one_line(text)), length, cut="middle")
