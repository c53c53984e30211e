"""Layout for charts with a row per benchmark. Names go above the marks, to fit any width."""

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
        "text": {"expr": f"truncate(datum.label, floor(({room}) / {_LETTER}), 'center')"},
        # For scripts with wider letters.
        "limit": {"expr": room},
    }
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
    return round(_LETTER * max(map(len, texts)))
