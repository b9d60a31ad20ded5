"""Turn LaTeX, Markdown, HTML and the many Unicode look-alikes into one plain notation."""

import html
import re
import unicodedata

from lm_eval_tasks.facts.names import POINT
from mathflow_models.text import COMMANDS, LOOK_ALIKES, latex_fractions

MAX_CHARACTERS = 50_000
_MAX_NESTING = 8

# What a symbol means in a description of a figure, where it differs from its usual meaning.
_IN_GEOMETRY = {"*": "·", "'": "′", '"': "", "Δ": "△", "⇒": "¦"}
_CHARACTERS = str.maketrans(
    {
        **{odd: _IN_GEOMETRY.get(usual, usual) for odd, usual in LOOK_ALIKES.items()},
        **dict.fromkeys("\t\u00a0\u2009\u202f\u3000", " "),
        **dict.fromkeys('\r\u200b\u0304\u0305`"', ""),
        "Δ": "△", "~": "∽", "≡": "≌", "、": ",", "。": ";",
    }
)  # fmt: skip
_COMPATIBLE = re.compile("[！-～\U0001d400-\U0001d7ff]")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

_COMMANDS = {
    **{name: _IN_GEOMETRY.get(x, x) for name, x in COMMANDS.items() if not x.startswith("\\")},
    **dict.fromkeys(("left", "right", "displaystyle", "big", "Big", "rm", "bf"), ""),
    **{name: name for name in ("sin", "cos", "tan")},
    "equiv": "≌",
    "ell": "l",
}
_GROUP = r" ?\{([^{}]{0,200})\}"
_WRAPPERS = (
    "text|textbf|textit|textrm|mathrm|mathbf|mathit|boldsymbol|operatorname|boxed|mbox"
    "|overline|bar|overrightarrow|overleftrightarrow|vec|underline"
)
_GROUPS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (rf"\\[dtc]?frac{_GROUP}{_GROUP}", r"((\1)/(\2))"),
        (rf"\\sqrt{_GROUP}", r"√(\1)"),
        (rf"\\(?:overset|stackrel) ?\{{[^{{}}]{{0,12}}(?:frown|⌒) ?\}}{_GROUP}", r"⌒\1"),
        (rf"\\(?:overarc|wideparen|overparen|arc){_GROUP}", r"⌒\1"),
        (r"\\(?:wide)?hat ?\{([A-Z]{2})\}", r"⌒\1"),
        (rf"\\(?:wide)?hat{_GROUP}", r"∠\1"),
        (rf"\\(?:{_WRAPPERS}){_GROUP}", r"\1"),
        (rf"\^{_GROUP}", r"^(\1)"),
        (rf"_{_GROUP}", r"_\1"),
    )
]
_MARKER = re.compile(
    r"^ *(?:(?:[-+*•·>] |[•#]+|(?:[Ss]tep|[Ff]act) ?\d{1,3}[.:)]?|步骤 ?\d{1,3}:?|"
    r"\(\d{1,3}\)(?![-+/·^°]| ?=)|\d{1,3}(?:\.(?!\d)|[):]|,(?! ?\d))"
    r"|[①-⑳]|\(?[a-h]\) |-(?=[A-Z∠])) *){1,4}",
    re.MULTILINE,
)
# In `AB = 2m + 3` and `∠ABC = 2m` the m is a variable.
_METRES = re.compile(r"(?<!∠[A-Z])([A-Z]{2} ?= ?\d{1,9}(?:\.\d{1,9})?)m(?![A-Za-z°]| ?[-+·/^²])")
_MIXED_NUMBER = re.compile(
    r"(?<![\w.∠/√^])(\d{1,3})(?: (\d{1,2})/(\d{1,2})(?!\.?\d)| ?\(\((\d{1,2})\)/\((\d{1,2})\)\))"
)
_DEGREES = re.compile(r" ?(?:(?<![A-Za-w])(?:[Dd]egrees?|deg)\b|(?<=[\d)x])度)")
_UNIT = re.compile(
    r"(?<=[\d)πxyz]) ?(?:(?:square |sq\.? )?(?:[cmkd]m|units?|inch(?:es)?|ft|feet|yd"
    r"|yards?|mi|miles?|(?:centi|milli|kilo)?met(?:er|re)s?)|(?<= )m(?! ?[-+] ?\d++(?! ?m)|°)"
    r"|(?<=\d )in(?= ?(?:[.,;)\n]|and|$)))"
    r"(?:\^\(?2\)?|²)?(?![A-Za-z])|(?<=[\d)π]) ?(?:平方)?(?:[厘毫千分]?米|个?单位(?:长度)?)"
)


def plain(text: str) -> str:
    """The text without markup, list numbers and units of length."""
    text = html.unescape(re.sub(r"&#\d{8,}", " ", text[:MAX_CHARACTERS]))
    text = _COMPATIBLE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = re.sub(" {2,}", " ", latex_fractions(text).translate(_CHARACTERS))
    text = _latex(_without_markup(text))
    # Two stars around a few words are italics. Any other is a product.
    text = re.sub(r"(?<![\w)°])\*([^*\n]{1,40})\*(?![\w(√])", r"\1", text).replace("*", "·")
    text = _with_signs(text)
    # Text recognisers put spaces between the letters of a name.
    text = re.sub(r"(?<![A-Za-z])[A-Z](?: [A-Z](?![A-Za-z])){1,3}", _close_up, text)
    text = _METRES.sub(r"\1", text)
    text = _MIXED_NUMBER.sub(_improper, text)
    return _UNIT.sub("", text)


def _without_markup(text: str) -> str:
    """Remove bold type, tables, list numbers and HTML tags."""
    text = re.sub(r"((?<![A-Za-z])[a-z]|[\dx)])\*\*(?=\d)", r"\1^", text)
    text = text.replace("**", "").replace("__", "")
    text = _MARKER.sub("", _tables(text))
    text = re.sub(r"(?<=[;:.]) ?\(\d{1,2}\)(?![-+/·^°]| ?=)", " ", text)
    text = text.replace("<sub>", "_").replace("<sup>", "^")
    return re.sub(r"</?(?:su[bp]|[bi]|em|strong)>", "", text)


def _with_signs(text: str) -> str:
    """Write subscripts, primes, degrees, roots and the other signs each in one way."""
    text = re.sub(r"(?<=[A-Za-z])_(\d)(?!\d)", lambda match: match[1].translate(_SUBSCRIPTS), text)
    text = re.sub(r"(?<=[A-Z₀-₉])'(?!s\b)", "′", text)
    text = re.sub(r"\^\(? ?(°|′) ?\)|\^ ?(°|′)", r"\1\2", text)
    text = _DEGREES.sub("°", text)
    text = re.sub(r"(= ?\d{1,3}),(\d{3})(?![\d,°])", r"\1\2", text)
    text = re.sub(r"(?<![A-Za-z])sqrt ?|根号", "√", text)
    text = re.sub(r"(?<![A-Za-z])pi(?![A-Za-z])", "π", text)
    text = re.sub(r"//|\|\|", "∥", text).replace("==", "=")
    text = re.sub(rf"\|((?:{POINT}){{2}})\|", r"\1", text)
    return re.sub(r"(?<=[∠△⊙⌒▱√]) ", "", re.sub(" {2,}", " ", text))


def _improper(mixed: re.Match[str]) -> str:
    whole, top, bottom = (int(number) for number in mixed.groups() if number)
    return f"({whole * bottom + top}/{bottom})" if top < bottom else mixed[0]


def _close_up(match: re.Match[str]) -> str:
    return match[0].replace(" ", "")


def _latex(text: str) -> str:
    text = re.sub(r"\\\\(?=[a-z]{3}|[()])", r"\\", text)
    text = re.sub(r"\\\\|\\(?:begin|end)\{[a-z*]{1,12}\}|\\q?quad|\\item", "\n", text)
    text = re.sub(r"\\[,;: ]", " ", re.sub(r"\\[()\[\]!]|[$&]", "", text)).replace("\\%", "%")
    text = re.sub(r"\\[dtc]?frac ?(\d)(\d)", r"((\1)/(\2))", text).replace("\\|", "∥")
    for _ in range(_MAX_NESTING):
        before = text
        for pattern, replacement in _GROUPS:
            text = pattern.sub(replacement, text)
        if text == before:
            break
    # An unknown command breaks the statement, so that `AB \neq CD` is never read as a product.
    text = re.sub(r"\\([A-Za-z]+)", lambda match: _COMMANDS.get(match[1], " ¦ "), text)
    return re.sub("[{}]", "", text)


def _tables(text: str) -> str:
    """Rewrite Markdown tables as `name: value` lines, whether they run down or across."""
    lines: list[str] = []
    heads: list[str] = []
    for line in text.split("\n"):
        row = line.strip()
        if not (row.startswith("|") and row.endswith("|") and row.count("|") > 2):
            lines.append(line)
            heads = []
            continue
        cells = [cell.strip() for cell in row[1:-1].split("|")]
        if all(re.fullmatch("[-: ]*", cell) for cell in cells):
            continue
        named = [cell for cell in cells if re.fullmatch(r"\W{0,3}[A-Z]{1,3}\W{0,3}", cell)]
        if len(named) >= max(3, len(cells) - 1):
            heads = cells
        elif heads:
            lines += [f"{head}: {cell}" for head, cell in zip(heads, cells, strict=False)]
        else:
            lines.append(": ".join(cells))
    return "\n".join(lines)
