import base64
import gzip
import json
import re
import shutil
import zipfile

import pytest

from lm_eval_tasks.runs.files import images_of, read_run
from mathflow_models.images import Image
from tests.support.datasets import png, write
from tests.support.reports import SCRIPT, Figures
from tests.support.running import judged, load_run, mathflow, pairs

pytestmark = pytest.mark.usefixtures("any_data_is_official")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(path, content):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return path


def test_a_pack_is_all_that_another_machine_needs(run, server, tmp_path, monkeypatch):
    pack, page = tmp_path / "m.zip", tmp_path / "r.html"
    assert mathflow("pack", run, "--out", pack) == 0
    assert mathflow("report", run, "--out", page) == 0
    at_home = page.read_bytes()

    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "empty"))
    assert mathflow("report", pack, "--out", page) == 0
    assert page.read_bytes() == at_home and at_home.count(b'id="image-') > 36
    compared = Figures(tmp_path, "compare", run, pack)
    assert not any("like for like" in warning for warning in compared.warnings)
    assert compared.table("differences") and not compared.table("flips")

    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "another empty one"))
    server.script = SCRIPT
    assert mathflow("rescore", pack, *pairs(judged(server)).split(",")) == 0
    assert load_run(tmp_path / "m-rescored")["results"] == load_run(run)["results"]
    assert any(request.images for request in server.asked("judge"))


def test_nothing_built_holds_a_key_or_a_path(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    [file] = copy.rglob("results_*")
    results = json.loads(file.read_text(encoding="utf-8"))
    results["config"]["model_args"] = "pretrained=/home/jdoe42/ckpt,api_key=sk-jdoe42"
    results["config"]["mathflow"]["roles"]["inference"]["spec"] = "hf:/home/jdoe42/my models/ckpt"
    write(file, results)
    assert mathflow("pack", copy) == 0
    assert mathflow("report", copy, "--out", tmp_path / "r.html") == 0
    page = (tmp_path / "r.html").read_bytes()
    blocks = re.findall(rb'id="(?:index|problem-\d+)">([^<]*)', page)
    exports = re.findall(rb"charset=utf-8;base64,([^\"]*)", page)
    shown = page + b"".join(gzip.decompress(base64.b64decode(block)) for block in blocks)
    shown += b"".join(map(base64.b64decode, exports))
    for built in (shown, b"".join(members(tmp_path / "run.zip").values())):
        assert b"hf:ckpt" in built and b"cannot read file.png" in built
        assert re.findall(rb".{0,40}jdoe42.{0,40}", built) == []
        assert str(run.parents[1]).encode() not in built
        assert b"lm_eval_tasks/" not in built
    assert len(exports) == 3 and b"127.0.0.1" not in shown


def test_missing_and_altered_images_are_reported(make_run, private_cache, tmp_path, capsys, caplog):
    run, pack = make_run("m", records=3), tmp_path / "m.zip"
    [[lost], [altered], [kept]] = map(images_of, read_run(run).records("flowverse_raw"))
    Image(lost).path.unlink()
    assert mathflow("pack", run) == 0
    assert "will show as missing: 1" in capsys.readouterr().err
    rezip(pack, members(pack) | {f"images/{altered}": png(99)})
    shutil.rmtree(private_cache)
    assert mathflow("report", pack, "--out", tmp_path / "r.html") == 0
    assert "will show as missing: 2" in capsys.readouterr().err and "was altered" in caplog.text
    assert re.findall(r'id="image-(\w+)"', (tmp_path / "r.html").read_text("utf-8")) == [kept]


def test_an_unzipped_pack_works_too(make_run, private_cache, tmp_path):
    assert mathflow("pack", make_run("m", predict_only=True)) == 0
    shutil.rmtree(private_cache)
    shutil.unpack_archive(tmp_path / "m.zip", tmp_path / "unzipped")
    record = read_run(tmp_path / "unzipped").records("flowverse_raw")[0]
    assert Image(record.item.images[0]).read() == png(11)


def test_an_image_name_cannot_point_outside_the_store(make_run, tmp_path):
    run, mine = make_run("m", records=1), write(tmp_path / "mine.txt", "mine")
    [samples] = run.rglob("samples_*")
    row = json.loads(samples.read_bytes())
    row["doc"]["item"]["images"] = [str(mine)]
    write(samples, row)
    for command in (["pack"], ["rescore"], ["report", "--out", tmp_path / "r.html"]):
        assert "not named by its hash" in mathflow(*command, run)
    assert mine.read_text() == "mine" and not (tmp_path / "m.zip").exists()


def test_refusals(make_run, tmp_path):
    run, pack = make_run("m"), tmp_path / "m.zip"
    assert mathflow("pack", run) == mathflow("pack", run) == 0
    content = members(pack)
    assert json.loads(content["pack.json"]) == {"pack_format": 1}
    assert "did not write it" in mathflow("pack", make_run("other"), "--out", pack)
    assert "end --out with .zip" in mathflow("pack", run, "--out", tmp_path / "m.tar")
    assert members(pack) == content
    later = rezip(tmp_path / "later.zip", content | {"pack.json": '{"pack_format": 2}'})
    assert "Upgrade" in mathflow("rescore", later)
    assert "Cannot unpack" in mathflow(
        "rescore", write(tmp_path / "cut.zip", pack.read_bytes()[:-99])
    )
