"""What benchmarks are made of: records, provenance, templates, prompts and options to choose."""

__all__ = [
    "caveats",
    "choices",
    "drawn",
    "formalgeo",
    "hub_layout",
    "lm_eval_private",
    "parts",
    "pinned_files",
    "prompts",
    "provenance",
    "records",
    "release",
    "task_configs",
    "task_hooks",
    "templates",
    "training_samples",
]
