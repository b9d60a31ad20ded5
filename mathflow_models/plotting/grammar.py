"""The grammar of Desmos-style LaTeX."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import TypeAlias

from lark import Lark, Token, Tree, UnexpectedToken

from mathflow_models.plotting.limits import PlotError

Syntax: TypeAlias = Tree[Token]

MAX_DEPTH = 80

# Where the grammar allows two readings, the parser shifts. That makes the argument of a function
# without brackets as long as it can be: \sin 2x\cos x is sin(2x) cos(x).
_GRAMMAR = r"""
row: relation (_COMMA relation)*
relation: sum (COMPARE sum)*

?sum: term (SIGN term)*
?term: signed (TIMES signed | OVER signed | factor)*
?signed: factor | SIGN signed -> sign
?factor: power{atom} | bare_call | cases
    | DERIVATIVE term -> derivative
    | SERIES _BELOW _OPEN_BRACE NAME COMPARE sum _CLOSE _POWER script term -> series
    | _INTEGRAL _BELOW script _POWER script sum DIFFERENTIAL -> integral

?power{base}: postfix{base} | postfix{base} _POWER exponent -> raised
?postfix{base}: base
    | postfix{base} _BANG -> factorial
    | postfix{base} _DEGREE -> degrees
    | postfix{base} _PERCENT -> percent
?exponent: power{atom} | bare_call | SIGN exponent -> sign

?atom: plain | group | list | head group -> call
?plain: number | name
    | _FRACTION part part -> fraction
    | _ROOT [_OPEN_SQUARE sum _CLOSE] radicand -> root
    | _OPEN_BAR sum _CLOSE -> abs
    | _OPEN_FLOOR sum _CLOSE -> floor
    | _OPEN_CEIL sum _CLOSE -> ceil
    | _OPEN_INNER sum _CLOSE -> round_brackets
?group: _OPEN_ROUND sum (_COMMA sum)* _CLOSE -> round_brackets | _OPEN_BRACE sum _CLOSE
?part: number | name | group
?radicand: plain | group | head group -> call
?script: part | SIGN script -> sign
number: NUMBER
name: NAME

head: FUNCTION primes [_BELOW script] [_POWER script]
primes: PRIME*
bare_call: head argument -> call
?argument: run | bare_call | list | SIGN run -> sign
?run: power{plain}+ -> term

list: _OPEN_SQUARE sum (_COMMA sum)* _CLOSE
    | _OPEN_SQUARE sum (_COMMA sum)* _COMMA? DOTS _COMMA? sum _CLOSE -> range
cases: _OPEN_CASES branch (_COMMA branch)* _CLOSE
branch: relation [_COLON sum]

%declare NUMBER NAME FUNCTION COMPARE SIGN TIMES OVER PRIME DOTS DERIVATIVE SERIES DIFFERENTIAL
%declare _COMMA _COLON _POWER _BELOW _BANG _DEGREE _PERCENT _FRACTION _ROOT _INTEGRAL _CLOSE
%declare _OPEN_ROUND _OPEN_INNER _OPEN_BRACE _OPEN_SQUARE _OPEN_CASES
%declare _OPEN_BAR _OPEN_FLOOR _OPEN_CEIL
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="row", parser="lalr")


def parse(tokens: Sequence[Token], functions: Collection[str] = ()) -> Syntax:
    """The syntax tree of one expression. `functions` tells f(x), a call, from a(x), a product."""
    tagged = [
        Token("FUNCTION", str(token)) if token.type == "NAME" and token in functions else token
        for token in tokens
    ]
    parser = _parser().parse_interactive()
    try:
        for token in tagged:
            parser.feed_token(token)
        tree: Syntax = parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedToken as error:
        raise PlotError(_explain(tagged, error.token)) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise PlotError("The expression is nested too deeply.")
    return tree


def branches(tree: Syntax) -> list[Syntax]:
    """The children that are trees, without tokens and absent options."""
    return [child for child in tree.children if isinstance(child, Tree)]


def signature(tokens: Sequence[Token]) -> tuple[str, tuple[str, ...]] | None:
    """The name and parameters, if the expression starts like `f(x,y)=`."""
    head = re.match(r"n\(n(,n)*\)=", "".join(map(_outline, tokens)))
    if not head:
        return None
    inside_brackets = tokens[2 : head.end() - 2]
    return str(tokens[0]), tuple(str(token) for token in inside_brackets if token.type == "NAME")


def _outline(token: Token) -> str:
    """One character for a token, so that a pattern can be matched against a list of them."""
    if token.type == "NAME":
        return "n"
    return str(token) if token in ("(", ")", ",", "=") else "?"


def _explain(tokens: Sequence[Token], found: Token) -> str:
    """What to tell the model about a token that the grammar did not expect."""
    index = next((i for i, token in enumerate(tokens) if token is found), len(tokens))
    if index == 0:
        return f"The expression cannot start with '{found}'." if tokens else "It is empty."
    before = tokens[index - 1]
    if found.type == "PRIME":
        return r"A prime needs a defined function: give f(x)=... and then f'(x), or \frac{d}{dx}."
    if before.type == "FUNCTION":
        return f"{before} is a function and needs an argument, as in {before}(x)."
    if before.type == "_INTEGRAL":
        return r"An integral needs both limits, as in \int_{0}^{x}t^2dt."
    if before.type == "SERIES":
        return rf"{before} needs both limits, as in {before}_{{n=1}}^{{5}}n."
    if index == len(tokens):
        return f"The expression is incomplete after '{before}'."
    if found.type == "COMPARE" and before.type != "COMPARE":
        return rf"Unexpected '{found}' after '{before}'. A restriction is written \{{x>0\}}."
    return f"Unexpected '{found}' after '{before}'."
