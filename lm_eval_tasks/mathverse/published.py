"""Published MathVerse scores."""

from lm_eval_tasks.report.sections.published import Published

_PAPER = "MathFlow paper (arXiv:2503.16549v1)"
_VERSIONS = (
    *("", "_text_dominant", "_text_lite", "_text_only"),
    *("_vision_intensive", "_vision_dominant", "_vision_only"),
)
_METRICS = ("step_score", "acc")
# Our rows say themselves that they are model-labelled.
_TITLES = {"step_score": "Step score"}
_BY_VERSION = """
Qwen-VL-Plus            | 21.3 11.8 26.0 15.7 21.2 11.1 25.2 14.5 18.5 9.0 19.1 13.0 21.8 10.0
Gemini-Pro              | 35.3 23.5 39.8 26.3 34.7 23.5 44.5 27.3 32.0 23.0 36.8 22.3 33.3 22.2
Qwen-VL-Max             | 37.2 25.3 42.8 30.7 37.7 26.1 47.9 28.9 33.6 24.1 35.9 24.1 35.9 21.4
GPT-4V                  | 54.4 39.4 63.1 54.7 56.6 41.4 60.3 48.7 51.4 34.9 50.8 34.4 50.3 31.6
MathFlow + GPT-4V       | 56.7 43.8 65.2 51.1 58.9 46.4 62.1 48.5 53.7 40.3 52.1 37.4 52.5 39.0
SPHINX-MoE              | 25.8 15.6 33.3 22.2 21.9 16.4 40.7 18.3 21.1 14.8 19.6 12.6 18.3 9.1
InternLM-XC2            | 25.9 16.5 36.9 22.3 28.3 17.0 42.5 16.5 20.1 15.7 24.4 16.4 19.8 11.0
MAVIS-7B                | 27.5 - 41.4 - 29.1 - 42.5 - 27.4 - 24.9 - 14.6 -
InfiMM-Math             | 34.5 - 46.7 - 32.4 - - - 38.1 - 32.4 - 15.8 -
Qwen2-VL-72B            | 38.9 28.5 49.2 35.4 35.6 27.8 52.1 39.6 38.7 26.4 35.1 28.5 22.5 13.2
MathFlow + Qwen2-VL-72B | 40.5 31.7 52.3 39.3 37.7 31.7 55.2 45.5 40.5 30.3 37.2 32.4 24.6 17.1
"""
_OVERALL = """
InternLM-XC2                      | 25.9
InfiMM-Math                       | 34.5
Qwen-VL-Max                       | 36.2
Qwen2-VL-72B                      | 38.9
InternVL-2.5-78B                  | 43.2
GPT-4V                            | 54.4
GPT-4o-mini                       | 52.7
GPT-4o                            | 57.9
Claude-sonnet-3.5                 | 57.4
Gemini 1.5-pro                    | 59.9
MathFlow-P-7B + InternLM-XC2      | 30.2
MathFlow-P-7B + InfiMM-Math       | 38.1
MathFlow-P-7B + Qwen-VL-Max       | 43.3
MathFlow-P-7B + Qwen2-VL-72B      | 48.1
MathFlow-P-7B + InternVL-2.5-78B  | 56.8
MathFlow-P-7B + GPT-4V            | 56.7
MathFlow-P-7B + GPT-4o-mini       | 58.9
MathFlow-P-7B + GPT-4o            | 59.5
MathFlow-P-7B + Claude-sonnet-3.5 | 60.8
MathFlow-P-7B + Gemini 1.5-pro    | 62.4
"""

TABLES = [
    Published(
        "mathverse",
        f"{_PAPER}, Table 2",
        [(f"mathverse{version}", metric) for version in _VERSIONS for metric in _METRICS],
        _BY_VERSION,
        "The paper calls the step score CoT-E. Ours needs judge_steps=true.",
        _TITLES,
    ),
    Published(
        "mathverse-overall",
        f"{_PAPER}, Table 12",
        [("mathverse", "step_score")],
        _OVERALL,
        "Table 12 names no metric. Most figures that it shares with Table 2 are CoT-E there.",
        _TITLES,
    ),
]
