"""Repairs to the text of an expression: damage from JSON, Unicode maths, `cases` blocks."""

import re
import unicodedata

# JSON reads the start of an under-escaped \frac or \tan as a control character. Only known
# commands are restored, so that a real tab or line break stays white space.
_SWALLOWED = re.compile(
    r"\f(?=rac|loor)|\r(?=ight|floor|ceil|vert|brace|ound)|\x08(?=egin|eta|ig|mod)|\v(?=ert)"
    r"|\t(?=an|imes|heta|ext|frac|au|o\b)|\n(?=eq?(?![a-z^]))|\a(?=rc|bs|lpha)"
)
_CONTROL_LETTERS = dict(zip("\f\r\b\v\t\n\a", "frbvtna", strict=True))
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿˣ", "0123456789+-()nx")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_SYMBOLS = str.maketrans(
    {
        **dict.fromkeys("−–—‐", "-"),
        **dict.fromkeys("×·⋅∙∗", "*"),
        **dict.fromkeys("÷⁄∕", "/"),
        **dict.fromkeys("≤⩽", "<="),
        **dict.fromkeys("≥⩾", ">="),
        **dict.fromkeys("′’", "'"),
        **dict.fromkeys("`$\u200b\u200c\u200d\u200e\u200f\ufeff", ""),
        **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
        "٫": ".", "،": ",", "″": "''", "∣": "|", "…": "...", "≠": r"\ne ", "∞": r"\infty ",
        "π": r"\pi ", "θ": r"\theta ", "α": r"\alpha ", "β": r"\beta ", "∘": r"\circ ",
        "√": r"\sqrt ", "∛": r"\sqrt[3]", "∜": r"\sqrt[4]", "∫": r"\int ", "∑": r"\sum ",
        "⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ", "⌉": r"\rceil ", "±": r"\pm ",
        "½": r"\frac{1}{2}", "⅓": r"\frac{1}{3}", "¼": r"\frac{1}{4}", "¾": r"\frac{3}{4}",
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
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿˣ]+", lambda m: f"^{{{m[0].translate(_SUPERSCRIPTS)}}}", text)
    text = re.sub("[₀-₉]+", lambda m: f"_{{{m[0].translate(_SUBSCRIPTS)}}}", text)
    return unicodedata.normalize("NFKC", text.translate(_SYMBOLS))


def inline_cases(text: str) -> str:
    """The text with each `cases` environment rewritten as a piecewise block."""
    return _CASES.sub(_piecewise, text)


def restore_commands(text: str) -> str:
    """The text with the commands that JSON decoding turned into control characters put back."""
    return _SWALLOWED.sub(lambda m: "\\" + _CONTROL_LETTERS[m[0]], text)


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
