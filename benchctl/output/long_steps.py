"""Tells how far a long step has come, in lines that suit a terminal and a log alike."""

from benchctl.output.terminal import say

_LINES = 10


class StepProgress:
    """A step that prints a line to stderr each time that another tenth of it is done."""

    def __init__(self, doing: str) -> None:
        self._doing = doing
        self._told = 0

    def __call__(self, fraction: float) -> None:
        if (done := int(fraction * _LINES)) > self._told:
            self._told = done
            say(f"{self._doing}: {fraction:.0%}", stderr=True)
