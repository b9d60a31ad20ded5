"""Writes syntax back as mathtext, so that the panel shows how each expression was understood."""

from lark import Token, Tree

from mathflow_models.plotting.grammar import Syntax, branches
from mathflow_models.plotting.tokens import GREEK

_SYMBOLS = {"<=": r"\leq ", ">=": r"\geq ", "!=": r"\neq "}
_FENCES = {"abs": ("|", "|"), "floor": (r"\lfloor ", r"\rfloor "), "ceil": (r"\lceil ", r"\rceil ")}
_TEMPLATES = {
    "fraction": r"\dfrac{{{}}}{{{}}}",
    "factorial": "{}!",
    "degrees": r"{{{}}}^{{\circ}}",
    "percent": r"{}\%",
}


def typeset(relation: Syntax) -> list[str]:
    """Pieces of mathtext. A line may break between any two."""
    return _pieces(relation)


def _pieces(tree: Syntax) -> list[str]:
    if tree.data == "cases":
        first, *rest = [_whole(branch) + "," for branch in branches(tree)]
        *opening, last = r"\{" + first, *rest
        return [*opening, last[:-1] + r"\}"]
    if tree.data not in ("relation", "sum", "term"):
        return [_whole(tree)]
    pieces: list[str] = []
    symbol, divided = "", False
    for child in tree.children:
        if isinstance(child, Token):
            symbol = {"TIMES": r"\cdot ", "OVER": "/"}.get(child.type, _SYMBOLS.get(child, child))
            continue
        # Braces group without showing, so what they grouped gets brackets.
        grouped = tree.data != "relation" and child.data in ("sum", tree.data)
        first, *rest = [_bracket(_whole(child))] if grouped else _pieces(child)
        if (
            pieces
            and not symbol
            and child.data != "cases"
            and (divided or first[0] in "0123456789.")
        ):
            # 1/2x is read as (1/2)x, and must not look like 1/(2x).
            symbol = r"\cdot "
        if symbol in ("+", "-") or child.data == "cases" or not pieces:
            if symbol not in ("", "+", "-"):
                pieces[-1], symbol = pieces[-1] + symbol + "{}", ""
            pieces.append(("{}" + symbol if symbol else "") + first)
        else:
            pieces[-1] += symbol + first
        pieces += rest
        symbol, divided = "", symbol == "/"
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
    parts, first = (
        branches(tree),
        str(tree.children[0]) if isinstance(tree.children[0], Token) else "",
    )
    match tree.data:
        case "relation" | "sum" | "term" | "cases":
            return "".join(_pieces(tree))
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
    return _inner(tree).replace(r"\dfrac", r"\frac")


def _head(head: Syntax) -> str:
    name, _, base, exponent = head.children
    is_built_in = len(str(name)) > 1 and "_" not in str(name) and name not in GREEK
    text = rf"\,\mathrm{{{name}}}" if is_built_in else _name(str(name))
    text += "'" * len(branches(head)[0].children)
    if isinstance(base, Tree):
        text = f"{{{text}}}_{{{_small(base)}}}"
    return f"{{{text}}}^{{{_small(exponent)}}}" if isinstance(exponent, Tree) else text
