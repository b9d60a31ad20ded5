from pathlib import Path

import pytest

from tests.report.scripted import HOSTILE
from tests.support.datasets import flowverse_record
from tests.support.running import mathflow

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a command's page. The test fails if the page asks for anything, or has an error."""
    page, faults, path = browser.new_page(), [], tmp_path / "report.html"
    page.route("**", lambda r: r.continue_() if r.request.url.startswith("file:") else r.abort())
    page.on("request", lambda r: r.url.startswith(("data:", path.as_uri())) or faults.append(r.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))

    def open_page(*command, at=""):
        assert mathflow(*command, "--out", path) == 0
        page.goto(path.as_uri() + at)
        page.wait_for_selector("#detail h3")
        return page

    yield open_page
    page.close()
    assert faults == []


def menu(page, name):
    return page.locator(f'select[name="{name}"]')


def test_filtering_and_reading_a_problem(visit, run):
    page = visit("report", run)
    detail = page.locator("#detail")
    expect(page.locator("#table-flowverse tbody td").nth(3)).to_have_text("83.3 [55.2, 95.3]")
    expect(page.locator("#count")).to_have_text("1–50 of 123")
    menu(page, "Task").select_option("FlowVerse Vision Centric")
    menu(page, "Verdict").select_option("Wrong")
    menu(page, "Subject").select_option("Algebra")
    expect(page.locator("#count")).to_have_text("1–1 of 1")
    expect(detail.locator("h3")).to_have_text("3 · FlowVerse Vision Centric")
    for words in ("[IP 3]", "Answer taken7", "compared as a number", "error (model-labelled)"):
        expect(detail).to_contain_text(words)
    expect(detail.locator('[lang="zh-Hans"] .katex')).to_have_count(4)
    expect(detail.locator("img")).to_have_js_property("naturalWidth", 32)

    last = detail.locator(".attempt").last
    last.get_by_text("the hint states the answer").click()
    expect(last.locator(".prose").first).to_contain_text("STEP-d so x = 42")
    expect(last.locator(".katex .mfrac")).to_be_visible()
    detail.get_by_role("button", name="Text Plus").click()
    expect(detail.locator("h3")).to_have_text("3 · FlowVerse Text Plus")
    page.get_by_label("Show LaTeX source").check()
    expect(detail).to_contain_text(r"So \(x=\frac{84}{2}\)")

    page.get_by_label("Search").fill("nothing like this")
    expect(page.locator("#count")).to_have_text("No problem matches")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert "Text Centric: Acc,0.833" in Path(download.value.path()).read_text(encoding="utf-8")


def test_a_persian_tool_conversation_by_keyboard_in_a_narrow_window(visit, run):
    page = visit("report", run, at="#problem/1/vamps_tool_konkour_fa/a")
    page.set_viewport_size({"width": 380, "height": 700})
    detail = page.locator("#detail")
    question = detail.locator(".prose > div").first
    expect(question).to_have_css("direction", "rtl")
    expect(question.locator("bdi").first).to_have_text("x = -3")
    assert (
        question.locator(".katex").bounding_box()["x"]
        > question.locator("bdi").first.bounding_box()["x"]
    )
    menu(page, "Flag").select_option("Failed tool call")
    page.keyboard.press("/")
    page.keyboard.type("رسم")
    expect(detail.locator("h3")).to_have_text("b · VAMPS Tool Konkour FA")
    expect(detail.get_by_text("missing_tool_name", exact=True)).to_be_visible()
    expect(detail.get_by_alt_text("Screenshot")).to_have_js_property("naturalWidth", 960)
    expect(detail.get_by_text("look", exact=True)).to_be_visible()
    page.locator("#entries button").first.focus()
    page.keyboard.press("ArrowDown")
    expect(detail.locator("h3")).to_have_text("b · VAMPS Tool Synth FA")
    assert page.url.endswith("#problem/1/vamps_tool_synth_fa/b")
    page.keyboard.press("k")
    expect(page.locator("#entries button").first).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_the_part_that_failed_is_shown(visit, make_run):
    records = [flowverse_record(1, answer="(1) 5; (2) 30"), flowverse_record(2)]
    page = visit("report", make_run("m", "(1) So AC = 5.\n(2) The area is 36.", records=records))
    menu(page, "Flag").select_option("Right in some parts")
    expect(page.locator("#detail .parts > div")).to_have_text(["✓(1) 5", "✗(2) 30Answer taken36"])


def test_hostile_text_stays_text(visit, make_run):
    attacks = [
        HOSTILE,
        "</script><!-- $\\href{//x.invalid}{a}$ $\\includegraphics{//x.invalid/a}$",
        "$\\def\\a{\\a\\a}\\a$",
        "$" + "\\sqrt{" * 280 + "}" * 280 + "$",
        "$" + "\\frac1{" * 11 + "}" * 11 + "$ $\\begin{alignedat}{999999999}a\\end{alignedat}$",
        "$x$ " * 5000 + "\\[ \\boxed{" * 5000 + "\n" * 5000 + "the very end",
    ]
    records = [flowverse_record(1, question=HOSTILE, subject=HOSTILE, solution=[HOSTILE])]
    run = make_run("m", "\n".join(attacks), records=records, cot_steps="all")
    page = visit("report", run, "--name", HOSTILE)
    detail = page.locator("#detail")
    for words in (HOSTILE, "</script><!--", attacks[2], "the very end"):
        expect(detail).to_contain_text(words)
    assert page.evaluate("window.hacked") is None
    assert (detail.locator("a, script").count(), page.locator("img").count()) == (0, 1)
    assert 0 < detail.locator(".katex").count() < 500


def test_flips_link_to_their_problems_and_missing_images_say_so(
    visit, make_run, tmp_path, monkeypatch
):
    a = make_run("a", "Answer: 7", records=3)
    b = make_run("b", lambda r: f"Answer: {7 if 'question 1' in r.text else 42}", records=3)
    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "empty"))
    page = visit("compare", a, b, "--problems", 2)
    expect(page.locator("#problems")).to_contain_text("Only 2 of the 3 problems")
    page.locator("#table-flips").get_by_role("link").click()
    expect(page.locator("#detail")).to_contain_text("Answer: 42")
    expect(page.locator("#detail .missing")).to_contain_text("Image missing")
    menu(page, "Against the first run").select_option("Gained")
    expect(page.locator("#count")).to_have_text("1–1 of 1")
