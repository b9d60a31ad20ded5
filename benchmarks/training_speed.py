"""Samples a second in training SmolVLM-256M on a CPU, with each of the settings that save time.

python benchmarks/training_speed.py [--samples 12]
"""

import argparse
import json
import tempfile
from pathlib import Path

from training.recipe import Recipe
from training.run import train

FROZEN = {"train": {"connector": 1e-5, "language": 1e-5}}
WHOLE = {"train": FROZEN["train"] | {"vision": 1e-5}}
TOP = WHOLE | {"vision_layers": 2}
SHORT = {"prompt": "List the facts.", "pad_images": True, "cpu_bfloat16": True}
SETTINGS = {
    "512 px, usual prompt, frozen encoder": ({"image_longest_edge": 512}, FROZEN),
    "384 px, short prompt, frozen encoder": (SHORT | {"image_size": 384}, FROZEN),
    "256 px, short prompt, frozen encoder": (SHORT | {"image_size": 256}, FROZEN),
    "512 px, usual prompt, whole encoder": ({"image_longest_edge": 512}, WHOLE),
    "384 px, short prompt, top 2 layers": (SHORT | {"image_size": 384}, TOP),
}


def rate(images: dict, learning: dict, samples: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        stage = {"name": "timed", "data": [{"textbook": {"count": samples}}], "mix": {"ei": 1}}
        train(
            Recipe(
                model="HuggingFaceTB/SmolVLM-256M-Instruct",
                output=folder,
                device="cpu",
                image_splitting=False,
                validation_share=0,
                stages=[stage | learning],
                **images,
            )
        )
        log = json.loads(Path(folder, "stages/timed/log.json").read_bytes())["log_history"]
        return samples / log[-1]["train_runtime"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=12)
    samples = parser.parse_args().samples
    rates = {name: rate(*settings, samples) for name, settings in SETTINGS.items()}
    for name, value in rates.items():
        print(f"{name}: {value:.3f} samples a second")
