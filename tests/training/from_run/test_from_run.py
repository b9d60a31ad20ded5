"""`mathflow data from-run`, on runs of a scripted model."""

import io
import json
import re
import shutil

import datasets
import PIL.Image
import pytest
from pyarrow.parquet import read_table

from lm_eval_tasks.core.records import Attempt, Item, Record
from lm_eval_tasks.generated import write_problems
from lm_eval_tasks.grading import compute_score, reward
from mathflow_models.chat import Message, Reply, Usage
from mathflow_models.sign_reader import ABSTAINS
from tests.support import datasets as made
from tests.support.diagrams import diagram, encoded
from tests.support.running import evaluate, mathflow, pipeline, save_run, solver
from tests.support.server import completion, failure
from tests.support.training_data import corpus_of, samples
from training.from_run.contamination import _named_like
from training.from_run.examples import _fault_of_reply, demonstrations, problems
from training.preparation import data_origins

RIGHT, WRONG = "Answer: 7", "Answer: 8"


@pytest.fixture(autouse=True)
def private_downloads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")


@pytest.fixture
def sampled(server, tmp_path):
    """Runs a table of rows whose gold is 7. Their `replies` are given in turn, by question."""

    def run(rows, replies=None, model=None, name="own.json", **options):
        queues = {question: list(said) for question, said in (replies or {}).items()}

        def script(request):
            queue = next((q for question, q in queues.items() if question in request.text), None)
            return queue.pop(0) if queue else RIGHT

        if replies or not model:
            server.script = script
        made.write(tmp_path / name, [{"answer": "7"} | row for row in rows])
        model = model or solver(server, inference_temperature=1, inference_concurrency=1)
        harness = {"predict_only": options.pop("predict_only", False)}
        results = evaluate(model, "mathflow_custom", {"custom_data": name} | options, **harness)
        return save_run(results, tmp_path / "run")

    return run


def written(run, use, *more, config=None):
    assert mathflow("data", "from-run", run, "--as", use, "--out", use, *more) == 0
    return list(datasets.load_dataset(use, config, split="train"))


def refusal(run, use, *more):
    return mathflow("data", "from-run", run, "--as", use, "--out", use, *more)


def pictured(folder, count):
    for n in range(count):
        made.write(folder / f"{n}.png", encoded(diagram(n)))
    return [{"question": f"Q{n}?", "image": f"{n}.png"} for n in range(count)]


def test_a_folder_is_not_taken_for_an_earlier_one_of_its_name(sampled, tmp_path):
    for question in ("First?", "Second?"):
        [row] = written(sampled([{"question": question}]), "rl")
        assert row["question"] == question
        shutil.rmtree(tmp_path / "rl")
        shutil.rmtree(tmp_path / "run")


def test_only_clean_right_replies_are_demonstrations(sampled, capsys):
    replies = {
        "thought": [completion(RIGHT, reasoning_content="3 + 4"), f"<think>14 / 2</think>{RIGHT}"],
        "twice": [RIGHT, RIGHT],
        "cut": [completion(RIGHT, "length"), completion(RIGHT, tokens=4096)],
        "bad": [failure(400), WRONG],
        "marked": [f"See <video>. {RIGHT}", WRONG],
        "Half of 14": [f"By the hint. {RIGHT}"] * 2,
        "hinted": [WRONG] * 2,
    }
    rows = [{"question": f"{name}?"} for name in replies if name != "Half of 14"]
    rows[-1]["solution"] = "Half of 14."
    data = written(sampled(rows, replies, repeats=2), "sft")
    assert [row["completion"][0]["content"] for row in data] == [
        f"<think>\n3 + 4\n</think>\n\n{RIGHT}",
        f"<think>\n14 / 2\n</think>\n\n{RIGHT}",
        RIGHT,
    ]
    assert "images" not in data[0] and data[0]["prompt"][0]["content"].startswith("thought?")
    printed = capsys.readouterr().out
    for reason in ("2 left out for a hint", "1 left out for a failed call", "for a placeholder"):
        assert reason in printed
    [first, *_] = read_table("sft/verl.parquet").to_pylist()
    assert first["messages"] == data[0]["prompt"] + data[0]["completion"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (Reply(text=RIGHT), "does not say"),
        (Reply(text=RIGHT, finish_reason="stop"), None),
        (Reply(text=RIGHT, usage=Usage(completion_tokens=5), sent={"max_tokens": 9}), None),
        (Reply(text=RIGHT, usage=Usage(completion_tokens=9), sent={"max_tokens": 9}), "cut-off"),
        (Reply(text=f"{RIGHT}<think>Or is it", finish_reason="stop"), "cut-off"),
        (Reply(text=RIGHT, finish_reason="content_filter"), "failed"),
    ],
)
def test_a_reply_must_be_known_to_have_ended(reply, fault):
    assert fault in _fault_of_reply(reply) if fault else _fault_of_reply(reply) is None


def test_a_guess_that_another_marking_credits_is_not_learnt():
    guess = {"status": "correct", "rule": "theirs", "cause": "guess"}
    attempt = Attempt(
        prompt=[Message.of("user", "Which?").to_json()],
        reply=Reply(text="No idea.", finish_reason="stop"),
        verdict=guess,
        markings={"authors": guess, "mathflow": {"status": "no_answer", "rule": "none"}},
    )
    record = Record(id="1", item=Item(question="Which?", gold="7"), attempts=[attempt])
    assert "not accepted" in next(demonstrations(record)).reason
    assert next(problems(record)).columns["pass_rate"] == 0


def test_failed_calls_are_no_draws_and_cut_off_ones_are(sampled):
    replies = {
        "one": [RIGHT, failure(400), failure(400)],
        "two": [RIGHT, WRONG, completion("Let me", "length")],
        "lost": [failure(400)] * 3,
        "Half of 14": [RIGHT] * 3,
        "hinted": [WRONG] * 3,
    }
    rows = [{"question": f"{name}?"} for name in ("one", "two", "lost")]
    rows.append({"question": "hinted?", "solution": "Half of 14."})
    data = written(sampled(rows, replies, repeats=3), "rl")
    rates = {row["question"]: (row["pass_rate"], row["draws"]) for row in data}
    assert rates == {"one?": (1, 1), "two?": (1 / 3, 3), "hinted?": (0, 3)}
    assert "Half" not in json.dumps(data)


def test_each_trainer_gets_the_pictures_and_a_gold_that_the_reward_pays(sampled, tmp_path):
    clear = PIL.Image.new("RGBA", (40, 40))
    clear.putpixel((1, 1), (0, 0, 0, 255))
    made.write(tmp_path / "clear.png", encoded(clear))
    pictured(tmp_path, 1)
    rows = [
        {"question": "No picture?"},
        {"question": "Two?", "image": "clear.png;0.png", "choices": ["6", "7"]},
    ]
    plain, two = written(sampled(rows), "rl")
    assert not plain["images"] and two["images"][0].getpixel((0, 0)) == (255, 255, 255)
    assert [part["type"] for part in two["prompt"][0]["content"]] == ["image", "image", "text"]
    assert [image.size for image in two["images"]] == [(40, 40), diagram(0).size]
    columns = {name: [two[name]] * 3 for name in ("answer", "choices", "question")}
    assert reward(["Answer: B", RIGHT, "Answer: A"], **columns) == [1, 1, 0]

    _, verl = datasets.load_dataset("parquet", data_files="rl/verl.parquet", split="train")
    assert verl["prompt"][0]["content"].count("<image>") == len(verl["images"]) == 2
    gold = verl["reward_model"]["ground_truth"]
    assert compute_score(verl["data_source"], RIGHT, gold, verl["extra_info"]) == 1
    _, easy = read_table("rl/easyr1.parquet").to_pylist()
    assert (easy["problem"], easy["answer"]) == (verl["prompt"][0]["content"], "B")
    assert PIL.Image.open(io.BytesIO(easy["images"][1]["bytes"])).size == diagram(0).size


def test_a_teachers_descriptions_are_trained_on_under_its_prompts(sampled, server, tmp_path):
    def script(request):
        if request.model != "eyes":
            return WRONG
        if "further properties" in request.text:
            return "AB ∥ CD"
        cut_off = "Q1" in request.text
        return completion("<think>Hm.</think>AB = 3", "length" if cut_off else "stop")

    server.script = script
    run = sampled(pictured(tmp_path, 2), model=pipeline(server), predict_only=True)
    assert "rescore" in refusal(run, "sft")
    assert [row["kind"] for row in written(run, "descriptions")] == ["ei", "rp"]
    corpus = corpus_of(tmp_path, [{"descriptions": "descriptions"}], {"ei": 1, "rp": 1})
    taught = [*samples(corpus, "ei"), *samples(corpus, "rp")]
    assert [sample.target for sample in taught] == ["AB = 3", "AB ∥ CD"]
    asked = {request.text for request in server.asked("eyes") if "Q0" in request.text}
    assert {sample.messages[0].text("<IMG>") for sample in taught} == asked
    assert not data_origins([corpus])


def test_an_abstention_teaches_nothing(sampled, server, tmp_path):
    def script(request):
        if request.model == "eyes":
            return "AB = 3" if "Q0" in request.text else ABSTAINS
        return "Answer: 42"

    server.script = script
    run = sampled(pictured(tmp_path, 2), model=pipeline(server))
    assert [row["kind"] for row in written(run, "descriptions")] == ["ei", "rp"]
    assert "1 left out for an abstention" in (tmp_path / "descriptions/README.md").read_text()


def test_a_benchmark_needs_insisting_which_both_cards_then_say(server, tmp_path):
    data = {"mathvision_data": made.write_mathvision(tmp_path / "d", [made.mathvision_record(1)])}
    made.write(tmp_path / "d/images/1.png", encoded(diagram(1)))
    run = save_run(evaluate(pipeline(server), "mathvision_testmini", data), tmp_path / "run")
    for use in ("sft", "rl", "descriptions"):
        assert re.search("test set of MathVision.*--allow-test-set", refusal(run, use))
        assert not (tmp_path / use).exists()
    assert written(run, "descriptions", "--allow-test-set")[0]["test_set"] == "MathVision"
    card = (tmp_path / "descriptions/README.md").read_text()
    assert "**The test set of MathVision is in 2 rows" in card and str(tmp_path) not in card
    corpus = corpus_of(tmp_path, [{"descriptions": "descriptions"}], {"ei": 1})
    assert "test set of MathVision" in data_origins([corpus])[0]


@pytest.mark.parametrize(("split", "warns"), [("train", False), ("test", True)])
def test_generated_problems_are_no_benchmark(split, warns, server, tmp_path, capsys):
    data = {"facts_data": write_problems(tmp_path / "d", 1, split=split)}
    run = save_run(evaluate(solver(server), "mathflow_perception", data), tmp_path / "run")
    assert written(run, "descriptions")[0]["kind"] == "ei"
    assert ("generator's test split" in capsys.readouterr().out) == warns
    assert "asks for descriptions" in refusal(run, "rl")


@pytest.mark.parametrize(
    ("source", "title"),
    [
        ("LMUData/MathVista_MINI.tsv", "MathVista"),
        ("AI4Math/MathVerse@abc#testmini/testmini", "MathVerse"),
        ("/data/We-Math/data/testmini.json", "We-Math"),
        ("C:\\sets\\math_vision.xlsx#Sheet1", "MathVision"),
        ("openai/gsm8k#main/test", "openai/gsm8k"),
        ("openai/gsm8k#main/train", None),
        ("someone/mathvista-like#train", None),
        ("/home/me/mathvista-project/exam.csv", None),
        ("test.csv", None),
    ],
)
def test_an_own_table_may_be_a_test_set_by_its_name(source, title):
    assert _named_like(source) == title


@pytest.mark.parametrize("shared", [1, 2])
@pytest.mark.parametrize("is_downloaded", [False, True])
def test_an_own_table_may_be_one_by_its_pictures(shared, is_downloaded, sampled, tmp_path):
    # A folder that is called like a Hub id is read in its place.
    hub_id = "MathLLMs/MathVision"
    made.write_mathvision(tmp_path / hub_id, [made.mathvision_record(n) for n in range(shared)])
    for n in range(shared):
        made.write(tmp_path / hub_id / f"images/{n}.png", encoded(diagram(n).convert("L"), "JPEG"))
    (tmp_path / "hub/datasets--MathLLMs--MathVision/snapshots").mkdir(parents=True)
    if not is_downloaded:
        (tmp_path / "hub").rename(tmp_path / "elsewhere")
    named = () if is_downloaded else ("--metadata", f"mathvision_data={hub_id}")
    run = sampled(pictured(tmp_path, 3))
    if shared == 1:
        assert [row["question"] for row in written(run, "rl", *named)] == ["Q1?", "Q2?"]
        assert "1 left out for overlap with MathVision" in (tmp_path / "rl/README.md").read_text()
    else:
        assert "2 of its 3 problems" in refusal(run, "rl", *named)
        data = written(run, "rl", "--allow-test-set", *named)
        assert [row["test_set"] for row in data] == ["MathVision"] * 3


def test_a_failure_loses_nothing_and_leaves_nothing(sampled, tmp_path, private_cache):
    run = sampled(pictured(tmp_path, 1), {"Q0": [WRONG]})
    before = set(tmp_path.iterdir())
    assert "1 left out for an answer that was not accepted" in refusal(run, "sft")
    assert "no perception model" in refusal(run, "descriptions")
    assert "mathvision_data" in refusal(run, "rl", "--metadata", "mathvison_data=x")
    assert "cannot be compared" in refusal(run, "rl", "--metadata", "mathvision_data=absent")
    (private_cache / "images").rename(private_cache / "gone")
    assert "MATHFLOW_CACHE" in refusal(run, "rl")
    assert set(tmp_path.iterdir()) == before
    notes = made.write(tmp_path / "rl/notes.txt", "mine")
    assert "new folder" in refusal(run, "rl") and notes.read_text() == "mine"


@pytest.mark.slow
def test_trl_learns_only_the_completion_beside_its_pictures(sampled, base, tmp_path):
    from transformers import AutoProcessor
    from trl.trainer.sft_trainer import DataCollatorForVisionLanguageModeling

    data = written(sampled([*pictured(tmp_path, 1), {"question": "No picture?"}]), "sft")
    processor = AutoProcessor.from_pretrained(base("qwen2_5_vl"))
    batch = DataCollatorForVisionLanguageModeling(processor, completion_only_loss=True)(data)
    learnt = [processor.decode(labels[labels != -100]) for labels in batch["labels"]]
    assert learnt == [f"{RIGHT}<|im_end|>\n"] * 2 and len(batch["image_grid_thw"]) == 1
