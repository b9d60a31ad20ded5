"""Read text files as people save them."""

import codecs
import logging
import re
from pathlib import Path

from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

MAX_BYTES = 2**31
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16, UTF-32, GBK or Windows-1252, with any line endings."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    return data.decode(encoding_of(data, path)).replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes, path: Path, *, whole: bool = True) -> str:
    """`data` is the file, or if not `whole` its start."""
    try:
        codecs.getincrementaldecoder(declared := _declared_encoding(data))().decode(data, whole)
        return declared
    except UnicodeDecodeError as error:
        # No legacy encoding has these bytes inside a character, so the start can be cut there.
        sample = data if whole else data[: max(map(data.rfind, (b"\n", b'"'))) + 1]
        legacy = _legacy_encoding(sample) if error.encoding == "utf-8" else None
        if legacy is None:
            line = data.count(b"\n", 0, error.start) + 1
            raise UserError(
                f"{path}, line {line}: the text is damaged, or in an encoding that we cannot "
                "tell. Save the file as UTF-8."
            ) from error
        logger.warning("%s is not UTF-8; reading it as %s.", path, legacy)
        return legacy


def _declared_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    start = data[:400]
    if start.count(0) > len(start) / 10:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    return "utf-8"


def _legacy_encoding(data: bytes) -> str | None:
    """Nearly any bytes decode in these, so accept one only if the result looks like its script."""
    as_utf8 = re.findall(r"[^\0-\x7f]", data.decode(errors="replace"))
    if as_utf8.count("\ufffd") < len(as_utf8) / 4:
        return None  # Mostly good UTF-8: the file is damaged, not in another encoding.
    try:
        wide = [c.encode("gb18030") for c in re.findall(r"[^\0-\x7f]", data.decode("gb18030"))]
        # These rows hold the symbols and the 3,755 everyday characters.
        if sum(0xA1 <= code[0] <= 0xD7 and code[1] >= 0xA1 for code in wide) >= 0.85 * len(wide):
            return "gb18030"
    except UnicodeDecodeError:
        pass
    # Western text has no long runs of accented letters, and never uses these five bytes.
    return None if re.search(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]", data) else "cp1252"
