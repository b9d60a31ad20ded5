"""Notice training data that a benchmark also holds."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from lm_eval_tasks import catalog
from lm_eval_tasks.benchmark import load_tasks
from lm_eval_tasks.sources.rows import RowError
from mathflow_models.errors import UserError
from mathflow_models.hashing import fingerprint
from mathflow_models.images import Image
from training.data.screening import pixel_key

_SHORTEST_TEXT = 30


def text_key(text: str) -> str | None:
    """None for a text such as "Find the length of AB", which unrelated problems share."""
    letters = re.sub(r"<image\d*>|[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
    telling = len(letters) >= _SHORTEST_TEXT and re.search(r"\d", letters)
    return fingerprint(letters) if telling else None


def find_overlap(
    option: str, source: str, places: Callable[[Sequence[str]], list[str]]
) -> tuple[int, dict[str, str]]:
    """How many problems a benchmark has, and for each shared one a training record."""
    problems: dict[str, set[str]] = defaultdict(set)
    for name, marks in _marks(option, source):
        problems[name].update(marks)
    if not problems:
        raise UserError("it holds no usable problem")
    found = {name: places(sorted(marks)) for name, marks in problems.items()}
    return len(problems), {name: shared[0] for name, shared in found.items() if shared}


def _marks(option: str, source: str) -> Iterator[tuple[str, list[str]]]:
    [name] = (name for name, release in catalog.releases().items() if release.option == option)
    metrics = catalog.benchmark(name).metrics
    sparing = {key: value for metric in metrics for key, value in metric.without.items()}
    pixels = cache(lambda digest: pixel_key(Image(digest).open()))
    for benchmark, data in load_tasks(name, sparing | {option: source}, []):
        for problem in data.problems:
            with suppress(RowError):
                item = benchmark.item_as_set(problem, data)
                marks = [*map(pixels, item.images), text_key(item.question)]
                yield f"{benchmark.data_name} {problem.id}", list(filter(None, marks))
