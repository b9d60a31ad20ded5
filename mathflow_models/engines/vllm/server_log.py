"""Find in vLLM's log why its server failed.

The log ends with the front end's "Engine core initialization failed. See root cause above". That
cause is the first exception, often a hundred lines earlier.
"""

import re

_LAST_LINES = 3
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# As in "(EngineCore pid=12) ERROR 01-31 10:00:00 [core.py:99] ValueError: ...".
_PREFIX = re.compile(r"^(\([^()]*pid=\d+\) )?(ERROR [\d: .-]+\[\S+\] )?")
_EXCEPTION = re.compile(r"^[\w.]*(Error|Exception)(: .*(\n  .*){0,2})?$", re.MULTILINE)
# The first that fits is given. They use our options' names, where vLLM's messages use its own.
_REMEDIES = {
    r"Free memory on device": (
        "Another process holds the GPU's memory. End it, choose other GPUs with <role>_gpus, or "
        "lower <role>_gpu_memory_utilization."
    ),
    r"larger than the available KV cache|greater than the derived max_model_len": (
        "Lower <role>_max_length, or leave it out to get the longest context that fits."
    ),
    r"out of memory|No available memory|not enough GPU memory": (
        "The model does not fit. Spread it over more GPUs with <role>_tensor_parallel_size, or "
        "use a smaller or quantised one."
    ),
    r"trust_remote_code": "If you trust the model's own code, set <role>_trust_remote_code=true.",
    r"Bfloat16 is only supported": "Set <role>_dtype=float16.",
    r"Failed to infer device type": "vLLM found no GPU. On a CPU, use hf: in place of vllm:.",
}


def explain_failure(log: str) -> str:
    """Quote the log's last lines and its first error, and give a remedy if one is known."""
    lines = [_PREFIX.sub("", line) for line in _COLOUR.sub("", log).splitlines()]
    ending, first_error = "\n".join(lines[-_LAST_LINES:]), _EXCEPTION.search("\n".join(lines))
    cause = first_error[0] if first_error else ending
    said = ["It ends:", ending]
    if cause not in ending:
        said += ["", "Its first error is:", cause]
    remedies = [remedy for sign, remedy in _REMEDIES.items() if re.search(sign, cause)]
    return "\n".join(said + remedies[:1])
