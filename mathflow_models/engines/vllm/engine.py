"""`vllm:ID_OR_FOLDER`: start vLLM's own server, and speak its chat API.

vLLM's in-process class refuses data parallelism, and returns nothing until a whole batch is done.
Through the server each reply is cached as it ends, and stopping it is sure to free the GPU.
"""

import http.client
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from mathflow_models.chat import Reply, Request
from mathflow_models.engines.base import Engine
from mathflow_models.engines.call_context import NO_CONTEXT, CallContext
from mathflow_models.engines.chat_template import (
    Thinking,
    ran_out_of_context,
    warn_if_context_ended,
)
from mathflow_models.engines.openai import OpenAIEngine, OpenAIOptions
from mathflow_models.engines.prices import Price
from mathflow_models.engines.vllm import watchdog
from mathflow_models.engines.vllm.model_traits import reasoning_parser, takes_pixel_budget
from mathflow_models.engines.vllm.server_log import explain_failure
from mathflow_models.engines.weights import (
    local_contents,
    local_name,
    read_config,
    trained_context,
    weights_identity,
)
from mathflow_models.errors import UserError, os_errors_as
from mathflow_models.support.distributed import process_count
from mathflow_models.support.settings import Settings
from mathflow_models.support.storage import cache_folder, writing

_HOST = "127.0.0.1"
_SERVED_NAME = "mathflow"
_OURS = ("api-key", "host", "model", "port", "served-model-name", "uds", "hf-token")
_NAME_FILES = ("chat-template", "config", "generation-config", "hf-config-path", "tokenizer")
_NO_ADAPTER = (
    "vLLM may leave out parts of a LoRA adapter without failing. Merge it into the model, or use "
    "hf: with <role>_adapter"
)
_NO_PROCESSOR = (
    "vLLM reads the processor from the model's own folder. Copy its files there, or use hf:"
)
_MULTIPLIERS = {"": 1, "k": 10**3, "K": 2**10, "m": 10**6, "M": 2**20}
_FOR_THE_CLIENT = {"concurrency", "timeout", "stream", "image_max_side"}
_CHANGE_REPLIES = {
    *("chat_template_kwargs", "dtype", "image_max_side", "max_length", "max_pixels", "min_pixels"),
    "server_args",
}


class VLLMOptions(Settings):
    """The options of a `vllm:` role. `server_args` are further flags of `vllm serve`."""

    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    max_length: int | None = Field(None, gt=1)
    gpus: str | None = Field(None, pattern=r"^[\w-]+(\|[\w-]+)*$")
    gpu_memory_utilization: float | None = Field(None, gt=0, le=1)
    tensor_parallel_size: int = Field(1, ge=1)
    data_parallel_size: int = Field(1, ge=1)
    ray: bool = False
    concurrency: int = Field(256, ge=1, le=1024)
    timeout: float = Field(3600, gt=0)
    stream: bool | None = None
    image_max_side: int | None = Field(None, gt=0)
    min_pixels: int | None = Field(None, gt=0)
    max_pixels: int | None = Field(None, gt=0)
    chat_template_kwargs: dict[str, Any] = Field(default_factory=dict)
    trust_remote_code: bool = False
    server_args: dict[str, Any] = Field(default_factory=dict)
    # These two are options only so that their refusal can give the remedy.
    adapter: None = None
    processor: None = None

    @field_validator("adapter", "processor", mode="before")
    @classmethod
    def _refused(cls, value: object, info: ValidationInfo) -> None:
        if value is not None:
            raise ValueError(_NO_ADAPTER if info.field_name == "adapter" else _NO_PROCESSOR)

    @field_validator("server_args")
    @classmethod
    def _leaves_ours_alone(cls, value: dict[str, Any]) -> dict[str, Any]:
        flags = {name.lstrip("-").replace("_", "-"): setting for name, setting in value.items()}
        if taken := [name for name in _OURS if name in flags]:
            raise ValueError(f"it may not set {', '.join(taken)}")
        # Requests go to our name, so an adapter served under another would never be used.
        if flags.get("lora-modules") and not _served_adapter(flags["lora-modules"]):
            raise ValueError(_NO_ADAPTER)
        _context_length(flags.get("max-model-len"))
        return flags


class VLLMEngine(Engine):
    """A vLLM server that starts at the first call, and ends with `close` or with this process."""

    holds_memory = True
    meters_attempts = True

    def __init__(self, model: str, options: VLLMOptions) -> None:
        if process_count() > 1:
            raise UserError(
                f"vllm:{model} starts its own workers. Run one process, without torchrun or "
                "accelerate, and set <role>_data_parallel_size."
            )
        super().__init__(model)
        self.model = local_name(model)
        self.options = options
        self.image_max_side = options.image_max_side
        self.concurrency = options.concurrency
        self._starting = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._client: OpenAIEngine | None = None
        self._fault: UserError | None = None
        self._log = Path()
        self._served_context: int | None = None

    @cached_property
    def identity(self) -> dict[str, Any]:
        settings = self.options.model_dump(include=_CHANGE_REPLIES, exclude_defaults=True)
        if adapter := _served_adapter(self.options.server_args.get("lora-modules") or []):
            settings["adapter"] = weights_identity(adapter, None, adapter=True)
        if files := local_contents(self.options.server_args, _NAME_FILES):
            settings["files"] = files
        return {"engine": "vllm", **weights_identity(self.model, self.options.revision), **settings}

    @cached_property
    def default_max_tokens(self) -> int:
        return self.thinking.default_max_tokens(
            lambda: self._chosen_context or trained_context(self._config)
        )

    def price(self, own_in: float | None, own_out: float | None) -> Price:
        return Price.local(own_in, own_out)

    def check(self, *, images: bool) -> None:
        self._fault = None
        _program()
        self.thinking.warn_of_unused_options()
        budget = self.options.min_pixels or self.options.max_pixels
        if images and budget and not takes_pixel_budget(self._config):
            raise UserError(
                f"vllm:{self.model} does not take min_pixels and max_pixels as Qwen-VL does. Use "
                "<role>_image_max_side, or give mm_processor_kwargs in <role>_server_args."
            )
        if images and not re.search(r"vision|visual|image|img_", json.dumps(self._config)):
            raise UserError(
                f"vllm:{self.model} is a text-only model, but it would be sent images. Let a "
                "vision model describe them (perception=...), or choose a task without images."
            )

    def generate(
        self, requests: Sequence[Request], context: CallContext = NO_CONTEXT
    ) -> list[Reply]:
        with self._starting:
            # The other threads must not each start a server that has just failed to start.
            if self._fault:
                raise self._fault
            try:
                self._client = client = self._client or self._start()
            except UserError as fault:
                self._fault = fault
                raise
        try:
            return [self._ask(client, request, context) for request in requests]
        except UserError as error:
            raise self._failure(f"stopped answering. {str(error).splitlines()[0]}") from error

    def close(self) -> None:
        process, client = self._process, self._client
        self._process = self._client = None
        if process and process.stdin:
            process.stdin.close()
            process.wait()
        if client:
            client.close()

    def arguments(self, port: int) -> list[str]:
        """What follows `vllm` on the command line."""
        options = self.options
        pixels = options.model_dump(include={"min_pixels", "max_pixels"}, exclude_none=True)
        replicated = options.data_parallel_size > 1
        flags = {
            "host": _HOST,
            "port": port,
            "served-model-name": _SERVED_NAME,
            # Otherwise a checkpoint's own sampling defaults would fill in what we leave unset.
            "generation-config": "vllm",
            "enable-prefix-caching": True,
            "dtype": options.dtype,
            "revision": options.revision,
            "tokenizer-revision": options.revision,
            # Without it, vLLM refuses to start unless the model's whole context fits in memory.
            "max-model-len": options.max_length or "auto",
            "gpu-memory-utilization": options.gpu_memory_utilization,
            "tensor-parallel-size": options.tensor_parallel_size,
            "data-parallel-size": options.data_parallel_size,
            "data-parallel-backend": "ray" if options.ray and replicated else None,
            "distributed-executor-backend": "ray" if options.ray and not replicated else None,
            "mm-processor-kwargs": pixels or None,
            "reasoning-parser": self._parser,
            "trust-remote-code": options.trust_remote_code or None,
        } | options.server_args
        words = ["serve", self.model]
        for name, value in flags.items():
            words += _spelt(name, value)
        return words

    def _ask(self, client: OpenAIEngine, request: Request, context: CallContext) -> Reply:
        decoding = request.decoding
        if self.thinking.thinks:
            # The server would look for stop strings in the thought as well.
            request = replace(request, decoding=decoding.model_copy(update={"stop": None}))
        [reply] = client.generate([request], context)
        if reply.truncated and not self._parser:
            reply = self.thinking.reopened(reply)
        reply = decoding.cut_at_stop(reply.settled())
        if self._context_was_shrunk and ran_out_of_context(reply, decoding):
            # The cache key knows nothing of this GPU, so a larger one would get the reply too.
            fault = (
                f"The reply was cut off because only {self._served_context:,} tokens of context "
                "fit in the GPU's memory. Raise <role>_gpu_memory_utilization or "
                "<role>_tensor_parallel_size, or accept that context with <role>_max_length."
            )
            return Reply(error=fault, usage=reply.usage)
        warn_if_context_ended(f"vllm:{self.model}", reply, decoding)
        return reply

    @property
    def _chosen_context(self) -> int | None:
        chosen = self.options.server_args.get("max-model-len", self.options.max_length)
        return _context_length(chosen)

    @property
    def _context_was_shrunk(self) -> bool:
        """Whether vLLM chose less than the model's own context, for lack of memory."""
        if self._chosen_context or not self._served_context:
            return False
        return self._served_context < (trained_context(self._config) or 0)

    @cached_property
    def _config(self) -> Any:
        return read_config(self.model, self.options.revision)

    @cached_property
    def thinking(self) -> Thinking:
        options, flags = self.options, self.options.server_args
        defaults = flags.get("default-chat-template-kwargs") or {}
        if isinstance(defaults, str):
            defaults = json.loads(defaults)
        template = flags.get("chat-template")
        if template and "{" not in template:
            template = _read_template(template)
        place = local_name(flags.get("tokenizer", self.model))
        return Thinking(place, options.revision, defaults | options.chat_template_kwargs, template)

    @cached_property
    def _parser(self) -> str | None:
        if "reasoning-parser" in self.options.server_args:
            return self.options.server_args["reasoning-parser"] or None
        return reasoning_parser(self.thinking, self._config)

    def _start(self) -> OpenAIEngine:
        with socket.socket() as probe:
            probe.bind((_HOST, 0))
            port = probe.getsockname()[1]
        # The key keeps out other users of the machine, and proves that the server is ours.
        key = secrets.token_hex(16)
        environment = {"VLLM_NO_USAGE_STATS": "1", **os.environ, "VLLM_API_KEY": key}
        if self.options.gpus:
            environment["CUDA_VISIBLE_DEVICES"] = self.options.gpus.replace("|", ",")
        self._log = cache_folder() / "logs" / f"vllm-{time.strftime('%Y%m%d-%H%M%S')}-{port}.log"
        print(f"Starting vLLM for {self.model}. Its log is {self._log}", file=sys.stderr)
        with writing(self._log):
            self._log.parent.mkdir(parents=True, exist_ok=True)
            log = self._log.open("wb")
        with log:
            self._process = process = subprocess.Popen(
                [sys.executable, "-I", watchdog.__file__, _program(), *self.arguments(port)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )
        deadline = time.monotonic() + self.options.timeout
        while (card := _model_card(port, key)) is None:
            if process.poll() is not None:
                raise self._failure("did not start")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready in {self.options.timeout:g} s (<role>_timeout)")
            time.sleep(0.2)
        self._served_context = card.get("max_model_len")
        fields = self.options.model_dump(include={"chat_template_kwargs"}, exclude_defaults=True)
        if not self._parser and self.thinking.hides_tags:
            fields |= {"skip_special_tokens": False, "spaces_between_special_tokens": False}
        settings = OpenAIOptions(
            base_url=f"http://{_HOST}:{port}/v1",
            extra_body=fields,
            max_retries=2,
            **self.options.model_dump(include=_FOR_THE_CLIENT),
        )
        return OpenAIEngine(_SERVED_NAME, settings, key)

    def _failure(self, what: str) -> UserError:
        return UserError(
            f"vLLM for {self.model} {what}. Finished replies are cached. Its log is {self._log}. "
            + explain_failure(self._log.read_text("utf-8", "replace"))
        )


def _program() -> str:
    places = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if found := shutil.which("vllm", path=places):
        return found
    raise UserError('vllm: engines need vLLM. In the project\'s folder, run: pip install ".[vllm]"')


def _read_template(path: str) -> str:
    with os_errors_as(f"Cannot read the chat template {path}", "Give its full path."):
        return Path(path).read_text("utf-8")


def _spelt(name: str, value: object) -> Iterator[str]:
    if isinstance(value, bool):
        yield f"--{name}" if value else f"--no-{name}"
    elif isinstance(value, list):
        yield from (f"--{name}", *map(_word, value))
    elif value is not None:
        yield from (f"--{name}", _word(value))


def _word(value: object) -> str:
    return json.dumps(value) if isinstance(value, dict) else str(value)


def _context_length(value: object) -> int | None:
    """The tokens that a value of `--max-model-len` stands for, or None if vLLM is to choose."""
    if str(value).lower() in ("none", "auto", "-1"):
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([kKmM]?)", str(value))):
        raise ValueError(f"max-model-len is {value}. Write a number, such as 65536 or 64K, or auto")
    return int(float(found[1]) * _MULTIPLIERS[found[2]])


def _served_adapter(modules: object) -> str | None:
    """The adapter that `--lora-modules` serves under our name, written as NAME=PATH or as JSON."""
    listed = modules if isinstance(modules, list) else [modules]
    for module in listed:
        if isinstance(module, str) and module.lstrip().startswith("{"):
            module = json.loads(module)
        if isinstance(module, dict):
            name, path = module.get("name"), module.get("path")
        else:
            name, _, path = str(module).partition("=")
        if name == _SERVED_NAME:
            return path
    return None


def _model_card(port: int, key: str) -> dict[str, Any] | None:
    """What the server says of its model, or None while it is not ready."""
    try:
        with closing(http.client.HTTPConnection(_HOST, port, timeout=5)) as connection:
            connection.request("GET", "/v1/models", headers={"Authorization": f"Bearer {key}"})
            response = connection.getresponse()
            return json.load(response)["data"][0] if response.status == http.HTTPStatus.OK else None
    except (OSError, http.client.HTTPException):
        return None
