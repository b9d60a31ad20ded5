"""docs/own-tasks.md, followed word for word. Only its model is replaced."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.report.scripted import Figures
from tests.support.running import pairs, solver

PAGE = Path(__file__).parents[1] / "docs/own-tasks.md"


def test_the_page_leads_to_both_reports(server, tmp_path):
    script = []
    blocks = re.findall(r"(?s)(?:`([^`]+)`:\n\n)?```(\w+)\n(.*?)```", PAGE.read_text("utf-8"))
    for name, kind, text in blocks:
        script.append(text if kind == "sh" else f"cat > {name} <<'END'\n{text}END\n")
    text = re.sub("MODEL=.*", f"MODEL={pairs(solver(server))}", "".join(script))
    server.script = lambda request: "Answer: 2" if "two units" in request.text else "Answer: 12"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", text], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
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
