"""Read text files as people save them."""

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
    """`data` is the file, or if not `whole` its start."""
    try:
        codecs.getincrementaldecoder(unicode := json.detect_encoding(data))().decode(data, whole)
        return unicode
    except UnicodeDecodeError as error:
        from charset_normalizer import from_bytes

        start = data if whole else data[: max(map(data.rfind, (b"\n", b'"'))) + 1]
        # The library takes formulas for noise, so its limit on noise is lifted.
        found = from_bytes(start, cp_isolation=_LEGACY, threshold=10, preemptive_behaviour=False)
        texts = {name: str(match) for match in found for name in match.could_be_from_charset}
        fits = [name for name in _LEGACY if name in texts and not _garbled(texts[name])]
        as_utf8 = re.findall(r"[^\0-\x7f]", start.decode(errors="replace"))
        damaged = unicode != "utf-8" or as_utf8.count("\ufffd") < len(as_utf8) / 4
        if damaged or not fits:
            raise _unreadable(path, error) from error
    name, text = fits[0].replace("gb2312", "gb18030"), texts[fits[0]]
    logger.warning(
        "%s is not UTF-8; reading it as %s. If %r looks wrong, save the file as UTF-8.",
        *(path, name, "".join(re.findall(r"\w*[^\0-\x7f].{0,30}", text[: 2**16])[:1])),
    )
    return name


def _garbled(text: str) -> bool:
    """Another script's bytes come out as runs of accented letters, or as rare Chinese ones."""
    chinese = re.findall(r"[\u3400-\uf8ff]", text)
    common = (c.encode("gb2312", "ignore") or _is_traditional(c) for c in chinese)
    rare = sum(not known for known in common)
    return rare > len(chinese) / 6 or re.search(r"[\xa1-\xff]{4}", text) is not None


def _is_traditional(character: str) -> bool:
    """Big5 lists the frequent ones first."""
    return b"\xa4" <= character.encode("big5", "ignore") < b"\xc7"


def _unreadable(path: Path, error: UnicodeDecodeError) -> UserError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return UserError(
        f"{path}, line {line}: the text is damaged, or in an encoding that we cannot tell. "
        "Save the file as UTF-8."
    )
