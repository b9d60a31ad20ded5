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
_START = rb"(?<![A-Za-z])"
_TEXT = (".csv", ".html", ".jinja", ".json", ".md", ".py", ".txt", ".yaml", "")


def refuse_leaks(files: Iterable[Path]) -> None:
    """The last line of defence, for text that we copy and did not write."""
    secrets = {
        value: f"the value of {name}"
        for name, value in os.environ.items()
        if names_a_secret(name) and len(value) >= _SHORTEST_SECRET
    }
    folders = (Path.home(), cache_folder().absolute(), Path.cwd())
    places = {f"{f}{os.sep}": f"the local path {f}" for f in folders if f != f.parent}
    for path in files:
        text = _text_in(path)
        for value, what in (secrets | ({} if path.name in _VOCABULARIES else places)).items():
            if re.search(_START * (value in places) + re.escape(os.fsencode(value)), text):
                raise UserError(
                    f"{path.name} would publish {what}. Remove it from the file or option that "
                    "it comes from. Nothing was built."
                )


def _text_in(path: Path) -> bytes:
    if path.suffix == ".safetensors":
        with path.open("rb") as file:
            return file.read(min(int.from_bytes(file.read(8), "little"), 2**27))
    return path.read_bytes() if path.suffix.lower() in _TEXT else b""
