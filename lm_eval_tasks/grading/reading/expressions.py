"""Parse school mathematics into a tree.

The grammar is small on purpose: it reads ordinary answers in microseconds and with bounded work, so
their verdicts need no timer. Whatever it cannot read is left to `symbolic`.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from lm_eval_tasks.grading.language import FUNCTIONS, has_words

_MAX_DEPTH = 30
POINT = r"[A-Z](?:'+|_?\d(?!\d)|_\{\d\})?"
# Capitals side by side name a segment or a figure, and are never a product.
_FIGURE = rf"m?[∠△⌒⊙] ?(?:{POINT}(?: ?{POINT}){{0,3}}|\d+|[α-ω])|{POINT}(?: ?{POINT})+"
_LETTER = (
    r"(?:\\(?:vec|bar) ?(?:\{[A-Za-z ]+\}|[a-z])|[A-Za-zα-ωΔ])'*(?: ?_ ?(?:\{[^{}]*\}|\d+|\w))?"
)
_NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?|\.\d+"
_TOKEN = re.compile(
    r" *(?:(?P<recurring>\d*\.\d*(?:\\(?:overline|bar) ?(?:\{\d+\}|\d)"
    r"|\\dot ?\{?\d\}?(?:\d*\\dot ?\{?\d\}?)?))"
    r"|(?P<mixed>\d+(?: ?\\frac ?(?:\{ ?\d+ ?\}|\d) ?(?:\{ ?\d+ ?\}|\d)| \d+/\d+(?![\d.])))"
    r"|(?P<based>(?:\d{1,60}|\(\d{1,60}\))_(?:[2-9](?!\d)|\{\(?(?:[2-9]|1[0-6])\)?\}))"
    rf"|(?P<number>{_NUMBER})"
    rf"|\\?(?P<function>{'|'.join(FUNCTIONS)})"
    rf"|(?P<name>{_FIGURE}|[a-z]\d(?![\d.])|{_LETTER})"
    r"|(?P<mark>\\[a-z]+|\S))"
)
_BRACKETS = {"(": ")", "[": "]", "{": "}", "|": "|", "⌊": "⌋", "⌈": "⌉"}
_BRACKET_FUNCTIONS = {"|": "abs", "⌊": "floor", "⌈": "ceil"}
_SERIES = {r"\sum": "sum", r"\prod": "product"}
_INDEX = re.compile(r" ?_ ?\{ ?([a-z]) ?=")
_CONSTANTS = ("π", "e", "i", "∞")


@dataclass(frozen=True, slots=True)
class Operation:
    """An operator or a function, such as `+` or `sin`, with what it is applied to."""

    name: str
    operands: tuple["Expression", ...]


#: A number, the name of a variable or constant, or an operation on those.
Expression = Fraction | str | Operation


class _UnreadableError(Exception):
    pass


@lru_cache(maxsize=8192)
def parse(text: str) -> Expression | None:
    """The tree of a flattened expression, or None if the grammar does not cover it."""
    if not text or has_words(text):
        return None
    try:
        return _Parser(text).whole()
    except (_UnreadableError, ZeroDivisionError):
        return None


def variables(expression: Expression | None) -> frozenset[str]:
    """The names in an expression, other than constants and the index of a series."""
    if isinstance(expression, Operation):
        used = frozenset().union(*map(variables, expression.operands))
        return used - {expression.operands[0]} if expression.name in _SERIES.values() else used
    if isinstance(expression, str) and expression not in _CONSTANTS:
        return frozenset([expression])
    return frozenset()


@lru_cache(maxsize=256)
def figure_name(name: str) -> str:
    """One spelling for `AB` and `BA`, for `∠ABC` and `∠CBA`, and for `x1` and `x_{1}`."""
    name = re.sub(r"[ {}]|^m(?=∠)", "", name)
    name = re.sub(r"(?<=[A-Za-z])(?=\d$)|(?<=[A-Z])(?=\d)", "_", name)
    sign = name[0] if name[0] in "∠△⌒" else ""
    points = re.findall(POINT, name)
    if sign + "".join(points) != name:
        return name
    ordered = sorted(points) if sign == "△" else min(points, points[::-1])
    return sign + "".join(ordered)


def is_figure(expression: Expression | None) -> bool:
    """Whether an expression is the name of a segment, an angle or a figure."""
    return isinstance(expression, str) and bool(re.fullmatch(_FIGURE, expression))


def apply(name: str, *operands: Expression) -> Operation:
    """The operation of this name on some operands."""
    return Operation(name, operands)


def _joined(name: str, operands: list[Expression]) -> Expression:
    return operands[0] if len(operands) == 1 else apply(name, *operands)


def _token_at(text: str, position: int) -> tuple[str, str]:
    """The kind and the text of the next token."""
    token = _TOKEN.match(text, position)
    if not token or not token.lastgroup:
        return "end", ""
    return token.lastgroup, token[token.lastgroup]


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.position = 0
        self.depth = 0
        self.inside_bars = False
        self.kind, self.token = _token_at(self.text, 0)

    def whole(self) -> Expression:
        expression = self.sum()
        if self.position < len(self.text):
            raise _UnreadableError
        return expression

    def skip(self, token: str) -> None:
        self.position = self.text.index(token, self.position) + len(token)
        self.kind, self.token = _token_at(self.text, self.position)

    def accept(self, *marks: str) -> str | None:
        token = self.token
        if token not in marks:
            return None
        self.skip(token)
        return token

    def sum(self) -> Expression:
        terms = [self.product()]
        while self.token in ("+", "-"):
            terms.append(self.product())
        return _joined("+", terms)

    def product(self) -> Expression:
        factors = [self.signed()]
        while True:
            if self.accept("*"):
                factors.append(self.signed())
            elif self.accept("/"):
                factors.append(apply("reciprocal", self.signed()))
            elif self.factor_follows():
                factors.append(self.power())
            else:
                return _joined("*", factors)

    def factor_follows(self) -> bool:
        kind, token = self.kind, self.token
        if kind == "mark":
            opens = token in _BRACKETS and not (token == "|" and self.inside_bars)
            return opens or token in ("√", r"\frac", r"\binom", *_SERIES)
        # Two numbers side by side are a list or a fault, never a product.
        if kind == "number":
            return self.text[self.position - 1] in ")}"
        return kind in ("name", "function")

    def signed(self) -> Expression:
        negative = False
        while sign := self.accept("+", "-"):
            if sign == "-":
                negative = not negative
        return apply("negate", self.power()) if negative else self.power()

    def power(self) -> Expression:
        self.descend()
        base = self.atom()
        if self.accept("!"):
            base = apply("factorial", base)
        if self.accept("^"):
            base = apply("^", base, self.signed())
        if self.accept("°"):
            base = apply("*", base, "π", Fraction(1, 180))
        elif self.accept("%"):
            base = apply("*", base, Fraction(1, 100))
        self.depth -= 1
        return base

    def descend(self) -> None:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise _UnreadableError

    def atom(self) -> Expression:
        kind, token = self.kind, self.token
        self.skip(token)
        if kind == "number":
            return Fraction(int(token)) if token.isdecimal() else Fraction(token.replace(",", ""))
        if kind == "based":
            return _in_base(token)
        if kind == "mixed":
            return _mixed_number(token)
        if kind == "recurring":
            return _recurring_decimal(token)
        if kind == "name" or token == "∞":
            return self.name(token)
        if kind == "function":
            return self.function(token)
        if token in _BRACKETS:
            return self.bracketed(token)
        if token == r"\frac":
            return apply("*", self.argument(), apply("reciprocal", self.argument()))
        if token == r"\binom":
            return apply("binomial", self.argument(), self.argument())
        if token in _SERIES:
            return self.series(_SERIES[token])
        if token == "√":
            self.descend()
            degree = self.bracketed("[") if self.accept("[") else Fraction(2)
            radicand = self.signed() if self.token == "-" else self.atom()
            self.depth -= 1
            return apply("^", radicand, apply("reciprocal", degree))
        raise _UnreadableError

    def series(self, name: str) -> Expression:
        """A finite sum or product, as its index, its first and last values, and its term."""
        start = _INDEX.match(self.text, self.position)
        if not start:
            raise _UnreadableError
        self.skip(start[0])
        first = self.bracketed("{")
        if not self.accept("^"):
            raise _UnreadableError
        last = self.argument()
        if "∞" in repr(last):
            raise _UnreadableError
        return apply(name, start[1], first, last, self.product())

    def name(self, token: str) -> Expression:
        name = figure_name(token)
        if name[0] in "fg" and self.text.startswith("(", self.position):
            # Read as a product, f(x + 1) would equal f(x) + f(1).
            start = self.position
            self.atom()
            written = self.text[start : self.position].replace(" ", "")
            return name + re.sub(r"\\frac\{(\w+)\}\{(\w+)\}", r"\1/\2", written)
        return name

    def bracketed(self, opening: str) -> Expression:
        outer = self.inside_bars
        self.inside_bars = opening == "|"
        inner = self.sum()
        self.inside_bars = outer
        if not self.accept(_BRACKETS[opening]):
            raise _UnreadableError
        return apply(_BRACKET_FUNCTIONS[opening], inner) if opening in _BRACKET_FUNCTIONS else inner

    def argument(self) -> Expression:
        r"""A TeX argument: a group or one character, so that `\frac34` is three quarters."""
        token = self.token
        if token[:1].isdecimal():
            self.skip(token[0])
            return Fraction(token[0])
        if re.fullmatch(r"[a-z]\d", token):
            self.skip(token[0])
            return token[0]
        self.descend()
        argument = self.atom()
        self.depth -= 1
        return argument

    def function(self, name: str) -> Expression:
        base = self.argument() if name == "log" and self.accept("_") else None
        exponent = None
        if self.accept("^"):
            exponent = self.argument()
        if self.token in ("(", "{"):
            argument = self.argument()
        else:
            factors = [self.signed()]
            while self.kind == "name":
                factors.append(self.power())
            argument = _joined("*", factors)
        if exponent == apply("negate", Fraction(1)) and name in ("sin", "cos", "tan"):
            return apply("arc" + name, argument)
        value = apply(name, argument)
        if base is not None:
            value = apply("*", apply("ln", argument), apply("reciprocal", apply("ln", base)))
        return value if exponent is None else apply("^", value, exponent)


def _in_base(token: str) -> Fraction:
    digits, base = re.findall(r"\d+", token)
    if int(max(digits)) >= int(base):
        raise _UnreadableError
    return Fraction(int(digits, int(base)))


def _mixed_number(token: str) -> Fraction:
    pattern = r"\{ ?(\d+) ?\}|(\d)" if "frac" in token else r"(\d+)()"
    whole, rest = re.split(r" ?\\frac| ", token, maxsplit=1)
    numerator, denominator = (int(a or b) for a, b in re.findall(pattern, rest))
    part = Fraction(numerator, denominator)
    # Before an improper fraction in LaTeX, the whole number is a factor.
    is_a_product = part >= 1 and "frac" in token
    return int(whole) * part if is_a_product else int(whole) + part


def _recurring_decimal(token: str) -> Fraction:
    fixed, _, repeated = token.partition("\\")
    period = re.sub(r"\D", "", repeated)
    places = len(fixed.partition(".")[2])
    return Fraction(f"0{fixed}0") + Fraction(int(period), (10 ** len(period) - 1) * 10**places)
