"""Strip LaTeX and Markdown down to one plain notation, and find its brackets."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache

from mathflow_models.text import CIRCLED, COMMANDS, HAN

CACHE_SIZE = 32
"""Readings to cache: enough for one problem's gold and options, which each of its replies needs."""

_COMMANDS = {
    **COMMANDS,
    **dict.fromkeys(["quad", "qquad"], "\t"),
    **dict.fromkeys([" ", ",", ";", ":"], " "),
    **dict.fromkeys(["displaystyle", "textstyle", "limits", "rm", "bf", "it", "checkmark"], ""),
    **dict.fromkeys(["mathbb", "mathrm", "mathbf", "boldsymbol", "hat", "widehat", "square"], ""),
    **dict.fromkeys(["left", "middle", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr"], ""),
    **dict.fromkeys(["(", ")", "[", "]", "!", "$", "blacksquare"], ""),
    **dict.fromkeys(["bigg", "Bigg", "biggl", "biggr", "Biggl", "Biggr"], ""),
    **{character: character for character in "%{}#*_"},
    "lbrace": "{", "rbrace": "}", "lbrack": "[", "rbrack": "]", "langle": "(", "rangle": ")",
    "lor": " or ", "vee": " or ", "land": " and ", "wedge": " and ", "overrightarrow": r"\vec",
    "iff": "⇒", "Leftrightarrow": "⇒", "Longleftrightarrow": "⇒", "chi": "χ", "zeta": "ζ",
}  # fmt: skip
_COMMAND = re.compile(r"\\([A-Za-z][a-z]*|.)")
_WRAPPER = re.compile(
    r"\\(?P<upright>text(?:rm|normal)?|mathrm|mbox|operatorname) ?\{"
    r"|\\(?P<styled>text(?:bf|it|sf|tt)|math(?:bf|it|sf|bb|cal)|boldsymbol|bm|underline|emph|(?:wide)?hat"
    r"|boxed|fbox|(?:text)?color\{\w+\}|overline(?= ?\{[A-Z ]{2,3}(?:\}|$))) ?\{"
)
_WRAPPER_OR_BRACE = re.compile(rf"{_WRAPPER.pattern}|\\.|\{{|\}}")
_VECTOR = re.compile(r"\\begin\{[pb]matrix\}([^&]{1,200}?)\\end\{[pb]matrix\}")
_SYSTEM = re.compile(r"\\left ?\\\{ ?\\begin\{matrix\}(.{1,300}?)\\end\{matrix\}")
_LAYOUT = re.compile(
    r"\\(?:begin|end)\{(?:align|aligned|d?cases|gather|gathered|equation|split)\*?\}"
    r"|(?:\\left ?\\\{ ?)?\\begin\{array\}\{(?:[lc]{1,2}|\*\{\d+\}\{[lc]\})\}|\\end\{array\}"
    r"|\\(?:left|right)\.|\\hspace\{[^{}]{0,20}\}"
)
# Equation editors write a_n as {{a}_{n}}, and (1, 2) as \left( {1, 2} \right).
_NO_ARGUMENT = r"\{(?<![A-Za-z}\]^_\\]\{)"
_IDLE_BRACES = [
    re.compile(r"\{(?:(?<=\{[lc]\}\{)|(?<=\\\\\{))((?:[^{}]|\{[^{}]*\}){1,200})\}(?=\\\\|\\end)"),
    re.compile(rf"{_NO_ARGUMENT}([A-Za-z])\}}(?=[_^])"),
    re.compile(rf"{_NO_ARGUMENT}([A-Za-z]_(?:\{{[^{{}}]{{1,9}}\}}|\w))\}}"),
    re.compile(
        r"\{(?:(?<=left[(\[]\{)|(?<=left[(\[] \{))((?:[^{}]|\{[^{}]*\}){1,200})\}(?= ?\\right)"
    ),
]
_INTERVALS = r"(?:区间)? ?(R|[(\[][^;。在上\n]{3,120}?) ?[上内](?:分别|[都均])?[是为]?"
_WHILE_X = r"([^;。时\na-wyz]*x[^;。时\n]*)时,(?: ?\w'\(x\) ?[<>≤≥] ?0,)?[^,;。\n]{0,12}"
_NEXT_VALUE = r"[-\d√]|\\frac|[^\s=,;(][^=,;\t]{0,40}="
# A rewrite is tried only on a text that holds its clue, which is far quicker to look for. So a
# clue must occur in everything that its pattern matches, and change with that pattern.
_REWRITES = [
    (clue, re.compile(pattern), replacement)
    for clue, pattern, replacement in [
        ("{,}", r"(?<=\d)\{,\}(?=\d{3}(?!\d))", ""),
        ("{,}", r"\{,\}", "."),
        ("°", r"\^ ?(?:\{ ?° ?\}|°)|\* ?°", "°"),
        ("^", r"\^(?<=\d\^)(?:o\b|\{o\})", "°"),
        ("^{'", r"\^\{('+)\}", r"\1"),
        ("{", r"\{ ?\}", "∅"),
        ("∅", r"∅(?=°|\^)", ""),
        ("", r"([0-9])(?: ?(?:st|nd|rd|th)\b|\^\{ ?(?:st|nd|rd|th)\})", r"\1"),
        # A wide space between two values makes them a list.
        ("\t", rf"(?<=[\d}})π°a-z]) *\t[\t ]*(?={_NEXT_VALUE})", ", "),
        ("\t", "\t", " "),
        ("  ", "  +", " "),
        ("{", r"\{(?<=[\d}]\{)([a-z]{4,})\}(?=[.。]?$)", r" \1"),
        ("<=", "<=", "≤"),
        (">=", ">=", "≥"),
        ("!=", "(?<=[A-Za-z] )!=", "≠"),
        ("=/=", "=/=", "≠"),
        ("+/-", r"\+/-", "±"),
        ("pi", r"pi(?<![A-Za-z\\]..)(?![A-Za-z])", "π"),
        ("nf", r"(?i)(?=[pi])(?<![a-z\\])(?:positive )?inf(?:inity|ty)?(?![a-z])", "∞"),
        ("sqrt", r"sqrt(?<![A-Za-z\\]....)", "√"),
        ("root of", r"\b(?:the )?square root of", "√"),
        ("根号", "根号下?", "√"),
        ("رادیکال", "رادیکال", "√"),
        (" x 10", r"(?<=\d) x (?=10\^)", "*"),
        ("U", r"(?<=[\d)\]]) ?U ?(?=[(\[])", "∪"),
        ("在", rf"在{_INTERVALS}(?:单调)?递?([增减])(?:函数)?", r"\2区间为\1"),
        ("单调", rf"当 ?{_WHILE_X}单调递([增减])", r"\2区间为\1"),
        ("...", r"(?<=[a-z])=1, ?2(?:, ?3)?, ?\.\.\.(?:, ?n\b)?", "∈N_{+}"),
        ("N", r"(∈ *N)(?:\^ ?\{ ?[*+] ?\}|\^?\*|\^\+|_\{\+\})", r"\1_{+}"),
        ("区间", ", ?(?:无|没有)(?:单调)?递?[增减]区间", ""),
        ("极", "(?:无|没有|不存在)(极[大小]值)(?!点)", r"\1为∅"),
        ("(", rf"\((?<=\d\()(?![舍负])([{HAN}]{{1,2}})\)(?=[{HAN}])", r"\1"),
    ]
]
_RULE = r"\s*(?:\\hline\s*)?"
_DISTRIBUTIONS = [
    re.compile(r"(?m)^(\|[^|\n]{1,16}\|.*)\n[-|: ]+\n(\|[ $\\(]*P[^|\n]{0,16}\|.*)$"),
    re.compile(
        rf"\\begin\{{array\}}\{{[|lcr ]+\}}{_RULE}([^&]{{1,16}}&[^\n]{{1,200}}?)\\\\{_RULE}"
        rf"(P[^&]{{0,16}}&[^\n]{{1,400}}?)(?:\\\\)?{_RULE}\\end\{{array\}}"
    ),
]
_ALREADY_PLAIN = re.compile(r"[-\d./°A-H]*")
_OPENING = "([{"
_CLOSING = ")]}"
_BRACKET = re.compile(r"[()\[\]{}]")


@lru_cache(maxsize=CACHE_SIZE)
def flatten(text: str) -> str:
    r"""Drop what only affects appearance, and write each symbol as one character.

    `\frac`, functions and commands that are not understood stay as they are.
    """
    if _ALREADY_PLAIN.fullmatch(text):
        return text
    if "{" in text:
        for pattern in _IDLE_BRACES:
            text = pattern.sub(r"\1", text)
    if "\\" in text:
        text = _without_commands(_without_layout(text))
    text = text.replace("$", "").replace("`", "").replace("~", " ")
    for clue, pattern, replacement in _REWRITES:
        if clue in text:
            text = pattern.sub(replacement, text)
    return text.strip()


def _without_layout(text: str) -> str:
    """Write the rows of a system, a column vector or an aligned formula on one line."""
    if "{matrix}" in text:
        text = _SYSTEM.sub(r"\\begin{cases}\1\\end{cases}", text)
    text = _VECTOR.sub(lambda cells: "(" + cells[1].replace("\\\\", ", ") + ")", text)
    if "\\\\" in text and "\\begin" not in text:
        text = re.sub(r"\\\\(?=[a-z]{2})", r"\\", text)  # Escaped twice.
    text = re.sub(r"(?<=\\\\)\[\d[\d.]{0,3}[a-z]{2}\]", "", text)
    if "matrix}" not in text:
        text = re.sub(r"\\\\ ?(?=&? ?=)", "", text)
        text = _LAYOUT.sub(" ", text).replace("\\\\", ", ").replace("&", " ")
    return text


def _without_commands(text: str) -> str:
    """Replace each known LaTeX command by its character, if it has one."""
    text = re.sub(r"\\textcircled\{([1-9])\}", lambda n: CIRCLED[int(n[1]) - 1], text)
    text = re.sub(r"(?<=\d)(?:\\,|,\\! ?)(?=\d{3}(?!\d))", "", text)  # Between thousands.
    return _COMMAND.sub(lambda name: _COMMANDS.get(name[1], name[0]), _unwrap(text))


def with_distributions(text: str) -> str:
    """The text with each table of a random variable as `P(X=0)=1/4, P(X=1)=3/4`."""

    def cells(row: str) -> list[str]:
        return [flatten(cell) for cell in re.split("[|&]", row.replace("$", "").strip("|& "))]

    def spelt_out(table: re.Match[str]) -> str:
        name, *values = cells(table[1])
        _, *chances = cells(table[2])
        if len(values) != len(chances):
            return table[0]
        pairs = zip(values, chances, strict=True)
        return ", ".join(f"P({name}={value})={chance}" for value, chance in pairs) + "\n"

    for pattern in _DISTRIBUTIONS:
        text = pattern.sub(spelt_out, text)
    return text


def _unwrap(text: str) -> str:
    """Remove the commands that only set their argument in some font, with their braces."""
    closers: list[str] = []

    def replace(token: re.Match[str]) -> str:
        if token["upright"] or token["styled"]:
            closers.append("")
            # The space keeps `5\mathrm{g}`, a mass, apart from `5g`, a product.
            after_command = re.search(
                r"\\[a-z]+$", text[max(token.start() - 12, 0) : token.start()]
            )
            return " " if token["upright"] or after_command else ""
        if token[0] == "{":
            closers.append("}")
        elif token[0] == "}" and closers:
            return closers.pop()
        return token[0]

    return _WRAPPER_OR_BRACE.sub(replace, text) if _WRAPPER.search(text) else text


def trim(text: str) -> str:
    """Remove surrounding punctuation and quotes, and mend unmatched braces."""
    text = text.lstrip(' \n:,;、"*#').rstrip(' \n.。,;、:"*\\')
    if text.startswith("'") and text.endswith("'"):
        text = text[1:-1]
    surplus = text.count("}") - text.count("{")
    if surplus > 0 and text.endswith("}" * surplus):
        return text[:-surplus].rstrip(" .")
    if surplus == -1:
        return text[1:] if text.startswith("{") else text + "}"
    return text


@lru_cache(maxsize=256)
def compact(text: str) -> str:
    """The text without insignificant spaces: `1 2/3` must stay apart from `12/3`."""
    return re.sub(r" (?:(?<![\d,] )|(?!\d))", "", text) if " " in text else text


def depths(text: str) -> Callable[[int], int]:
    """How many brackets are open at a position. Kinds may be mixed, as in `(0, 1]`."""
    ends = [0]
    levels = [0]
    for bracket in _BRACKET.finditer(text):
        ends.append(bracket.end())
        levels.append(levels[-1] + 1 if bracket[0] in _OPENING else max(levels[-1] - 1, 0))
    return lambda position: levels[bisect_right(ends, position) - 1]


def split(pattern: re.Pattern[str], text: str) -> tuple[list[str], list[str]]:
    """The pieces between top-level separators, and those separators."""
    if not pattern.search(text):
        return [text.strip()], []
    pieces = []
    separators = []
    position = 0
    depth = depths(text)
    for match in pattern.finditer(text):
        if depth(match.start()):
            continue
        pieces.append(text[position : match.start()].strip())
        separators.append(match[0].strip(" "))
        position = match.end()
    return [*pieces, text[position:].strip()], separators


def enclosed(text: str) -> bool:
    """Whether one pair of brackets surrounds the whole text."""
    if len(text) < 2 or text[0] not in _OPENING or text[-1] not in _CLOSING:
        return False
    depth = depths(text)
    return all(map(depth, range(1, len(text)))) and not depth(len(text))
