"""Find the families: each module in `families/` that defines `FAMILY` is one."""

import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import zip_longest

from lm_eval_tasks.generated import families
from lm_eval_tasks.generated.draft import Family, Subject
from mathflow_models.errors import UserError, suggestion

SUBJECTS: dict[Subject, str] = {
    "plane": "Plane Geometry",
    "functions": "Functions",
    "algebra": "Algebra",
}


@cache
def all_families() -> dict[str, Family]:
    """Every family by its name. Subjects take turns, so that the first few problems are varied."""
    names = sorted(module.name for module in pkgutil.iter_modules(families.__path__))
    found = {name: import_module(f"{families.__name__}.{name}").FAMILY for name in names}
    by_subject = [[name for name in names if found[name].subject == s] for s in SUBJECTS]
    return {name: found[name] for turn in zip_longest(*by_subject) for name in turn if name}


def family_names() -> tuple[str, ...]:
    """The names that `write_problems` takes as `families`, besides the three subjects."""
    return tuple(all_families())


def select(wanted: Sequence[str] | None) -> list[str]:
    """The families with these names or subjects, in an order that does not depend on `wanted`."""
    if wanted is None:
        return list(family_names())
    wanted = [wanted] if isinstance(wanted, str) else wanted
    known = [*SUBJECTS, *sorted(family_names())]
    choices = f"Choose from: {', '.join(known)}."
    if not wanted:
        raise UserError(f"No problem family was named. {choices}")
    if unknown := [name for name in wanted if name not in known]:
        name = unknown[0]
        raise UserError(f"There is no problem family {name!r}.{suggestion(name, known)} {choices}")
    return [
        name
        for name, family in all_families().items()
        if name in wanted or family.subject in wanted
    ]
