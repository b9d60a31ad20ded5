"""Plots as stored images. Each is drawn once, so a resumed conversation is the same to the byte."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from mathflow_models.images import Image
from mathflow_models.support.hashing import digest
from mathflow_models.support.storage import cache_folder, write_whole


class Screenshot(BaseModel):
    """What the tool made of one request."""

    image: str | None
    """The content hash, or None if the call failed."""
    graphed: bool
    feedback: str


def take_screenshot(arguments: Mapping[str, Any]) -> Screenshot:
    """Draw a plot and store it, unless the same one is stored already."""
    from mathflow_models.plotting import RENDERER
    from mathflow_models.plotting.workers import plot_apart

    drawn = {name: value for name, value in arguments.items() if name != "rationale"}
    note = cache_folder() / "plots" / f"{digest([RENDERER, drawn])}.json"
    try:
        known = Screenshot.model_validate_json(note.read_bytes())
        if known.image and Image(known.image).path.is_file():
            return known
    except (OSError, ValidationError):
        pass
    result = plot_apart(drawn)
    image = Image.from_bytes(result.png, drawn=True).digest if result.ok and result.png else None
    screenshot = Screenshot(image=image, graphed=result.graphed, feedback=result.feedback)
    if image:  # A failure may be a timeout on a busy machine, which must not be kept.
        write_whole(note, screenshot.model_dump_json().encode())
    return screenshot
