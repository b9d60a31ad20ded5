"""Teach each part of a sign reader directly: where things are, what they say, and of what."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mathflow_models.sign_reader import KINDS, MARKS, MOST_LABELS, MOST_MARKS
from mathflow_models.sign_reader.network import LABEL_SPOTS, POINT_SPOTS, SIGN_SPOTS, Predictions
from mathflow_models.sign_reader.reading import ctc_loss
from mathflow_models.sign_reader.spotting import GRID, GROUPS
from training.batches import IGNORED
from training.sign_reader.targets import Targets

_NEAR, _FAR = 2.2 / GRID, 9
# In nats. Beyond these, the annotation is more likely wrong than the model.
_DOUBTFUL_PART, _DOUBTFUL_FACT = 9, 16


def sign_loss(found: Predictions, labels: Tensor, num_items_in_batch: Any = None) -> Tensor:
    """A mean over all that is known of a whole step's samples."""
    targets = Targets.of(labels)
    drawn = targets.places[:, 0, 0] != IGNORED
    total = _drawn_loss(found, targets, drawn) + _stated_loss(found, targets, ~drawn)
    known = (labels != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
    return total / known.clamp(min=1)


def _drawn_loss(found: Predictions, targets: Targets, drawn: Tensor) -> Tensor:
    """For samples with a layout. Each true point and sign is matched with the nearest spot."""
    spots, kinds = found.spots, targets.kinds.masked_fill(~drawn[:, None], IGNORED)
    bounds = kinds.new_tensor([0, KINDS.index("point") + 1, KINDS.index(MARKS[0])])
    groups = torch.bucketize(kinds, bounds, right=True) - 1
    own_groups = kinds.new_tensor(GROUPS)
    apart = (targets.places[:, :, None] - spots.places[:, None]).norm(dim=-1)
    apart = apart.masked_fill((groups[..., None] != own_groups) | ~found.read[:, None], _FAR)
    distance, spot = apart.min(2)
    claims = functional.one_hot(spot, len(GROUPS)).bool() & (distance < _NEAR)[..., None]
    matched, row = claims.any(1), apart.masked_fill(~claims, _FAR).argmin(1)

    def wanted(table: Tensor) -> Tensor:
        return table.take_along_dim(row[..., None], 1).masked_fill(~matched[..., None], IGNORED)

    rows = wanted(targets.points)[:, SIGN_SPOTS]
    points = spot.masked_fill(distance >= _NEAR, IGNORED).gather(1, rows.clamp(min=0).flatten(1))
    boxed, labelled = matched & (own_groups < 2), matched[:, LABEL_SPOTS]
    return (
        _heat_loss(spots.heat[drawn], targets.places[drawn], groups[drawn]) / 2
        + _box_loss(spots.boxes[boxed], wanted(targets.boxes)[boxed])
        + _cross_entropy(found.kinds[drawn], wanted(kinds[..., None])[drawn].clamp(min=0))
        + _cross_entropy(found.letters, wanted(targets.names)[:, POINT_SPOTS, 1])
        + ctc_loss(found.labels[labelled], wanted(targets.labels)[:, LABEL_SPOTS][labelled]).sum()
        + _cross_entropy(found.pointers, points.view_as(rows).masked_fill(rows < 0, IGNORED)) * 2
    )


def _heat_loss(heat: Tensor, places: Tensor, groups: Tensor) -> Tensor:
    cells = torch.arange(GRID, device=heat.device) + 0.5
    across, down = (-((places[..., None] * GRID - cells) ** 2)).exp().unbind(2)
    members = groups[..., None] == torch.arange(heat.shape[1], device=heat.device)
    wanted = torch.einsum("bng,bny,bnx->bgyx", members.float(), down, across).clamp(max=1)
    return functional.binary_cross_entropy_with_logits(heat, wanted, reduction="sum")


def _box_loss(boxes: Tensor, corners: Tensor) -> Tensor:
    low, high = corners.chunk(2, -1)
    centres, sizes = boxes.chunk(2, -1)
    off = (centres - (low + high) / 2).abs().sum()
    return off * 40 + (sizes - ((high - low) / 2 + 1e-3).log()).abs().sum() * 2


def _cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, -2), wanted.flatten(), reduction="sum")


def _stated_loss(found: Predictions, targets: Targets, stated: Tensor) -> Tensor:
    """For samples with facts alone. Each fact is matched with the sign that fits it best."""

    def cross_entropy(log_chances: Tensor, wanted: Tensor) -> Tensor:
        """Of each fact, at each sign."""
        wanted = wanted[stated][:, :, None, :, None]
        picked = log_chances[stated][:, None].take_along_dim(wanted.clamp(min=0), -1)
        return -(picked * (wanted != IGNORED)).sum((-1, -2))

    names = (found.pointers.softmax(-1) @ found.letters.softmax(-1)[:, None] + 1e-9).log()
    spellings = targets.labels[stated]
    has_value = (spellings[..., :1] != IGNORED).expand(-1, -1, MOST_LABELS)
    sample, fact, label = has_value.nonzero().unbind(1)
    spelt = ctc_loss(found.labels[stated][sample, label], spellings[sample, fact])
    labels = spelt.new_zeros(has_value.shape).index_put((sample, fact, label), spelt)
    parts = torch.stack(
        [
            cross_entropy(
                found.kinds[:, SIGN_SPOTS, None].log_softmax(-1), targets.kinds[..., None]
            ),
            cross_entropy(names, targets.names).minimum(
                cross_entropy(names, targets.names.flip(-1))
            ),
            functional.pad(labels, (0, MOST_MARKS)),
        ]
    )
    capped = parts.clamp(max=_DOUBTFUL_PART).sum(0)
    best = capped.masked_fill(~found.read[stated][:, None, SIGN_SPOTS], torch.inf).amin(-1)
    return best.clamp(max=_DOUBTFUL_FACT).sum()
