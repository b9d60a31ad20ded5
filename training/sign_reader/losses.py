"""The loss of a sign reader, which teaches where things are, what they say, and of what."""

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

_NEAR = 2.2 / GRID  # A spot within this distance of a target is matched with it.
_FAR = 9  # Further than any two places in a picture.
# In nats. Beyond these, the annotation is more likely wrong than the model.
_DOUBTFUL_PART, _DOUBTFUL_FACT = 9, 16


def sign_loss(found: Predictions, labels: Tensor, num_items_in_batch: Any = None) -> Tensor:
    """The mean loss over all that is known of a whole step's samples."""
    targets = Targets.of(labels)
    drawn = targets.places[:, 0, 0] != IGNORED
    total = _drawn_loss(found, targets, drawn) + _stated_loss(found, targets, ~drawn)
    known = (labels != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
    return total / known.clamp(min=1)


def _drawn_loss(found: Predictions, targets: Targets, drawn: Tensor) -> Tensor:
    """The loss of the samples with a layout. Each target is matched with the nearest spot."""
    spots = found.spots
    kinds = targets.kinds.masked_fill(~drawn[:, None], IGNORED)
    first_kinds = kinds.new_tensor([0, KINDS.index("point") + 1, KINDS.index(MARKS[0])])
    target_groups = torch.bucketize(kinds, first_kinds, right=True) - 1
    spot_groups = kinds.new_tensor(GROUPS)

    # These are tables of samples by targets by spots.
    distances = (targets.places[:, :, None] - spots.places[:, None]).norm(dim=-1)
    cannot_match = (target_groups[..., None] != spot_groups) | ~found.read[:, None]
    distances = distances.masked_fill(cannot_match, _FAR)
    distance, nearest_spot = distances.min(2)
    is_near = distance < _NEAR
    claims = functional.one_hot(nearest_spot, len(GROUPS)).bool() & is_near[..., None]
    matched = claims.any(1)
    nearest_target = distances.masked_fill(~claims, _FAR).argmin(1)

    def for_spots(table: Tensor) -> Tensor:
        """A table of targets, rearranged so that each spot has the row of its own."""
        rows = table.take_along_dim(nearest_target[..., None], 1)
        return rows.masked_fill(~matched[..., None], IGNORED)

    point_rows = for_spots(targets.points)[:, SIGN_SPOTS]
    spot_of_row = nearest_spot.masked_fill(~is_near, IGNORED)
    pointers = spot_of_row.gather(1, point_rows.clamp(min=0).flatten(1)).view_as(point_rows)
    pointers = pointers.masked_fill(point_rows < 0, IGNORED)
    boxed = matched & (spot_groups < 2)  # Marks have no box.
    labelled = matched[:, LABEL_SPOTS]
    spellings = for_spots(targets.labels)[:, LABEL_SPOTS]
    return (
        _heat_loss(spots.heat[drawn], targets.places[drawn], target_groups[drawn]) / 2
        + _box_loss(spots.boxes[boxed], for_spots(targets.boxes)[boxed])
        + _cross_entropy(found.kinds[drawn], for_spots(kinds[..., None])[drawn].clamp(min=0))
        + _cross_entropy(found.letters, for_spots(targets.names)[:, POINT_SPOTS, 1])
        + ctc_loss(found.labels[labelled], spellings[labelled]).sum()
        + _cross_entropy(found.pointers, pointers) * 2
    )


def _heat_loss(heat: Tensor, places: Tensor, groups: Tensor) -> Tensor:
    """The heat map's loss against a Gaussian blob at each target's place."""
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
    """The loss of the samples with facts alone. Each fact is matched with its best sign."""

    def cross_entropy(log_chances: Tensor, wanted: Tensor) -> Tensor:
        """The loss of each fact at each sign."""
        wanted = wanted[stated][:, :, None, :, None]
        picked = log_chances[stated][:, None].take_along_dim(wanted.clamp(min=0), -1)
        return -(picked * (wanted != IGNORED)).sum((-1, -2))

    kinds = found.kinds[:, SIGN_SPOTS, None].log_softmax(-1)
    kind_loss = cross_entropy(kinds, targets.kinds[..., None])

    # A segment or an angle may be named in either direction.
    names = (found.pointers.softmax(-1) @ found.letters.softmax(-1)[:, None] + 1e-9).log()
    forwards = cross_entropy(names, targets.names)
    name_loss = forwards.minimum(cross_entropy(names, targets.names.flip(-1)))

    spellings = targets.labels[stated]
    has_value = (spellings[..., :1] != IGNORED).expand(-1, -1, MOST_LABELS)
    sample, fact, label = has_value.nonzero().unbind(1)
    spelt = ctc_loss(found.labels[stated][sample, label], spellings[sample, fact])
    label_loss = spelt.new_zeros(has_value.shape).index_put((sample, fact, label), spelt)

    parts = torch.stack([kind_loss, name_loss, functional.pad(label_loss, (0, MOST_MARKS))])
    capped = parts.clamp(max=_DOUBTFUL_PART).sum(0)
    best = capped.masked_fill(~found.read[stated][:, None, SIGN_SPOTS], torch.inf).amin(-1)
    return best.clamp(max=_DOUBTFUL_FACT).sum()
