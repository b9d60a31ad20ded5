"""The files of VLMEvalKit, lmms-eval and the authors' scripts."""

import csv
import json

import pytest

from tests.support import datasets
from tests.support.datasets import workbook, write
from tests.support.reports import Figures
from tests.support.running import docs, load_run, mathflow, provenance, scores

FAILED = "Failed to obtain answer via API. "


def imported(tmp_path, *arguments):
    status = mathflow("import", *arguments, "--out", tmp_path / "run")
    assert status == 0, status
    return load_run(tmp_path / "run")


def sheet(path, rows):
    """In the format that the path's ending names."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, *([row.get(name) for name in names] for row in rows)]
    if path.suffix == ".xlsx":
        workbook(lines).save(path)
    elif path.suffix == ".tsv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(lines)
    else:
        write(path, rows)
    return path


def log(tmp_path, task, rows):
    lines = (json.dumps({"doc_id": n, "doc_hash": "x"} | row) for n, row in enumerate(rows))
    return write(tmp_path / f"org__m/20260101_samples_{task}.jsonl", "\n".join(lines))


@pytest.mark.parametrize("ending", ["xlsx", "tsv", "json"])
def test_failed_and_cut_predictions(tmp_path, ending):
    common = {
        "question": "Question: Which?",
        "choices": "['3', '4']",
        "answer": "B",
        "category": "x",
    }
    replies = ["Answer: 4", FAILED, None, "Let me think. ".ljust(32_767, "y"), "=4"]
    rows = [{"index": n, **common, "prediction": text} for n, text in enumerate(replies, 1)]
    results = imported(tmp_path, sheet(tmp_path / f"My-VL_MathVision_MINI.{ending}", rows))
    found = scores(results, "mathvision_testmini")
    assert found == {
        "acc": 0.4,
        "unscored": 0.4,
        "truncated": 0.2,
        "undecided": 0,
        "undescribed": 0,
    }
    assert results["model_name"] == "My-VL"


@pytest.mark.parametrize(
    ("prediction", "status"),
    [
        ("Failed to obtain answer: <class 'RuntimeError'> CUDA error: 4", "unscored"),
        ("Failed to obtain answer.", "unscored"),
        ("Failed to obtain answer via bailingMM API.", "unscored"),
        ("At first I failed to obtain answer 3. Answer: 4", "correct"),
    ],
)
def test_each_of_vlmevalkits_signs_of_failure(tmp_path, prediction, status):
    row = {"index": 1, "question": "?", "answer": "4", "prediction": prediction}
    [doc] = docs(imported(tmp_path, sheet(tmp_path / "MathVision.json", [row])), "mathvision_test")
    assert doc["attempts"][0]["verdict"]["status"] == status


def test_a_file_that_does_not_tell_names_the_flag(tmp_path):
    file = sheet(
        tmp_path / "m_OtherBench.xlsx",
        [{"index": 1, "question": "?", "answer": "7", "prediction": "7"}],
    )
    said = mathflow("import", file)
    assert "looks like a file of VLMEvalKit" in said and "--task" in said
    assert "no layout that we read" in mathflow("import", file, "--task", "vamps")
    assert "Did you mean" in mathflow("import", file, "--task", "mathvision_tst")
    results = imported(tmp_path, file, "--task", "mathvision_test", "--model", "mine")
    assert scores(results, "mathvision_test")["acc"] == 1 and results["model_name"] == "mine"


def wemath_rows(*groups):
    options = {"A": "10", "B": "20", "C": "None", "D": None}
    kept = ("ID", "key", "question", "answer")
    return [{name: r[name] for name in kept} | options for group in groups for r in group]


def test_their_marks_go_through_the_group_metrics(tmp_path):
    rows = wemath_rows(datasets.wemath_group(1), datasets.wemath_group(2)[:2])
    for number, row in enumerate(rows):
        row |= {
            "index": number,
            "prediction": "It is 20." if number == 2 else "B",
            "hit": int(number != 2),
        }
    results = imported(tmp_path, sheet(tmp_path / "m_WeMath_COT_gpt.xlsx", rows))
    assert "incomplete groups: 1 of 2" in results["results"]["wemath_testmini"]["alias"]
    assert docs(results, "wemath_testmini")[0]["item"]["choices"] == ["10", "20", "None"]
    assert mathflow("rescore", tmp_path / "run") == 0
    figures = Figures(tmp_path, "report", tmp_path / "run-rescored")
    sides = [
        figures("their-marks", f"We-Math / {m}", s)
        for m in ("Strict", "Acc")
        for s in ("Theirs", "Ours")
    ]
    assert sides == [0.5, 1, 0.8, 1]
    assert {line["row"] for line in figures.table("disagreements")} == {"We-Math / 2steps_1-multi"}
    assert any(warning.startswith("Incomplete groups") for warning in figures.warnings)


@pytest.mark.parametrize("first", [0, 1])
def test_dynamath_predictions(tmp_path, first):
    rows = [
        datasets.dynamath_record(seed, variant, qid=seed, varid=variant, correct=True)
        | {"prediction": f'{{"short answer": "{"B" if seed == 2 else 2.094 + (variant == 5)}"}}'}
        for seed in (1, 2)
        for variant in range(first, first + 10)
    ]
    found = scores(imported(tmp_path, sheet(tmp_path / "renamed.xlsx", rows)), "dynamath")
    assert (found["acc"], found["acc_worst"]) == (0.95, 0.5)


def test_mathverse_by_both_tools(tmp_path):
    record = datasets.mathverse_record("Text Lite")
    told = {
        "question_for_eval": record["question"],
        "answer": "B",
        "problem_version": "Vision Only",
    }
    row = told | {"index": 4, "question": "Look.", "metadata": str(record["metadata"])}
    file = sheet(
        tmp_path / "m_MathVerse_MINI_Vision_Only.xlsx",
        [row | {"prediction": "35°", "score": False}],
    )
    [doc] = docs(imported(tmp_path / "a", file), "mathverse_vision_only")
    assert doc["item"]["tags"]["subject"] == "Plane" and doc["attempts"][0]["their_mark"] == {
        "correct": False,
        "extracted": None,
    }
    line = {"target": "B", "input": "Look.", "filtered_resps": ["35°"]}
    line["submission"] = told | {"problem_index": "9", "prediction": "35°", "true_false": False}
    results = imported(tmp_path / "b", log(tmp_path, "mathverse_testmini", [line]))
    assert scores(results, "mathverse_vision_only")["acc"] == 1
    assert (docs(results, "mathverse_vision_only")[0]["id"], results["model_name"]) == (
        "9",
        "org/m",
    )


def test_lmms_eval_options_come_from_the_input(tmp_path):
    asked = "Hint: Give one decimal place.\nQuestion: How much?"
    rows = [
        {
            "input": f"{asked}\nChoices:\n(A) 7\n(B) 42\nGive a letter.",
            "target": "42",
            "filtered_resps": "B",
        },
        {"input": asked, "target": "28.3", "filtered_resps": ["It is 28.27."]},
    ]
    results = imported(tmp_path / "a", log(tmp_path, "mathvista_testmini_cot", rows))
    assert scores(results, "mathvista_testmini")["acc"] == 1
    assert docs(results, "mathvista_testmini")[0]["item"]["choices"] == ["7", "42"]
    row = {"input": "Which?\nChoices: A. 7\nB. 42\nC. 9", "target": "B", "filtered_resps": ["42"]}
    row["mathvision_standard_eval"] = {"response": ["42"], "scores": [False]}
    [doc] = docs(
        imported(tmp_path / "b", log(tmp_path, "mathvision_test", [row])), "mathvision_test"
    )
    assert doc["attempts"][0]["verdict"]["status"] == "correct" and doc["id"] == "doc-0"
    assert doc["attempts"][0]["their_mark"]["correct"] is False


@pytest.mark.parametrize("by_seed", [True, False])
def test_lmms_eval_groups_come_from_the_data(tmp_path, by_seed):
    order = sorted(
        ((s, v) for s in (1, 2) for v in range(1, 11)), key=lambda x: x if by_seed else x[::-1]
    )
    records = [datasets.dynamath_record(*place) for place in order]
    rows = [
        {"input": f"Now: {r['question']}", "target": r["answer"], "filtered_resps": "B"}
        for r in records
    ]
    file, data = log(tmp_path, "dynamath_reasoning", rows), datasets.write_dynamath(tmp_path / "d")
    assert "Add --data DynaMath/DynaMath_Sample" in mathflow("import", file)
    results = imported(tmp_path, file, "--data", data)
    assert scores(results, "dynamath")["acc_worst"] == 0.5
    assert docs(results, "dynamath")[0]["item"]["images"]
    file = log(tmp_path, "dynamath_reasoning", rows[::-1])
    assert "are not those at its doc_id" in mathflow("import", file, "--data", data)


def their_marks(results, task):
    return [doc["attempts"][0]["their_mark"]["correct"] for doc in docs(results, task)]


def test_lmms_evals_dynamath_marks_are_audited(tmp_path):
    rows = []
    for variant in range(1, 11):
        record = datasets.dynamath_record(2, variant)
        mark = {"acc": float(variant != 3), "question_id": variant, "variant_id": "2"}
        row = {"input": record["question"], "target": record["answer"], "filtered_resps": "B"}
        rows.append(row | {"dynamath_average": mark, "dynamath_worst": mark})
    data = datasets.write_dynamath(tmp_path / "d", seeds=[2])
    results = imported(tmp_path, log(tmp_path, "dynamath_reasoning", rows), "--data", data)
    assert their_marks(results, "dynamath") == [variant != 3 for variant in range(1, 11)]


def test_lmms_evals_judge_is_audited_as_a_number_or_as_a_record(tmp_path):
    row = {"input": "How many?", "target": "7", "filtered_resps": ["7"]}
    rows = [row | {"llm_as_judge_eval": mark} for mark in (1.0, 0.0)]
    results = imported(tmp_path / "a", log(tmp_path, "mathvision_reason_test", rows))
    assert their_marks(results, "mathvision_test") == [True, False]
    judged = {"question_id": "15", "choices": None, "true_false": False, "precision": 0}
    file = log(tmp_path, "mathvista_testmini_cot", [row | {"llm_as_judge_eval": judged}])
    results = imported(tmp_path / "b", file)
    assert their_marks(results, "mathvista_testmini") == [False]
    assert docs(results, "mathvista_testmini")[0]["id"] == "15"


def test_the_reasoning_that_lmms_eval_filtered_out_is_kept(tmp_path):
    row = {"input": "How many?", "target": "7", "filtered_resps": "7"}
    file = log(tmp_path, "mathvision_test", [row | {"resps": [["<think>3 + 4</think>7"]]}])
    reply = docs(imported(tmp_path, file), "mathvision_test")[0]["attempts"][0]["reply"]
    assert (reply["text"], reply["reasoning"]) == ("7", "3 + 4")


def test_ursas_files_are_graded_by_the_reply_and_not_by_its_extraction(tmp_path):
    said = {"model_answer": "Step 1: Look.\n†Answer: B", "extraction": "Answer: A"}
    rows = [
        record | said | {"ID": "3stpes_1", "response": "Answer: A"}
        for record in datasets.wemath_group(1, size=3)
    ]
    results = imported(tmp_path / "a", write(tmp_path / "infer_wemath.json", rows))
    assert scores(results, "wemath_testmini")["strict"] == 1
    assert docs(results, "wemath_testmini")[0]["id"] == "3steps_1-1"
    row = datasets.mathvision_record(1, options="['3', '4']", answer="B") | said
    results = imported(tmp_path / "b", sheet(tmp_path / "infer.tsv", [row]))
    assert scores(results, "mathvision_test")["acc"] == 1


def test_a_mathvista_program_answers_with_what_it_printed(tmp_path):
    rows = [
        datasets.mathvista_record(n, response="print(6 * 7)  # 42", execution=printed)
        for n, printed in enumerate(["42", "41", ""], 1)
    ]
    results = imported(tmp_path, write(tmp_path / "output_code.json", rows))
    attempts = [doc["attempts"][0] for doc in docs(results, "mathvista_testmini")]
    assert [a["verdict"]["status"] for a in attempts] == ["correct", "wrong", "no_answer"]
    assert attempts[0]["reply"]["reasoning"] == rows[0]["response"]


@pytest.mark.parametrize("with_data", [False, True])
def test_a_letter_names_the_option_that_mathvistas_query_showed(tmp_path, with_data):
    record = datasets.mathvista_record(1, choices=["cat", "dog"], answer="cat", answer_type="text")
    asked = {"query": "Question: Which?\nChoices:\n(A) dog\n(B) cat", "response": "(B)"}
    data = ["--data", datasets.write_mathvista(tmp_path / "d", [record])] if with_data else []
    results = imported(tmp_path, write(tmp_path / "output_m.json", [record | asked]), *data)
    assert scores(results, "mathvista_testmini")["acc"] == 1


def test_mathvistas_metadata_survives_a_table(tmp_path):
    record = datasets.mathvista_record(1, response="7")
    results = imported(tmp_path, sheet(tmp_path / "output_m.tsv", [record]))
    assert docs(results, "mathvista_testmini")[0]["item"]["tags"]["task"] == "figures"


def test_mathverses_first_layout(tmp_path):
    common = {"answer": "14", "model_answer": "It is 14 cm.", "category": {"subject": "Solid"}}
    rows = [
        common | {"problem_id": 0, "problem_version": "Text Lite", "question": "Find L."},
        common | {"problem_id": 1, "problem_version": "Vision Only", "question": ""},
    ]
    results = imported(tmp_path, write(tmp_path / "output_m.json", rows))
    [doc] = docs(results, "mathverse_vision_only")
    assert (doc["item"]["question"], doc["item"]["tags"]["subject"]) == ("Find L.", "Solid")
    assert scores(results, "mathverse_vision_only")["acc"] == 1


def test_the_flowverse_authors_three_files(tmp_path):
    def record(n, *responses, **more):
        fields = {f"response_step{step}": text for step, text in enumerate(responses)}
        solution = {"solution": ["", "a", "None", "b"], "solution_step": 4, "query_0": "Asked"}
        return datasets.flowverse_record(n, **solution, **fields, **more)

    def marked(record, *marks):
        return record | {f"score_step{step}": mark for step, mark in enumerate(marks)}

    first = record(1, "Answer: 7", "Answer: 42", "Answer: 7", "None")
    stale, cut = record(1, *["None"] * 4), record(2, "Answer: 42")
    blank = record(3, *["its analysis"] * 4, answer="None")
    files = {
        "gpt_4o_Text_Plus": {"1": first, "2": cut, "3": blank},
        "gpt_4o_extract_Vision_Dense": [stale, cut, first, blank],
        "gpt_4o_score_v7": [*[marked(first, 1, 1, 0, 0)] * 4, cut, blank],
    }
    paths = [write(tmp_path / f"{name}.json", content) for name, content in files.items()]
    results = imported(tmp_path, *paths)
    assert results["model_name"] == "gpt_4o"
    for task in ("flowverse_text_plus", "flowverse_vision_dense", "flowverse_raw"):
        found = scores(results, task)
        assert (found["acc"], found["cot_e"], found["unscored"]) == pytest.approx((0.5, 1 / 3, 0.5))
        assert provenance(results, task)["data"]["notes"] == {
            "left out for having no answer": ["3"]
        }
    figures = Figures(tmp_path, "report", tmp_path / "run")
    assert figures("their-marks", "FlowVerse† / CoT-E", "Theirs") == pytest.approx(2 / 3)
    assert "Several files hold" in mathflow("import", paths[0], paths[0])


def test_damaged_files_are_refused(tmp_path):
    rows = [row | {"prediction": "B"} for row in wemath_rows(datasets.wemath_group(1))]
    for ending in ("xlsx", "tsv", "json"):
        file = sheet(tmp_path / f"m_WeMath.{ending}", rows)
        file.write_bytes(file.read_bytes()[:-4])
        assert file.name in mathflow("import", file, "--out", tmp_path / "run")
    assert "also used by" in mathflow("import", sheet(tmp_path / "twice.json", rows * 2))
    data = datasets.write_wemath(tmp_path / "d", datasets.wemath_group(1, answer="A"))
    assert "is not that of" in mathflow("import", sheet(tmp_path / "a.json", rows), "--data", data)


@pytest.mark.parametrize(
    ("name", "task", "right", "theirs"),
    [
        (
            "outputs/vlmevalkit/Qwen2.5-VL-7B-Instruct_MathVista_MINI.xlsx",
            "mathvista_testmini",
            38,
            0,
        ),
        (
            "outputs/vlmevalkit/Qwen2.5-VL-7B-Instruct_MathVista_MINI_gpt-4o-mini.xlsx",
            "mathvista_testmini",
            38,
            0,
        ),
        ("mathvista/output_bard.json", "mathvista_testmini", 19, 20),
        ("outputs/mathvision/Gemini-Pro-CoT.jsonl", "mathvision_testmini", 7, 6),
        ("outputs/mathvision/Qwen-VL-Max-CoT.jsonl", "mathvision_testmini", 11, 6),
        ("outputs/mathverse/output_testmini.json", "mathverse_text_lite", 1, 0),
        ("outputs/mathverse/output_testmini_text_only.json", "mathverse_text_only", 1, 0),
    ],
)
def test_real_files(tmp_path, corpora, name, task, right, theirs):
    data = ["--data", corpora / "mathvision"] * ("mathvision" in task)
    attempts = [d["attempts"][0] for d in docs(imported(tmp_path, corpora / name, *data), task)]
    assert sum(attempt["verdict"]["status"] == "correct" for attempt in attempts) == right
    assert sum(attempt.get("their_mark", {}).get("correct", 0) for attempt in attempts) == theirs
