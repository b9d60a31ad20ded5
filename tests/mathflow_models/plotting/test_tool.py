"""The tool as a caller sees it: arguments, feedback, picture and repeatability."""

import hashlib
import io
import json
import os
import re
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from mathflow_models.plotting import features, limits, plot
from mathflow_models.plotting.notation import computed, coordinate
from tests.support.paths import ROOT

ALL_LABELS = {f"label_{name}": True for name in ("zeros", "extrema", "intersections", "intercepts")}


def request(*expressions, **arguments):
    return {"expressions": [{"latex": latex} for latex in expressions], **arguments}


def pixels(result):
    return np.asarray(Image.open(io.BytesIO(result.png))).astype(int)


def red_at(latex, points):
    """Whether the first curve's colour shows at each point of the default window."""
    image = pixels(plot(request(latex, width=800, height=800), panel=False))
    patches = (
        image[round(400 - 40 * y) - 1 :, round(400 + 40 * x) - 1 :][:3, :3] for x, y in points
    )
    return [bool((patch[..., 0] - patch[..., 2] > 25).any()) for patch in patches]


def test_every_case_of_the_corpus(corpora):
    faults = runpy.run_path(str(ROOT / "benchmarks" / "plotting.py"))["faults"]
    cases = [
        json.loads(line) for line in (corpora / "plots" / "dev.jsonl").read_text().splitlines()
    ]
    assert len(cases) == 75
    assert {c["id"]: found for c in cases if (found := faults(c, plot(c["request"])))} == {}


@pytest.mark.parametrize(
    ("latex", "inked", "blank"),
    [
        (r"y=\frac{1}{x-3}", [(4, 1), (3.11, 9)], [(3, 0.5), (3, -1.5)]),
        (r"y=\tan x", [(1, 1.557)], [(1.571, 1), (-4.712, -1)]),
        (r"y=3floor(x/2)", [(3, 3), (3.95, 3)], [(4, 4.5), (2, 1.5)]),
        (r"y=\{x<2:1,1.5\}", [(1.9, 1), (2.1, 1.5)], [(2, 1.25)]),
        (r"y=\sqrt[3]{x-3}+5", [(3, 5), (3, 5.1)], []),
        (r"y=\ln(x+5)", [(-5, -9.5)], [(-5.3, -9.5)]),
        (r"y=\sqrt{25-(x-1)^2}+1", [(6, 1.05), (-4, 1.05)], [(6, 0.7)]),
        (r"y^3=\frac{1}{x-3}", [(4, 1)], [(3, 0.5), (3, -0.5)]),
        (r"\sqrt{x-1}+\sqrt{y-1}=2", [(2, 2), (4.9, 1), (1, 4.9)], [(5.4, 1)]),
        (r"(x^2+y^2-25)^2=0", [(3, 4)], [(1, 1)]),
        (r"x^2=9\{y>2\}", [(3, 5), (-3, 5)], [(3, 1)]),
        (r"1<y<x\{x<6\}", [(5, 3)], [(3, 5), (7, 3), (5, 0.5)]),
        (r"floor(x)=2", [(2.5, 3)], [(3.5, 3)]),
        (r"(t,2)\{1\le t\le4\}", [(1, 2), (4, 2)], [(4.3, 2), (0.7, 2)]),
        (r"(3,-4)", [(3, -4)], [(3, 4)]),
    ],
)
def test_ink_is_where_the_graph_is(latex, inked, blank):
    assert red_at(latex, inked + blank) == [True] * len(inked) + [False] * len(blank)


def test_only_a_strict_edge_is_dashed():
    just_outside = [(x, 3.04) for x in np.linspace(1, 4, 40)]
    assert all(red_at(r"y\le3", just_outside))
    assert not all(red_at("y<3", [(x, y + 0.01) for x, y in just_outside]))


@pytest.mark.parametrize(
    ("arguments", "graphed"),
    [
        (request("y=x"), True),
        (request("(1,2)"), True),
        (request("y<50"), True),
        (request("y=50"), False),
        (request("(50,2)"), False),
        (request("x^2+y^2=-1"), False),
        (request("2+2", "a=1"), False),
        (request("2+2", probe_points=[{"x": 1, "y": 1}]), False),
    ],
)
def test_graphed(arguments, graphed):
    result = plot(arguments)
    assert (result.ok, result.graphed, bool(result.warnings)) == (True, graphed, not graphed)


def test_a_probe_does_not_rescue_an_invalid_call():
    result = plot(request("y=kx", probe_points=[{"x": 1, "y": 1}]))
    assert (result.ok, result.png, result.graphed) == (False, None, False)
    assert "Undefined: k" in result.feedback


def test_feedback_counts_labels_and_gives_no_coordinates_or_values():
    result = plot(request("y=(x-7)(x+5)/9", "29*3", r"y=\oops", **ALL_LABELS))
    assert result.values == [87]
    assert result.points["zeros"] == [(-5, 0), (7, 0)]
    for part in ("zeros: 2 (orange)", "extrema: 1 (red)", "intersections: none found", r"\oops"):
        assert part in result.feedback
    assert set(re.findall(r"\d+", result.feedback)) == {"1", "2", "3"}


def test_labels_are_capped_but_points_are_complete():
    result = plot(request(r"y=\sin(2\pi x)", label_zeros="yes"))
    assert len(result.points["zeros"]) == 41
    assert "zeros: 30 (orange)" in result.feedback
    assert "11 more" in result.feedback


def test_a_search_that_was_cut_short_does_not_pass_for_a_count(monkeypatch):
    monkeypatch.setattr(features, "LABEL_WORK", 1)
    result = plot(request("y=x-1", label_zeros=True))
    assert result.graphed
    assert "zeros: none found, search incomplete" in result.feedback


def test_a_probe_and_a_value_reach_the_picture():
    assert plot(request("y=x", probe_points=[{"x": "pi", "y": 1}])).png != plot(request("y=x")).png
    first, second = (pixels(plot(request("a+1", f"a={a}"))) for a in (1, 2))
    assert (first[:60] != second[:60]).any()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (None, "JSON object"),
        ({}, "non-empty list"),
        ({"expressions": [{"tex": "y=x"}]}, "latex string"),
        (request(*["y=x"] * 21), "at most 20"),
        (request("y=x", bounds={"left": 3, "right": 1}), "less than"),
        (request("y=x", bounds={"xmin": 3}), "keys left"),
        (request("y=x", bounds={"left": "wide"}), "bounds.left must be a number"),
        (request("y=x", bounds={"top": float("inf")}), "bounds.top"),
        (request("y=x", bounds={"top": 10**400}), "bounds.top"),
        (request("y=x", bounds={"left": 1, "right": 1 + 1e-12}), "too close"),
        (request("y=x", width=10**6), "pixels"),
        (request("y=x", probe_points=[{"x": 1}]), "probe's y"),
        (request(r"y=\int_0^x\int_0^t\int_0^s\sin(xtsu)du\,ds\,dt"), "too much computation"),
    ],
)
def test_refusal(arguments, advice):
    result = plot(arguments)
    assert not result.ok
    assert advice in result.feedback


def test_bounds_may_be_arithmetic_and_a_misspelt_key_is_pointed_out():
    result = plot(
        request(
            r"y=\sin x", bounds={"left": "-π/2", "right": "2pi"}, label_zeros=1, label_extremas=1
        )
    )
    assert [round(x, 3) for x, _ in result.points["zeros"]] == [0, 3.142, 6.283]
    assert "Did you mean label_extrema?" in result.feedback


def test_the_time_backstop_fails_the_whole_call(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SECONDS", -1)
    result = plot(request("y=x"))
    assert (result.ok, result.errors) == (False, [result.feedback])
    assert "too long" in result.feedback


@pytest.mark.parametrize(
    ("value", "span", "text"),
    [
        (1.23456, 20, "1.235"),
        (-2.0, 20, "−2"),
        (3e-9, 20, "0"),
        (0.00001234, 20, "0.00001234"),
        (123456.7, 1e6, "123457"),
        (1000.25, 1, "1000.25"),
        (2e-8, 1e-7, "2×10⁻⁸"),
    ],
)
def test_coordinate(value, span, text):
    assert coordinate(value, span) == text


def test_a_value_shows_no_digit_that_is_in_doubt():
    assert computed(3.14159251, 1e-6) == "3.14159"
    assert computed(2.0**40, 0) == "1099511627776"
    assert computed(float("nan"), 0) == "undefined"


VARIED = [
    request(r"f(x)=\frac{x^3-2x}{|x|+1}", "f'(x)", r"\int_0^1f(t)dt", **ALL_LABELS),
    request(r"x^2+y^2\le9", r"y=\tan x", r"y=\oops", **ALL_LABELS),
    request(r"y=\sqrt[3]{x}\{x>-2\}", "[(1,2),(3,4)]", width=500, height=400),
]


def digests(results):
    return [hashlib.sha256(result.png).hexdigest() for result in results]


def test_pictures_are_the_same_across_threads_processes_and_matplotlib_settings(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        threaded = digests(pool.map(plot, VARIED * 2))
    assert threaded == digests(map(plot, VARIED)) * 2

    settings = tmp_path / "matplotlibrc"
    settings.write_text(
        "font.family: serif\nfont.weight: bold\nmathtext.fontset: cm\nmathtext.default: bf\n"
        "lines.antialiased: False\npath.simplify_threshold: 1\ntext.hinting: no_hinting\n"
    )
    script = (
        "import hashlib, json, sys\n"
        "from mathflow_models.plotting import plot\n"
        "assert 'matplotlib' not in sys.modules\n"
        "for arguments in reversed(json.load(sys.stdin)):\n"
        "    print(hashlib.sha256(plot(arguments).png).hexdigest())\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
    )
    other = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(VARIED),
        env={**os.environ, "MATPLOTLIBRC": str(settings), "PYTHONHASHSEED": "123"},
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert other.stdout.split()[::-1] == threaded[:3]
