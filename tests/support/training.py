"""Recipes for tiny models, and ways to tell what training did to their weights."""

from tests.support.tiny_models import SMOL
from training.recipe import Recipe

PRETRAINING = {
    "name": "first",
    "mix": {"ei": 3, "step": 1},
    "train": {"vision": 1e-2, "connector": 1e-2},
}
TUNING = {
    "name": "second",
    "mix": {"ei": 1, "rp": 1},
    "train": {"connector": 1e-2, "language": 1e-2},
}


def recipe_maker(base, folder, device):
    from lm_eval_tasks.generated import write_problems

    data = write_problems(folder, 6, split="train", families=["plane"])

    def made(family, output, *stages, **more):
        common = {"data": [{"problems": str(data)}], "batch_size": 2, "warmup": 0}
        return {
            "model": str(base(family)),
            "output": str(output),
            "device": device,
            "validation_share": 0,
            "stages": [common | stage for stage in stages],
            **({"image_splitting": False} if family in SMOL else {"max_pixels": 56 * 56}),
        } | more

    return made


def train(values):
    from training import run

    return run.train(Recipe(**values))


def weights(folder):
    from transformers import AutoModelForImageTextToText

    return AutoModelForImageTextToText.from_pretrained(folder).state_dict()


def moved(before, after):
    """For each part, whether its weights moved. The parts are told apart independently."""
    found = {}
    for name, weight in weights(after).items():
        seeing = "vision" if "vis" in name else "language"
        part = "connector" if "merger" in name or "connector" in name else seeing
        # A key's bias shifts all attention scores alike, so it has no gradient.
        if not name.endswith("k_proj.bias") or weight.ne(before[name]).any():
            found.setdefault(part, set()).add(bool(weight.ne(before[name]).any()))
    return found


def same(one, other, tolerance=0):
    one, other = weights(one), weights(other)
    return all((one[name] - other[name]).abs().max() <= tolerance for name in one)
