import io
import json
import shutil
import tarfile
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from lm_eval_tasks.dataset import Note
from lm_eval_tasks.flowverse.data import load_flowverse
from lm_eval_tasks.sources import archives
from lm_eval_tasks.sources.rows import RowError
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, png, write, write_flowverse
from tests.support.running import mathflow

CHINESE = "如图，求∠A的度数。"
RECORDS = [flowverse_record(1, only_question=CHINESE), flowverse_record(2, choices=["41", "42"])]


@pytest.fixture
def folder(tmp_path):
    return write_flowverse(tmp_path / "data", RECORDS)


def essence(source, images=None):
    data = load_flowverse(str(source), images and str(images))
    assert data.faults == []
    return [
        (p.id, p.texts, p.choices, p.answer, p.gold_indices, p.steps, shades(data, p))
        for p in data.problems
    ]


def shades(data, problem):
    values = (problem.images[name] for name in ("img_1", "img_5", "img_6"))
    return [data.pictures.load(value).open().getpixel((0, 0))[0] for value in values]


def as_json(change=lambda record: record, **options):
    return json.dumps([change(dict(record)) for record in RECORDS], ensure_ascii=False, **options)


def with_paths(edit):
    return as_json(lambda r: {k: edit(v) if k.startswith("img") else v for k, v in r.items()})


LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)
SPELLINGS = {
    "list": as_json().encode(),
    "wrapped": f'{{"name": "x", "data": {as_json()}}}'.encode(),
    "lines": f"\n{LINES}\n\n".replace("\n", "\r\n\r\n").encode(),
    "byte-order mark": as_json(indent=2).encode("utf-8-sig"),
    "UTF-16": as_json().encode("utf-16"),
    "UTF-16 without a mark": as_json().encode("utf-16-be"),
    "GBK": as_json().encode("gbk"),
    "key case": as_json(lambda r: {k.upper().replace("_", " "): v for k, v in r.items()}).encode(),
    "numbers": as_json(lambda r: r | {"id": float(r["id"]), "answer": 42}).encode(),
    "lists as text": as_json(
        lambda r: r | {"choices": str(r["choices"]), "solution": json.dumps(r["solution"])}
    ).encode(),
    "backslashes": with_paths(lambda path: path.replace("/", "\\")).encode(),
    "the authors' own paths": with_paths(lambda path: f"/home/author/{path.upper()}").encode(),
}


def test_the_clean_file(folder):
    first, second = essence(folder)
    assert (first[0], first[1]["only_question"], first[2], first[-1]) == (
        "1",
        CHINESE,
        [],
        [11, 15, 16],
    )
    assert (second[2], second[4]) == (["41", "42"], (1,))
    assert essence(folder / "final_2000.json") == [first, second]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_other_spellings_read_the_same(folder, spelling):
    expected = essence(folder)
    write(folder / "final_2000.json", SPELLINGS[spelling])
    assert essence(folder) == expected


def test_sharded_parquet_with_embedded_images(folder, tmp_path):
    out = tmp_path / "hub" / "data"
    out.mkdir(parents=True)
    for number, record in enumerate(RECORDS):
        images = {
            name: {"bytes": (folder / path).read_bytes(), "path": "same.png"}
            for name, path in record.items()
            if name.startswith("img")
        }
        table = pyarrow.Table.from_pylist([record | images])
        pyarrow.parquet.write_table(table, out / f"test-0000{number}-of-00002.parquet")
    assert essence(out.parent) == essence(folder)
    (out / "test-00001-of-00002.parquet").unlink()
    with pytest.raises(UserError, match="one of 2 parts"):
        essence(out.parent)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_archives(folder, tmp_path, kind):
    expected = essence(folder)
    assert essence(shutil.make_archive(tmp_path / "all", kind, tmp_path, "data")) == expected
    archive = shutil.make_archive(tmp_path / "pictures", kind, folder / "images")
    shutil.rmtree(folder / "images")
    assert essence(folder, images=archive) == expected
    shutil.move(archive, folder)
    assert essence(folder) == expected


def test_a_hub_release_is_searched_like_a_folder(folder, monkeypatch):
    asked = []
    expected = essence(folder)
    (folder / "DATA").mkdir()
    (folder / "final_2000.json").rename(folder / "DATA/final_2000.json")
    write(folder / "dataset_infos.json", {"default": {"description": "other JSON"}})
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda *a, **k: asked.append((a, k)) or str(folder)
    )
    assert essence("owner/release") == expected
    assert asked == [(("owner/release",), {"repo_type": "dataset", "revision": None})]


def test_an_image_is_found_by_a_unique_name(tmp_path):
    write(tmp_path / "p.json", [flowverse_record(1, img_1="old/图 a.png")])
    write(tmp_path / "new/deeper/图 a.png", png(99))
    data = load_flowverse(str(tmp_path))
    assert data.pictures.load("old/图 a.png").open().getpixel((0, 0))[0] == 99
    write(tmp_path / "other/图 a.png", png(98))
    with pytest.raises(RowError, match="could be"):
        load_flowverse(str(tmp_path)).pictures.load("old/图 a.png")


def test_a_missing_image_is_never_replaced_by_another_versions(folder):
    for kind in (5, 6):
        (folder / f"images/{kind}/1.png").unlink()
    with pytest.raises(RowError, match=r"No image images/5/1\.png .*4 \.png"):
        essence(folder)


def test_paths_cannot_leave_the_data_folder(folder, tmp_path):
    secret = write(tmp_path / "secret.png", png(1))
    pictures = load_flowverse(str(folder)).pictures
    with pytest.raises(RowError, match="leaves the data folder"):
        pictures.load("../secret.png")
    with pytest.raises(RowError, match="No image"):
        pictures.load(str(secret))


def test_archives_cannot_leave_their_folder_or_exceed_the_limit(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    with pytest.raises(UserError, match="leaves its folder"):
        archives.unpack(tmp_path / "a.tar")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("big", "0" * 999)
    monkeypatch.setattr(archives, "MAX_BYTES", 99)
    with pytest.raises(UserError, match="limit"):
        archives.unpack(tmp_path / "b.zip")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"prompt": "x", "answer": 1}]', "1 records with prompt, answer; no only_question"),
        ('{"1": {"a": 1},\n "2": oops}', "line 2, column 7"),
        ('{"data": [{"a": 1}], "data": [{"a": 2}]}', "'data' appears twice"),
        (as_json().encode().replace("图".encode(), b"\xe5\x9b"), "damaged"),
        (
            '[{"q": "مقدار x را بیابید"}]'.replace("ی", "ي").encode("cp1256"),
            "Save the file as UTF-8",
        ),
    ],
)
def test_an_unusable_source_says_what_was_found(tmp_path, content, message):
    write(tmp_path / "p.json", content)
    with pytest.raises(UserError, match=message):
        load_flowverse(str(tmp_path))


def test_two_sets_of_records_are_not_merged(folder):
    write(folder / "older.jsonl", LINES)
    with pytest.raises(UserError, match="several sets"):
        load_flowverse(str(folder))


def test_a_field_that_no_record_has_is_a_fault(folder):
    write(folder / "final_2000.json", as_json().replace('"IP"', '"RP"'))
    [fault] = load_flowverse(str(folder)).faults
    assert fault.startswith("no record has IP") and "RP" in fault


def test_a_field_that_one_record_lacks_is_noted(folder):
    write(folder / "final_2000.json", as_json().replace('"IP"', '"RP"', 1))
    assert load_flowverse(str(folder)).notes == {
        Note("that lack a text field, read as None"): ["1"]
    }


def test_a_stray_nul_does_not_make_a_file_utf_16(folder):
    write(folder / "final_2000.json", as_json().replace("[DI 1]", "[DI\0 1]"))
    assert essence(folder)[0][1]["only_question"] == CHINESE


def test_data_check_names_the_golds_that_need_a_judge(tmp_path, capsys):
    golds = [
        "2√3",
        "两人都不在同一侧",
        "(1) 证明见解析; (2) 18",
        "(1) 5; (2) 越走越近",
        "Yes",
        "见解析",
    ]
    write_flowverse(tmp_path, [flowverse_record(n, answer=x) for n, x in enumerate(golds, 1)])
    assert mathflow("data", "check", tmp_path) == 0
    note = "3 problems with a gold that the rules cannot read, which needs a judge: 2, 4, 6\n"
    assert note in capsys.readouterr().out


def test_data_check_lists_every_fault_at_once(tmp_path, capsys):
    records = [flowverse_record(n) for n in range(1, 6)]
    records[0]["DI"], records[1]["answer"] = {"a": 1}, "None"
    write_flowverse(tmp_path, records)
    assert mathflow("data", "check", "sample") == 0
    assert "30 problems (generated), 0 faults" in capsys.readouterr().out
    write(tmp_path / "final_2000.json", [*records, flowverse_record(5)])
    (tmp_path / "images/5/3.png").unlink()
    write(tmp_path / "images/6/4.png", "junk")
    assert mathflow("data", "check", tmp_path) == 1
    printed = capsys.readouterr().out
    for expected in [
        "3 problems, 4 faults",
        "record 1: DI should be text",
        "1 problem left out for having no answer: 2",
        "problem 3: No image images/5/3.png",
        "4.png is damaged",
        "record 6: the id 5 is also used",
    ]:
        assert expected in printed
