"""The network of format 1, so that its checkpoints still open and give the replies that they gave.

It states facts but no structure, and cannot be trained further. Nothing here may change.
"""

from string import ascii_lowercase, ascii_uppercase, digits

SIDE = 384
LABELS = ("length", "angle", "arc")
MARKS = ("right", "ticks 1", "ticks 2", "arcs 1", "arcs 2", "arrows 1", "arrows 2")
KINDS = ("nothing", "point", *LABELS, *MARKS)
LETTERS = ascii_uppercase
CHARACTERS = f" {digits}+-√./{ascii_lowercase}"
MOST_POINTS, MOST_LABELS, MOST_MARKS = 14, 8, 8

__all__ = ["describing", "network"]
