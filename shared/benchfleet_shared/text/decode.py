"""From the bytes that a program or an editor saved to the text that was meant."""

import codecs
import re

from benchfleet_shared.errors import InputError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "compressed with gzip",
    b"\x7fELF": "a program",
    b"\x89PNG": "an image",
    b"%PDF-": "a PDF document",
}
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
_REPLACEMENTS = (
    ("\r\r\n", "\n"),
    ("\r\n", "\n"),
    # Either an old Mac's line ending or a progress line about to be overwritten.
    ("\r", "\n"),
    ("\0", ""),
    ("\x1a", ""),
    ("\ufeff", ""),
    ("\u200b", ""),
    ("\u00a0", " "),
    ("\u202f", " "),
    # UTF-8 that passed through a Windows code page, as PowerShell's `>` does to it.
    ("Âµ", "µ"),
    ("┬╡", "µ"),
    ("Â±", "±"),
    ("┬▒", "±"),
)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9])")
_ACTIONS_STAMP = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z ", re.MULTILINE)


def decode(data: bytes, source: str) -> str:
    """Text with `\\n` line endings and no byte order mark, colours or CI timestamps."""
    for signature, kind in _BINARY.items():
        if data.startswith(signature):
            raise InputError(f"{source}: expected text, but this is {kind}; save it as plain text")
    text = _characters(data)
    for old, new in _REPLACEMENTS:
        if old[0] in text:
            text = text.replace(old, new)
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    return _ACTIONS_STAMP.sub("", text) if _ACTIONS_STAMP.match(text) else text


def _characters(data: bytes) -> str:
    if encoding := _wide_encoding(data):
        return data.decode(encoding, "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        # Byte by byte, so that one stray byte in a log does not spoil the UTF-8 around it.
        return data.decode(errors="surrogateescape").translate(_WINDOWS_1252)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    start = data[:512]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
