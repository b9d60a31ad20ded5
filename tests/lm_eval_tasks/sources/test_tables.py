"""A spreadsheet's file gives the clean file's values, or a message that names the cause."""

import io
import zipfile
from datetime import datetime, time

import datasets
import pyarrow
import pyarrow.parquet
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.drawing.image import Image

from lm_eval_tasks.sources import streaming
from lm_eval_tasks.sources.discovery import read_table
from lm_eval_tasks.sources.rows import Row
from lm_eval_tasks.sources.tables import read_rows
from lm_eval_tasks.sources.text import read_text
from mathflow_models.errors import UserError
from tests.support.datasets import png, workbook, write

HEADER = ["question", "answer"]
CLEAN = [("求面积", "2.5"), ("Half; or, less", "1/2")]


def rows_of(source):
    return read_table(str(source), "data", HEADER)[0]


def values(source):
    return [(row.text("question"), row.text("answer")) for row in rows_of(source)]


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


@pytest.mark.parametrize(
    "text",
    [
        'question,answer\n求面积,2.5\n"Half; or, less",1/2\n',
        "Question\tANSWER\r\n求面积\t2.5\r\nHalf; or, less\t1/2",
        'sep=;\nquestion;answer\n求面积;2.5\n"Half; or, less";="1/2"\n;\n',
        'Test 1, week 2, 2024\nBy;me\n\nquestion;answer\n求面积;2.5\n"Half; or, less";1/2\n',
        ',question,answer,,\n0,求面积,2.5,,\n,question,answer,,\n1,"Half; or, less",1/2,,\n',
        'question,answer,when\n求面积,2.5,2-Jan\n"Half; or, less",1/2,#N/A\n',
    ],
)
def test_a_csv_file_reads_like_the_clean_one(tmp_path, text):
    assert values(write(tmp_path / "a.csv", text)) == CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"question;answer\nq;{cell}", "decimal comma") for cell in ("2,5", "-1.234,5", "2,5%")),
        *((f"question,answer\nq,{c}", "into a date") for c in ("2-Jan", "1月2日", "03:04:00")),
        *(
            (f"question,answer,more\nq,{cell},{beside}", "into a date")
            for cell, beside in [
                ("1/2/2025", "\"['1/2', '1/3']\""),
                ("3/4/2025", "3/4/2025"),
                ("2-Jan", "On 12-Jan"),
                ("5/1/2009", ""),
            ]
        ),
        ("question,answer\nq,#N/A", "'#N/A'.* error value"),
        ("question,answer\nq,1.23457E+11", "rounded"),
        ("question,answer,answer\nq,1,2", "line 1: two columns are headed 'answer'"),
        ("question,Answer,answer\nq,1,2", "same name"),
        ("question,answer\nq,2,5", "line 2: 3 cells under 2 headings"),
        ('question,answer\n"q,2', "not valid CSV"),
    ],
)
def test_what_a_csv_file_has_lost_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        values(write(tmp_path / "a.csv", text))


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


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize(
    ("answer", "beside"),
    [
        ("04/02/2005", ""),
        ("04/02/2025", "\"['04/06/2025', '04/02/2025']\""),
        ("7:30:00", "Does it leave at 7:30:00 or later?"),
    ],
)
def test_a_true_date_is_read(tmp_path, mark, answer, beside):
    text = f"question{mark}answer{mark}choices\nq{mark}{answer}{mark}{beside}"
    assert values(write(tmp_path / "a.csv", text)) == [("q", answer)]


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


@pytest.mark.parametrize(("start", "end"), [("[", "]"), ('{"a":', "}")])
def test_json_is_read_to_a_depth_and_refused_beyond_it(tmp_path, monkeypatch, start, end):
    def nested(depth):
        spare = f"{start * depth}1{end * depth}"
        return write(tmp_path / "a.json", f'[{{"question": "q", "answer": 1, "x": {spare}}}]')

    assert values(nested(90)) == [("q", "1")]
    with pytest.raises(UserError, match="line 1: the JSON is nested too deeply"):
        values(nested(800))
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", 0)
    with pytest.raises(UserError, match="nested too deeply"):
        list(streaming.stream_rows(nested(800)))


def test_a_repeated_key_may_be_the_fault_of_one_record(tmp_path):
    text = '{"1": {"a": 1}, "2": {"a": {"b": 1, "b": 2}}, "1": {"a": 3}, "3": {"a": 4}}'
    rows = read_rows(file := write(tmp_path / "a.json", text), keep_faulty=True)
    assert [row.get("a") for row in rows if not row.fault] == [1, 4]
    assert "'b' appears twice" in rows[1].fault and "'1' appears twice" in rows[2].fault
    with pytest.raises(UserError, match="'b' appears twice"):
        read_rows(file)


def test_only_closing_rows_of_numbers_are_totals(tmp_path):
    text = "question,answer\nTotal,3\nSum,x\nq,4\n合计,7\nAverage:,3.5"
    faults = [bool(row.fault) for row in rows_of(write(tmp_path / "a.csv", text))]
    assert faults == [False, False, False, True, True]


def test_a_pasted_picture_is_not_lost_without_a_word(tmp_path):
    book = workbook([HEADER, *CLEAN])
    book.active.add_image(Image(io.BytesIO(png(1))), "E3")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="pasted over the sheet"):
        rows_of(tmp_path / "a.xlsx")[1].text("image")


@pytest.mark.parametrize(("name", "cause"), [("a.xlsx", "as a workbook"), ("a.xls", "as .xlsx")])
def test_other_files_are_named(tmp_path, name, cause):
    with pytest.raises(UserError, match=cause):
        values(write(tmp_path / name, b"\xd0\xcf\x11\xe0"))


@pytest.mark.parametrize(
    ("cell", "entries"),
    [
        ("['a' \"it's\"\n 'c']", ["a", "it's", "c"]),
        (r'["\frac{1}{2}", "2\times\sqrt{3}"]', [r"\frac{1}{2}", r"2\times\sqrt{3}"]),
        (r'["\\frac{1}{2}", "a\nb"]', [r"\frac{1}{2}", "a\nb"]),
        ("[1, 2]", ["[1, 2]"]),
    ],
)
def test_a_list_in_one_cell(cell, entries):
    assert Row({"a": cell}, "here").texts("a") == entries


def test_a_hub_id_names_its_split_if_it_has_several(monkeypatch):
    data = datasets.Dataset.from_dict({"question": ["q"], "answer": [1]})
    data = data.cast_column("answer", datasets.ClassLabel(names=["A", "B"]))
    configs = {None: {"test": data}, "big": {"train": None, "test": data}}
    monkeypatch.setattr(
        datasets,
        "load_dataset",
        lambda _, c, split, **__: configs[c][split] if split else configs[c],
    )
    assert values("me/set") == values("me/set#big/test") == [("q", "B")]
    with pytest.raises(UserError, match="splits train, test.*me/set#big/test"):
        values("me/set#big/")


def test_single_precision_numbers_are_read_as_they_were_typed(tmp_path):
    single = pyarrow.float32()
    columns = {
        "answer": pyarrow.array([0.3, 12, None], single),
        "choices": pyarrow.array([[0.1, 0.3], [], None], pyarrow.list_(single)),
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path := tmp_path / "t.parquet")
    rows, _ = read_table(str(path), "custom_data", ["answer"])
    cells = [(row.text("answer"), row.texts("choices")) for row in rows]
    assert cells == [("0.3", ["0.1", "0.3"]), ("12", []), ("", [])]
