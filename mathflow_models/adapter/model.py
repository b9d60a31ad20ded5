"""The lm-eval model `mathflow`."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any, NoReturn, Self, TypeVar

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.utils import simple_parse_args_string

from mathflow_models.adapter.effective_decoding import EffectiveDecoding, roles_with_several_models
from mathflow_models.adapter.model_args import build_pipeline, run_options, with_config_file
from mathflow_models.adapter.requests import ChatText, greedy_repeats, read_decoding, read_prompt
from mathflow_models.cache.store import ReplyCache
from mathflow_models.chat import Decoding
from mathflow_models.cost.budget import Budget
from mathflow_models.cost.estimate import Forecast, in_words
from mathflow_models.cost.ledger import DryRunOver, Ledger, outer_ledger
from mathflow_models.cost.usage import Bill
from mathflow_models.engines.pool import done_with
from mathflow_models.engines.roles import Role
from mathflow_models.errors import UserError
from mathflow_models.perception import wording_hash
from mathflow_models.prompt import Prompt, PromptText, Trace, response_to
from mathflow_models.scheduler.event_loop import run
from mathflow_models.scheduler.planning import Job, plan
from mathflow_models.scheduler.progress import SHOWN, Demand
from mathflow_models.scheduler.server_weights.identify import weights_checked
from mathflow_models.support.distributed import Ranks
from mathflow_models.text.terminal import escape_logs

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class _MadeUpName(str):
    """A run name of our own making, to be made again if the arguments are reused."""


class MathFlow(LM):  # type: ignore[misc]
    """Takes the options of docs/models.md as keyword arguments."""

    MULTIMODAL = True
    JOINS_RANKS = True

    def __init__(self, *, run_seed: int = 0, **arguments: Any) -> None:
        super().__init__()
        escape_logs()
        arguments = with_config_file(arguments)
        self.pipeline = build_pipeline(arguments, run_seed)
        self.options = run_options(arguments)
        self._ranks = Ranks(join=self.JOINS_RANKS)
        self._rank, self._world_size = self._ranks.rank, self._ranks.size
        self.before_generating: Callable[[], None] = lambda: None
        """Runs once it is known that some calls are not cached, before the first is made."""
        self.rehearses = False
        """Whether a dry run goes on with stand-ins for the replies, to count a judge's calls."""
        self._outer = outer_ledger()
        self.ledger = self._outer or self._own_ledger()
        for role in self.pipeline.roles:
            self.ledger.check(role)
        self._cost: dict[str, Any] | None = None
        self._calls: dict[str, dict[str, int]] = {}
        self._failed = 0
        self._sent = EffectiveDecoding()

    def _own_ledger(self) -> Ledger:
        cap, ranks = self.options.max_cost, self._ranks
        share = ranks.share if ranks.size > 1 else None
        budget = None if cap is None else Budget(cap, ranks.rank, ranks.size, share)
        return Ledger(budget, Forecast() if self.options.dry_run else None)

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
        models = (role.engine.short_name for role in self.pipeline.roles)
        *perception, inference = (re.sub(r"[^\w.-]+", "-", model) for model in models)
        return "+".join([*dict.fromkeys(perception), inference])

    def prepare(self, requests: Sequence[Instance], *, only_describe: bool = False) -> None:
        """Make the calls that `generate_until` will need, so that it finds them cached."""
        if not only_describe:
            self._solve(requests)
            return
        prompts = [read_prompt(r.args, "") for r in requests]
        ordered = (prompts[index] for index in _sharing_order(requests, prompts))
        described = list(filter(self.pipeline.describes, ordered))
        self.solve_all(lambda: map(self.pipeline.describe, described))

    def _solve(self, requests: Sequence[Instance]) -> list[Trace]:
        prompts = [read_prompt(r.args, f"{r.task_name} item {r.doc_id}") for r in requests]
        order = _sharing_order(requests, prompts)
        decodings = list(_decodings(requests))
        repeated = {id(d): d for d, prompt in zip(decodings, prompts, strict=True) if prompt.draw}
        if any(map(self.pipeline.inference.is_greedy, repeated.values())):
            raise greedy_repeats("inference_temperature=0.7 to --model_args")

        def jobs() -> Iterator[Job[Trace]]:
            # The harness lists a request once for each repeat, and again to even out the ranks.
            seen: Counter[int] = Counter()
            for index in order:
                request = requests[index]
                repeat = seen[id(request)] % (request.repeats or 1)
                yield self.pipeline.solve(prompts[index], decodings[index], repeat)
                seen[id(request)] += 1

        unperceived = (
            r.task_name for r, p in zip(requests, prompts, strict=True) if not p.perceive
        )
        if len(self.pipeline.roles) > 1 and (task := next(unperceived, None)):
            logger.warning("%s tests the inference model, not the perception one.", task)
        solved = self.solve_all(jobs, plots=any(prompt.tool for prompt in prompts))
        by_index = dict(zip(order, solved, strict=True))
        return [by_index[index] for index in range(len(requests))]

    def generate_until(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        traces = self._solve(requests)
        self._failed += sum(self._ranks.share(_failures(requests, traces)))
        self._sent = EffectiveDecoding.merged([self._sent, *self._ranks.share(_sent_in(traces))])
        for role, models in roles_with_several_models(self._sent.served_models()).items():
            logger.warning("The %s replies come from several models: %s", role, ", ".join(models))
        for request, trace in zip(requests, traces, strict=True):
            # Other tasks know nothing of traces, but the harness logs this argument as JSON.
            if len(request.args) > 2 and not isinstance(request.args[0], PromptText):
                request.args[2].setdefault("mathflow", []).append(trace.model_dump())
        return [response_to(r.args[0], trace) for r, trace in zip(requests, traces, strict=True)]

    def solve_all(
        self, jobs: Callable[[], Iterator[Job[_Result]]], *, plots: bool = False
    ) -> list[_Result]:
        """Say what the jobs will cost, check the engines, then run them."""
        with ReplyCache() as cache, self.ledger.active(), weights_checked(self.pipeline.roles):
            supposed: list[_Result] = []
            planned = plan(jobs(), cache, supposed if self.rehearses else None)
            demands = {role: planned[role] for role in self.pipeline.roles if role in planned}
            self._announce(demands, plots)
            if self.ledger.forecast and self.rehearses:
                return supposed
            if self.ledger.forecast:
                self.end_dry_run()
            if needed := {role: demand for role, demand in demands.items() if demand.new}:
                for role, demand in needed.items():
                    role.engine.check(images=demand.images)
                for role in self.pipeline.screenshot_readers() if plots else ():
                    role.engine.check(images=True)
                self.before_generating()
            try:
                return run(jobs(), cache, demands, keep_loaded=self.options.keep_loaded)
            finally:
                # A local judge may need the memory next.
                for role in self.pipeline.roles:
                    done_with(role.engine)

    def end_dry_run(self) -> NoReturn:
        if self.ledger.forecast and not self._outer:
            shares = self._ranks.share(self.ledger.forecast.estimates())
            if self.rank == 0:
                print(*in_words(chain.from_iterable(shares)), sep="\n", file=sys.stderr)
        raise DryRunOver(0)

    def close_bill(self) -> None:
        """Add up the ranks' bills. Every rank must call it."""
        self._cost = Bill.of(self._ranks.share(self.ledger.bill.as_json())).as_json()

    def _announce(self, demands: Mapping[Role, Demand], plots: bool) -> None:
        everyone = self._ranks.share({role.name: demand for role, demand in demands.items()})
        lines = []
        for role in self.pipeline.roles:
            if shares := [rank[role.name] for rank in everyone if role.name in rank]:
                cached, new = sum(s.cached for s in shares), sum(s.new for s in shares)
                self._calls[role.name] = {"cached": cached, "new": new}
                lines.append(
                    f"{role.name} ({role.spec}): {cached + new:,} requests, "
                    f"{cached:,} of them cached"
                )
                if redrawn := sum(share.redrawn for share in shares):
                    lines[-1] += f" ({redrawn:,} more with {role.prefix}keep_finished=true)"
        if plots:
            lines.append("Tool conversations may add more requests as they go.")
        # A grid's cell is planned once to make its calls, and once more to score them.
        repeated = self._outer and not any(demand.new for demand in demands.values())
        if self.rank == 0 and lines and not repeated and SHOWN.get():
            print(*lines, sep="\n", file=sys.stderr)

    def all_gather(self, tensor: Any) -> Any:
        return tensor.new_tensor(self._ranks.share(tensor.tolist()))

    def gather_object(self, obj: Any, dst: int = 0) -> list[Any] | None:
        return self._ranks.gather(obj, dst)

    def barrier(self) -> None:
        self._ranks.share(None)

    def get_model_info(self) -> dict[str, Any]:
        pipeline = self.pipeline
        return {
            "mathflow": {
                "roles": {role.name: role.describe() for role in pipeline.roles},
                "inference_sees_images": pipeline.inference_sees_images,
                "perception_prompt_hash": wording_hash() if pipeline.ei or pipeline.rp else None,
                "sent": self._sent.by_role(),
                "served": self._sent.served_models(),
                "calls": self._calls,
                "cost": self._cost or self.ledger.bill.as_json(),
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


def _sharing_order(requests: Sequence[Instance], prompts: Sequence[Prompt]) -> list[int]:
    """The harness goes task by task. Going by problem and image keeps shared prefixes together."""
    first: dict[object, int] = {}
    keys = [
        (request.doc_id or 0, first.setdefault((request.doc_id, *prompt.images[:1]), index))
        for index, (request, prompt) in enumerate(zip(requests, prompts, strict=True))
    ]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _decodings(requests: Sequence[Instance]) -> Iterator[Decoding]:
    for arguments, alike in groupby(request.args[1] for request in requests):
        decoding = read_decoding(arguments)
        yield from (decoding for _ in alike)


def _sent_in(traces: Sequence[Trace]) -> EffectiveDecoding:
    sent = EffectiveDecoding()
    for trace in traces:
        sent.add_perception(trace.perception)
        sent.add_response(trace.reply, trace.tool)
    return sent


def _failures(requests: Sequence[Instance], traces: Sequence[Trace]) -> int:
    """Copies that only even out the ranks do not count."""
    failed = [r for r, trace in zip(requests, traces, strict=True) if trace.reply.error is not None]
    times = Counter(map(id, failed))
    return sum(min(times[key], r.repeats or 1) for key, r in {id(r): r for r in failed}.items())


def _chosen_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """`--device` and `--batch_size`, unless they hold what the harness passes when unset."""
    chosen = {}
    if flags.get("device") not in (None, "cuda:0"):
        chosen["device"] = flags["device"]
    if str(flags.get("batch_size")).isdigit() and int(flags["batch_size"]) > 1:
        chosen["batch_size"] = int(flags["batch_size"])
    return chosen
