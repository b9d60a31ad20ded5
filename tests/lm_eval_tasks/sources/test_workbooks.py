"""A workbook gives what was typed into it, or a message that names the cause."""

import io
import zipfile
from datetime import datetime, time

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.drawing.image import Image

from mathflow_models.errors import UserError
from tests.support.datasets import png, workbook
from tests.support.tables import CLEAN, HEADER, rows_of, values


@pytest.mark.parametrize(
    ("stored", "shown_as", "meant"),
    [
        (0.5, "0%", "50%"),
        (0.07, "0.00%", "7%"),
        (50, '0"%"', "50"),
        (4 / 3, "# ?/?", "4/3"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.567, "#,##0.0", "1234.567"),
        (7, "000", "007"),
        ("2-Jan", "@", "2-Jan"),
        ("2,5", "General", "2,5"),
        ("a_x000D_\nb", "General", "a\nb"),
        (CellRichText("x", TextBlock(InlineFont(vertAlign="superscript"), "2")), "@", "x^{2}"),
    ],
    ids=str,
)
def test_a_cell_reads_as_it_was_typed(tmp_path, stored, shown_as, meant):
    book = workbook([HEADER, ["q", stored]])
    book.active["B2"].number_format = shown_as
    book.save(tmp_path / "a.xlsx")
    assert values(tmp_path / "a.xlsx") == [("q", meant)]


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (datetime(2025, 1, 2), "'2025-01-02'.* into a date"),
        (time(3, 4), "into a date or time"),
        ("#DIV/0!", "error value"),
        ("=1+1", "formula without a stored result"),
        ("x" * 32_767, "cut it off"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_what_a_cell_has_lost_is_named(tmp_path, stored, cause):
    workbook([HEADER, ["q", stored]]).save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match=cause):
        values(tmp_path / "a.xlsx")


def test_a_formula_gives_its_stored_result(tmp_path):
    workbook([HEADER, ["q", "=1+1"], ['=""', '=""']]).save(draft := io.BytesIO())
    with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            text = text.replace("1+1</f><v>", "1+1</f><v>2").replace('3"><f>', '3" t="str"><f>')
            new.writestr(name, text)
    assert values(tmp_path / "a.xlsx") == [("q", "2")]


def test_titles_merged_cells_and_other_sheets(tmp_path):
    lines = [["Week 1"], [], [None, *HEADER, "topic"], *([None, *row] for row in CLEAN)]
    book = workbook([["Read me"]], Problems=lines, Old=[HEADER, ["old", 1]])
    book["Problems"]["D4"] = "area"
    book["Problems"].merge_cells("D4:D5")
    book["Problems"]["XFD1048576"].number_format = "0%"
    book["Old"].sheet_state = "hidden"
    book.save(file := tmp_path / "a.xlsx")
    assert values(file) == values(tmp_path) == CLEAN
    assert [row.text("topic") for row in rows_of(file)] == ["area", "area"]
    assert rows_of(file)[0].where == "a.xlsx, sheet Problems, row 4"
    book["Old"].sheet_state = "visible"
    book.save(file)
    with pytest.raises(UserError, match="several sheets.*Problems, Old.*a.xlsx#Problems"):
        values(file)
    assert values(f"{file}#Old") == [("old", "1")]
    with pytest.raises(UserError, match="no sheet 'New'. It has Sheet, Problems, Old"):
        values(f"{file}#New")


def test_whole_columns_may_be_merged_or_linked(tmp_path):
    workbook([[*HEADER, "topic"], [*CLEAN[0], "area", "hidden"], CLEAN[1]]).save(b := io.BytesIO())
    ranges = (
        '</sheetData><mergeCells><mergeCell ref="C2:XFD1048576"/></mergeCells>'
        '<hyperlinks><hyperlink ref="A1:B1048576" location="A1"/></hyperlinks>'
    )
    with zipfile.ZipFile(b) as old, zipfile.ZipFile(file := tmp_path / "a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace("</sheetData>", ranges))
    assert values(file) == CLEAN
    assert [row.text("topic") for row in rows_of(file)] == ["area", "area"]


def test_a_pasted_picture_is_not_lost_without_a_word(tmp_path):
    book = workbook([HEADER, *CLEAN])
    book.active.add_image(Image(io.BytesIO(png(1))), "E3")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="pasted over the sheet"):
        rows_of(tmp_path / "a.xlsx")[1].text("image")
