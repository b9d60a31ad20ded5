"""Find the runs of mathematics in plain text, and parse them. Nothing is evaluated as code."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from lm_eval_tasks.facts import names
from lm_eval_tasks.facts.algebra import Quotient, UnreadableExpression, square_root
from lm_eval_tasks.facts.equations import is_quantity, spell_quotient
from lm_eval_tasks.facts.names import ANGLE, END, POINT, START

MAX_TOKENS = 80

MEASURE = rf"(?:area|perimeter|height|sector|arclength|arc|slope)\((?:{POINT}){{2,8}}\)"
NAMED = r"(?:radius|diameter|circumference|area|perimeter|height|slope|mean|median|mode|total)"
QUANTITY = rf"(?:{ANGLE}|{START}(?:{MEASURE}|{NAMED}{END}|(?:{POINT}){{1,2}}{END}))"

# Two small letters are a product, as in kx, unless they are a word or a unit.
_WORDS = "am|an|as|at|be|by|cm|do|ft|go|he|ie|if|in|is|it|km|me|mm|my|no|of|on|or|so|to|up|us|we"
_TOKEN = re.compile(
    r"(?P<number>\d+(?:\.\d+)?|(?<![\w.)])\.\d+)"
    rf"|(?P<quantity>{QUANTITY})"
    r"|(?P<function>(?<![a-z]{2})(?:sin|cos|tan)(?![a-z]{2})|√)"
    rf"|(?P<variables>(?:(?!(?:{_WORDS}){END})[a-z]{{1,2}}(?![A-Za-z])|[a-z](?=sin|cos|tan)|[α-ω])"
    r"[₀-₉]?)"
    r"|(?P<operator>[-+·/^=()°%²³⁴⁵⁶⁷⁸|])"
    r"|(?P<other>[A-Za-z]+|[^ ])"
)
_POWERS = {sign: power for power, sign in enumerate("²³⁴⁵⁶⁷⁸", 2)}


class Token(NamedTuple):
    """A number, a name or a sign. Its `kind` says which, as the groups of `_TOKEN` do."""

    kind: str
    text: str


def runs(text: str) -> Iterator[list[Token]]:
    """The unbroken stretches of mathematics, such as `AB = AC = 5`."""
    run: list[Token] = []
    end = 0
    for match in _TOKEN.finditer(text):
        token = Token(match.lastgroup or "other", match[0])
        spaced = match.start() > end
        end = match.end()
        if token.kind == "other" or (run and spaced and _starts_anew(run, token, text, end)):
            if run:
                yield run
            run = []
        if token.kind == "variables":
            run += [Token("variable", name) for name in re.findall(".[₀-₉]?", token.text)]
        elif token.kind != "other":
            run.append(token)
    if run:
        yield run


def _starts_anew(run: Sequence[Token], token: Token, text: str, end: int) -> bool:
    """Whether a space separates two statements, as in `AB = 5 CD = 6`, and not two factors."""
    last = run[-1]
    if last.kind == "function" or last.text in "-+·/^=(|":
        return False
    if token.kind == "operator":
        return token.text == "(" and last.text != ")"
    if token.kind == "number" or last.text == "°" or last.kind == token.kind == "quantity":
        return True
    if token.text == "a" and re.match(" [a-z]{2}", text[end : end + 3]):
        return True
    whole_side = last.kind != "operator" and len(run) > 1 and run[-2].text == "="
    return whole_side and token.kind != "function" and text[end : end + 2].lstrip()[:1] == "="


def parse_tokens(tokens: Sequence[Token]) -> Quotient:
    """The value of some tokens that are one expression."""
    if len(tokens) > MAX_TOKENS:
        raise UnreadableExpression("too long")
    parser = _Parser(tokens)
    value = parser.sum()
    if parser.next.kind != "end":
        raise UnreadableExpression(f"unexpected {parser.next.text}")
    return value


@lru_cache(maxsize=4096)
def parse(expression: str) -> Quotient:
    """The value of a text that is one expression in plain notation, and nothing else."""
    tokens = [token for run in runs(expression) for token in run]
    if "".join(token.text for token in tokens) != expression.replace(" ", ""):
        raise UnreadableExpression(f"{expression!r} is not an expression")
    return parse_tokens(tokens)


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._ahead = [Token("end", "end"), *reversed(tokens)]

    @property
    def next(self) -> Token:
        return self._ahead[-1]

    def _take(self, *texts: str) -> str | None:
        return self._ahead.pop().text if self.next.text in texts else None

    def sum(self) -> Quotient:
        value = self._product()
        while sign := self._take("+", "-"):
            value = value + self._product() if sign == "+" else value - self._product()
        return value

    def _product(self) -> Quotient:
        value = self._signed()
        while True:
            if self._take("/"):
                value /= self._signed()
            elif self._take("·"):
                value *= self._signed()
            elif self.next.kind in ("quantity", "variable", "function") or self.next.text == "(":
                value *= self._power()
            else:
                return value

    def _signed(self) -> Quotient:
        sign = self._take("+", "-")
        value = self._power()
        return -value if sign == "-" else value

    def _power(self) -> Quotient:
        value = self._atom()
        while sign := self._take("°", "%", "^", *_POWERS):
            if sign == "%":
                value /= Quotient.number(100)
            elif sign in _POWERS:
                value **= _POWERS[sign]
            elif sign == "^":
                exponent = self._atom().rational
                if exponent is None or exponent.denominator != 1:
                    raise UnreadableExpression("not a whole power")
                value **= int(exponent)
        return value

    def _atom(self) -> Quotient:
        kind, text = self.next
        if kind == "end":
            raise UnreadableExpression("unfinished")
        self._ahead.pop()
        if kind == "number" and len(text) <= 30:
            return Quotient.number(Fraction(text))
        if kind == "quantity":
            return Quotient.symbol(_quantity(text))
        if kind == "variable":
            return Quotient.symbol(text)
        if kind == "function":
            return _apply(text, self._atom())
        if text in "(|":
            value = self.sum()
            if self._take(")" if text == "(" else "|"):
                return value if text == "(" else _apply("|", value)
        raise UnreadableExpression(f"unexpected {text}")


def _quantity(text: str) -> str:
    if text.startswith("∠"):
        return names.angle(text)
    measure, bracket, name = text.partition("(")
    if not bracket:
        return names.segment(text)
    if measure in ("arc", "arclength", "sector"):
        return f"{measure}({names.angle(name)[1:]})"
    return f"{measure}({names.polygon(name)})"


_SINES = {0: "0", 30: "1/2", 45: "√2/2", 60: "√3/2", 90: "1"}


def _apply(function: str, argument: Quotient) -> Quotient:
    """The exact value where there is one, or else a symbol that stands for it."""
    number = argument.rational
    text = spell_quotient(argument)
    if len(text) > 200:
        raise UnreadableExpression("too long")
    if function == "√":
        return Quotient.symbol(f"√({text})") if number is None else square_root(number)
    if function == "|":
        if number is not None:
            return Quotient.number(abs(number))
        is_length = argument.symbols == {text} and is_quantity(text)
        return argument if is_length else Quotient.symbol(f"|{text}|")
    if number is not None and number.denominator == 1 and int(number) in _SINES:
        sine, cosine = parse(_SINES[int(number)]), parse(_SINES[90 - int(number)])
        if function == "tan":
            return sine / cosine
        return sine if function == "sin" else cosine
    if re.fullmatch(POINT, text):
        text = f"∠{text}"
    return Quotient.symbol(f"{function}({text})")
