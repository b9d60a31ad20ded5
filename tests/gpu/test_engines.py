"""Local engines on CUDA, with tiny random models."""

import sys
from pathlib import Path

import PIL.Image
import pytest

from mathflow_models.chat import Decoding, Message, Request
from mathflow_models.engines import EnginePool
from mathflow_models.engines.hf import HFEngine
from mathflow_models.errors import UserError
from mathflow_models.images import Image
from tests.support.datasets import flowverse_record, write_flowverse
from tests.support.running import command, docs, evaluate, load_run, pairs, scores
from tests.support.tiny_models import NEWER_QWEN, QWEN_VL, SMOL, TEXT_ONLY

pytestmark = pytest.mark.slow

FAMILIES = [*QWEN_VL, *NEWER_QWEN, *SMOL, *TEXT_ONLY]
TASK = "flowverse_vision_primary"


def engine(folder, **options):
    return EnginePool().role("inference", f"hf:{folder}", options).engine


def requests(family, opening="Find x.", **decoding):
    colours = () if family in TEXT_ONLY else ("red", "blue")
    shown = [[Image.from_pil(PIL.Image.new("RGB", (56, 56), colour))] for colour in colours]
    return [
        Request((Message.of("user", *images, opening, hint),), Decoding(max_tokens=8, **decoding))
        for images in shown or [[]]
        for hint in ("Answer.", "Step one. Answer.", "Step one. Step two. Answer.")
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_float32_gives_the_replies_of_the_cpu(family, base):
    asked = requests(family)
    expected = engine(base(family), device="cpu", reuse=False).generate(asked)
    for options in ({}, {"reuse": False}, {"device": "auto"}):
        model = engine(base(family), dtype="float32", **options)
        assert model.generate(asked) == expected
        assert model._network.device.type == "cuda"


@pytest.mark.parametrize("dtype", ["auto", "float16"])
@pytest.mark.parametrize("family", FAMILIES)
def test_half_precision_reads_prompts_as_float32_does(family, dtype, base, torch):
    """Rounding can change a greedy text, so this compares the scores of the first token."""

    def first_scores(model):
        seen = []
        model._load().lm_head.register_forward_hook(lambda _, __, out: seen.append(out[:, -1]))
        replies = model.generate(requests(family))
        # A random model may end at once, in any precision.
        assert {reply.error for reply in replies} <= {None, "The reply is empty."}
        assert len(seen[0]) == len(replies)
        return seen[0]

    half, full = engine(base(family), dtype=dtype), engine(base(family), device="cpu")
    rounded, exact = first_scores(half), first_scores(full)
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    best = torch.bfloat16 if native else torch.float16
    assert rounded.dtype == (best if dtype == "auto" else torch.float16)
    errors = (rounded.float().cpu() - exact).norm(dim=1)
    assert errors.mean() < 0.5 * torch.pdist(exact).mean(), "the prompt must outweigh rounding"
    assert half.identity != full.identity


def test_sampling_is_seeded(base):
    def texts(seed):
        asked = requests("llama", temperature=2.0, seed=seed)
        return [reply.text for reply in engine(base("llama")).generate(asked)]

    assert texts(1) == texts(1) != texts(2)


@pytest.mark.parametrize("reuse", [True, False])
def test_a_batch_that_does_not_fit_is_split(reuse, base, torch):
    asked = requests("llama")
    expected = engine(base("llama"), dtype="float32").generate(asked)
    model, fitting = engine(base("llama"), dtype="float32", reuse=reuse), 1

    def hungry(_, inputs):
        if len(inputs[0]) > fitting:
            torch.empty(2**45, device="cuda")

    model._load().lm_head.register_forward_pre_hook(hungry)
    assert model.generate(asked) == expected
    assert model.batch_size == 1
    fitting = 0
    with pytest.raises(UserError, match="ran out of memory on a single request"):
        model.generate(asked)


@pytest.mark.usefixtures("full_gpu")
def test_weights_that_do_not_fit_are_a_clear_error(base):
    with pytest.raises(UserError, match="weights of hf:.* do not fit"):
        engine(base("llama")).generate(requests("llama"))


def test_a_device_that_is_not_there_is_refused(base, torch):
    with pytest.raises(UserError, match="torch finds .* cuda:0"):
        engine(base("llama"), device=f"cuda:{torch.cuda.device_count()}").check(images=False)


def test_each_stage_has_the_gpu_to_itself(base, tmp_path, monkeypatch, torch):
    for family in ("idefics3", "llama", "qwen2"):  # Libraries keep what they allocate at first use.
        warm = engine(base(family))
        warm.generate(requests(family))
        warm.close()
    before, found, load = torch.cuda.memory_allocated(), [], HFEngine._load

    def watched(self):
        if self._network is None:
            found.append(torch.cuda.memory_allocated())
        return load(self)

    monkeypatch.setattr(HFEngine, "_load", watched)
    roles = {"perception": f"hf:{base('idefics3')}", "inference": f"hf:{base('llama')}"}
    roles |= {"perception_max_tokens": 8, "inference_max_tokens": 8}
    evaluate(roles, TASK, {"flowverse_data": write_flowverse(tmp_path)})
    assert [*found, torch.cuda.memory_allocated()] == [before] * 3


def test_a_stock_model_runs_and_is_unloaded(base, tmp_path, torch):
    roles = {
        "inference": "harness:hf",
        "inference_model_args": f"pretrained={base('llama')}",
        "inference_max_tokens": 8,
    }
    torch.cuda.reset_peak_memory_stats()
    results = evaluate(roles, "flowverse_text_plus", {"flowverse_data": write_flowverse(tmp_path)})
    assert scores(results, "flowverse_text_plus")["unscored"] == 0
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()


def test_two_processes_give_the_replies_of_one(base, tmp_path, monkeypatch):
    data = write_flowverse(tmp_path / "data", [flowverse_record(n) for n in range(1, 4)])
    roles = {"inference": f"hf:{base('idefics3')}", "inference_dtype": "float32"}
    roles |= {"inference_max_tokens": 8}
    command(
        *("torchrun", "--standalone", "--local_addr", "127.0.0.1", "--nproc_per_node", 2),
        *("--no_python", Path(sys.executable).with_name("mathflow"), "run", "--model", "mathflow"),
        *("--model_args", pairs(roles), "--tasks", TASK, "--log_samples"),
        *("--metadata", f"flowverse_data={data}", "--output_path", tmp_path / "runs"),
    )
    monkeypatch.setenv("MATHFLOW_CACHE", str(tmp_path / "another"))
    alone, sharded = evaluate(roles, TASK, {"flowverse_data": data}), load_run(tmp_path / "runs")
    replies = [
        {doc["id"]: [a["reply"]["text"] for a in doc["attempts"]] for doc in docs(run, TASK)}
        for run in (alone, sharded)
    ]
    assert replies[0] == replies[1]
