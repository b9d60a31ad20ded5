"""Read text files as people save them."""

import codecs
import json
import logging
import re
from itertools import islice
from pathlib import Path

from mathflow_models.errors import UserError

logger = logging.getLogger(__name__)

MAX_BYTES = 2**31
# In order of preference. Nearly any bytes are valid in the last, which extends the first.
_LEGACY = ("gb2312", "cp1252", "gb18030")
_BEYOND_ASCII = re.compile(rb"[\0-\x7f]{0,12}[\x80-\xff]+[\0-\x7f]?")


def read_text(path: Path) -> str:
    """Decode UTF-8, UTF-16, UTF-32, GBK or Windows-1252, with any line endings."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB. Split it.")
        data = path.read_bytes()
        text = data.decode(encoding_of(data, path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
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

        # The library looks at a few stretches, and in a table most of them are plain ASCII.
        words = [found[0] for found in islice(_BEYOND_ASCII.finditer(data), 2000)]
        sample = b" ".join(words if whole else words[:-1] or words)
        matches = from_bytes(sample, cp_isolation=[*_LEGACY], threshold=0.3, enable_fallback=False)
        fits = [(name, m) for name in _LEGACY for m in matches if name in m.could_be_from_charset]
        if unicode != "utf-8" or not fits:
            raise _unreadable(path, error) from error
    name = fits[0][0].replace("gb2312", "gb18030")
    logger.warning(
        "%s is not UTF-8; reading it as %s. If %r looks wrong, save the file as UTF-8.",
        *(path, name, str(fits[0][1])[:40]),
    )
    return name


def _unreadable(path: Path, error: UnicodeDecodeError) -> UserError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return UserError(
        f"{path}, line {line}: the text is damaged, or in an encoding that we cannot tell. "
        "Save the file as UTF-8."
    )
