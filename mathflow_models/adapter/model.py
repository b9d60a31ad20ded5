"""The lm-eval model `mathflow`."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NoReturn, Self, TypeVar

from lm_eval.api.instance import Instance
from lm_eval.api.model import LM
from lm_eval.utils import simple_parse_args_string

from mathflow_models.adapter.effective_decoding import EffectiveDecoding, roles_with_several_models
from mathflow_models.adapter.invocation import current_invocation
from mathflow_models.adapter.model_args import (
    build_pipeline,
    inference_prompts,
    run_options,
    with_config_file,
)
from mathflow_models.adapter.requests import ChatText, greedy_repeats, read_decoding, read_prompt
from mathflow_models.cache import ReplyCache
from mathflow_models.chat import Decoding
from mathflow_models.context import RunContext
from mathflow_models.cost import Bill
from mathflow_models.engines import EnginePool, Role
from mathflow_models.errors import UserError
from mathflow_models.perception import UNDESCRIBED
from mathflow_models.perception_styles import PerceptionPrompts
from mathflow_models.pipeline import variant_suffix
from mathflow_models.prompt import Prompt, PromptText, Trace, response_to
from mathflow_models.scheduler import Demand, Job, plan, run
from mathflow_models.scheduler.server_weights import weights_checked
from mathflow_models.support.distributed import Ranks
from mathflow_models.text import escape_logs

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class _MadeUpName(str):
    """A run name of our own making, to be made again if the arguments are reused."""


class MathFlow(LM):  # type: ignore[misc]
    """Answers lm-eval's requests with a pipeline of roles, through the reply cache.

    It takes the options of docs/models.md as keyword arguments.
    """

    MULTIMODAL = True

    def __init__(
        self, context: RunContext | None = None, /, *, run_seed: int = 0, **arguments: Any
    ) -> None:
        """Whoever gives a `context` has seen to `max_cost` and `dry_run` in it."""
        super().__init__()
        escape_logs()
        arguments = with_config_file(arguments)
        engines = context.engines if context else EnginePool()
        self.pipeline = build_pipeline(arguments, engines, run_seed)
        self._arguments = arguments
        self.options = run_options(arguments)
        self.context = context or RunContext.of(
            max_cost=self.options.max_cost,
            dry_run=self.options.dry_run,
            ranks=Ranks(),
            engines=engines,
            weights_checks=None,  # The model may be kept while its server gets new weights.
        )
        for role in self.pipeline.roles:
            self.context.ledger.check(role)
        self._ranks = self.context.ranks
        self._rank = self._ranks.rank
        self._world_size = self._ranks.size
        self._cost: dict[str, Any] | None = None
        self._calls: dict[str, dict[str, int]] = {}
        self._failed = 0
        self._effective = EffectiveDecoding()

    @classmethod
    def create_from_arg_string(
        cls, arg_string: str, additional_config: Mapping[str, Any] | None = None
    ) -> Self:
        return cls.create_from_arg_obj(simple_parse_args_string(arg_string), additional_config)

    @classmethod
    def create_from_arg_obj(
        cls, arg_dict: dict[str, Any], additional_config: Mapping[str, Any] | None = None
    ) -> Self:
        invocation = current_invocation()
        flags = _chosen_flags(additional_config or {})
        given = with_config_file(
            {name: value for name, value in arg_dict.items() if not isinstance(value, _MadeUpName)}
        )
        model = cls(invocation.context, run_seed=invocation.run_seed, **flags | given)
        # The harness names the output folder after `model`, and without it gives all runs one name.
        if isinstance(arg_dict.get("model", _MadeUpName()), _MadeUpName):
            arg_dict["model"] = _MadeUpName(given.get("model") or model.name)
        return model

    @property
    def name(self) -> str:
        """The name of the run's output folder, such as `eyes+solver`."""
        models = (role.engine.short_name for role in self.pipeline.roles)
        *perception, inference = (re.sub(r"[^\w.-]+", "-", model) for model in models)
        suffix = variant_suffix(self.pipeline.prompts.style, self.pipeline.followups)
        return "+".join([*dict.fromkeys(perception), inference]) + suffix

    @property
    def _variant(self) -> dict[str, Any]:
        """The options by which the pipeline differs from the paper's."""
        style, followups = self.pipeline.prompts.style, self.pipeline.followups
        variant: dict[str, Any] = {} if style == "facts" else {"perception_style": style}
        return variant | ({"followups": followups} if followups else {})

    def trained_prompts(self) -> PerceptionPrompts | None:
        """The perception prompts that the inference model carries, if it has any."""
        return inference_prompts(self._arguments)

    def generate_until(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        traces = self.solve(requests)
        self._failed += sum(self._ranks.share(_count_failures(requests, traces)))
        of_each_rank = self._ranks.share(_effective_decoding(traces))
        self._effective = EffectiveDecoding.merged([self._effective, *of_each_rank])
        for role, models in roles_with_several_models(self._effective.served_models()).items():
            logger.warning("The %s replies come from several models: %s", role, ", ".join(models))
        if any(trace.undescribed for trace in traces):  # Other tasks have no metric for these.
            logger.warning("Some problems are undescribed, and earn 0. %s", UNDESCRIBED)
        responses = []
        for request, trace in zip(requests, traces, strict=True):
            text, _, *media = request.args
            # Other tasks know nothing of traces, but the harness logs this argument as JSON.
            if media and not isinstance(text, PromptText):
                media[0].setdefault("mathflow", []).append(trace.model_dump())
            responses.append(response_to(text, trace))
        return responses

    def solve(self, requests: Sequence[Instance]) -> list[Trace]:
        """Make the calls for these requests, or find them cached, and return each one's trace."""
        prompts = [read_prompt(r.args, f"{r.task_name} item {r.doc_id}") for r in requests]
        order = _sharing_order(requests, prompts)
        decodings = _decodings(requests)
        self._check_draws_differ(prompts, decodings)
        self._check_one_kind_of_conversation(prompts)
        self._warn_of_idle_perception(requests, prompts)

        def jobs() -> Iterator[Job[Trace]]:
            # The harness lists a request once for each repeat, and again to even out the ranks.
            seen: Counter[int] = Counter()
            for index in order:
                request = requests[index]
                repeat = seen[id(request)] % (request.repeats or 1)
                yield self.pipeline.solve(prompts[index], decodings[index], repeat)
                seen[id(request)] += 1

        solved = self.run_jobs(jobs, plots=any(prompt.tool for prompt in prompts))
        by_index = dict(zip(order, solved, strict=True))
        return [by_index[index] for index in range(len(requests))]

    def describe(self, requests: Sequence[Instance]) -> None:
        """Make only the perception calls of these requests, so that `solve` finds them cached."""
        prompts = [read_prompt(request.args, "") for request in requests]
        ordered = (prompts[index] for index in _sharing_order(requests, prompts))
        self._check_one_kind_of_conversation(prompts)
        described = list(filter(self.pipeline.describes, ordered))
        self.run_jobs(lambda: map(self.pipeline.describe, described))

    def run_jobs(
        self, jobs: Callable[[], Iterator[Job[_Result]]], *, plots: bool = False
    ) -> list[_Result]:
        """Say how many calls the jobs need, check the engines, and then run the jobs.

        `jobs` is called twice, since planning uses them up. `plots` is whether any uses the tool.
        """
        context, roles = self.context, self.pipeline.roles
        with ReplyCache() as cache, weights_checked(roles, context):
            stand_ins: list[_Result] = []
            planned = plan(jobs(), cache, context, stand_ins if context.rehearses else None)
            demands = {role: planned[role] for role in roles if role in planned}
            self._announce(demands, plots)
            if context.is_dry_run:
                if context.rehearses:
                    return stand_ins
                context.end_dry_run()
            if any(demand.new for demand in demands.values()):
                self._check_before_paying(demands, plots)
            try:
                return run(jobs(), cache, context, demands, keep_loaded=self.options.keep_loaded)
            finally:
                for role in roles:  # A local judge may need the memory next.
                    context.engines.release(role.engine)

    def close_bill(self) -> None:
        """Add up the ranks' bills. Every rank must call it."""
        self._cost = Bill.of(self._ranks.share(self.context.ledger.bill.as_json())).as_json()

    def _check_draws_differ(self, prompts: Sequence[Prompt], decodings: Sequence[Decoding]) -> None:
        pairs = zip(prompts, decodings, strict=True)
        # Most requests share one object, and a Decoding may not be hashable.
        repeated = {id(decoding): decoding for prompt, decoding in pairs if prompt.draw}
        if any(map(self.pipeline.inference.is_greedy, repeated.values())):
            raise greedy_repeats("inference_temperature=0.7 to --model_args")

    def _check_one_kind_of_conversation(self, prompts: Sequence[Prompt]) -> None:
        if self.pipeline.followups and any(prompt.tool for prompt in prompts):
            raise UserError(
                "followups cannot be used with the plot tool. Remove it, or leave out plot_tool "
                "and the tasks that always use it."
            )

    def _warn_of_idle_perception(
        self, requests: Sequence[Instance], prompts: Sequence[Prompt]
    ) -> None:
        if not self.pipeline.describer:
            return
        pairs = zip(requests, prompts, strict=True)
        if tasks := [request.task_name for request, prompt in pairs if not prompt.perceive]:
            logger.warning("%s tests the inference model, not the perception one.", tasks[0])

    def _check_before_paying(self, demands: Mapping[Role, Demand], plots: bool) -> None:
        for role, demand in demands.items():
            if demand.new:
                role.engine.check(images=demand.images)
        if plots:
            for role in self.pipeline.screenshot_readers():
                role.engine.check(images=True)
        describer = self.pipeline.describer
        if describer and self.pipeline.followups:  # The descriptions may all be cached.
            describer.engine.check(images=True)
        if self.context.preflight:
            self.context.preflight()

    def _announce(self, demands: Mapping[Role, Demand], plots: bool) -> None:
        of_each_rank = self._ranks.share({role.name: demand for role, demand in demands.items()})
        lines = []
        for role in self.pipeline.roles:
            shares = [of_rank[role.name] for of_rank in of_each_rank if role.name in of_rank]
            if not shares:
                continue
            cached = sum(share.cached for share in shares)
            new = sum(share.new for share in shares)
            self._calls[role.name] = {"cached": cached, "new": new}
            line = f"{role.name} ({role.spec}): {cached + new:,} requests, "
            line += f"{cached:,} of them cached"
            if redrawn := sum(share.redrawn for share in shares):
                line += f" ({redrawn:,} more with {role.prefix}keep_finished=true)"
            lines.append(line)
        if plots:
            lines.append("Tool conversations may add more requests as they go.")
        if self.pipeline.followups:
            lines.append("Follow-up questions may add more requests as they go.")
        # A grid's cell is planned once to make its calls, and once more to score them.
        is_old_news = self.context.is_grid_cell and not any(d.new for d in demands.values())
        if self.rank == 0 and lines and self.context.shows_progress and not is_old_news:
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
                "perception_prompt_hash": pipeline.prompt_hash,
                **self._variant,
                "sent": self._effective.by_role(),
                "served": self._effective.served_models(),
                "calls": self._calls,
                "cost": self._cost or self.context.ledger.bill.as_json(),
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


def _decodings(requests: Sequence[Instance]) -> list[Decoding]:
    """Each request's decoding. That of a run of like requests is read only once."""
    decodings = []
    for arguments, alike in groupby(request.args[1] for request in requests):
        decodings += [read_decoding(arguments)] * len(list(alike))
    return decodings


def _effective_decoding(traces: Sequence[Trace]) -> EffectiveDecoding:
    """For the whole run. Each of our tasks also records its own, which has its judge's too."""
    effective = EffectiveDecoding()
    for trace in traces:
        effective.add_perception(trace.perception)
        effective.add_response(trace.reply, trace.tool)
    return effective


def _count_failures(requests: Sequence[Instance], traces: Sequence[Trace]) -> int:
    """The failed requests, without the copies that only even out the ranks."""
    failures: Counter[int] = Counter()
    for request, trace in zip(requests, traces, strict=True):
        if trace.reply.error is not None and failures[id(request)] < (request.repeats or 1):
            failures[id(request)] += 1
    return failures.total()


def _chosen_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """`--device` and `--batch_size`, unless they hold what the harness passes when unset."""
    chosen = {}
    if flags.get("device") not in (None, "cuda:0"):
        chosen["device"] = flags["device"]
    if str(flags.get("batch_size")).isdigit() and int(flags["batch_size"]) > 1:
        chosen["batch_size"] = int(flags["batch_size"])
    return chosen
