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
    """By name, with the subjects taking turns so that the first few problems are varied."""
    names = sorted(module.name for module in pkgutil.iter_modules(families.__path__))
    found = {name: import_module(f"{families.__name__}.{name}").FAMILY for name in names}
    turns = zip_longest(*([n for n in names if found[n].subject == s] for s in SUBJECTS))
    return {name: found[name] for turn in turns for name in turn if name}


def family_names() -> tuple[str, ...]:
    return tuple(all_families())


def select(wanted: Sequence[str] | None) -> list[str]:
    """The families with these names or subjects, in an order that does not depend on `wanted`."""
    if wanted is None:
        return list(family_names())
    wanted = [wanted] if isinstance(wanted, str) else wanted
    known = [*SUBJECTS, *sorted(family_names())]
    for name in wanted or [""]:
        if name not in known:
            raise UserError(
                f"There is no problem family {name!r}.{suggestion(name, known)} "
                f"Choose from: {', '.join(known)}."
            )
    return [n for n, family in all_families().items() if n in wanted or family.subject in wanted]
