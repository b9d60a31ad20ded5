import io
import json
import tracemalloc
from collections import Counter

import PIL.Image
import PIL.ImageDraw
import pyarrow
import pyarrow.parquet
import pytest

from lm_eval_tasks.generated import write_problems
from lm_eval_tasks.sources import streaming
from mathflow_models.chat import images_in
from mathflow_models.errors import UserError
from mathflow_models.perception import WORDING
from tests.support.datasets import flowverse_record, mathvision_record, write
from tests.support.diagrams import diagram, encoded
from tests.support.running import docs, evaluate, pipeline, solver
from tests.support.server import completion, failure
from training.data.mixing import Mix
from training.data.reading import read_source
from training.preparation import check_overlap, prepare
from training.recipe import Recipe, Source

pytestmark = pytest.mark.usefixtures("no_backoff")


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


def test_llava_geogpt4v_and_mavis_layouts(tmp_path):
    geo170k = captions(tmp_path / "a", [llava(1), llava(2, "<image>\nIs A on BC?", "Yes")])
    write(tmp_path / "b/set/3.png", drawing(3))
    line = json.dumps(llava(3, "<ImageHere>Give a caption.", asker="user"))
    geogpt4v = write(tmp_path / "b/data.jsonl", line + "\n")
    write(tmp_path / "c/depth1/0/7_annotation.json", {"text_en": {"caption": "图 4"}})
    write(tmp_path / "c/depth1/0/7_caption.jpg", drawing(4, kind="JPEG"))
    write(tmp_path / "c/depth1/1/7_annotation.json", '{"text_en": ')
    sources = [{"captions": str(place)} for place in (geo170k, geogpt4v, tmp_path / "c")]
    corpus = corpus_of(tmp_path, sources, {"caption": 1})
    assert [(s.messages[0].text(), s.target) for s in samples(corpus, "caption")] == [
        ("Is A on BC?", "Yes"),
        *((WORDING["ei"], f"图 {n}") for n in (1, 3, 4)),
    ]
    assert corpus.summary.sources[2].dropped == {"unusable record": 1}
    [image] = images_in(samples(corpus, "caption")[1].messages)
    assert image.read() == drawing(1)
    assert not image.path.exists(), "training images are not copied into the cache"


def test_later_turns_keep_their_history(tmp_path):
    record = llava(1, answer="first")
    record["conversations"] += [
        {"from": "human", "value": "And?"},
        {"from": "gpt", "value": "next"},
    ]
    corpus = corpus_of(tmp_path, [{"captions": captions(tmp_path, [record])}], {"caption": 1})
    assert [m.text() for m in samples(corpus, "caption")[1].messages][1:] == ["first", "And?"]


def test_each_filter_counts_what_it_leaves_out(tmp_path):
    records = [llava(n) for n in range(8)] + [llava(8, answer="x" * 7000), llava(9)]
    records[9]["conversations"].pop()
    file, images = captions(tmp_path, records), tmp_path / "images/set"
    write(images / "1.png", drawing(1, (5000, 40)))
    write(images / "2.png", drawing(2)[:60])
    write(images / "3.png", drawing(0, kind="BMP"))
    write(images / "4.png", drawing(4, (40, 10)))
    PIL.Image.new("RGB", (40, 40), "white").save(images / "5.png")
    (images / "6.png").unlink()
    [counts] = corpus_of(tmp_path, [{"captions": file}], {"caption": 1}).summary.sources
    assert (counts.read, counts.kept) == (10, 2)
    kinds = ("oversized", "broken", "duplicate", "tiny", "blank", "missing")
    reasons = [*(f"{kind} image" for kind in kinds), "overlong text", "unusable record"]
    assert counts.dropped == dict.fromkeys(reasons, 1)
    assert counts.examples["broken image"] == "alignment.json, record 3"


def test_a_source_that_gives_nothing_says_why(tmp_path):
    file = write(tmp_path / "a.json", [llava(1)])
    with pytest.raises(UserError, match="(?s)gives no sample.*missing image.*set/1.png.*`images`"):
        corpus_of(tmp_path, [{"captions": str(file)}], {"caption": 1})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("shape", ["list", "object", "lines"])
def test_large_files_read_like_small_ones(tmp_path, monkeypatch, shape, encoding):
    records = [llava(n, answer="三角形的面积") for n in range(3)]
    text = {
        "list": json.dumps(records, ensure_ascii=False, indent=1),
        "object": json.dumps(dict(enumerate(records)), ensure_ascii=False),
        "lines": "\r\n".join(json.dumps(record, ensure_ascii=False) for record in records),
    }[shape]
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", 0)
    file = write(tmp_path / "a.json", text.encode(encoding))
    assert [row.fields for row in streaming.stream_rows(file)] == records
    with pytest.raises(UserError, match="not valid JSON"):
        list(streaming.stream_rows(write(file, text[:-4].encode(encoding))))


@pytest.mark.parametrize("small", [0, 2**20])
def test_parquet_with_embedded_images(tmp_path, monkeypatch, small):
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", small)
    rows = [llava(n) | {"image": {"bytes": drawing(n), "path": None}} for n in range(2)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := tmp_path / "a.parquet")
    corpus = corpus_of(tmp_path, [{"captions": str(file)}], {"caption": 1})
    assert images_in(samples(corpus, "caption")[1].messages)[0].read() == drawing(1)


def test_memory_does_not_grow_with_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(streaming, "_START_BYTES", 1000)
    monkeypatch.setattr("training.data.corpus._CHUNK", 16)

    def peak(count):
        file = captions(tmp_path / str(count), [llava(n, answer="x" * 5000) for n in range(count)])
        tracemalloc.start()
        corpus = corpus_of(tmp_path, [{"captions": file}], {"caption": 1})
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert corpus.summary.pools == {"caption": count}
        return most

    peak(10)  # Imports happen here.
    assert peak(600) - peak(100) < 0.2 * 500 * 5000


@pytest.mark.parametrize("steps", [["a", "b", "c"], ["a", "a\nb", "a\nb\nc"]])
def test_each_step_follows_those_before_it(tmp_path, steps):
    write(tmp_path / "images/5/1.png", drawing(1))
    file = write(tmp_path / "p.json", [flowverse_record(1, solution=steps)])
    found = samples(corpus_of(tmp_path, [{"problems": str(file)}], {"step": 1}), "step")
    assert [sample.target for sample in found] == ["a", "b", "c"]
    assert "like this:\na\nb\n\n" in found[2].messages[0].text()
    assert "like this" not in found[0].messages[0].text()


def test_training_prompts_are_those_of_evaluation(server, tmp_path):
    write_problems(data := tmp_path / "set", 4, split="train", families=["plane"])
    options = {"facts_data": data, "flowverse_data": data, "cot_steps": "none"}

    def trained(version, kind):
        entries = read_source(Source(problems=str(data), versions=[version]), [kind])
        return [[m.to_json() for m in entry.samples[0].messages] for entry in entries]

    asked = docs(evaluate(solver(server), "mathflow_perception", options), "mathflow_perception")
    assert trained("perception", "ei") == [doc["attempts"][0]["prompt"] for doc in asked]
    task = "flowverse_vision_centric"
    asked = docs(evaluate(pipeline(server), task, options), task)
    assert trained("vision_centric", "ei") == [
        d["perception"]["ei_calls"][0]["prompt"] for d in asked
    ]


def test_generated_targets_earn_full_marks(tmp_path):
    from lm_eval_tasks.facts import score_facts

    records = json.loads(write_problems(tmp_path, 30, split="train").read_bytes()).values()
    entries = read_source(Source(problems=str(tmp_path)), ["ei", "rp"])
    for record, entry in zip(records, entries, strict=True):
        for sample in entry.samples:
            facts = record["facts"]
            assert score_facts(sample.target, facts[sample.kind], facts["neutral"]).f1 == 1


def test_a_split_that_is_cut_off_is_not_asked_for_again(server, tmp_path, caplog):
    server.script = lambda _: completion('{"parts": [', finish="length")
    sources = [{"solutions": captions(tmp_path, [llava(1, "<image>Find x.")])}]
    with pytest.raises(UserError, match="1 for a split longer than splitter.max_tokens"):
        corpus_of(
            tmp_path, sources, {"step": 1}, splitter={"engine": "openai:m", "base_url": server.url}
        )
    assert len(server.requests) == 1
    assert "Raise splitter.max_tokens" in caplog.text


def test_solutions_are_split_by_any_engine_and_failures_are_retried(server, tmp_path):
    def script(request):
        if "two parts" in request.text:
            parts = [{"question": f"part {n}", "steps": [f"only {n}"]} for n in (1, 2)]
            return f"```json\n{json.dumps({'parts': parts})}\n```"
        if "hopeless" in request.text or ("latex" in request.text and request.turn == 0):
            return "I would rather not."
        if "flaky" in request.text and not mended:
            return failure(400)
        return r'{"parts": [{"question": "reworded", "steps": ["x = \frac12", "\\angle A \ne 1"]}]}'

    server.script, mended = script, False
    questions = ["two parts", "latex", "hopeless", "flaky"]
    file = captions(tmp_path, [llava(n, f"<image>{text}") for n, text in enumerate(questions)])
    settings = {"splitter": {"engine": "openai:m", "base_url": server.url}}
    corpus = corpus_of(tmp_path, [{"solutions": file}], {"step": 1}, **settings)
    found = {sample.target: sample.messages[0].text() for sample in samples(corpus, "step")}
    assert found.keys() == {"only 1", "only 2", r"x = \frac12", r"\angle A \ne 1"}
    assert "part 2" in found["only 2"] and "only 1" not in found["only 2"]
    assert "latex" in found[r"x = \frac12"]
    assert corpus.summary.sources[0].dropped == {"solution not split": 1, "failed splitter call": 1}
    mended, before = True, len(server.requests)
    assert (
        corpus_of(tmp_path, [{"solutions": file}], {"step": 1}, **settings).summary.pools["step"]
        == 6
    )
    # The failed call is made again, and so are the three that led nowhere.
    assert len(server.requests) == before + 4


def test_the_mix_is_three_to_one_throughout_and_misses_no_sample(tmp_path):
    write(tmp_path / "images/5/1.png", drawing(99))
    sources = [
        {"captions": captions(tmp_path, [llava(n) for n in range(30)])},
        {"problems": str(write(tmp_path / "p.json", [flowverse_record(1)]))},
    ]
    weights = {"caption": 3, "step": 1}
    corpus = corpus_of(tmp_path, sources, weights)
    drawn = list(Mix(corpus, weights, epochs=2, seed=0))
    for start in range(0, 80, 4):
        assert Counter(sample.kind for sample in drawn[start : start + 4]) == weights
    assert sorted(Counter(sample.target for sample in drawn).values()) == [2] * 30 + [5] * 4
    laps = [[s.target for s in half if s.kind == "caption"] for half in (drawn[:40], drawn[40:])]
    assert laps[0] != laps[1] and sorted(laps[0]) == sorted(laps[1])
    assert drawn == list(Mix(corpus, weights, 2, seed=0)) != list(Mix(corpus, weights, 2, seed=1))


def test_a_problem_is_wholly_in_training_or_in_validation(tmp_path):
    source = {"generate": {"count": 12, "families": ["plane"]}}
    corpus = corpus_of(tmp_path, [source], {"ei": 1, "rp": 1}, validation_share=0.4)
    ei, rp, held_out = (
        {images_in(sample.messages)[0] for sample in samples(corpus, pool)}
        for pool in ("ei", "rp", "validation")
    )
    assert ei == rp and held_out and not ei & held_out


def test_overlap_is_found_by_pixels_and_by_text(tmp_path, capsys):
    text = "In triangle ABC, AB = 13 and BC = 14. What is the altitude from A?"
    benchmark = [mathvision_record(1), mathvision_record(2, question=f"{text}\n<image1>")]
    benchmark.append(mathvision_record(3))
    for n, content in enumerate([drawing(0, kind="BMP"), *[encoded(diagram(0))] * 2], 1):
        write(tmp_path / f"mv/images/{n}.png", content)
    write(tmp_path / "mv/testmini.jsonl", "\n".join(map(json.dumps, benchmark)))
    records = [llava(0), llava(1, text.upper().replace(" = ", "=")), llava(2, "How many? (3)")]
    write_problems(tmp_path / "test", 1)
    sources = [
        {"captions": captions(tmp_path / "t", records)},
        {"problems": str(tmp_path / "test")},
    ]
    against = {"mathvision_data": str(tmp_path / "mv"), "vamps_data": str(tmp_path / "absent")}
    recipe = recipe_of(sources, {"caption": 1, "ei": 1}, check_against=against)
    findings = check_overlap(recipe, [prepare(recipe, recipe.stages[0], tmp_path, False)])
    assert "test split" in findings[0] and findings[1].startswith("2 of 3 problems")
    assert "vamps_data" in capsys.readouterr().out.partition("Warning: overlap with")[2]
