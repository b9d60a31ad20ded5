"""One spelling for each character, whatever script or keyboard produced it."""

import re
import unicodedata
from functools import lru_cache

HAN = r"\u4e00-\u9fff"
PERSIAN = r"\u0621-\u064a\u067e-\u06d3"
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩"

_SPELLINGS = {
    # A space follows these commas because, unlike ",", they never group thousands.
    **dict.fromkeys("，،", ", "),
    **dict.fromkeys("−–‐‑﹣", "-"),
    **dict.fromkeys("×·⋅∙∗✕", "*"),
    **dict.fromkeys("÷∕⁄", "/"),
    **dict.fromkeys("º˚", "°"),
    **dict.fromkeys("⩽≦", "≤"),
    **dict.fromkeys("⩾≧", "≥"),
    **dict.fromkeys("‘’′", "'"),
    **dict.fromkeys("“”«»「」", '"'),
    **dict.fromkeys("\u200c\u200b\t•", " "),
    **dict.fromkeys("✅✔✓☑👉🎯٬\r\ufe0f", ""),
    **{digit: digit for digit in CIRCLED},
    "—": " — ",
    "″": "''",
    "∶": ":",
    "∣": "|",
    "∆": "△",
    "٫": ".",
    "٪": "%",
    "؛": ";",
    "؟": "?",
    "ي": "ی",
    "ك": "ک",
    "ۀ": "ه",
    "∛": r"\sqrt[3]",
    "∜": r"\sqrt[4]",
}
_UNUSUAL = re.compile(rf"[^\n -~{HAN}。、【】]")
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿˣ]+")
_SUBSCRIPTS = re.compile("[₀-₉₊₋ₙ]+")


def normalise(text: str) -> str:
    """Map digits, punctuation and symbols to one form, keeping what NFKC alone would destroy.

    NFKC turns `2²` into `22`, `1½` into `11⁄2` and `②③` into `23`.
    """
    if not text.isascii():
        text = _SUPERSCRIPTS.sub(lambda run: "^{" + _compatible(run[0]) + "}", text)
        text = _SUBSCRIPTS.sub(lambda run: "_{" + _compatible(run[0]) + "}", text)
    return _UNUSUAL.sub(lambda match: _spelling(match[0]), text)


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


@lru_cache(maxsize=4096)
def _spelling(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category in ("Cf", "Mn", "Cs"):
        return ""
    if category in ("Cc", "Zl", "Zp"):
        return " "
    plain = _compatible(character)
    # With its accent, "Círculo" would seem to be the label C and then something else.
    if (bare := unicodedata.normalize("NFD", plain)[0]).isascii() and category in ("Ll", "Lu"):
        return bare if len(plain) == 1 else plain
    numerator, _, denominator = plain.partition("⁄")
    if denominator:
        return rf"\frac{{{numerator}}}{{{denominator}}}"
    return "".join(_SPELLINGS.get(part, part) for part in plain)
