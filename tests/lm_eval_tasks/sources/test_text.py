"""Text is read in the encodings that people save it in, or is refused."""

import pytest

from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError
from tests.support.datasets import write


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("答案是12。", name) for name in ("utf-8-sig", "utf-16", "utf-32", "gbk")),
        *((text, "utf-16-be") for text in ("plain", "a,是")),
        *((text, "gbk") for text in ("是", "∠A=35°", "a,4\n" * 3000 + "如图，求這個圓的面积")),
        *((text, "cp1252") for text in ("it’s 4", "90°C", "2·x", "Größe des Winkels für ½", "5 €")),
        ("平分∠ and △", "utf-8"),
    ],
    ids=lambda value: ascii(value[-12:]),
)
def test_encodings(tmp_path, caplog, text, encoding):
    text = f"question,answer\n{text},4\n"
    assert read_text(write(tmp_path / "a.csv", text.encode(encoding))) == text
    assert ("not UTF-8" in caplog.text) == (encoding in ("gbk", "cp1252"))


@pytest.mark.parametrize(
    "data",
    [
        "a\nНайдите угол.".encode("cp1251"),
        "a\n三角形の面積を求めなさい".encode("shift_jis"),
        b"\xef\xbb\xbfa\nb \xe4 c",
    ],
)
def test_text_that_cannot_be_told_is_refused(tmp_path, data):
    with pytest.raises(UserError, match="line 2.*Save the file as UTF-8"):
        read_text(write(tmp_path / "a.csv", data))


def test_a_short_utf8_file_is_never_taken_for_chinese(tmp_path, caplog):
    assert read_text(write(tmp_path / "a.csv", "10√{3}m".encode())) == "10√{3}m"
    assert not caplog.text


def test_a_guess_is_shown_however_late_it_matters(tmp_path, caplog):
    read_text(write(tmp_path / "a.csv", ("a,4\n" * 20_000 + "90°C,5\n").encode("cp1252")))
    assert "If '90°C,5' looks wrong" in caplog.text
