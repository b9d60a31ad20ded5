"""Any text as LaTeX."""

import pytest

from lm_eval_tasks.report.writers import tex


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("2√3 ≤ π", r"2$\surd$3 $\le$ $\pi$"),
        ("x² ⩾ 30°", r"x\textsuperscript{2} $\ge$ 30$^\circ$"),
        ("Pérez（1½）", r"P\'{e}rez(1 1/2)"),
        ("代数", r"\mathflowscript{代数}{[CJK text]}"),
    ],
)
def test_symbols_become_commands(text, latex):
    assert tex.text(text) == latex
