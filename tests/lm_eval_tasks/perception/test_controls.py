import json
import runpy
import sys

import pytest

from lm_eval_tasks.core.records import Item
from lm_eval_tasks.perception import controls
from lm_eval_tasks.perception.formalgeo import read_formalgeo
from tests.support.diagrams import ROW
from tests.support.paths import ROOT


def items(*facts):
    return {
        str(name): Item(question="", gold="", facts={"ei": own.split("; "), "given": []})
        for name, own in enumerate(facts)
    }


def test_the_constant_reply_never_learns_from_its_own_problem():
    problems = items("AB = 1; XY = x", "CD = 2; XY = x", "EF = 3; GH = 4; IJ = 5")
    replies = controls.constant_replies(problems)
    assert replies["0"] == "CD = 2; EF = 3; GH = 4; IJ = 5"
    assert replies["2"] == "XY = x; AB = 1; CD = 2"
    assert controls.ei_f1(problems["2"], replies["2"]) == 0
    assert controls.ei_f1(problems["0"], replies["2"]) == pytest.approx(0.8)


def test_shuffling_moves_the_letters_and_nothing_else():
    problems = items(*["AB = 5; arc(CD) = x°; ∠A′EF = 40°"] * 9)
    replies = controls.shuffled_replies(problems)
    assert len(set(replies.values())) == 9
    assert all(sorted(reply) == sorted(replies["0"]) for reply in replies.values())
    assert controls.shuffled_replies({"4": problems["4"]}) == {"4": replies["4"]}
    assert sum(controls.ei_f1(problems[name], replies[name]) for name in problems) < 2


def test_wrong_images_never_gives_a_problem_a_copy_of_its_own(tmp_path, monkeypatch):
    for part in ("problems", "diagrams"):
        (tmp_path / part).mkdir()
    for name, (picture, length) in enumerate(["a1", "a2", "b1", "c3", "d4", "e5"]):
        (tmp_path / f"diagrams/{name}.png").write_text(picture)
        row = {"problem_img": f"{name}.png", "image_cdl": [f"Equal(LengthOfLine(AB),{length})"]}
        (tmp_path / f"problems/{name}.json").write_text(json.dumps(ROW | row))
    facts = [problem.ei for problem in read_formalgeo(tmp_path)]

    def swapped(out, seed):
        monkeypatch.setattr(sys, "argv", ["", str(tmp_path), str(tmp_path / out), f"--seed={seed}"])
        script = ROOT / "benchmarks/wrong_images.py"
        runpy.run_path(str(script), run_name="__main__")
        problems = read_formalgeo(tmp_path / out)
        assert [problem.ei for problem in problems] == facts
        return "".join(problem.image.read_text() for problem in problems)

    orders = [swapped(str(seed), seed) for seed in range(6)]
    for order in orders:
        assert all(
            new not in own for new, own in zip(order, ["ab", "a", "ab", *"cde"], strict=True)
        )
    assert swapped("again", 0) == orders[0] != orders[1]
    with pytest.raises(SystemExit):
        swapped("again", 0)
