"""Decode text files, in the encodings that Windows and spreadsheets save them in."""

import codecs
import json
import logging
import re
from pathlib import Path

from mathflow_models.errors import UserError, os_errors_as

logger = logging.getLogger(__name__)

MAX_BYTES = 2**31
# In order of preference. Nearly any bytes are valid in the last, which extends the first.
_LEGACY = ["gb2312", "cp1252", "gb18030"]
_NON_ASCII = re.compile(r"[^\0-\x7f]")


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16, UTF-32, GBK or Windows-1252, with any line endings."""
    with os_errors_as(f"Cannot read {path}"):
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Split it.")
        data = path.read_bytes()
    try:
        text = data.decode(encoding_of(data, path))
    except UnicodeDecodeError as error:
        raise _unreadable(path, error) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes, path: Path, *, whole: bool = True) -> str:
    """The encoding of a file, from its bytes or, if not `whole`, from their start.

    A file that is valid Unicode is never guessed to be anything else. Any guess is announced.
    """
    unicode = json.detect_encoding(data)
    try:
        codecs.getincrementaldecoder(unicode)().decode(data, final=whole)
    except UnicodeDecodeError as error:
        if not whole:
            data = _whole_characters(data)
        is_damaged = unicode != "utf-8" or _is_mostly_utf8(data)
        encoding = None if is_damaged else _legacy_encoding(data)
        if encoding is None:
            raise _unreadable(path, error) from error
        logger.warning(
            "%s is not UTF-8; reading it as %s. If %r looks wrong, save the file as UTF-8.",
            path,
            encoding,
            _excerpt(data.decode(encoding, errors="replace")),
        )
        return encoding
    return unicode


def _whole_characters(start: bytes) -> bytes:
    """The start of a file, up to a byte that is never half of a character."""
    end = max(start.rfind(b"\n"), start.rfind(b'"'))
    return start[: end + 1]


def _is_mostly_utf8(data: bytes) -> bool:
    characters = _NON_ASCII.findall(data.decode(errors="replace"))
    return characters.count("\ufffd") < len(characters) / 4


def _legacy_encoding(data: bytes) -> str | None:
    """GBK or Windows-1252, whichever gives sensible text."""
    from charset_normalizer import from_bytes

    # The library takes formulas for noise, so its limit on noise is lifted and its ranking is not
    # used. Its `best()` reads the UTF-8 of "10√{3}m" as Chinese, a tenth of short GBK files as
    # Windows-1252, and Cyrillic as either.
    matches = from_bytes(data, cp_isolation=_LEGACY, threshold=10, preemptive_behaviour=False)
    texts = {name: str(match) for match in matches for name in match.could_be_from_charset}
    for name in _LEGACY:
        if name in texts and not _is_garbled(texts[name]):
            # The rest of a large file may need the larger character set.
            return "gb18030" if name == "gb2312" else name
    return None


def _is_garbled(text: str) -> bool:
    """Whether it has the runs of accented letters, or the rare Chinese ones, of a wrong reading."""
    chinese = re.findall(r"[\u3400-\uf8ff]", text)
    rare = sum(not _is_common(character) for character in chinese)
    return rare > len(chinese) / 6 or re.search(r"[\xa1-\xff]{4}", text) is not None


def _is_common(character: str) -> bool:
    """Whether a Chinese character is in GB2312, or among the frequent ones that open Big5."""
    if character.encode("gb2312", "ignore"):
        return True
    return b"\xa4" <= character.encode("big5", "ignore") < b"\xc7"


def _excerpt(text: str) -> str:
    """The first place that a wrong guess would have garbled."""
    first = _NON_ASCII.search(text)
    if first is None:
        return ""
    before = re.split(r"\W", text[max(0, first.start() - 30) : first.start()])[-1]
    return before + text[first.start() : first.end() + 30].partition("\n")[0]


def _unreadable(path: Path, error: UnicodeDecodeError) -> UserError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return UserError(
        f"{path}, line {line}: the text is damaged, or in an encoding that we cannot tell. "
        "Save the file as UTF-8."
    )
