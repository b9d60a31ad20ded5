"""Writes syntax back as mathtext, so that the panel shows how each expression was understood."""

from lark import Token, Tree

from mathflow_models.plotting.grammar import Syntax, branches
from mathflow_models.plotting.tokens import GREEK

_OPERATORS = {"TIMES": r"\cdot ", "OVER": "/"}
_COMPARISONS = {"<=": r"\leq ", ">=": r"\geq ", "!=": r"\neq "}
_FENCES = {"abs": ("|", "|"), "floor": (r"\lfloor ", r"\rfloor "), "ceil": (r"\lceil ", r"\rceil ")}
_TEMPLATES = {
    "fraction": r"\dfrac{{{}}}{{{}}}",
    "factorial": "{}!",
    "degrees": r"{{{}}}^{{\circ}}",
    "percent": r"{}\%",
}


def typeset(tree: Syntax) -> list[str]:
    """The tree as pieces of mathtext. A line may break between any two."""
    if tree.data == "cases":
        pieces = [_whole(branch) + "," for branch in branches(tree)]
        pieces[0] = r"\{" + pieces[0]
        pieces[-1] = pieces[-1].removesuffix(",") + r"\}"
        return pieces
    if tree.data in ("relation", "sum", "term"):
        return _chain(tree)
    return [_whole(tree)]


def _chain(tree: Syntax) -> list[str]:
    """Operands with their symbols. A piece starts at each sign and at each restriction."""
    pieces: list[str] = []
    symbol = ""
    follows_division = False
    for child in tree.children:
        if isinstance(child, Token):
            symbol = _OPERATORS.get(child.type) or _COMPARISONS.get(child, child)
            continue
        # Braces group without showing, so what they grouped gets brackets.
        grouped = tree.data != "relation" and child.data in ("sum", tree.data)
        first, *rest = [_bracket(_whole(child))] if grouped else typeset(child)
        if not pieces:
            pieces.append(first)
        elif symbol in ("+", "-"):
            # The empty group gives the sign the spacing of an operator.
            pieces.append("{}" + symbol + first)
        elif child.data == "cases":
            if symbol:
                pieces[-1] += symbol + "{}"
            pieces.append(first)
        elif not symbol and (follows_division or first[0] in "0123456789."):
            # 1/2x is read as (1/2)x, and must not look like 1/(2x).
            pieces[-1] += r"\cdot " + first
        else:
            pieces[-1] += symbol + first
        pieces += rest
        follows_division = symbol == "/" and child.data != "cases"
        symbol = ""
    return pieces


def _name(name: str) -> str:
    stem, _, subscript = name.partition("_")
    stem = f"\\{stem} " if stem in GREEK else rf"\mathit{{{stem}}}"
    return f"{{{stem}_{{{subscript}}}}}" if subscript else stem


def _inner(tree: Syntax) -> str:
    """The text of a part whose position already groups it."""
    bracketed = tree.data == "round_brackets" and len(tree.children) == 1
    return _whole(branches(tree)[0] if bracketed else tree)


def _operand(tree: Syntax) -> str:
    loose = tree.data in ("sum", "term", "sign", "raised", "fraction")
    return _bracket(_whole(tree)) if loose else _whole(tree)


def _bracket(text: str, left: str = "(", right: str = ")") -> str:
    # Stretchy brackets also shrink, and around a lone x they become hard to recognise.
    return rf"\left{left}{text}\right{right}" if "frac" in text else f"{{{left}{text}{right}}}"


def _whole(tree: Syntax) -> str:
    """The tree as one piece of mathtext."""
    parts = branches(tree)
    first = str(tree.children[0]) if isinstance(tree.children[0], Token) else ""
    match tree.data:
        case "relation" | "sum" | "term" | "cases":
            return "".join(typeset(tree))
        case "number":
            mantissa, _, exponent = first.lower().partition("e")
            return _bracket(rf"{mantissa}\times10^{{{exponent}}}") if exponent else first
        case "name":
            return _name(first)
        case "sign":
            text = _whole(parts[0])
            return f"{{{first}}}{_bracket(text) if parts[0].data == 'sum' else text}"
        case "raised":
            return f"{{{_operand(parts[0])}}}^{{{_small(parts[1])}}}"
        case "root":
            index = f"[{_small(parts[0])}]" if len(parts) == 2 else ""
            return rf"\sqrt{index}{{{_inner(parts[-1])}}}"
        case "round_brackets":
            return _bracket(",".join(map(_whole, parts)))
        case "list":
            return rf"\left[{','.join(map(_whole, parts))}\right]"
        case "range":
            return rf"\left[{','.join(map(_whole, parts[:-1]))},\ldots,{_whole(parts[-1])}\right]"
        case "abs" | "floor" | "ceil":
            return _bracket(_whole(parts[0]), *_FENCES[tree.data])
        case "branch":
            return ":".join(map(_whole, parts))
        case "call":
            argument = parts[1]
            text = _whole(argument)
            return _head(parts[0]) + (text if argument.data == "round_brackets" else _bracket(text))
        case "derivative":
            order = f"^{len(first)}" if len(first) > 1 else ""
            return rf"\dfrac{{d{order}}}{{d{first[:1]}{order}}}{_whole(parts[0])}"
        case "series":
            low, high, body = _small(parts[0]), _small(parts[1]), _whole(parts[2])
            return f"{first}_{{{_name(str(tree.children[1]))}={low}}}^{{{high}}}{body}"
        case "integral":
            low, high, body = _small(parts[0]), _small(parts[1]), _whole(parts[2])
            return rf"\int_{{{low}}}^{{{high}}}{body}\,d{_name(str(tree.children[-1]))}"
    return _TEMPLATES[tree.data].format(*map(_whole, parts))


def _small(tree: Syntax) -> str:
    """The text of an exponent, an index or a limit."""
    return _inner(tree).replace(r"\dfrac", r"\frac")


def _head(head: Syntax) -> str:
    """A function's name, with its primes, base and exponent."""
    name, _, base, exponent = head.children
    is_built_in = len(str(name)) > 1 and "_" not in str(name) and name not in GREEK
    text = rf"\,\mathrm{{{name}}}" if is_built_in else _name(str(name))
    text += "'" * len(branches(head)[0].children)
    if isinstance(base, Tree):
        text = f"{{{text}}}_{{{_small(base)}}}"
    return f"{{{text}}}^{{{_small(exponent)}}}" if isinstance(exponent, Tree) else text
