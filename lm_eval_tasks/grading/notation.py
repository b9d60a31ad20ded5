"""Strip LaTeX and Markdown down to one plain notation, and find its brackets."""

import re
from collections.abc import Iterator

from lm_eval_tasks.grading.characters import CIRCLED

REMEMBERED = 32
"""Readings to cache: enough for one problem's gold and options, which each of its replies needs."""

_GREEK = {
    "alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "varepsilon": "ε",
    "eta": "η", "theta": "θ", "lambda": "λ", "mu": "μ", "nu": "ν", "xi": "ξ", "pi": "π",
    "rho": "ρ", "sigma": "σ", "tau": "τ", "phi": "φ", "varphi": "φ", "psi": "ψ", "omega": "ω",
    "Delta": "Δ", "Omega": "Ω",
}  # fmt: skip
_COMMANDS = {
    **_GREEK,
    **dict.fromkeys(["times", "cdot", "ast"], "*"),
    **dict.fromkeys(["le", "leq", "leqslant", "leqq"], "≤"),
    **dict.fromkeys(["ge", "geq", "geqslant", "geqq"], "≥"),
    **dict.fromkeys(["ne", "neq"], "≠"),
    **dict.fromkeys(["approx", "simeq", "doteq"], "≈"),
    **dict.fromkeys(["dfrac", "tfrac", "cfrac"], r"\frac"),
    **dict.fromkeys(["dbinom", "tbinom"], r"\binom"),
    **dict.fromkeys(["emptyset", "varnothing"], "∅"),
    **dict.fromkeys(["mid", "vert", "lvert", "rvert"], "|"),
    **dict.fromkeys(["degree", "circ", "textdegree"], "°"),
    **dict.fromkeys(["angle", "measuredangle"], "∠"),
    **dict.fromkeys(["Rightarrow", "Longrightarrow", "implies", "therefore"], " ∴ "),
    **dict.fromkeys(["overrightarrow"], r"\vec"),
    **dict.fromkeys(["quad", "qquad", " ", ",", ";", ":"], " "),
    **dict.fromkeys(["displaystyle", "textstyle", "limits", "rm", "bf", "it", "checkmark"], ""),
    **dict.fromkeys(["left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "bigg"], ""),
    **dict.fromkeys(["(", ")", "[", "]", "!", "$"], ""),
    **{character: character for character in "%{}#*_"},
    "div": "/", "pm": "±", "mp": "∓", "lt": "<", "gt": ">", "infty": "∞", "cup": "∪", "cap": "∩",
    "in": "∈", "triangle": "△", "odot": "⊙", "perp": "⊥", "parallel": "∥", "because": "∵",
    "lbrace": "{", "rbrace": "}", "lbrack": "[", "rbrack": "]", "langle": "(", "rangle": ")",
    "lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉", "prime": "'", "colon": ":",
    "lor": " or ", "vee": " or ", "land": " and ", "wedge": " and ", "setminus": "∖",
}  # fmt: skip
_COMMAND = re.compile(r"\\([A-Za-z]+|.)")
_WRAPPER_OR_BRACE = re.compile(
    r"\\(?P<upright>text(?:rm|normal)?|mathrm|mbox|operatorname) ?\{"
    r"|\\(?P<styled>text(?:bf|it|sf|tt)|math(?:bf|it|sf|bb|cal)|boldsymbol|bm|underline|emph"
    r"|boxed|fbox|(?:text)?color\{\w+\}) ?\{|\\.|[{}]"
)
_VECTOR = re.compile(r"\\begin\{[pb]matrix\}([^&]{1,200}?)\\end\{[pb]matrix\}")
_LAYOUT = re.compile(
    r"\\(?:begin|end)\{(?:align|aligned|cases|gather|gathered|equation|split)\*?\}"
    r"|\\begin\{array\}\{[lc]\}|\\end\{array\}|\\(?:left|right)\.|\\hspace\{[^{}]{0,20}\}"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\^ ?(?:\{ ?° ?\}|°)|\* ?°|(?<=\d)\^(?:o\b|\{o\})", "°"),
        (r"\^\{('+)\}", r"\1"),
        (r"\{ ?\}", "∅"),
        (r"∅(?=°|\^)", ""),
        (r"(?<=\d)(?: ?(?:st|nd|rd|th)\b|\^\{ ?(?:st|nd|rd|th)\})", ""),
        (r"(?<=\d)又(?=\d+/|\\frac)", " "),
        (r"<=", "≤"),
        (r">=", "≥"),
        (r"(?<=[A-Za-z] )!=|=/=", "≠"),
        (r"\+/-", "±"),
        (r"(?<![A-Za-z\\])pi(?![A-Za-z])", "π"),
        (r"(?i)(?<![a-z\\])(?:positive )?inf(?:inity|ty)?(?![a-z])", "∞"),
        (r"(?<![A-Za-z\\])sqrt|\\sqrt|根号|رادیکال|\b(?:the )?square root of", "√"),
        (r"(?:\b(?:negative|minus) |负|منفی )(?=[\d√∞])", "-"),
        (r"(?<=\d) x (?=10\^)", "*"),
        (r"(?<=[\d)]) ?U ?(?=[(\[])|(?<=\]) ?U ?(?=[(\[])", "∪"),
        (r" {2,}", " "),
    ]
]
_ALREADY_PLAIN = re.compile(r"[-\d./°A-H]*")
_OPENING, _CLOSING = "([{", ")]}"
_BRACKET = re.compile(r"[()\[\]{}]")


def flatten(text: str) -> str:
    r"""Drop what only affects appearance, and write each symbol as one character.

    `\frac`, functions and commands that are not understood stay as they are.
    """
    if _ALREADY_PLAIN.fullmatch(text):
        return text
    if "\\" in text:
        text = _VECTOR.sub(lambda cells: "(" + cells[1].replace("\\\\", ", ") + ")", text)
        if "matrix}" not in text:
            text = re.sub(r"\\\\ ?(?=&? ?=)", "", text)
            text = _LAYOUT.sub(" ", text).replace("\\\\", ", ").replace("&", " ")
        text = re.sub(r"\\textcircled\{([1-9])\}", lambda n: CIRCLED[int(n[1]) - 1], text)
        text = re.sub(r"(?<=\d)(?:\\,|,\\! ?)(?=\d{3}(?!\d))", "", text)
        text = _COMMAND.sub(lambda name: _COMMANDS.get(name[1], name[0]), _unwrap(text))
    text = re.sub(r"(?<=\d)\{,\}(?=\d{3}(?!\d))", "", text).replace("{,}", ".")
    text = text.replace("$", "").replace("`", "").replace("~", " ")
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def _unwrap(text: str) -> str:
    closers: list[str] = []

    def replace(token: re.Match[str]) -> str:
        if token["upright"] or token["styled"]:
            closers.append("")
            # The space keeps `5\mathrm{g}`, a mass, apart from `5g`, a product.
            return " " if token["upright"] else ""
        if token[0] == "{":
            closers.append("}")
        elif token[0] == "}" and closers:
            return closers.pop()
        return token[0]

    return _WRAPPER_OR_BRACE.sub(replace, text)


def trim(text: str) -> str:
    """Remove surrounding punctuation, quotes and unmatched braces."""
    text = text.lstrip(' \n:,;、"*#').rstrip(' \n.。,;、:"*\\')
    if text.startswith("'") and text.endswith("'"):
        text = text[1:-1]
    surplus = text.count("}") - text.count("{")
    if surplus > 0 and text.endswith("}" * surplus):
        return text[:-surplus].rstrip(" .")
    return text[1:] if surplus == -1 and text.startswith("{") else text


def compact(text: str) -> str:
    """The text without insignificant spaces: `1 2/3` must stay apart from `12/3`."""
    return re.sub(r"(?<![\d,]) | (?!\d)", "", text) if " " in text else text


def top_level(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches that start outside all brackets. Kinds may be mixed, as in `(0, 1]`."""
    depth = position = 0
    for match in pattern.finditer(text):
        for bracket in _BRACKET.findall(text, position, match.start()):
            depth = depth + 1 if bracket in _OPENING else max(depth - 1, 0)
        position = match.start()
        if depth == 0:
            yield match


def split(pattern: re.Pattern[str], text: str) -> tuple[list[str], list[str]]:
    """The pieces between top-level separators, and those separators."""
    if not pattern.search(text):
        return [text.strip()], []
    pieces, separators, position = [], [], 0
    for match in top_level(pattern, text):
        pieces.append(text[position : match.start()].strip())
        separators.append(match[0].strip(" "))
        position = match.end()
    return [*pieces, text[position:].strip()], separators


def enclosed(text: str) -> bool:
    """Whether one pair of brackets surrounds the whole text."""
    if len(text) < 2 or text[0] not in _OPENING:
        return False
    depth = 0
    for bracket in _BRACKET.finditer(text):
        depth += 1 if bracket[0] in _OPENING else -1
        if depth == 0:
            return bracket.end() == len(text)
    return False
