"""The strokes and circles that a data set says a diagram has."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError

from lm_eval_tasks.facts import POINT
from lm_eval_tasks.sources.rows import RowError


class DrawnCircle(BaseModel):
    """A circle or an arc, with the lettered points on it."""

    centre: str | None = Field(None, pattern=f"^(?:{POINT})?$")
    points: str = Field(pattern=f"^(?:{POINT})*$")


class Drawn(BaseModel):
    """A figure's structure, under the names that its data has for it."""

    drawn_lines: list[Annotated[str, Field(pattern=f"^(?:{POINT}){{2,}}$")]] = []
    """Each straight stroke, with its lettered points in order."""
    drawn_circles: list[DrawnCircle] = []

    @classmethod
    def in_row(cls, field: Callable[[str], Any]) -> Self | None:
        """The structure in a record's fields, if it has any. Raises RowError if it is malformed."""
        stated = {name: value for name in cls.model_fields if (value := field(name))}
        try:
            return cls.model_validate(stated) if stated else None
        except ValidationError as error:
            raise RowError(
                'drawn_lines must be a list such as ["BDC", "AB"], and drawn_circles one such as '
                '[{"centre": "O", "points": "ABC"}]'
            ) from error
