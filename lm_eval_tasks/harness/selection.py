"""Which problems `--limit`, `--samples` and a rank choose. None of them parts a bundle."""

from collections.abc import Callable, Sequence

from mathflow_models.errors import UserError

_Bundle = Callable[[str], Sequence[str]]


def choose(
    task: str, ids: Sequence[str], bundle: _Bundle, limit: int | None, samples: Sequence[int] | None
) -> Sequence[int]:
    """The chosen places among `ids`, in the order by which the harness numbers its rows."""
    if not samples:
        count = min(int(limit), len(ids)) if limit else len(ids)
        if not count:
            return []
        end_of_last_bundle = bundle(ids[count - 1])[-1]
        return range(ids.index(end_of_last_bundle) + 1)
    chosen = set(samples)
    if len(chosen) < len(samples) or not chosen <= set(range(len(ids))):
        raise UserError(f"--samples for {task} must be distinct and below {len(ids)}.")
    places = {name: place for place, name in enumerate(ids)}
    if lacking := {places[name] for place in samples for name in bundle(ids[place])} - chosen:
        raise UserError(
            f"--samples for {task} parts problems that are scored together. Add "
            f"{', '.join(map(str, sorted(lacking)))}."
        )
    return samples


def share_of(ids: Sequence[str], bundle: _Bundle, rank: int, world_size: int) -> list[int]:
    """One rank's places among `ids`. The ranks take the bundles in turn."""
    numbers: dict[str, int] = {}
    owners = [numbers.setdefault(bundle(name)[0], len(numbers)) % world_size for name in ids]
    return [place for place, owner in enumerate(owners) if owner == rank]
