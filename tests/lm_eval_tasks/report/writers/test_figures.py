"""How charts are drawn."""

from xml.etree import ElementTree

import pytest

from lm_eval_tasks.core.caveats import Caveat, CaveatKind
from lm_eval_tasks.report import Chart, Series
from lm_eval_tasks.report.writers.figures import draw, figure_of
from lm_eval_tasks.runs.intervals import Estimate
from tests.support.reports import HOSTILE


@pytest.mark.parametrize("kind", ["dots", "lines", "matrix", "cost"])
def test_names_stay_text_and_caveats_stay_in_the_figure(kind):
    point = Estimate(0.5, 0.25, 0.6, 10)
    names = ["_" + HOSTILE, r"$\frac$ 代数" + "\x00\ud800"]
    caveats = [Caveat(CaveatKind.SAMPLE_DATA)]
    series = [Series(name, {"x": point}, caveats, 1 + n) for n, name in enumerate(names)]
    chart = Chart("key", "Title", kind, "Acc (%)", series)
    svg = ElementTree.fromstring(draw(chart, "svg", for_page=True))
    assert not [node for node in svg.iter() if node.tag.endswith(("script", "img"))]
    shown = "".join("".join(svg.itertext()).split())
    assert r"$\frac$" in shown and "_=1+1" in shown and "theseproblemsaregenerated" in shown


def test_intervals_are_drawn_and_no_two_series_need_colour_to_be_told_apart():
    series = [Series(str(n), {"x": Estimate(0.5, 0.25, 0.6, 10)}, []) for n in range(12)]
    [axes] = figure_of(Chart("key", "Title", "dots", "Acc (%)", series)).axes
    dots = [bar.lines[0] for bar in axes.containers]
    assert len({(dot.get_marker(), dot.get_mfc() == "white") for dot in dots}) == 12
    [[(low, _), (high, _)]] = axes.containers[0].lines[2][0].get_segments()
    assert (low, high) == pytest.approx((25, 60))
