"""Turns the bytes of a file into text."""

from benchfleet_shared.errors import InputError

_RANKS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "utf_16_le": 2, "utf_16_be": 2}


def decode(data: bytes, source: str) -> str:
    """Returns the text in `data`. `source` names the file in an error."""
    from charset_normalizer import from_bytes  # Late, so that programs start without it.

    # The library's own ranking favours what looks like prose, which colours and spinners do not.
    # So its threshold only rules out a reading that is mostly control characters.
    matches = from_bytes(
        data,
        cp_isolation=list(_RANKS),
        steps=1,
        chunk_size=256,
        threshold=3,
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda m: (not m.bom, _RANKS[m.encoding], -m.coherence), default=None)
    if match is None:
        raise InputError(
            f"{source}: this is not text in UTF-8, UTF-16, UTF-32 or Windows-1252;"
            " save it as UTF-8 text, or as CSV if it is a spreadsheet"
        )
    return str(match)
