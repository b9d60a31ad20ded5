"""The sign reader: a perception model for geometry diagrams, small enough to train on a CPU.

It finds a diagram's points and signs, works out which points are joined, reads each sign and each
corner from an enlarged crop, and links each sign to the part that it is about. It has no language
model: fixed rules write all this down. Importing `model` lets transformers load it.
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
# that frame a picture and describe it. A change needs a new FORMAT.
FORMAT = 2
SIDE = 480
"""Of the square picture that it reads, in pixels."""
LETTERS = ascii_uppercase
LINE_MARKS = ("ticks 1", "ticks 2", "ticks 3", "arrows 1", "arrows 2")
GLYPHS = (*LETTERS, *LINE_MARKS, "label", "clutter")
"""What a sign can be."""
CORNER_MARKS = ("nothing", "right", "plain arc", "arcs 1", "arcs 2")
CHARACTERS = f" {digits}+-√./=°?αβγθ{ascii_lowercase}{ascii_uppercase}"
"""A label is spelt without its spaces, brackets and unit. The first stands for a gap."""
MOST_POINTS, MOST_SIGNS = 20, 40
SPECIAL_TOKENS = PAD, END, UNKNOWN, IMAGE = "<pad>", "</s>", "<unk>", "<image>"
TOKENS = (*SPECIAL_TOKENS, *printable, *"∠°√⊥∥αβγθ")
"""Those of format 1 are the first of these."""

__all__ = ["framing", "guiding", "layers", "model", "network", "spotting", "statements"]
