"""Repairs to the text of an expression: damage from JSON, Unicode maths, `cases` blocks."""

import re
import unicodedata

from mathflow_models.text import (
    LOOK_ALIKES,
    commands_for,
    latex_fractions,
    latex_scripts,
    restore_commands,
)

_LOOK_ALIKES = str.maketrans(LOOK_ALIKES | {"∘": r"\circ "})  # Here it composes functions.
_SYMBOLS = str.maketrans(
    {
        **{symbol: commands_for(symbol)[0] + " " for symbol in "≠∞πθαβ√⌊⌋⌈⌉±"},
        **dict.fromkeys("`$\u200b\u200c\u200d\u200e\u200f\ufeff", ""),
        **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
        "—": "-", "،": ",", "≤": "<=", "≥": ">=", "∫": r"\int ", "∑": r"\sum ",
    }
)  # fmt: skip
_CASES = re.compile(
    r"(?:\\left\s*)?(?:\\\{\s*)?\\begin\{(?:[dr]?cases|array|matrix|aligned)\}(?:\{[lcr]+\})?(.*?)"
    r"\\end\{\w+\}(?:\s*\\right\s*\.)?",
    re.DOTALL,
)
_PROSE = re.compile(r"\\(?:text|mathrm|mbox)\s*\{[^{}]*\}|\b(?:if|for|when|otherwise|else)\b")
_PADDING = re.compile(r"\\[,;:! ]|\\q?quad")
_UPRIGHT = re.compile(r"\\(?:operatorname|mathrm|mathit|text|textrm)\s*\{\s*([A-Za-z]+)\s*\}")


def plain_symbols(text: str) -> str:
    """The text with Unicode maths and Persian digits respelled in ASCII LaTeX."""
    text = latex_scripts(latex_fractions(text)).translate(_LOOK_ALIKES)
    return unicodedata.normalize("NFKC", text.translate(_SYMBOLS))


def inline_cases(text: str) -> str:
    """The text with each `cases` environment rewritten as a piecewise block."""
    return _CASES.sub(_piecewise, text)


def normalise(latex: str) -> str:
    """One spelling for the tokeniser to read."""
    text = plain_symbols(restore_commands(latex))
    if "\\\\begin" in text:
        text = text.replace("\\\\", "\\")
    text = re.sub(r"\\{2,}", r"\\", inline_cases(text))
    text = _UPRIGHT.sub(r" \1 ", text)
    return text.replace("**", "^").strip().rstrip(";")


def _piecewise(block: re.Match[str]) -> str:
    branches = []
    for line in re.split(r"\\\\(?:\[\w+\])?", block[1]):
        line = _PADDING.sub(" ", line)
        value, *rest = re.split("[&;]", line) if re.search("[&;]", line) else line.rsplit(",", 1)
        condition = _PROSE.sub("", " ".join(rest)).strip(" ,;.:\n")
        if value := value.strip(" ,;\n"):
            branches.append(f"{condition}:{value}" if condition else value)
    return r"\{" + ",".join(branches) + r"\}"
