"""Reads the expressions of one call together, since any may use what another defines."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lark import Token, Tree

from mathflow_models.plotting.calculator import Calculator
from mathflow_models.plotting.formula import ZERO, Formula, X, Y
from mathflow_models.plotting.grammar import Syntax, branches, parse, signature
from mathflow_models.plotting.limits import DRAWING_WORK, MAX_CURVES, ROW_WORK, Budget, PlotError
from mathflow_models.plotting.meaning import (
    CONSTANTS,
    Definition,
    Definitions,
    Item,
    Point,
    Reader,
    Value,
    spread,
)
from mathflow_models.plotting.request import Window
from mathflow_models.plotting.shapes import Drafter, Shapes, require_defined
from mathflow_models.plotting.tokens import tokenise

_RESERVED = frozenset({"x", "y", *CONSTANTS})


@dataclass
class Row:
    """One expression: a line of the panel."""

    number: int
    latex: str
    tokens: list[Token] = field(default_factory=list)
    syntax: Syntax | None = None
    """A relation, with any restrictions folded into its last side."""
    defines: str = ""
    """The name that it defines, if any."""
    parameters: tuple[str, ...] = ()
    shapes: Shapes = field(default_factory=Shapes)
    error: str = ""
    warnings: list[str] = field(default_factory=list)


def read_rows(expressions: Sequence[str], window: Window) -> list[Row]:
    """A row for each expression, with its shapes or its error."""
    rows = [Row(number, latex) for number, latex in enumerate(expressions, 1)]
    definitions = _parse_rows(rows)
    budget = Budget(DRAWING_WORK)
    curves_left = MAX_CURVES
    for row in rows:
        if row.syntax is None or row.error:
            continue
        allowance = Budget(ROW_WORK, budget)
        reader = Reader(definitions, allowance)
        calculator = Calculator(allowance)
        drafter = Drafter(window, calculator)
        try:
            curves_left -= _draft(row, row.syntax, reader, drafter, curves_left)
        except PlotError as error:
            row.error = str(error)
            continue
        row.shapes = drafter.shapes
        row.warnings += dict.fromkeys(reader.warnings + drafter.warnings)
        if calculator.crowded:
            row.warnings.append("It has finer detail than this window can show. Zoom in.")
    return rows


def _parse_rows(rows: Sequence[Row]) -> Definitions:
    """Give each row its syntax or its error, and collect what the rows define."""
    for row in rows:
        try:
            row.tokens = tokenise(row.latex)
        except PlotError as error:
            row.error = str(error)
            row.tokens = _left_side(row.latex)
        if signature(row.tokens) == ("y", ("x",)):
            del row.tokens[1:4]  # y(x)=... is read as y=...
    owners = _assign_definitions(rows)
    functions = {name for name, row in owners.items() if row.parameters}
    definitions = Definitions(broken=set(owners))
    for row in rows:
        if row.error:
            continue
        try:
            row.syntax = _fold_conditions(parse(row.tokens, functions - set(row.parameters)))
        except PlotError as error:
            row.error = str(error)
            continue
        if row.defines:
            if len(row.syntax.children) != 3:
                row.error = "Use one = per definition."
                continue
            definitions.usable[row.defines] = Definition(row.parameters, branches(row.syntax)[1])
            definitions.broken.remove(row.defines)
    return definitions


def _left_side(latex: str) -> list[Token]:
    """Enough of a faulty expression to tell what it was meant to define."""
    try:
        return tokenise("".join(latex.partition("=")[:2]))
    except PlotError:
        return []


def _assign_definitions(rows: Sequence[Row]) -> dict[str, Row]:
    """Decide which row defines each name."""
    owners: dict[str, Row] = {}
    # Beside f(x)=x^2-1, the expression f(x)=0 is an equation, whichever comes first.
    for row in sorted(rows, key=lambda row: not _uses_its_parameters(row.tokens)):
        head = _head(row.tokens)
        if head is None:
            continue
        name, parameters = head
        if name not in owners:
            owners[name] = row
            row.defines = name
            row.parameters = parameters
        elif parameters and owners[name].parameters:
            row.warnings.append(
                f"Expression {owners[name].number} defines {name}, so this was read as an "
                "equation to solve. To draw another function, give it another name."
            )
        else:
            row.error = row.error or f"Expression {owners[name].number} already defines {name}."
    return owners


def _uses_its_parameters(tokens: Sequence[Token]) -> bool:
    """Whether it defines a function whose parameters appear again after the `=`."""
    head = _head(tokens)
    parameters = head[1] if head else ()
    return sum(token in parameters for token in tokens) > len(parameters)


def _head(tokens: Sequence[Token]) -> tuple[str, tuple[str, ...]] | None:
    """The name and the parameters that an expression seems to define."""
    if len(tokens) < 2 or tokens[0].type != "NAME" or tokens[0] in _RESERVED:
        return None
    if tokens[1] == "=":
        is_polar = tokens[0] == "r" and "theta" in tokens
        return None if is_polar else (str(tokens[0]), ())
    return signature(tokens)


def _fold_conditions(row: Syntax) -> Syntax:
    r"""Reads `y=x^2, x>0` as `y=(x^2)\{x>0\}`."""
    relation, *conditions = branches(row)
    for condition in conditions:
        if len(condition.children) == 1 or "=" in condition.children:
            raise PlotError("Put each formula in its own expression, and a point in brackets.")
        last = relation.children[-1]
        relation.children[-1] = Tree("term", [last, Tree("cases", [Tree("branch", [condition])])])
    return relation


def _items(value: Value) -> list[Item]:
    return value if isinstance(value, list) else [value]


def _draft(row: Row, relation: Syntax, reader: Reader, drafter: Drafter, curves_left: int) -> int:
    """Drafts one row, and returns how many curves it took."""
    symbols = [str(symbol) for symbol in relation.children[1::2]]
    sides = branches(relation)
    is_polar = not row.defines and row.tokens[:2] == ["r", "="] and len(sides) == 2
    if len(row.parameters) > 1:
        # A function of several variables is checked, but not drawn.
        for item in _items(reader.read(sides[1], dict.fromkeys(row.parameters, X))):
            require_defined(item if isinstance(item, Point) else [item], {"x", "y"})
        return 0
    if symbols and not row.defines and not is_polar:
        cases = _elementwise([reader.read(side, {}) for side in sides])
        _check_room(len(cases), curves_left)
        for case in cases:
            drafter.relation(symbols, case)
        return len(cases)

    argument, result = (Y, X) if row.parameters == ("y",) else (X, Y)
    items = _items(reader.read(sides[-1], dict.fromkeys(row.parameters, argument)))
    curves = sum(map(_is_curve, items))
    _check_room(curves, curves_left)
    for item in items:
        if isinstance(item, Point):
            if not row.parameters:
                drafter.point(item)
        elif is_polar:
            drafter.polar(item)
        elif not item.free and not row.parameters:
            drafter.number(item)
        elif row.defines and result.name in item.free:
            require_defined([item], {"x", "y"})
        else:
            require_defined([item], {argument.name})
            drafter.relation(["="], [result, item])
    return curves


def _elementwise(sides: Sequence[Value]) -> list[Sequence[Formula]]:
    """The sides of each relation that one with lists stands for, as `y=[1,2]x` stands for two."""
    cases: list[Sequence[Formula]] = []

    def collect(*formulas: Formula) -> Formula:
        cases.append(formulas)
        return ZERO

    spread(collect, *sides)
    return cases


def _is_curve(item: Item) -> bool:
    if isinstance(item, Point):
        return bool(item.x.free or item.y.free)
    return bool(item.free)


def _check_room(curves: int, curves_left: int) -> None:
    if curves > curves_left:
        raise PlotError(f"One call may draw at most {MAX_CURVES} curves.")
