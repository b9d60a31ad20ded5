from dataclasses import replace

import pytest

from lm_eval_tasks import catalog
from tests.support import datasets
from tests.support.environment import isolate
from tests.support.reports import PERSIAN, SCRIPT
from tests.support.running import evaluate, judged, pipeline, save_run, solver
from tests.support.server import ScriptedServer


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """One judged pipeline run of all four benchmarks, and the cache that holds its images."""
    folder = tmp_path_factory.mktemp("everything")
    problems = [
        datasets.flowverse_record(n, subject="Algebra" if n <= 3 else "Plane") for n in range(1, 13)
    ]
    english = [datasets.vamps_record(name) for name in "abc"]
    persian = [record | {"question_text": f"{PERSIAN} [{record['id']}]"} for record in english]
    datasets.write_vamps(folder / "vamps", english, ["Konkour_EN"])
    datasets.write_vamps(folder / "vamps", english[:2], ["Synth_EN"])
    datasets.write_vamps(folder / "vamps", persian, ["Konkour_FA"])
    datasets.write_vamps(folder / "vamps", persian[:2], ["Synth_FA"])
    counting = [datasets.mathvision_record(1), datasets.mathvision_record(2, answer="5")]
    counting.append(datasets.mathvision_record(3, subject="logic"))
    data = {
        "flowverse_data": datasets.write_flowverse(folder / "flowverse", problems),
        "vamps_data": folder / "vamps",
        "mathverse_data": datasets.write_mathverse(folder / "mathverse"),
        "mathvision_data": datasets.write_mathvision(folder / "mathvision", counting),
    }
    names = ["flowverse_*", "vamps_*", "mathverse_*", "mathvision_testmini"]
    with pytest.MonkeyPatch.context() as patch, ScriptedServer() as server:
        isolate(patch, folder / "cache")
        server.script = SCRIPT
        options = data | judged(server, judge_errors=True)
        results = evaluate(pipeline(server), catalog.task_manager().match_tasks(names), options)
    return save_run(results, folder / "run"), folder / "cache"


@pytest.fixture
def run(everything, monkeypatch):
    monkeypatch.setenv("MATHFLOW_CACHE", str(everything[1]))
    return everything[0]


@pytest.fixture(scope="module")
def any_data_is_official():
    """The caveats of small local data sets have their own tests, in tests/hub_upload."""
    with pytest.MonkeyPatch.context() as patch:
        for name, release in catalog.releases().items():
            patch.setattr(
                catalog.benchmark(name), "release", replace(release, sizes={}, hub_id=None)
            )
        yield


@pytest.fixture
def make_run(server, tmp_path):
    """Small FlowVerse runs of problems whose answer is 42."""

    def make(name, script="Answer: 42", tasks="flowverse_raw", *, records=4, **settings):
        if isinstance(records, int):
            records = [datasets.flowverse_record(n + 1) for n in range(records)]
        server.script = script if callable(script) else lambda request: script
        data = {"flowverse_data": datasets.write_flowverse(tmp_path / f"{name}-data", records)}
        model = solver(server, inference=f"openai:{name}") | settings.pop("model", {})
        harness = {key: settings.pop(key) for key in ("limit", "predict_only") if key in settings}
        results = evaluate(model, tasks, data | {"cot_steps": "none"} | settings, **harness)
        return save_run(results, tmp_path / name)

    return make
