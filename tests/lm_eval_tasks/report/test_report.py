import json
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from lm_eval_tasks.catalog import benchmarks
from lm_eval_tasks.generated import write_problems
from lm_eval_tasks.metrics import headline_metrics
from lm_eval_tasks.report import scope_name, variant_name
from lm_eval_tasks.runs.scored import read_scored
from tests.support.datasets import flowverse_record, vamps_record, write, write_vamps
from tests.support.reports import HOSTILE, SCRIPT, Figures
from tests.support.running import evaluate, load_run, mathflow, save_run, scores, solver
from tests.support.vamps import final

pytestmark = pytest.mark.usefixtures("any_data_is_official")

ENDINGS = (".html", ".md", ".csv", ".tex")

HEADLINE = {
    m.name: m.title for kind in benchmarks().values() for m in headline_metrics(kind.metrics)
}


def outputs(folder, *command):
    paths = [folder / f"out{ending}" for ending in ENDINGS]
    assert mathflow(*command, *(word for path in paths for word in ("--out", path))) == 0
    return {path.suffix: path.read_text(encoding="utf-8") for path in paths}


@pytest.fixture(scope="module")
def figures(everything, tmp_path_factory):
    return Figures(tmp_path_factory.mktemp("figures"), "report", everything[0])


def place_of(scope, metric):
    """The table, row and column in which a report gives one of the harness's figures."""
    title, name = HEADLINE.get(metric), scope_name(scope)
    if metric.startswith("err_"):
        return "errors", name, metric[4:].title()
    if metric.startswith("cat_"):
        return "vamps-categories", name, metric[4:].replace("_", " ").capitalize()
    if scope.benchmark == "vamps":
        regime, _, split = variant_name(scope).partition(" ")
        return "vamps", f"{regime} / {title}", split or "All"
    if scope.benchmark == "mathvision":
        return "mathvision", "testmini", "Overall"
    if scope.name == "flowverse_raw":
        return "flowverse-raw", "", f"{name}: {title}"
    return scope.benchmark, "", f"{variant_name(scope)}: {title}"


def test_every_figure_of_the_harness_is_in_the_report(run, figures):
    results, [scored] = load_run(run), read_scored([run])
    assert scored.scopes.keys() == results["results"].keys() and len(scored.scopes) == 31
    for name, scope in scored.scopes.items():
        replies = figures("verdicts", scope_name(scope), "Replies")
        for metric, expected in scores(results, name).items():
            if metric in ("unscored", "undecided", "truncated", "undescribed"):
                found = figures("verdicts", scope_name(scope), metric.title()) / replies
            elif metric.startswith("err_") and not figures("errors", scope_name(scope), "Wrong"):
                found = 0
            else:
                found = figures(*place_of(scope, metric))
            assert found == pytest.approx(expected), (name, metric)


def test_an_unscored_reply_earns_nothing_and_is_named_beside_the_score(figures):
    line = figures.line("flowverse", "", "Text Centric: Acc")
    assert (float(line["value"]), line["problems"]) == (pytest.approx(10 / 12), "12")
    assert line["caveats"] == "1 unscored"
    assert any(warning.startswith("Unscored") for warning in figures.warnings)


def test_the_diagnosis(run, figures, capsys, tmp_path):
    row = "Reading EI / Vision Centric − Text Limited"
    assert figures("diagnosis", row, "Acc: Change") == pytest.approx(-8 / 12)
    assert figures("diagnosis", row, "Acc: Lost") == 8
    assert figures("diagnosis", row, "Acc: McNemar p") == pytest.approx(2 / 2**8)
    assert figures("diagnosis", row, "CoT-E: Change") == pytest.approx(-0.8 * 8 / 12)
    assert mathflow("report", run, "--out", tmp_path / "r.md") == 0
    said = capsys.readouterr().out
    assert "(EI) from the diagram lowers accuracy by 66.7 points" in said
    assert "(DI) shows no clear effect" in said and "Text Plus also rewords 12" in said


def test_hints(figures):
    task = "FlowVerse Vision Centric"
    steps = [figures("hint-steps", task, name) for name in ("No hint", "Step 3", "Step 4")]
    assert steps == pytest.approx([2 / 12, 2 / 12, 1])
    assert figures("hints-that-answer", task, "Hints that state the answer") == 0.25
    assert figures("hints-that-answer", task, "CoT-E") == pytest.approx(0.2 + 0.8 * 2 / 12)
    assert figures("hints-that-answer", task, "CoT-E without them") == pytest.approx(2 / 12)


def test_breakdowns_and_tokens(figures):
    algebra = figures.line("flowverse-breakdown", "Subject / Algebra", "FlowVerse All: Acc")
    assert (float(algebra["value"]), algebra["problems"]) == (pytest.approx(16 / 18), "3")
    assert figures("flowverse-breakdown", "Language / English", "Problems") == 12
    assert figures("mathvision", "testmini", "counting") == 0.5
    # Perception runs once for a problem and version, however many hints there are.
    pictured = 6 * 12 + 5 + 3 + 10
    assert figures("tokens", "RP", "Tokens: Completion") == 3 * pictured
    tool_turns = 2 * 10 + 4
    assert figures("tokens", "Inference", "Calls: Number") == 419 + 6 + 3 + 20 + tool_turns
    assert "model-labelled" in figures.table("errors")[0]["caveats"]


def test_vamps(figures):
    assert figures("vamps-contrasts", "Tool − direct", "Difference") == 0.5
    assert figures("vamps-contrasts", "Persian − English, direct", "Lost") == 5
    assert figures("vamps-contrasts", "Persian − English, tool", "Difference") == 0
    assert figures("vamps-tool", "VAMPS Tool", "Calls: Failed") == pytest.approx(4 / 14)
    assert figures("vamps-tool-errors", "VAMPS Tool / missing_tool_name", "Calls") == 4
    assert "self-drawn plots" in figures.line("vamps", "Provided / Acc", "All")["caveats"]
    assert figures.line("vamps", "Direct / Acc", "All")["caveats"] == ""


def test_languages_whose_ids_do_not_pair_are_compared_unpaired(server, tmp_path):
    write_vamps(tmp_path / "data", [vamps_record("a"), vamps_record("b")], ["Konkour_EN"])
    write_vamps(tmp_path / "data", [vamps_record("a"), vamps_record("z")], ["Konkour_FA"])
    server.script = lambda request: final("1" if "[z]" in request.text else "2")
    results = evaluate(solver(server), "vamps_direct_konkour_*", {"vamps_data": tmp_path / "data"})
    figures = Figures(tmp_path, "report", save_run(results, tmp_path / "run"))
    assert figures("vamps-contrasts", "Persian − English, direct", "Difference") == -0.5
    assert "McNemar p" not in {line["column"] for line in figures.lines}


@pytest.mark.parametrize(
    ("options", "caveat", "without_answers"),
    [
        ({"cot_steps": "none"}, "", None),
        ({"cot_steps": "sample"}, "CoT-E from one step", 0.8),
        ({"cot_steps": "all", "cot_protocol": "script"}, "CoT-E by script protocol", 0.75),
        ({"cot_steps": "all", "cot_alpha": 0.5}, "CoT-E with alpha 0.5", 0.5),
    ],
)
def test_other_ways_to_hint(make_run, tmp_path, options, caveat, without_answers):
    def script(request):
        return "Answer: 42" if "STEP" in request.text else "Answer: 7"

    run = make_run("m", script, "flowverse_text_plus", **options)
    figures, expected = (
        Figures(tmp_path, "report", run),
        scores(load_run(run), "flowverse_text_plus"),
    )
    found = {line["column"]: float(line["value"]) for line in figures.table("flowverse")}
    named = {f"Text Plus: {HEADLINE[m]}": v for m, v in expected.items() if m in HEADLINE}
    assert found == pytest.approx(named)
    assert {line["caveats"] for line in figures.table("flowverse")} == {caveat}
    lines = (x for x in figures.lines if x["column"] == "CoT-E without them")
    assert next((float(x["value"]) for x in lines), None) == pytest.approx(without_answers)
    assert not figures.table("diagnosis") and not figures.table("errors")


def test_sample_and_partial_runs_are_marked_beside_every_score(server, tmp_path, capsys):
    data = write_problems(tmp_path / "data", 3).parent
    options = {"flowverse_data": data, "facts_data": data, "cot_steps": "none"}
    tasks = ["flowverse_text_plus", "flowverse_text_centric", "mathflow_perception"]
    results = evaluate(solver(server), tasks, options, limit=2)
    expected = scores(results, "mathflow_perception")["ei_f1"]
    run = save_run(results, tmp_path / "run")
    assert Figures(tmp_path, "report", run)("perception", "", "EI: F1") == expected
    for command in (["report", run], ["compare", run, run]):
        texts = outputs(tmp_path, *command)
        for ending, sign in ((".md", "["), (".tex", "scriptsize"), (".csv", ",0.")):
            lines = [line for line in texts[ending].splitlines() if sign in line]
            assert lines and all("sample data" in x and "partial run" in x for x in lines)
        top = texts[".html"].partition("<header>")[2].partition("</header>")[0]
        assert "Sample data" in top and "Partial run" in top
        assert "(sample data; partial run)" in capsys.readouterr().out


def test_imported_runs_are_marked(make_run, tmp_path):
    records = [flowverse_record(n, responses=["Answer: 7", *["Answer: 42"] * 4]) for n in (1, 2)]
    file, run = write(tmp_path / "theirs.json", records), tmp_path / "imported"
    assert mathflow("import", file, "--version", "text_plus", "--out", run) == 0
    line = Figures(tmp_path, "report", run).line("flowverse", "", "Text Plus: CoT-E")
    assert (line["value"], line["caveats"]) == ("0.8", "imported; CoT-E by script protocol")
    ours = make_run("ours", tasks="flowverse_text_plus", records=2)
    assert all("B: imported" in text for text in outputs(tmp_path, "compare", ours, run).values())


def test_tasks_that_are_not_built_in(make_run, tmp_path):
    run = make_run("m")
    [samples], [file] = run.rglob("samples_*"), run.rglob("results_*")
    samples.rename(samples.with_name(samples.name.replace("flowverse_raw", "mine")))
    results = json.loads(file.read_text().replace("flowverse_raw", "mine"))
    results["configs"]["gsm8k"] = {"metadata": {"version": 3}}
    figures = Figures(tmp_path, "report", write(file, results))
    assert figures("others", "mine", "Acc") == 1 and not figures.table("flowverse")
    assert "also has gsm8k" in figures.warnings[0]


@pytest.fixture
def hostile(make_run):
    records = [flowverse_record(1, subject=HOSTILE, answer=HOSTILE)]
    said = make_run("a", f"Answer: {HOSTILE}", records=records)
    return said, make_run("b", "Answer: =2+\x1b[2J5", records=records)


def test_model_text_stays_text(hostile, tmp_path, capsys):
    texts = outputs(tmp_path, "report", *hostile, "--name", HOSTILE, "--name", "@b")
    assert "<script>window" not in texts[".html"] and "<img src=//" not in texts[".html"]
    assert "&lt;script&gt;window" in texts[".html"]

    tokens = MarkdownIt("commonmark").enable("table").parse(texts[".md"])
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} <= {
        "text",
        "strong_open",
        "strong_close",
        "em_open",
        "em_close",
    }
    assert HOSTILE in {token.content for token in inline}

    figures = Figures(tmp_path, "report", *hostile, "--name", HOSTILE, "--name", "@b")
    assert figures.line("flips", "FlowVerse† / 1", "Gold")["value"].startswith("'=1+1 <script>")
    for cell in (cell for line in figures.lines for cell in line.values()):
        assert not cell.startswith(tuple("=+@")) and (not cell.startswith("-") or float(cell) < 0)

    assert r"\textbar{}{*}a{*}\_b \& 100\% \#\{\textasciitilde{}" in texts[".tex"]
    assert mathflow("compare", *hostile, "--name", "[/red]", "--name", "\x1b[2J") == 0
    said = capsys.readouterr().out
    assert "[/red]" in said and "\x1b" not in said


def test_latex_compiles(run, hostile, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    outputs(tmp_path, "report", run, *hostile, "--name", "a", "--name", HOSTILE, "--name", "[b]")
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    write(tmp_path / "paper.tex", start + r"\input{out}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:]


def test_refusals_lose_nothing(make_run, tmp_path):
    run = make_run("m")
    assert ".html, .md, .csv or .tex" in mathflow("report", run, "--out", tmp_path / "r.pdf")
    notes = write(tmp_path / "notes.md", "mine")
    assert "did not write it" in mathflow("report", run, "--out", notes)
    assert "Cannot write" in mathflow("report", run, "--out", notes / "r.html")
    assert notes.read_text() == "mine"
    assert outputs(tmp_path, "report", run) == outputs(tmp_path, "report", run)
    out = ("--out", tmp_path / "out.md")
    assert "--name for each" in mathflow("report", run, run, "--name", "a", *out)
    assert "mathflow rescore" in mathflow("report", make_run("p", predict_only=True), *out)

    [samples], [results] = run.rglob("samples_*"), run.rglob("results_*")
    samples.write_text(samples.read_text().replace('"acc": 1.0', '"acc": 0.0', 1))
    assert "give acc 0.7500, but the results file says 1.0000" in mathflow("report", run, *out)
    content = json.loads(results.read_text())
    for damaged in ([], content | {"n-samples": {}}, content | {"results": {}}):
        write(results, damaged)
        assert "not as lm_eval wrote it" in mathflow("report", run, *out)


def test_the_demo_ends_with_the_report_of_its_own_run(make_run, tmp_path, monkeypatch):
    runs = [make_run("first", SCRIPT), make_run("second", SCRIPT)]

    def evaluation(_):
        shutil.copytree(runs.pop(0) / "model", tmp_path / "runs/SmolVLM", dirs_exist_ok=True)

    monkeypatch.setattr("lm_eval_tasks.flowverse.demo.run", evaluation)
    for name in ("first", "second"):
        assert mathflow("demo", "--out", tmp_path / "runs") == 0
        page = (tmp_path / "runs/demo-report.html").read_text(encoding="utf-8")
        assert f"<title>Evaluation report: {name}<" in page


def test_the_terminal_names_the_runs_of_a_table_without_labels(make_run, capsys):
    runs = [make_run("right"), make_run("wrong", "Answer: 7")]
    capsys.readouterr()
    assert mathflow("report", *runs, "--table", "benchmarks") == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["right", "100.0"] in lines and ["wrong", "0.0"] in lines
    assert mathflow("report", *runs, "--table", "verdicts") == 0
    lines = [line.split()[:4] for line in capsys.readouterr().out.splitlines()]
    assert ["right", "FlowVerse†", "4", "4"] in lines and ["wrong", "FlowVerse†", "4", "0"] in lines


def test_an_imported_failure_is_not_said_to_be_retried_by_another_run(tmp_path, capsys):
    failed = {"index": 1, "question": "1 + 1?", "answer": "2", "choices": "[]", "category": "sums"}
    failed |= {"level": 1, "prediction": "Failed to obtain answer via API."}
    file = write(tmp_path / "m_MathVision.jsonl", json.dumps(failed))
    assert mathflow("import", file, "--task", "mathvision_test", "--out", tmp_path / "run") == 0
    assert mathflow("report", tmp_path / "run", "--out", tmp_path / "r.md") == 0
    printed = capsys.readouterr().out
    assert "the other tool must redo its own" in printed and "Running it again" not in printed
