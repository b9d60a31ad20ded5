import re

import PIL.Image
import pytest

from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.report import report_of
from lm_eval_tasks.report.sections.summary import holm_limit
from lm_eval_tasks.runs.scored import read_scored
from tests.support.datasets import write
from tests.support.running import mathflow
from tests.support.server import completion

pytestmark = pytest.mark.usefixtures("any_data_is_official")

TASK = "flowverse_vision_dense"


def values(chart):
    return {s.name: {k: round(p.value, 2) for k, p in s.points.items() if p} for s in chart.series}


def charts_of(*runs):
    return {chart.key: chart for chart in report_of(read_scored(runs)).charts}


@pytest.fixture
def crossed(make_run, server):
    """Of 12 problems, `a` solves 2 and `b` 4. With a description, `a` solves 12 and `b` still 4."""

    def script(request):
        if request.model == "eyes":
            return "SEEN"
        number = int(re.search(r"question (\d+)\]", request.text)[1])
        right = 4 if request.model == "b" else 12 if "SEEN" in request.text else 2
        return completion(f"Answer: {42 if number <= right else 7}", tokens=1000)

    eyes = {"perception": "openai:eyes", "perception_base_url": server.url}
    runs = []
    for solver, price in [("a", 10), ("b", 100)]:
        model = {"inference": f"openai:{solver}", "inference_endpoint_id": "shop"}
        model |= {"inference_price_in": 0, "inference_price_out": price}
        runs.append(make_run(solver, script, TASK, records=12, model=model))
        runs.append(make_run(f"eyes-{solver}", script, TASK, records=12, model=model | eyes))
    return runs


def test_a_grid_has_its_matrix_the_pipelines_gain_its_cost_and_its_findings(crossed):
    document = report_of(read_scored(crossed))
    charts = {chart.key.removeprefix(f"{TASK}-"): chart for chart in document.charts}
    assert values(charts["grid"]) == {"direct": {"a": 0.17, "b": 0.33}, "eyes": {"a": 1, "b": 0.33}}
    gains = {name: at["Vision Dense"] for name, at in values(charts["gain"]).items()}
    assert gains == {"eyes+a": 0.83, "eyes+b": 0}
    assert list(values(charts["pipeline"])) == ["a, direct", "eyes+a", "b, direct", "eyes+b"]
    assert {s.name: round(s.cost, 6) for s in charts["cost"].series} == {"a": 0.12, "b": 1.2}
    assert "cost is unknown: eyes+a, eyes+b" in charts["cost"].note
    leader, effect = (remark.sentence for remark in document.summary)
    assert leader.startswith("eyes+a leads") and "+66.7 points" in leader
    assert effect.startswith("eyes+a") and "raises accuracy by 83.3" in effect


def test_a_difference_that_may_be_chance_is_no_finding(crossed, make_run):
    [remark] = report_of(read_scored(crossed[::2])).summary
    assert remark.sentence.startswith("No run clearly leads") and "b has 33.3%" in remark.sentence
    cut = make_run("cut", lambda request: completion("Let me", finish="length"))
    assert (
        "100.0% of the replies of cut were cut off" in report_of(read_scored([cut])).summary[0][0]
    )
    assert holm_limit([0.01, 0.02, 0.9]) == 0.02
    assert holm_limit([0.02, 0.03, 0.04]) == -1


def test_a_benchmarks_figures_have_its_tables_numbers(run):
    charts = charts_of(run)
    [versions] = values(charts["flowverse-versions"]).values()
    assert (versions["Text Plus"], versions["Vision Primary"]) == (0.83, 0.17)
    assert values(charts["hints"])["eyes+solver, All"]["4"] == 1
    assert values(charts["vamps-categories"])["Tool"]["Visual"] == 1
    assert Caveat(CaveatKind.MODEL_LABELLED) in charts["vamps-categories"].series[0].caveats


def test_a_figure_is_a_file_of_one_columns_width_that_replaces_only_ours(crossed, tmp_path):
    paths = [tmp_path / f"f.{kind}" for kind in ("pdf", "svg", "png")]
    command = ["report", *crossed, "--figure", f"{TASK}-grid"]
    contents = []
    for _ in range(2):
        assert mathflow(*command, *(part for path in paths for part in ("--out", path))) == 0
        contents.append([path.read_bytes() for path in paths])
    assert contents[0] == contents[1] and b"/Type3" not in contents[0][0]
    assert PIL.Image.open(paths[2]).width == pytest.approx(3.3 * 300, abs=1)
    assert "did not write it" in mathflow(*command, "--out", write(tmp_path / "my.png", "mine"))


def test_the_page_opens_with_findings_and_shows_its_figures(run, browser, tmp_path):
    assert mathflow("report", run, "--problems", 0, "--out", tmp_path / "r.html") == 0
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((tmp_path / "r.html").as_uri())
    assert page.locator("main > :first-child li").count() in range(1, 10)
    widths = page.evaluate(
        "[...document.querySelectorAll('.figures img')].map(i => i.naturalWidth)"
    )
    assert len(widths) >= 4 and all(widths)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
