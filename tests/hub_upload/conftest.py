import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest

from lm_eval_tasks import catalog
from lm_eval_tasks.catalog import releases
from tests.support import hub_worker as worker
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.hub_folders import run_in
from tests.support.hub_server import TOKEN, Hub
from tests.support.running import solver
from tests.support.server import ScriptedServer


@pytest.fixture(scope="session")
def _stand_in():
    with Hub() as running:
        yield running
        running.shutdown()


@pytest.fixture
def hub(_stand_in):
    _stand_in.reset()
    return _stand_in


@pytest.fixture(scope="session")
def online(_stand_in, tmp_path_factory):
    """Calls a function in a process whose Hub is the stand-in."""
    home = tmp_path_factory.mktemp("home")
    environment = {
        "HF_ENDPOINT": _stand_in.url,
        "HF_HOME": str(home / "hub"),
        "HF_TOKEN": TOKEN,
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        "HF_EVALUATE_OFFLINE": "1",
        "MATHFLOW_CACHE": str(home / "mathflow"),
        # `evaluate` imports transformers, and with it torch, which no test here needs.
        "USE_TORCH": "0",
    }
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, worker.start, (environment,)) as pool:
        yield lambda function, *args, **kwargs: pool.submit(function, *args, **kwargs).result()


@pytest.fixture(scope="session")
def flowverse_runs(tmp_path_factory):
    """Three models on four problems. They miss those in `wrong` until they have two hints."""
    folder = tmp_path_factory.mktemp("runs")
    data = write_flowverse(folder / "data", [flowverse_record(n) for n in (1, 2, 3, 4)])
    wrong = {"strong": "4", "middling": "34", "weak": "1234"}

    def script(request):
        misses = any(f" {n}]" in request.text for n in wrong[request.model])
        # The weak model is the best at one version.
        sees_all = request.model == "weak" and any(shade % 10 == 6 for shade in request.shades)
        return "Answer: 0" if misses and not sees_all and "STEP-b" not in request.text else "42"

    with ScriptedServer() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MATHFLOW_CACHE", str(folder / "cache"))
        patch.delenv("OPENAI_API_KEY", raising=False)
        server.script = script
        return {
            name: run_in(
                folder / name,
                solver(server, inference=f"openai:{name}"),
                ["flowverse"],
                {"flowverse_data": data},
            )
            for name in wrong
        }


@pytest.fixture
def small_releases(monkeypatch):
    """Makes the test data sets as large as the benchmarks are said to be."""
    for name, size in {"flowverse": 4, "mathverse": 1, "mathvision": 2}.items():
        monkeypatch.setattr(
            catalog.benchmark(name), "release", replace(releases()[name], sizes={"*": size})
        )
