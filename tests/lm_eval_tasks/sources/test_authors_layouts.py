"""What the authors' repositories hold, and what their own scripts accept, is read."""

import json
import shutil

import pyarrow
import pyarrow.parquet
import pytest

from lm_eval_tasks import catalog
from lm_eval_tasks.cli import data as data_command
from lm_eval_tasks.dataset import NO_ANSWER, try_each
from lm_eval_tasks.dynamath.data import load_dynamath
from lm_eval_tasks.flowverse.data import load_flowverse
from lm_eval_tasks.harness.loading import load_whole
from lm_eval_tasks.mathverse.data import load_mathverse
from lm_eval_tasks.mathvista.data import load_mathvista
from lm_eval_tasks.sources import discovery
from lm_eval_tasks.vamps.data import load_vamps
from mathflow_models.errors import UserError
from tests.support import datasets as made
from tests.support.hub import serve_splits
from tests.support.running import docs, evaluate, mathflow, provenance, solver

VAMPS = "VAMPSBenchmark/VAMPS"


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def test_a_download_of_dynamaths_hub_repository(tmp_path):
    for n in range(1, 11):
        image = {"bytes": made.png(n), "path": None}
        row = made.dynamath_record(1, n, id="1", decoded_image=image, ground_truth=str(n))
        write_parquet(tmp_path / f"data/sample{n}-00000-of-{n:05}.parquet", [row])
    data = load_dynamath(str(tmp_path))
    shades = [data.pictures.load(p.image).open().getpixel((0, 0))[0] for p in data.problems]
    assert [(p.id, p.answer) for p in data.problems] == [(f"1-{n}", str(n)) for n in range(1, 11)]
    assert shades == list(range(1, 11))
    (tmp_path / "data/sample1-00000-of-00001.parquet").unlink()
    with pytest.raises(UserError, match="no readable variant 1\\."):
        load_dynamath(str(tmp_path))


@pytest.mark.parametrize("name", ["testmini_text_only", "testmini_text-only"])
def test_mathverses_repository_has_templates_beside_its_records(tmp_path, name):
    folder = made.write_mathverse(tmp_path / "data")
    for path in list(folder.glob("*.json")):
        template = path.read_text(encoding="utf-8").replace('"B"', '"C"')
        made.write(tmp_path / f"output_templates/output_{path.name}", template)
    (folder / "testmini_text_only.json").rename(folder / f"{name}.json")
    for source in (tmp_path, folder / "testmini.json"):
        for version in ("text_only", "text_lite"):
            assert [p.answer for p in load_mathverse(str(source), version).problems] == ["B"]


@pytest.mark.parametrize(
    ("choices", "listed", "is_sound"),
    [
        (["1", "2 cm "], "(A) 1\n(B) 2 cm", True),
        (["1", "2"], "(A) 1\n(B) 2\nSolution: ", True),
        (["1", "2"], "(A) 2\n(B) 1", False),
        (["1", "2"], "(A) 1\n(B) 25", False),
        (["1", "2"], "(A) 1\n(B) 2 cm", False),
        (["1", "2"], "(A) 1\n(B) 2\n(C) 3", False),
        (["1", "2", "3"], "(A) 1\n(B) 2", False),
        (None, "(A) 1\n(B) 2", False),
    ],
)
def test_a_mathvista_query_must_list_its_records_options(tmp_path, choices, listed, is_sound):
    made.write_mathvista(tmp_path, [made.mathvista_record(1, choices=choices, answer="1")])
    made.write(tmp_path / "data/query.json", {"1": f"Question: Which?\nChoices:\n{listed}"})
    data = load_mathvista(str(tmp_path))
    assert len(data.problems) == is_sound
    assert any("lists other options" in fault for fault in data.faults) != is_sound


@pytest.mark.parametrize("packed", [False, True])
def test_data_check_knows_formalgeo_and_shows_its_progress(tmp_path, capsys, monkeypatch, packed):
    source = tmp_path / "all/formalgeo7k"
    row = {"problem_img": "1.png", "goal_cdl": "", "construction_cdl": [], "text_cdl": []}
    made.write(source / "problems/1.json", row | {"image_cdl": ["Equal(LengthOfLine(AB),3)"]})
    made.write(source / "diagrams/1.png", made.png(1))
    source = shutil.make_archive(tmp_path / "a", "zip", source.parent) if packed else source
    monkeypatch.setattr(data_command, "_BAR_DELAY", 0)
    assert mathflow("data", "check", source) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("perception") and ": 1 problem, 0 faults" in printed.out
    assert "0/1" in printed.err


@pytest.mark.parametrize(
    "fields",
    [
        {"choices": "无"},
        {"choices": "null"},
        {"choices": 0},
        {"subject": ["Geometry", "Circles"], "subfield": {"main": {"name": "Arcs"}}},
        {"analyse": [{"step": 1}, ["a"]]},
        {"image": "unshipped/1.jpg"},
        {"img": ["a.png", "b.png"]},
    ],
)
def test_a_flowverse_field_that_the_authors_pass_over_costs_no_problem(tmp_path, server, fields):
    made.write_flowverse(tmp_path, [made.flowverse_record(1, **fields)])
    options = {"flowverse_data": tmp_path, "cot_steps": "none"}
    evaluate(solver(server), ["flowverse_raw"], options)
    [request] = server.requests
    assert request.shades == [11] and "Options" not in request.text


def test_a_raw_picture_that_is_named_as_such_must_be_there(tmp_path):
    made.write_flowverse(tmp_path, [made.flowverse_record(1, img_raw="gone.png")])
    assert load_flowverse(str(tmp_path)).problems[0].images["raw"] == "gone.png"


def hub_row(**changes):
    options = {f"option_{n}_text": f"{n}0" for n in "1234"}
    return {"question_text": "Where?", "answer": "2", **options} | changes


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({}, ["Synth_EN-row1", "Synth_EN-row2"]),
        ({"source_id": "k7"}, ["k7", "k7~2"]),
        ({"qnum": 3, "sample_id": [1]}, ["Synth_EN-3", "Synth_EN-3~2"]),
    ],
)
def test_vamps_records_need_no_id_of_their_own(tmp_path, fields, names):
    write_parquet(tmp_path / "Synth_EN.parquet", [hub_row(**fields)] * 2)
    data = load_vamps(str(tmp_path), "synth_en")
    assert ([problem.id for problem in data.problems], data.faults) == (names, [])


@pytest.mark.parametrize(
    "fields",
    [
        {"question_image": {"bytes": b"", "path": None}},
        {"option_1_image": {"bytes": None, "path": ""}},
        {"options": ["10", "20", "30", "40"]},
        {"question_images": "[]", "visualization_images": ["plots/1.png"]},
        {"generated": True},
        {"option_1_text": ""},
        {"option_2_text": "", "question_image": {"bytes": made.png(1), "path": None}},
    ],
)
def test_what_the_vamps_authors_accept_from_the_hub_is_asked(monkeypatch, server, fields):
    serve_splits(monkeypatch, {(VAMPS, None, "Synth_EN"): [hub_row(id="a", **fields)]}, [])
    results = evaluate(solver(server), task := "vamps_direct_synth_en", {})
    assert [doc["id"] for doc in docs(results, task)] == ["a"]
    assert not provenance(results, task)["data"]["sample"]


def test_no_vamps_picture_that_the_hub_only_names_is_lost_in_silence(monkeypatch, server):
    picture = {"bytes": made.png(1), "path": None}
    rows = [
        hub_row(id="a", question_images=["q/a.png"], visualization_images=[], question_image=None),
        hub_row(id="b", question_images=["q/b.png"], question_image=picture),
        hub_row(id="c", visualization_images=["plots/c.png"]),
    ]
    serve_splits(monkeypatch, {(VAMPS, None, "Synth_EN"): rows}, [])
    results = evaluate(solver(server), task := "vamps_direct_synth_en", {})
    shown = {doc["id"]: len(doc["item"]["images"]) for doc in docs(results, task)}
    assert shown == {"b": 1, "c": 0}
    data = provenance(results, task)["data"]
    [fault] = data["odd"]
    assert "only the path 'q/a.png'" in fault and list(data["notes"].values()) == [["b"], ["c"]]
    assert "odd records: 1 of 3 left out" in results["results"][task]["alias"]


def test_a_vamps_question_whose_right_option_shows_nowhere_is_faulty(tmp_path):
    made.write(tmp_path / "Synth_EN.json", json.dumps([hub_row(id="a", option_2_text="")]))
    [fault] = load_vamps(str(tmp_path), "synth_en").faults
    assert "option 2, the right one, has neither" in fault


def test_a_repositorys_other_files_are_not_read_again_for_each_task(tmp_path, monkeypatch):
    made.write_mathvista(tmp_path, [made.mathvista_record(1)])
    made.write(tmp_path / "results/output.json", [{"response": "42"}])
    read, read_rows = [], discovery.read_rows
    monkeypatch.setattr(
        discovery,
        "read_rows",
        lambda path, *a, **k: read.append(path.name) or read_rows(path, *a, **k),
    )
    assert mathflow("data", "check", tmp_path) == 0
    assert read.count("output.json") == 2  # For FlowVerse's fields, and for MathVerse's.


STRAY_VALUES = [
    *(None, "", "None", 0, 1.5, True, "\x00\x0c", "../x.png", "data:,", "A" * 300, "\\frac{"),
    *([], [None], [[]], ["None", "2"], [1, [2]], [{"a": 1}], list(range(30))),
    *({}, {"a": {"b": 1}}, {"path": 3}, {"bytes": "x"}),
]


def with_stray_values(record, *more_fields):
    """A record for each stray value in each field, all with ids of their own."""
    changes = [{name: value} for name in (*record, *more_fields) for value in STRAY_VALUES]
    return [record | {"id": f"s{n}"} | change for n, change in enumerate(changes)]


@pytest.mark.parametrize("name", ["flowverse", "vamps"])
def test_a_stray_value_costs_at_most_its_own_record(tmp_path, name):
    """No real record of these two has been seen, so any field may hold anything."""
    if name == "flowverse":
        sound = made.flowverse_record(1, choices=["41", "42"])
        records = with_stray_values(sound, "image", "subject")
        made.write(made.write_flowverse(tmp_path) / "final_2000.json", [sound, *records])
    else:
        sound = made.vamps_record("1")
        records = with_stray_values(sound, "option_1_text", "option_2_image", "source_id")
        made.write_vamps(tmp_path, [sound, *records])
    task = {"flowverse": "flowverse_raw", "vamps": "vamps_direct_konkour_en"}[name]
    kind, variant = catalog.tasks()[task].benchmark, catalog.tasks()[task].variant
    benchmark = kind(variant, kind.options_class(**{f"{name}_data": tmp_path}))
    data = load_whole(benchmark)
    posed, faults = try_each(lambda problem: benchmark.pose(problem, data), data.problems)
    left_out = data.notes[NO_ANSWER]
    assert posed[0].id == "1" and not data.unusable
    assert len(posed) + len(faults) + len(data.faults) + len(left_out) == len(records) + 1
