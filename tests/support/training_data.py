"""Small sources of training data, and the corpora that are prepared from them."""

import io

import PIL.Image
import PIL.ImageDraw

from tests.support.datasets import write
from training.data.mixing import Mix
from training.preparation import prepare
from training.recipe import Recipe


def drawing(n, size=(40, 40), kind="PNG"):
    picture = PIL.Image.new("RGB", size, "white")
    PIL.ImageDraw.Draw(picture).line((0, 0, 9, 9), (n % 256, n // 256, 0))
    picture.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def llava(n, question="<image>\nDescribe the figure.", answer=None, asker="human"):
    turns = [{"from": asker, "value": question}, {"from": "gpt", "value": answer or f"图 {n}"}]
    return {"id": n, "image": f"set/{n}.png", "conversations": turns}


def captions(folder, records, name="alignment.json"):
    for record in records:
        write(folder / "images" / record["image"], drawing(record["id"]))
    return str(write(folder / name, records))


def recipe_of(sources, mix, **more):
    stage = {"name": "one", "data": sources, "mix": mix, "train": {"connector": 1e-3}}
    return Recipe(**{"model": "m", "output": "o", "validation_share": 0} | more, stages=[stage])


def corpus_of(folder, sources, mix, **more):
    recipe = recipe_of(sources, mix, **more)
    return prepare(recipe, recipe.stages[0], folder / "work", started=False)


def samples(corpus, kind):
    found = (corpus.sample(kind, rank) for rank in range(corpus.summary.pools[kind]))
    return sorted(found, key=lambda sample: sample.target)


def numbered(folder, numbers, **more):
    records = [llava(n, answer=str(n)) for n in numbers]
    return {"captions": captions(folder / str(numbers[0]), records)} | more


def drawn(corpus, epochs=1, seed=0):
    return [int(sample.target) for sample in Mix(corpus, {"caption": 1}, epochs, seed)]
