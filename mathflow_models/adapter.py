"""The lm-eval model `mathflow`."""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.utils import simple_parse_args_string

from mathflow_models.engines import Job, ReplyCache, plan, run
from mathflow_models.errors import UserError
from mathflow_models.harness_requests import ChatText, read_decoding, read_prompt
from mathflow_models.options import build_pipeline, run_options, with_config_file
from mathflow_models.perception import wording_hash
from mathflow_models.prompt import PromptText, Trace, TracedText

logger = logging.getLogger(__name__)


class _MadeUpName(str):
    """A run name of our own making, to be made again if the arguments are reused."""


class MathFlow(LM):  # type: ignore[misc]
    """Takes the options of docs/models.md as keyword arguments."""

    MULTIMODAL = True

    def __init__(self, *, run_seed: int = 0, **arguments: Any) -> None:
        super().__init__()
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise UserError(
                "The mathflow model runs in one process: several would each pay for every call. "
                "Start it without torchrun or accelerate; <role>_device=auto uses several GPUs."
            )
        arguments = with_config_file(arguments)
        self.pipeline = build_pipeline(arguments, run_seed)
        self.dry_run = run_options(arguments).dry_run
        self.before_generating: Callable[[], None] = lambda: None
        """Runs once it is known that some calls are not cached, before the first is made."""
        self._calls: dict[str, dict[str, int]] = {}
        self._failed = 0

    @classmethod
    def create_from_arg_string(
        cls, arg_string: str, additional_config: Mapping[str, Any] | None = None
    ) -> Self:
        return cls.create_from_arg_obj(simple_parse_args_string(arg_string), additional_config)

    @classmethod
    def create_from_arg_obj(
        cls, arg_dict: dict[str, Any], additional_config: Mapping[str, Any] | None = None
    ) -> Self:
        import numpy as np

        # Models are not told `--seed`, but the harness has just seeded NumPy with it.
        seeded: Any = np.random.get_state(legacy=False)
        flags = _chosen_flags(additional_config or {})
        given = with_config_file(
            {name: value for name, value in arg_dict.items() if not isinstance(value, _MadeUpName)}
        )
        model = cls(run_seed=int(seeded["state"]["key"][0]), **flags | given)
        # The harness names the output folder after `model`, and without it gives all runs one name.
        if isinstance(arg_dict.get("model", _MadeUpName()), _MadeUpName):
            arg_dict["model"] = _MadeUpName(given.get("model") or model.name)
        return model

    @property
    def name(self) -> str:
        models = (Path(role.spec.partition(":")[2]).name for role in self.pipeline.roles)
        *perception, inference = (re.sub(r"[^\w.-]+", "-", model) for model in models)
        return "+".join([*dict.fromkeys(perception), inference])

    def generate_until(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        prompts = [read_prompt(r.args, f"{r.task_name} item {r.doc_id}") for r in requests]

        def jobs() -> Iterator[Job[Trace]]:
            # The harness asks for repeats by listing one request several times.
            seen: Counter[int] = Counter()
            for request, prompt in zip(requests, prompts, strict=True):
                yield self.pipeline.solve(prompt, read_decoding(request.args[1]), seen[id(request)])
                seen[id(request)] += 1

        if len(self.pipeline.roles) > 1 and not all(prompt.perceive for prompt in prompts):
            logger.warning("mathflow_perception tests the inference model, not the perception one.")
        traces = self.solve_all(jobs, plots=any(prompt.tool for prompt in prompts))
        self._failed += sum(trace.reply.error is not None for trace in traces)
        for request, trace in zip(requests, traces, strict=True):
            # Other tasks know nothing of traces, but the harness logs this argument as JSON.
            if len(request.args) > 2 and not isinstance(request.args[0], PromptText):
                request.args[2].setdefault("mathflow", []).append(trace.model_dump())
        return [TracedText.of(trace) for trace in traces]

    def solve_all(
        self, jobs: Callable[[], Iterator[Job[Trace]]], *, plots: bool = False
    ) -> list[Trace]:
        """Say what the jobs will cost, check the engines, then run them."""
        with ReplyCache() as cache:
            demands = plan(jobs(), cache)
            for role, demand in demands.items():
                self._calls[role.name] = {"cached": demand.cached, "new": demand.new}
                print(
                    f"{role.name} ({role.spec}): {demand.cached + demand.new:,} requests, "
                    f"{demand.cached:,} of them cached",
                    file=sys.stderr,
                )
            if plots:
                print("Tool conversations may add more requests as they go.", file=sys.stderr)
            if self.dry_run:
                print("Dry run: nothing was generated.", file=sys.stderr)
                raise SystemExit(0)
            if needed := {role: demand for role, demand in demands.items() if demand.new}:
                for role, demand in needed.items():
                    role.engine.check(images=demand.images)
                for role in self.pipeline.screenshot_readers() if plots else ():
                    role.engine.check(images=True)
                self.before_generating()
            try:
                return run(jobs(), cache, demands)
            finally:
                # A local judge may need the memory next.
                for role in self.pipeline.roles:
                    role.engine.close()

    def get_model_info(self) -> dict[str, Any]:
        pipeline = self.pipeline
        return {
            "mathflow": {
                "roles": {role.name: role.describe() for role in pipeline.roles},
                "inference_sees_images": pipeline.inference_sees_images,
                "perception_prompt_hash": wording_hash() if pipeline.ei or pipeline.rp else None,
                "calls": self._calls,
                "failed_requests": self._failed,
            }
        }

    def apply_chat_template(
        self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        if not add_generation_prompt:
            raise UserError(
                "This task starts the model's reply for it (gen_prefix), which chat engines "
                "cannot continue. Run it without --apply_chat_template."
            )
        return ChatText.of(chat_history)

    @property
    def tokenizer_name(self) -> str:
        return "mathflow"

    def set_cache_hook(self, cache_hook: object) -> NoReturn:
        raise UserError(
            "Leave out --use_cache: its keys omit the model, so one model would be given "
            "another's replies. The mathflow model already caches every call (MATHFLOW_CACHE)."
        )

    def loglikelihood(self, requests: Sequence[Instance]) -> NoReturn:
        raise UserError(
            f"{requests[0].task_name} needs log-likelihoods, and the mathflow model only "
            "generates. Run that task with a stock model, such as --model hf."
        )

    loglikelihood_rolling = loglikelihood


def _chosen_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """`--device` and `--batch_size`, unless they hold what the harness passes when unset."""
    chosen = {}
    if flags.get("device") not in (None, "cuda:0"):
        chosen["device"] = flags["device"]
    if str(flags.get("batch_size")).isdigit() and int(flags["batch_size"]) > 1:
        chosen["batch_size"] = int(flags["batch_size"])
    return chosen
