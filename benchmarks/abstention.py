"""How often a perception model abstains on the pictures of some folders.

    python benchmarks/abstention.py hf:models/mathflow-sign-reader FOLDER...

Sort the pictures by kind first. A good reader abstains on nearly all solids, graphs and puzzles,
and on few plane diagrams whose points have letters.
"""

import argparse
from pathlib import Path

from mathflow_models.chat import Decoding, Request
from mathflow_models.engines import EnginePool
from mathflow_models.images import FileImage
from mathflow_models.perception import abstains
from mathflow_models.perception_styles import FACTS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds only pictures")
    arguments = parser.parse_args()
    engine = EnginePool().role("perception", arguments.model, {}).engine
    for folder in arguments.folders:
        asks = [FACTS.ei_message(FileImage.at(path), "") for path in sorted(folder.iterdir())]
        replies = engine.generate([Request((ask,), Decoding(max_tokens=1024)) for ask in asks])
        failed = sum(reply.error is not None for reply in replies)
        count = sum(abstains(reply.spoken) for reply in replies)
        print(f"{folder}: it abstains on {count} of {len(asks)}, and {failed} calls failed")


if __name__ == "__main__":
    main()
