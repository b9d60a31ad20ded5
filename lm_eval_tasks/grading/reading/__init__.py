"""Read a text into a value, and a question into what it asks for."""

__all__ = [
    "evaluation",
    "expressions",
    "families",
    "names",
    "numbering",
    "numerals",
    "questions",
    "reader",
    "regions",
    "statements",
    "units",
    "values",
]
