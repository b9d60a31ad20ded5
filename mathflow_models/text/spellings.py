"""The Unicode and LaTeX spellings of each symbol, for the grader, the facts and the plotter.

Those three read different languages, so each decides what a symbol means. Which characters and
commands are that symbol is decided here.
"""

import re
import unicodedata
from functools import lru_cache

# Ranges of letters, for use in a character class.
HAN = r"\u4e00-\u9fff"
PERSIAN = r"\u0621-\u064a\u067e-\u06d3"

CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩"

# Each symbol, the characters that look like it, and the commands that print it.
_SYMBOLS = [
    ("-", "−–‐‑﹣", ""),
    ("*", "×·⋅∙∗✕", "times cdot ast"),
    ("/", "÷∕⁄", "div"),
    ("±", "", "pm"),
    ("∓", "", "mp"),
    ("<", "", "lt"),
    (">", "", "gt"),
    ("≤", "⩽≦", "le leq leqslant leqq"),
    ("≥", "⩾≧", "ge geq geqslant geqq"),
    ("≠", "", "ne neq"),
    ("≈", "≒", "approx simeq doteq"),
    ("√", "", "sqrt"),
    (r"\sqrt[3]", "∛", ""),
    (r"\sqrt[4]", "∜", ""),
    (r"\frac", "", "frac dfrac tfrac cfrac"),
    (r"\binom", "", "binom dbinom tbinom"),
    ("∞", "", "infty"),
    ("°", "º˚∘", "circ degree textdegree"),
    ("'", "‘’′", "prime"),
    ("''", "″", ""),
    ('"', "“”«»「」", ""),
    (":", "∶", "colon"),
    ("|", "∣", "vert mid lvert rvert"),
    ("...", "…", "ldots dots cdots"),
    ("⌊", "", "lfloor"),
    ("⌋", "", "rfloor"),
    ("⌈", "", "lceil"),
    ("⌉", "", "rceil"),
    ("∈", "", "in"),
    ("∪", "", "cup"),
    ("∩", "", "cap"),
    ("∖", "", "setminus backslash"),
    ("∅", "Ø⌀", "emptyset varnothing"),
    ("∵", "", "because"),
    ("∴", "", "therefore"),
    ("⇒", "⟹", "Rightarrow Longrightarrow implies"),
    ("∠", "∡∢⦟", "angle measuredangle"),
    ("△", "∆▵▲⊿", "triangle bigtriangleup vartriangle"),
    ("▱", "", "parallelogram"),
    ("⊙", "", "odot"),
    ("⌒", "⏜⌢", "frown"),
    ("∥", "‖⫽", "parallel"),
    ("⊥", "⟂丄", "perp bot"),
    ("∽", "∼", "sim backsim"),
    ("≌", "≅", "cong"),
    ("φ", "ϕ", "phi varphi"),
    ("ε", "ϵ", "epsilon varepsilon"),
    (".", "٫", ""),
    ("%", "٪", ""),
    (";", "؛", ""),
    ("?", "؟", ""),
    ("ی", "ي", ""),
    ("ک", "ك", ""),
    ("ه", "ۀ", ""),
]
_GREEK = "alpha beta gamma delta eta theta lambda mu nu xi pi rho sigma tau psi omega Delta Omega"

LOOK_ALIKES = {odd: symbol for symbol, odds, _ in _SYMBOLS for odd in odds}
"""The usual symbol for each character that stands in for one."""
COMMANDS = {
    **{name: symbol for symbol, _, names in _SYMBOLS for name in names.split()},
    **dict(zip(_GREEK.split(), "αβγδηθλμνξπρστψωΔΩ", strict=True)),
}
"""The symbol that each LaTeX command prints, by the command's name."""

_IN_PROSE = {
    # A space follows these commas because, unlike ",", they never group thousands.
    **dict.fromkeys("，،", ", "),
    **dict.fromkeys("\u200c\u200b\t•", " "),
    **dict.fromkeys("✅✔✓☑👉🎯٬\r\ufe0f", ""),
    **{digit: digit for digit in CIRCLED},
    "—": " — ",
}
_UNUSUAL = re.compile(r"[^\n -~\u4e00-\u4e03\u4e05-\u9fff。、【】]")  # Between those is 丄.
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿˣ]+")
_SUBSCRIPTS = re.compile("[₀-₉₊₋ₙ]+")
_VULGAR_FRACTION = re.compile(r"((?<![\d.])\d{1,9})?([¼-¾⅐-⅞])")
_RAISED_OR_LOWERED = re.compile("[²³¹ˣ⁰-ₙ¼-¾⅐-⅞]")

# The commands whose backslash and first letter are also an escape in JSON or Python. Only known
# ones count, so that a real tab or line break stays white space.
_ESCAPE_LIKE = {
    "\a": ("a", "rc|bs|lpha|ngle|pprox"),
    "\b": ("b", "egin|eta|ig|mod|oxed|ar|inom|ecause|ot|oldsymbol|acksim|f"),
    "\f": ("f", "rac|loor|orall|rown"),
    "\n": ("n", "eq?(?![a-z^])|abla|otin"),
    "\r": ("r", "ight|floor|ceil|vert|brace|ound|angle|ho|m"),
    "\t": ("t", r"an|imes|heta|ext|frac|au|o\b|riangle|herefore|ilde"),
    "\v": ("v", "ert|ec|arphi"),
}
ESCAPE_LIKE_COMMAND = "|".join(f"{letter}(?:{rest})" for letter, rest in _ESCAPE_LIKE.values())
"""A pattern for the name of such a command, without its backslash."""
_SWALLOWED = re.compile("|".join(f"{code}(?={rest})" for code, (_, rest) in _ESCAPE_LIKE.items()))


def commands_for(symbol: str) -> list[str]:
    """Every command that prints a symbol, with its backslash; the usual one first."""
    return [f"\\{name}" for name, printed in COMMANDS.items() if printed == symbol]


def restore_commands(text: str) -> str:
    r"""The text with commands such as `\frac`, whose start was decoded as an escape, put back."""
    return _SWALLOWED.sub(lambda code: "\\" + _ESCAPE_LIKE[code[0]][0], text)


def latex_fractions(text: str) -> str:
    r"""The text with `½` as `\frac{1}{2}`, and the mixed number `1½` as `\frac{3}{2}`."""

    def spelt(fraction: re.Match[str]) -> str:
        top, bottom = map(int, _compatible(fraction[2]).split("⁄"))
        whole = int(fraction[1] or 0)
        return rf"\frac{{{whole * bottom + top}}}{{{bottom}}}"

    return _VULGAR_FRACTION.sub(spelt, text)


def latex_scripts(text: str) -> str:
    """The text with `x²` as `x^{2}` and `x₁` as `x_{1}`. NFKC alone would turn `2²` into `22`."""
    text = _SUPERSCRIPTS.sub(lambda run: "^{" + _compatible(run[0]) + "}", text)
    return _SUBSCRIPTS.sub(lambda run: "_{" + _compatible(run[0]) + "}", text)


def plain_characters(text: str) -> str:
    """One form for each digit, mark and symbol, whatever script or keyboard produced it."""
    if not text.isascii() and _RAISED_OR_LOWERED.search(text):
        text = latex_scripts(latex_fractions(text))
    return _UNUSUAL.sub(lambda match: _plain_character(match[0]), text)


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


@lru_cache(maxsize=4096)
def _plain_character(character: str) -> str:
    if character in _IN_PROSE:
        return _IN_PROSE[character]
    if character in LOOK_ALIKES:
        return LOOK_ALIKES[character]
    category = unicodedata.category(character)
    if category == "Nd":  # A digit of any script.
        return str(unicodedata.digit(character))
    if category in ("Cf", "Mn", "Cs"):  # Invisible marks, combining accents and surrogates.
        return ""
    if category in ("Cc", "Zl", "Zp"):  # Control characters and line separators.
        return " "
    plain = _compatible(character)
    # With its accent, "Círculo" would seem to be the label C and then something else.
    bare = unicodedata.normalize("NFD", plain)[0]
    if bare.isascii() and category in ("Ll", "Lu"):
        return bare if len(plain) == 1 else plain
    return "".join(LOOK_ALIKES.get(part, part) for part in plain)
