"""Read and show the text that models write: its symbols, its JSON and its control characters."""

from mathflow_models.text.json_text import STRING, Pairs, objects_in, read_json
from mathflow_models.text.spellings import (
    CIRCLED,
    COMMANDS,
    HAN,
    LOOK_ALIKES,
    PERSIAN,
    commands_for,
    latex_fractions,
    latex_scripts,
    plain_characters,
    restore_commands,
)
from mathflow_models.text.terminal import UNPRINTABLE, escape_logs, printable

__all__ = [
    "CIRCLED",
    "COMMANDS",
    "HAN",
    "LOOK_ALIKES",
    "PERSIAN",
    "STRING",
    "UNPRINTABLE",
    "Pairs",
    "commands_for",
    "escape_logs",
    "latex_fractions",
    "latex_scripts",
    "objects_in",
    "plain_characters",
    "printable",
    "read_json",
    "restore_commands",
]
