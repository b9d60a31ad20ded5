"""The manual: its walk-throughs followed word for word, its links, reference and messages."""

import ast
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from lm_eval_tasks import catalog
from tests.support.reports import Figures
from tests.support.running import pairs, solver

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    """Each block of code, with its language and the name of the file that it is to be saved as."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(r"(?s)(?:`([^`]+)`:\n\n)?```(\w+)\n(.*?)```", text)


def script_of(steps):
    """Output is shown as `text`. Installing, which is shown as `console`, has its own tests."""
    return "".join(
        text if kind == "sh" else f"cat > {name} <<'END'\n{text}END\n"
        for name, kind, text in steps
        if kind not in ("console", "text")
    )


def follow(script, folder):
    """Run a script, and return what it printed."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode() + done.stderr.decode()


def strings_in_the_source():
    """Every string of the product, with `…` for each value that is filled in."""
    for package in ("mathflow_models", "lm_eval_tasks", "training", "hub_upload"):
        for path in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.JoinedStr):
                    yield "".join(
                        p.value if isinstance(p, ast.Constant) else "…" for p in node.values
                    )
                elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node.value.replace("%s", "…")


def test_the_tutorial_leads_to_a_paper_and_the_python_page_to_its_runs(
    server, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.chdir(tmp_path)
    server.script = lambda request: "Answer: A"
    compiling = "pdflatex -halt-on-error paper" if shutil.which("pdflatex") else ""
    follow(script_of(blocks("tutorial.md")) + compiling, tmp_path)
    table = (tmp_path / "table.tex").read_text()
    assert all(
        text in table for text in ("Direct &", "Pipeline", "Delta", "these problems are generated")
    )
    assert (tmp_path / "figure.pdf").is_file() and 150 < len(server.asked("gpt-6-luna")) < 250
    shutil.copy(tmp_path / "problems/images/test-0-00000_5.png", "figure.png")
    python = blocks("python.md")
    exec("".join(text for _, kind, text in python if kind == "python"), {})
    printed = capsys.readouterr().out
    assert all(text in printed for _, kind, text in python if kind == "text")
    assert re.search("(?s)Answer: A.*flowverse_vision_dense", printed)


@pytest.mark.parametrize(
    "page", ["generated.md", "grading.md", "hub.md", "own-tasks.md", "plot-tool.md"]
)
def test_an_opening_example_that_needs_no_model_prints_what_the_page_shows(page, tmp_path):
    steps = blocks(page)
    end = [kind for _, kind, _ in steps].index("text")
    assert steps[end][2] in follow(script_of(steps[:end]), tmp_path)


def test_troubleshooting_quotes_real_messages():
    page = " ".join((ROOT / "docs/troubleshooting.md").read_text("utf-8").split())
    quoted = re.findall(r"\*\*`(.+?)`\*\*", page)
    source = "\n".join(strings_in_the_source())
    assert quoted
    assert [message for message in quoted if message not in source] == []


def test_the_reference_lists_every_name_that_the_manual_and_the_example_benchmark_import():
    stable = runpy.run_path(ROOT / "docs/reference.py")["STABLE"]
    listed = {
        f"{module}.{name.partition('.')[0]}"
        for modules in stable.values()
        for module, names in modules.items()
        for name in names.split()
    }
    examples = [(ROOT / "tests/support/counting/__init__.py").read_text("utf-8")]
    for page in ROOT.glob("docs/*.md"):
        examples += [text for _, kind, text in blocks(page.name) if kind == "python"]
    imported = {
        f"{node.module}.{alias.name}"
        for example in examples
        for node in ast.walk(ast.parse(example))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("lm_eval_", "mathflow_"))
        for alias in node.names
    }
    assert imported - listed == set()


def test_the_reference_is_up_to_date():
    written = runpy.run_path(ROOT / "docs/reference.py")["reference"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == written, "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_terms_are_spelt_out(page):
    text = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"(?m)^#+ (.+)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
    terms = {
        "EI": "essential information",
        "RP": "reasoned properties",
        "CoT-E": "chain-of-thought",
    }
    for term, words in terms.items():
        assert not re.search(rf"\b{term}\b", text) or words in " ".join(text.lower().split()), term


def test_the_page_on_own_tasks_leads_to_both_reports(server, tmp_path):
    server.script = lambda request: "Answer: 2" if "two units" in request.text else "Answer: 12"
    follow(
        re.sub("MODEL=.*", f"MODEL={pairs(solver(server))}", script_of(blocks("own-tasks.md"))),
        tmp_path,
    )
    assert {path.name for path in tmp_path.glob("*.html")} == {"exam.html", "versions.html"}
    exam = Figures(tmp_path, "report", tmp_path / "exam")
    by_topic = [
        exam("custom-breakdown", f"Topic / {topic}", "Own data: CoT-E")
        for topic in ("quadratic", "linear", "arithmetic")
    ]
    assert by_topic == [0.4, 0, 1]
    versions = Figures(tmp_path, "report", tmp_path / "versions")
    line = versions.line("others", "flowverse_question_only", "Acc")
    assert "derived from flowverse_vision_dense" in line["caveats"]


def test_the_manuals_keys_for_verl_lead_to_the_reward():
    text = " ".join((ROOT / "docs/python.md").read_text("utf-8").split())
    settings = dict(re.findall(r"`([\w.]*custom_reward_function\.\w+)` to `([^`]+)`", text))
    # verl 0.9.1 accepts the keys without `reward.` too, and then ignores them.
    module = settings.pop("reward.custom_reward_function.path").removeprefix("pkg://")
    name = settings.pop("reward.custom_reward_function.name")
    assert not settings
    assert getattr(import_module(module), name)("any", "Answer: 7", "7") == 1


def test_the_manual_promises_no_place_on_the_hubs_leaderboards():
    text = " ".join((ROOT / "docs/hub.md").read_text("utf-8").split())
    assert "allow-listed" in text and "expect no entry" in text
    assert f"`flowverse_cot_e_v{catalog.benchmark('flowverse').version}`" in text
