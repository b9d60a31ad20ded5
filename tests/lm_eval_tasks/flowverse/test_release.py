"""The default source, with a folder for the Hub and a loopback server for GitHub."""

import json
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from lm_eval_tasks.dataset import Note
from lm_eval_tasks.flowverse import release
from lm_eval_tasks.flowverse.data import load_flowverse
from mathflow_models.errors import UserError
from tests.support.datasets import flowverse_record, write, write_flowverse
from tests.support.hub_folders import read, run_in, submit
from tests.support.running import evaluate, load_run, provenance, solver

HUB_ID = "MathFlow-ZJU/MathFlow"
RECORDS = [flowverse_record(n) for n in (1, 2, 3)]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It holds only the images."""
    folder = write_flowverse(tmp_path / "hub", RECORDS)
    (folder / "final_2000.json").unlink()
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(folder))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(release, "SIZE", len(RECORDS))
    return folder


@pytest.fixture(autouse=True)
def pinned(tmp_path, monkeypatch):
    file = write(tmp_path / "site/final_2000.json", {record["id"]: record for record in RECORDS})
    blob = subprocess.check_output(["git", "hash-object", file], text=True).strip()
    handler = partial(SimpleHTTPRequestHandler, directory=file.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}/{file.name}"
        monkeypatch.setattr(release, "RECORDS_URLS", (url.replace("final", "moved"), url))
        monkeypatch.setattr(release, "RECORDS_BLOB", blob)
        yield file
        site.shutdown()


@pytest.mark.parametrize(("held", "said"), [(0, "no single set"), (2, "only 2 of the 3")])
def test_missing_records_are_downloaded_once(hub, pinned, caplog, held, said):
    write(hub / "testmini.json", RECORDS[:held])
    assert len(load_flowverse(HUB_ID).problems) == 3
    assert said in caplog.text and release.RECORDS_URLS[0] in caplog.text
    pinned.unlink()
    assert len(load_flowverse(HUB_ID).problems) == 3


def test_a_whole_release_and_other_sources_need_no_download(hub, private_cache):
    write(hub / "testmini.json", RECORDS[:2])
    assert len(load_flowverse("someone/else").problems) == 2
    write(hub / "testmini.json", RECORDS)
    assert load_flowverse(HUB_ID).records_from is None
    assert not (private_cache / "downloads").exists()


def test_an_altered_copy_is_replaced(hub, private_cache):
    load_flowverse(HUB_ID)
    [kept] = private_cache.rglob("final_2000.json")
    kept.write_bytes(kept.read_bytes().replace(b'"42"', b'"41"'))
    assert load_flowverse(HUB_ID).problems[0].answer == "42"


@pytest.mark.parametrize("fault", ["git blob id", "HTTP 404", "HF_HUB_OFFLINE", "from the Hub"])
def test_a_failure_gives_the_address_and_the_option(hub, pinned, monkeypatch, private_cache, fault):
    if fault == "git blob id":
        pinned.write_text(json.dumps(RECORDS[:2]))
    elif fault == "HTTP 404":
        pinned.unlink()
    elif fault == "HF_HUB_OFFLINE":
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    else:
        monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: 1 / 0)
    with pytest.raises(UserError, match=fault) as refused:
        load_flowverse(HUB_ID)
    assert release.RECORDS_URLS[0] in str(refused.value) and "flowverse_data=" in str(refused.value)
    assert list(private_cache.rglob("*.json")) == []


def test_the_result_is_official(hub, server, tmp_path):
    run = run_in(tmp_path / "run", solver(server), ["flowverse_raw"], {"cot_steps": "none"})
    assert (
        provenance(load_run(run), "flowverse_raw")["data"]["records_from"]
        == release.RECORDS_URLS[0]
    )
    submission = read(submit(run, tmp_path / "out"))
    assert "unofficial" not in submission
    assert (tmp_path / "out/.eval_results").is_dir()


@pytest.mark.parametrize(
    ("solution", "several"),
    [
        ([["a", "b"], ["c"]], True),
        ({"first": ["a", "b"], "second": ["c"]}, True),
        ("[['a', 'b'], ['c']]", True),
        ([["None"], None, ["a", "b"]], False),
        ([["a", "b"]], False),
    ],
)
def test_the_first_of_several_solutions_is_used(tmp_path, solution, several):
    record = flowverse_record(1, solution=solution, analyse=solution)
    data = load_flowverse(str(write_flowverse(tmp_path / "data", [record])))
    assert (data.problems[0].steps, data.problems[0].analysis) == (["a", "b"], "a\nb")
    note = {Note("with several solutions, of which the first is used"): ["1"]}
    assert data.notes == (note if several else {})


def test_the_first_address_is_enough(hub, monkeypatch):
    """The other tests find the file at the second."""
    monkeypatch.setattr(release, "RECORDS_URLS", release.RECORDS_URLS[::-1])
    assert len(load_flowverse(HUB_ID).problems) == 3


def without_pictures(hub, *numbers):
    for path in (path for n in numbers for path in hub.glob(f"images/*/{n}.png")):
        path.unlink()


def test_a_release_with_a_part_of_the_pictures_runs_that_part_and_says_so(hub, server):
    without_pictures(hub, 2, 3)
    results = evaluate(solver(server), ["flowverse_raw"], {"cot_steps": "none"})
    found = provenance(results, "flowverse_raw")
    assert (found["caveat"], found["data"]["problems"]) == ("odd records: 2 of 3 left out", 1)


def test_a_release_with_pictures_for_only_its_own_records_runs_those(hub):
    without_pictures(hub, 3)
    write(hub / "testmini.json", RECORDS[:2])
    data = load_flowverse(HUB_ID)
    assert (len(data.problems), data.odd, data.records_from) == (2, [], None)


def test_a_release_whose_pictures_we_cannot_find_stops_the_run(hub, server):
    without_pictures(hub, 1, 2, 3)
    with pytest.raises(UserError, match="No image images/1/1.png"):
        evaluate(solver(server), ["flowverse_raw"], {})


def test_hub_records_in_another_layout_give_way_to_the_authors_file(hub):
    write(hub / "testmini.json", [{"only_question": "What?", "answer": "1"}] * 3)
    assert [problem.answer for problem in load_flowverse(HUB_ID).problems] == ["42"] * 3
