"""The loss of a sign reader, which teaches where things are, what they say, and of what."""

import torch
from torch import Tensor
from torch.nn import functional

from mathflow_models.sign_reader import GLYPHS
from mathflow_models.sign_reader.layers import ctc_loss
from mathflow_models.sign_reader.network import Predictions
from mathflow_models.sign_reader.spotting import Boxes
from training.batches import IGNORED
from training.sign_reader.targets import ABOUT, Targets

# In nats. Beyond this, the annotation of a real diagram is more likely wrong than the model.
_DOUBTFUL = 10
_LEAST = 1e-9


def sign_losses(found: Predictions, targets: Targets) -> dict[str, Tensor]:
    """The parts of the loss, each as a mean over the batch's pictures."""
    in_scope = functional.binary_cross_entropy_with_logits(
        found.maps.in_scope, targets.in_scope.float(), reduction="sum"
    )
    guide = targets.guide()
    losses = {
        "scope": in_scope * 2,
        **_figure_losses(found, targets, guide.points),
        **_sign_losses(found, targets, guide.boxes),
        "stated": _stated_loss(found, targets),
    }
    return {name: loss / len(targets.in_scope) for name, loss in losses.items()}


def _figure_losses(found: Predictions, targets: Targets, points: Tensor) -> dict[str, Tensor]:
    drawn, is_point = targets.is_drawn, targets.is_point
    located = found.located_points
    is_real, is_drawn = is_point[located.pictures, located.slots], drawn[located.pictures]
    misplaced = (located.point - points[located.pictures, located.slots])[is_real]
    doubts = functional.binary_cross_entropy_with_logits(
        located.is_point[is_drawn], is_real[is_drawn].float(), reduction="sum"
    )
    pairs = (is_point[:, None] & is_point[..., None]).triu(1)
    joins = functional.binary_cross_entropy_with_logits(
        found.joins[pairs], targets.joined[pairs].float(), reduction="sum"
    )
    corners = found.graph.corners
    marks = (
        targets.corner_marks[corners.unbind(1)].long().masked_fill(~drawn[corners[:, 0]], IGNORED)
    )
    return {
        "heat": _focal_loss(found.maps.heat[drawn], targets.heat[drawn]) * 2,
        "curves": _focal_loss(found.maps.curves[drawn], targets.curves[drawn]) / 4,
        "points": torch.view_as_real(misplaced).abs().sum() / 3 + doubts,
        "joins": joins,
        "corner marks": functional.cross_entropy(found.corner_marks, marks, reduction="sum") * 2,
    }


def _focal_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """The quality focal loss, in which the many easy cells count for little."""
    loss = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
    return (loss * (logits.sigmoid() - wanted) ** 2).sum()


def _sign_losses(found: Predictions, targets: Targets, true_boxes: Boxes) -> dict[str, Tensor]:
    rows = targets.is_drawn[found.signs.pictures].nonzero()[:, 0]
    slots = found.signs.pictures[rows], found.signs.slots[rows]
    boxes, wanted = found.located_signs.boxes.at(rows), true_boxes.at(*slots)
    off, pointing = (
        torch.view_as_real(error).abs().sum(-1)
        for error in (boxes.centre - wanted.centre, boxes.anchor - wanted.anchor)
    )
    box_loss = (
        off / (wanted.size[:, 1].exp() + 2)
        + (boxes.size - wanted.size).abs().sum(-1) * 2
        + (boxes.turn - wanted.turn).abs() * 2
        + (pointing / 20).asinh() / 2
    )
    spellings, about, subjects = (
        targets.spellings[slots],
        targets.about[slots],
        targets.subjects[slots],
    )
    is_spelt = spellings[:, 0] != IGNORED
    owners = subjects[:, 0].masked_fill(about != ABOUT.index("point"), IGNORED)
    named = torch.cat([slots[0][:, None], subjects], 1)[:, None]
    is_part = torch.cat(
        [
            _is_about(about, "nothing"),
            _is_about(about, "arc"),
            _is_about(about, "segment") & (named[..., :3] == found.graph.segments).all(-1),
            _is_about(about, "corner") & (named == found.graph.corners).all(-1),
        ],
        1,
    )
    is_decoy = targets.glyphs[slots] == IGNORED
    glyphs = targets.glyphs[slots].masked_fill(is_decoy, GLYPHS.index("clutter"))
    return {
        "boxes": box_loss[~is_decoy].sum(),
        "glyphs": functional.cross_entropy(found.glyphs[rows], glyphs, reduction="sum"),
        "spellings": ctc_loss(found.spellings[rows[is_spelt]], spellings[is_spelt]).sum(),
        "owners": functional.cross_entropy(found.owners[rows], owners, reduction="sum"),
        "parts": -found.parts[rows].log_softmax(-1)[is_part].sum() * 1.5,
    }


def _is_about(about: Tensor, kind: str) -> Tensor:
    return (about == ABOUT.index(kind))[:, None]


def _stated_loss(found: Predictions, targets: Targets) -> Tensor:
    """The loss of the pictures with facts alone. Each fact is matched with its best sign."""
    is_fact = (targets.glyphs != IGNORED) & ~targets.is_drawn[:, None]
    pictures, facts = is_fact.nonzero().unbind(1)
    about, subjects = targets.about[pictures, facts], targets.subjects[pictures, facts].clamp(min=0)
    letters = found.letters.clamp(max=1)

    def is_named(rows: Tensor, column: int, position: int) -> Tensor:
        """For each fact and row, the chance that this point has that letter of the fact."""
        return letters[rows[:, 0], rows[:, column]][:, subjects[:, position]].T

    segments, corners = found.graph.segments, found.graph.corners
    forwards = is_named(segments, 1, 0) * is_named(segments, 2, 1)
    backwards = is_named(segments, 1, 1) * is_named(segments, 2, 0)
    fits = torch.cat(
        [
            _is_about(about, "nothing"),
            _is_about(about, "arc"),
            _is_about(about, "segment") * (forwards + backwards),
            _is_about(about, "corner") * is_named(corners, 2, 0),
        ],
        1,
    )
    is_label = found.glyphs.softmax(-1)[:, GLYPHS.index("label")]
    linked = -((fits @ found.parts.softmax(-1).T) * is_label + _LEAST).log()
    could_be = (pictures[:, None] == found.signs.pictures) & (is_label > 0.1)
    fact, sign = could_be.nonzero().unbind(1)
    spelt = ctc_loss(found.spellings[sign], targets.spellings[pictures[fact], facts[fact]])
    losses = torch.full_like(linked, _DOUBTFUL).index_put((fact, sign), linked[fact, sign] + spelt)
    return functional.pad(losses, (0, 1), value=_DOUBTFUL).amin(1).sum()
