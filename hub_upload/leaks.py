"""Keep this machine's paths and the user's keys out of what is published."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from mathflow_models.errors import UserError
from mathflow_models.support.settings import names_a_secret
from mathflow_models.support.storage import cache_folder

# Shorter values, such as the EMPTY that local servers are given, are also ordinary words.
_SHORTEST_SECRET = 12
# A vocabulary holds fragments of every common path.
_VOCABULARIES = ("tokenizer.json", "vocab.json", "vocab.txt", "merges.txt")
# Straight after a letter, a path is the end of something else, such as a URL.
_NOT_AFTER_A_LETTER = rb"(?<![A-Za-z])"
_TEXT_SUFFIXES = (".csv", ".html", ".jinja", ".json", ".md", ".py", ".txt", ".yaml", "")


def refuse_leaks(files: Iterable[Path]) -> None:
    """Raise UserError if a file holds a key from the environment, or a folder of this machine.

    This is the last line of defence, for text that we copy and did not write.
    """
    secrets = {
        re.escape(os.fsencode(value)): f"the value of {name}"
        for name, value in os.environ.items()
        if names_a_secret(name) and len(value) >= _SHORTEST_SECRET
    }
    places = {}
    for folder in (Path.home(), cache_folder().absolute(), Path.cwd()):
        if folder != folder.parent:  # Every path starts with the root.
            pattern = _NOT_AFTER_A_LETTER + re.escape(os.fsencode(f"{folder}{os.sep}"))
            places[pattern] = f"the local path {folder}"
    for path in files:
        text = _text_in(path)
        forbidden = secrets if path.name in _VOCABULARIES else secrets | places
        for pattern, what in forbidden.items():
            if re.search(pattern, text):
                raise UserError(
                    f"{path.name} would publish {what}. Remove it from the file or option that "
                    "it comes from. Nothing was built."
                )


def _text_in(path: Path) -> bytes:
    """All of a text file, the header of a file of weights, and nothing of any other."""
    if path.suffix == ".safetensors":
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(8), "little")
            return file.read(min(header_size, 2**27))
    return path.read_bytes() if path.suffix.lower() in _TEXT_SUFFIXES else b""
