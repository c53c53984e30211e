"""Layout for charts with a row per benchmark. Names go above the marks, to fit any width."""

import unicodedata
from collections.abc import Sequence

from benchfleet_shared.charts.spec import (
    TOOLTIP,
    Datum,
    Spec,
    layer,
    nominal,
    quantitative,
    unscaled,
)

Y = quantitative("y", scale=None)
"""In pixels from the top."""
_LETTER, _BOLD_LETTER = 7.4, 8.4


def row_headings(data: Sequence[Datum]) -> list[Spec]:
    """Draws each datum's `label` on the left and its `summary` on the right, at its `y`."""
    room = f"width - 14 - {_BOLD_LETTER} * length(datum.summary)"
    name = {
        "type": "text",
        "align": "left",
        "text": {"expr": f"truncate(datum.label, floor(({room}) / datum.letter), 'center')"},
    }
    # Vega's own `limit` would cut a name's end, which is what tells one cell from another.
    data = [{**each, "letter": _letter_width(str(each["label"]))} for each in data]
    return [
        layer(data, name, x={"value": 0}, y=Y, tooltip=TOOLTIP, description=TOOLTIP),
        layer(
            data,
            {"type": "text", "align": "right", "fontWeight": "bold"},
            x={"value": "width"},
            y=Y,
            text=nominal("summary"),
            color=unscaled("colour"),
        ),
    ]


def text_width(texts: Sequence[str]) -> int:
    return round(max(_letter_width(each) * len(each) for each in texts))


def _letter_width(text: str) -> float:
    """The average width of the text's letters in pixels, in the widest of the usual fonts."""

    def width(letter: str) -> float:
        if letter in "mwMW@%" or unicodedata.east_asian_width(letter) in "WF":
            return 13
        if letter in "=+<>#" or letter.isupper():
            return 10
        return 5 if letter in " ,.:·/()[]-fijlrt" else 8.2

    return round(max(sum(map(width, text)) / (len(text) or 1), _LETTER), 1)
