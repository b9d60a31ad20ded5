"""Text from data, models and servers, made safe to show."""

import re

# Codes that drive a terminal, the marks that reverse the text around them, and the halves of
# surrogate pairs, which cannot be encoded. Persian needs its joiners, so those are not here.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Show control characters as escapes such as `\\x1b`. Newlines and tabs stay."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
