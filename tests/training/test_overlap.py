import pytest
from PIL import Image, ImageOps

from lm_eval_tasks import catalog
from tests.support import datasets as made
from tests.support.diagrams import diagram, encoded, write_formalgeo
from tests.training.test_data import recipe_of
from training.data.likeness import closest, is_copy, sketch
from training.preparation import check_overlap, prepare


def write_custom(folder):
    made.write(folder / "a.png", made.png(1))
    return made.write(folder / "rows.json", [{"question": "x?", "answer": "1", "image": "a.png"}])


WRITERS = {
    "flowverse": made.write_flowverse,
    "mathverse": made.write_mathverse,
    "mathvision": lambda folder: made.write_mathvision(folder, [made.mathvision_record(1)]),
    "mathvista": lambda folder: made.write_mathvista(folder, [made.mathvista_record(1)]),
    "wemath": lambda folder: made.write_wemath(folder, made.wemath_group(1)),
    "dynamath": lambda folder: made.write_dynamath(folder, [1]),
    "vamps": lambda folder: made.write_vamps(folder, [made.vamps_record("a", stem=1)]),
    "perception": lambda folder: write_formalgeo(folder, [(diagram(9), 5)]),
    "custom": write_custom,
}


def findings(folder, **against):
    source = write_formalgeo(folder / "train", [(diagram(n), n + 1) for n in range(3)])
    named = {option: str(place) for option, place in against.items()}
    recipe = recipe_of([{"formalgeo": source}], {"ei": 1}, check_against=named)
    return check_overlap(recipe, [prepare(recipe, recipe.stages[0], folder, False)])


@pytest.mark.parametrize("name", catalog.benchmarks())
def test_a_small_grey_copy_is_found_in_every_benchmark(name, tmp_path, capsys):
    option, place = catalog.release(name).option, WRITERS[name](tmp_path / "set")

    def showing(picture):
        for file in (tmp_path / "set").rglob("*.[pj][np]g"):
            made.write(file, encoded(ImageOps.scale(picture.convert("L"), 0.6), "JPEG"))
        return findings(tmp_path, **{option: place})

    assert showing(diagram(1, "47")) == []
    [finding] = showing(diagram(1))
    count, _, total, *_ = finding.split()
    without_picture = name == "mathverse"  # Its Text Only version.
    assert int(count) == int(total) - without_picture and f"in {option} share" in finding
    printed = capsys.readouterr().out
    assert "problems/1.json" in printed
    left = printed.partition("Overlap was not checked with ")[2].partition(".")[0].split(", ")
    assert {*left} == {release.option for release in catalog.releases().values()} - {option}


def test_what_could_not_be_checked_is_recorded(tmp_path):
    made.write_mathvision(tmp_path / "set", [made.mathvision_record(n) for n in (1, 2)])
    (tmp_path / "set/images/2.png").unlink()
    assert findings(tmp_path, mathvision_data=tmp_path / "set", vamps_data=tmp_path / "no") == [
        "mathvision_data was checked in part, as 1 of its records had faults",
        "vamps_data could not be checked",
    ]


def test_images_may_lie_apart(tmp_path):
    rows = write_custom(tmp_path / "set")
    (tmp_path / "set/a.png").unlink()
    made.write(tmp_path / "far/away/a.png", encoded(diagram(2)))
    [finding] = findings(tmp_path, custom_data=rows, custom_images=tmp_path / "far/away")
    assert finding.startswith("1 of 1 problems")


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (ImageOps.scale(diagram(1), 3), True),
        (Image.merge("RGB", diagram(1).split()[::-1]), True),
        (ImageOps.invert(diagram(1)), True),
        (ImageOps.expand(diagram(1), 50, "white"), True),
        (diagram(1, "36"), False),
        (diagram(1, ""), False),
        (ImageOps.mirror(diagram(1)), False),
        (Image.new("RGB", (320, 240), "white"), False),
    ],
)
def test_copies_and_lookalikes(other, same):
    assert is_copy(diagram(1), other) == is_copy(other, diagram(1)) == same


def test_the_closest_come_first_across_blocks(monkeypatch):
    monkeypatch.setattr("training.data.likeness._BLOCK", 2)
    known = [diagram(1, "36"), diagram(2), diagram(1, "888"), diagram(3), diagram(1)]
    wanted = [sketch(diagram(n)) for n in (1, 3, 4)]
    assert closest(wanted, map(sketch, known), 2) == [[4, 0], [3], []]
    assert closest([], wanted, 2) == []
