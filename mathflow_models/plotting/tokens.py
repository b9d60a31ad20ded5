"""Splits an expression into the grammar's tokens.

Everything that depends on context is settled here (which bar opens, which brace is a condition,
which `d` is a differential), so that the grammar itself can be LALR and parse in linear time.
"""

import re
from dataclasses import dataclass

from lark import Token

from mathflow_models.errors import suggestion
from mathflow_models.plotting.functions import FUNCTION_NAMES
from mathflow_models.plotting.limits import MAX_CHARACTERS, MAX_NESTING, PlotError
from mathflow_models.plotting.spelling import normalise
from mathflow_models.text import commands_for

GREEK = frozenset(
    {"pi", "tau", "theta", "alpha", "beta", "gamma", "delta", "lambda", "mu", "sigma", "phi"}
    | {"omega", "rho", "epsilon", "infty"}
)
_COMPARISONS = {
    "=": "=", "==": "=",
    **dict.fromkeys(("<", *commands_for("<")), "<"),
    **dict.fromkeys((">", *commands_for(">")), ">"),
    **dict.fromkeys(("<=", *commands_for("≤")), "<="),
    **dict.fromkeys((">=", *commands_for("≥")), ">="),
    **dict.fromkeys(commands_for("≠"), "!="),
}  # fmt: skip
_MARKS = {
    "+": "SIGN", "-": "SIGN", "^": "_POWER", "_": "_BELOW", ",": "_COMMA", ":": "_COLON",
    "!": "_BANG", r"\sqrt": "_ROOT", r"\int": "_INTEGRAL", r"\sum": "SERIES", r"\prod": "SERIES",
    r"\%": "_PERCENT", "%": "_PERCENT",
    **dict.fromkeys(("/", *commands_for("/")), "OVER"),
    **dict.fromkeys(("'", *commands_for("'")), "PRIME"),
    **dict.fromkeys(("*", *commands_for("*")), "TIMES"),
    **dict.fromkeys(commands_for(r"\frac"), "_FRACTION"),
    **dict.fromkeys(("...", *commands_for("...")), "DOTS"),
}  # fmt: skip
_OPENERS = {
    "(": "ROUND", "[": "SQUARE", "{": "BRACE", r"\{": "BRACE", r"\lbrace": "BRACE",
    r"\lfloor": "FLOOR", r"\lceil": "CEIL", r"\lvert": "BAR",
}  # fmt: skip
_CLOSERS = {
    ")": "ROUND", "]": "SQUARE", "}": "BRACE", r"\}": "BRACE", r"\rbrace": "BRACE",
    r"\rfloor": "FLOOR", r"\rceil": "CEIL", r"\rvert": "BAR",
}  # fmt: skip
_ADVICE = {
    r"\lim": "Limits are not supported. Plot the function and zoom in on the point.",
    r"\circ": r"Write a composition as f(g(x)), not with \circ.",
    r"\pm": r"\pm is not supported. Use two expressions, or multiply by the list [-1,1].",
    r"\in": r"\in is not supported. Write a restriction such as \{0<x<1\}.",
    r"\binom": "Write a binomial coefficient as nCr(n,k).",
    r"\begin": r"Write a piecewise function as \{x<0:-x,x^2\}.",
    r"\text": "Remove the words and give only the formula.",
    ";": "Put each formula in its own expression.",
    **dict.fromkeys((r"\sim", "~"), "Regressions are not supported."),
}
_WORDS = sorted({*FUNCTION_NAMES, "sqrt", "pi", "theta"}, key=lambda word: (-len(word), word))
_COMMANDS = {*_COMPARISONS, *_MARKS, *_OPENERS, *_CLOSERS} | {
    f"\\{name}" for name in (*FUNCTION_NAMES, *GREEK)
}
_LEXEME = re.compile(
    r"""
    (?P<space>\s+|\\[,;:!\s()\[\]]|\\(?:q?quad|displaystyle|limits|[bB]igg?[lr]?)(?![a-z]))
    |(?P<derivative>\\[dt]?frac\s*\{\s*d\s*(?:\^\{?(?P<order>\d)\}?)?\s*\}\s*
        \{\s*d\s*(?P<by>[a-z])\s*(?(order)\^\{?(?P=order)\}?)\s*\}|d/d(?P<slash_by>[a-z]))
    |(?P<degree>°|\^\s*\\circ|\^\s*\{\s*\\circ\s*\}|\\degree)
    |(?P<side>\\(?:left|right))(?![a-z])\s*(?P<bar>\||\\[lr]?vert)?
    |(?P<number>(?:\d+(?:\.(?!\.\.)\d*)?|\.\d+)(?:[eE][+-]?\d+(?![\d.]))?)
    |(?P<logarithm>log(?P<base>2|10)(?=\())
    |(?P<word>"""
    + "|".join(_WORDS)
    + r""")
    |\\[A-Za-z]+|\\.|<=|>=|==|\.\.\.|.
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_SUBSCRIPT = re.compile(r"_\s*(?:\{\s*([A-Za-z0-9]+)\s*\}|([0-9]+|[A-Za-z]))")
_VARIABLE = re.compile(r"\s*(?:\\?(theta)|([A-Za-z]))")
_ENDS_OPERAND = ("NUMBER", "NAME", "_BANG", "_DEGREE", "_PERCENT", "DIFFERENTIAL", "_CLOSE")


def tokenise(latex: str) -> list[Token]:
    """The tokens of one expression, with every bracket matched."""
    if len(latex) > MAX_CHARACTERS:
        raise PlotError(f"The expression is longer than {MAX_CHARACTERS} characters.")
    text = normalise(latex)
    if not text:
        raise PlotError("The expression is empty.")
    try:
        return _Scanner(text, eager_bars=False).scan()
    except _BarError:
        # In |x-2|x|| the second bar opens, although it follows an operand.
        return _Scanner(text, eager_bars=True).scan()


class _BarError(PlotError):
    def __init__(self) -> None:
        super().__init__("The absolute value bars do not pair up. Write abs(...) instead.")


@dataclass
class _Bracket:
    kind: str
    token: Token
    may_be_condition: bool


class _Scanner:
    """One pass over an expression. With `eager_bars`, a bar opens wherever it can."""

    def __init__(self, text: str, eager_bars: bool) -> None:
        self.text = text
        self.eager_bars = eager_bars
        self.position = 0
        self.tokens: list[Token] = []
        self.open: list[_Bracket] = []
        self.open_integrals = 0

    def scan(self) -> list[Token]:
        while match := _LEXEME.match(self.text, self.position):
            self.position = match.end()
            self._read(match)
        if self.open:
            if self.open[-1].kind == "BAR":
                raise _BarError
            raise PlotError(f"'{self.open[-1].token}' is never closed. Add its closing bracket.")
        if self.open_integrals:
            raise PlotError(r"End the integral with its differential, as in \int_{0}^{1}t^2dt.")
        return self.tokens

    def _emit(self, kind: str, text: str) -> None:
        self.tokens.append(Token(kind, text))

    def _last(self, back: int = 1) -> str:
        """The type of a token that was emitted, counted from the end; empty before the first."""
        return self.tokens[-back].type if len(self.tokens) >= back else ""

    def _read(self, match: re.Match[str]) -> None:
        if match["space"]:
            return
        if match["derivative"]:
            letter = match["by"] or match["slash_by"]
            order = int(match["order"] or 1)
            self._emit("DERIVATIVE", letter * order)
        elif match["degree"]:
            self._emit("_DEGREE", "°")
        elif match["side"]:
            if match["bar"]:
                self._bar(closes=match["side"] == r"\right")
        elif match["number"]:
            self._number(match)
        elif match["logarithm"]:
            self._emit("FUNCTION", "log")
            self._emit("_BELOW", "_")
            self._emit("NUMBER", match["base"])
        else:
            self._symbol("\\" + match[0] if match["word"] else match[0])

    def _number(self, match: re.Match[str]) -> None:
        text = match[0]
        if self._last() == "_FRACTION" and text[0].isdigit():
            # \frac12 takes one digit for each part.
            text = text[0]
            self.position = match.start() + 1
        elif self._last() in ("NUMBER", "NAME") and self._is_glued_number():
            before = self.tokens[-1]
            raise PlotError(f"Put an operator such as * or ^ between {before} and {text}.")
        self._emit("NUMBER", text)

    def _is_glued_number(self) -> bool:
        """Whether a number here would be the 2 of `x2`, which could be a factor or a power."""
        follows_script = self._last(2) in ("_POWER", "_BELOW")
        in_fraction = "_FRACTION" in (self._last(2), self._last(3))
        return not (follows_script or in_fraction or self.tokens[-1] == "pi")

    def _symbol(self, text: str) -> None:
        name = text.removeprefix("\\")
        if text in _COMPARISONS:
            self._mark_condition()
            self._emit("COMPARE", _COMPARISONS[text])
        elif text == "!" and self.open and self.text.startswith("=", self.position):
            self.position += 1
            self._symbol(r"\ne")
        elif text in _MARKS:
            if text == ":":
                self._mark_condition()
            elif text == r"\int":
                self.open_integrals += 1
            self._emit(_MARKS[text], text)
        elif text in _OPENERS:
            self._open(_OPENERS[text], text)
        elif text in _CLOSERS:
            self._close(_CLOSERS[text], text)
        elif text in ("|", r"\vert", r"\mid"):
            self._bar(closes=self._bar_closes())
        elif name in FUNCTION_NAMES:
            self._emit("FUNCTION", name)
        elif name in GREEK or re.fullmatch("[A-Za-z]", text):
            self._name(name)
        elif text in _ADVICE:
            raise PlotError(_ADVICE[text])
        elif text[:-1] in _COMMANDS and len(text) > 3:
            # \pix and \sinx: a command that ran into the next letter.
            self.position -= 1
            self._symbol(text[:-1])
        elif text.startswith("\\") and name.isalpha():
            raise PlotError(f"Unknown command {text}.{suggestion(text, sorted(_COMMANDS), 0.8)}")
        else:
            raise PlotError(f"Unexpected character {text!r}. Give only the formula, in LaTeX.")

    def _name(self, name: str) -> None:
        variable = _VARIABLE.match(self.text, self.position)
        if name == "d" and self.open_integrals and variable:
            self.open_integrals -= 1
            self.position = variable.end()
            self._emit("DIFFERENTIAL", variable[1] or variable[2])
            return
        if subscript := _SUBSCRIPT.match(self.text, self.position):
            self.position = subscript.end()
            name += "_" + (subscript[1] or subscript[2])
        self._emit("NAME", name)

    def _bar(self, closes: bool) -> None:
        if closes:
            self._close("BAR", "|")
        else:
            self._open("BAR", "|")

    def _bar_closes(self) -> bool:
        if not self.open or self.open[-1].kind != "BAR":
            return False
        rest = self.text[self.position :]
        can_nest = rest.count("|") > sum(bracket.kind == "BAR" for bracket in self.open)
        if self.eager_bars and can_nest and re.match(r"\s*[\w(\\-]", rest):
            return False
        return self._last().startswith(_ENDS_OPERAND)

    def _mark_condition(self) -> None:
        """A comparison or a colon shows that the open brace begins a condition, and no group."""
        if self.open and self.open[-1].may_be_condition:
            self.open[-1].token.type = "_OPEN_CASES"

    def _open(self, kind: str, text: str) -> None:
        if len(self.open) >= MAX_NESTING:
            raise PlotError(f"Brackets are nested more than {MAX_NESTING} deep.")
        may_be_condition = kind == "BRACE" and self._last() != "_BELOW"
        in_argument = kind == "ROUND" and self._follows_bare_coefficient()
        self._emit("_OPEN_INNER" if in_argument else f"_OPEN_{kind}", text)
        self.open.append(_Bracket(kind, self.tokens[-1], may_be_condition))

    def _follows_bare_coefficient(self) -> bool:
        r"""True in \sin 2(x+1), where the bracket is still the argument; not in \sin x(x+1)."""
        back = 1
        while self._last(back) == "NUMBER" or (self._last(back) and self.tokens[-back] == "pi"):
            back += 1
        return back > 1 and self._last(back) == "FUNCTION"

    def _close(self, kind: str, text: str) -> None:
        innermost = self.open.pop() if self.open else None
        if innermost is None or innermost.kind != kind:
            if kind == "BAR" or (innermost and innermost.kind == "BAR"):
                raise _BarError
            if innermost:
                raise PlotError(f"'{innermost.token}' is closed by '{text}'. Match the brackets.")
            raise PlotError(f"'{text}' has no opening bracket.")
        self._emit("_CLOSE", text)
