from mathflow_models import solve
from mathflow_models.chat import Reply
from mathflow_models.engines import KINDS, Engine
from mathflow_models.support.settings import Settings


def test_a_new_engine_needs_only_an_identity_and_generate(monkeypatch):
    asked = []

    class Echo(Engine):
        def __init__(self, model, options):
            super().__init__(model)

        @property
        def identity(self):
            return {"engine": "echo", "model": self.display_name}

        def generate(self, requests, context=None):
            asked.extend(requests)
            return [Reply(text=request.messages[-1].text()[:4]) for request in requests]

    monkeypatch.setitem(KINDS, "echo", (Settings, Echo))
    assert [solve(None, "What?", inference="echo:m").text for _ in range(2)] == ["What"] * 2
    assert len(asked) == 1
