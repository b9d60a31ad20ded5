from unittest.mock import Mock

import pytest
from lm_eval import evaluator

from lm_eval_tasks.catalog import task_manager
from tests.support.datasets import write_flowverse
from tests.support.running import solver


@pytest.mark.parametrize(("local", "seeds"), [(False, []), (True, [7])])
def test_torch_is_seeded_only_for_local_models(server, tmp_path, monkeypatch, local, seeds):
    given = []
    monkeypatch.setattr("lm_eval.utils.set_torch_seed", given.append)
    monkeypatch.setattr("lm_eval_tasks.harness.evaluation._evaluate", Mock(side_effect=EOFError))
    model = solver(server) | ({"perception": f"hf:{tmp_path}"} if local else {})
    manager = task_manager({"flowverse_data": write_flowverse(tmp_path / "data")})
    with pytest.raises(EOFError):
        evaluator.simple_evaluate(
            "mathflow", model, ["flowverse_raw"], task_manager=manager, torch_random_seed=7
        )
    assert given == seeds
