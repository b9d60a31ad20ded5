"""Published MathVision scores."""

from lm_eval_tasks.report.sections.published import Published

_OVERALL = """
Qwen-VL-Plus            | 10.72
Qwen-VL-Max             | 15.59
Gemini Pro              | 17.66
GPT-4Turbo              | 30.26
MathFlow + GPT-4Turbo   | 32.01
ShareGPT4V-13B          | 11.88
SPHINX-MoE              | 14.18
InternLM-XComposer2-VL  | 14.54
Qwen2-VL-72B            | 25.9
MathFlow + Qwen2-VL-72B | 28.14
"""

TABLES = [
    Published(
        "mathvision",
        "MathFlow paper (arXiv:2503.16549v1), Table 13",
        [("mathvision_test", "acc")],
        _OVERALL,
        "The paper does not name its split. These stand under test, which is the whole benchmark.",
    )
]
