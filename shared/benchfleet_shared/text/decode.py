"""Turns the bytes of a file into text."""

from benchfleet_shared.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(data: bytes, source: str) -> str:
    """Returns the text in `data`. `source` names the file in an error."""
    from charset_normalizer import from_bytes  # Late, so that programs start without it.

    # `chunk_size=0` turns off the scoring of how much a sample looks like prose. Colours, spinners
    # and CSV score so badly that valid UTF-8 would be read as another encoding. What decides
    # instead is the byte order mark, then valid UTF-8, then valid Windows-1252. Only the scoring
    # could recognise UTF-16 that has no mark, so that is not among the encodings.
    match = from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{source}: this is not text in UTF-8, UTF-16, UTF-32 or Windows-1252;"
            " save it as UTF-8 text, or as CSV if it is a spreadsheet"
        )
    return str(match)
