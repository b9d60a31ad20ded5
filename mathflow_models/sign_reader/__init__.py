"""The sign reader: a perception model for geometry diagrams, small enough to train on a CPU.

It finds a diagram's points, labels and marks, reads each letter and label from an enlarged crop,
and points from each sign to the points that it is about. It has no language model: fixed rules
write the signs down as facts. Importing `model` lets transformers load it.
"""

from string import ascii_lowercase, ascii_uppercase, digits, printable

MODEL_TYPE = "mathflow_sign_reader"
UNTRAINED = "new:sign-reader"
"""What a recipe names as its model, to start from random weights."""
ABSTAINS = "No description."
"""Its whole reply to a picture that it cannot read. An empty one would count as a failed call."""
FOUND_NOTHING = "No value or mark was found."
"""What a reader of format 1 says instead."""

# Checkpoints and their cached replies depend on everything below, on the layers, and on the rules
# in describing.py. A change needs a new FORMAT.
FORMAT = 1
SIDE = 384
"""Of the square picture that it reads, in pixels."""
LABELS = ("length", "angle", "arc")
MARKS = ("right", "ticks 1", "ticks 2", "arcs 1", "arcs 2", "arrows 1", "arrows 2")
KINDS = ("nothing", "point", *LABELS, *MARKS)
LETTERS = ascii_uppercase
CHARACTERS = f" {digits}+-√./{ascii_lowercase}"
"""A label is spelt without its spaces, brackets and degree sign. The first stands for a gap."""
MOST_POINTS, MOST_LABELS, MOST_MARKS = 14, 8, 8
SPECIAL_TOKENS = PAD, END, UNKNOWN, IMAGE = "<pad>", "</s>", "<unk>", "<image>"
TOKENS = (*SPECIAL_TOKENS, *printable, *"∠°√⊥∥")

__all__ = ["model", "network", "reading", "spotting", "statements"]
