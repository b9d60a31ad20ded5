"""Published FlowVerse scores."""

from lm_eval_tasks.report.sections.published import Published

_PAPER = "MathFlow paper (arXiv:2503.16549v1)"
_VERSIONS = (
    *("", "_text_centric", "_text_limited", "_text_plus"),
    *("_vision_dense", "_vision_centric", "_vision_primary"),
)
_BY_VERSION = """
Qwen-VL-Plus            | 34.4 27.1 38.1 24.6 35.7 28.6 41.7 35.6 28.5 20.9 32.6 26.0 30.0 22.2
Gemini-Pro              | 39.0 23.5 44.3 36.5 40.2 33.8 47.2 39.8 32.5 23.3 36.1 27.3 33.8 24.9
Qwen-VL-Max             | 45.2 36.2 49.8 42.1 46.7 38.3 53.9 51.0 38.6 29.2 42.7 33.2 39.6 23.5
GPT-4o-mini             | 55.0 47.8 58.7 54.8 58.2 53.2 59.6 55.2 41.1 26.0 57.4 53.0 54.7 45.0
Claude-sonnet-3.5       | 55.5 45.1 60.8 52.6 58.7 50.3 64.0 58.3 45.0 25.4 56.5 48.0 48.1 36.0
GPT-4o                  | 56.9 49.7 61.0 56.8 58.7 54.4 62.2 58.2 45.2 30.0 58.6 52.6 56.1 46.3
GPT-4V                  | 64.2 58.7 69.1 57.1 65.0 55.0 72.0 61.4 58.1 37.3 61.8 46.3 59.0 39.8
Gemini-1.5-pro-002      | 64.5 56.2 68.3 61.9 66.1 61.8 68.9 64.1 52.1 37.1 65.7 57.9 65.0 54.9
SPHINX-MoE              | 32.7 15.0 39.2 26.2 34.5 23.4 42.7 28.3 25.1 14.8 28.6 13.5 26.2 11.2
InternLM-XC2            | 34.0 16.5 42.1 32.3 34.3 25.0 43.0 32.5 27.2 17.4 29.4 14.1 28.0 13.9
InfiMM-Math             | 37.8 29.5 43.8 36.1 40.6 34.7 46.1 40.1 28.8 19.6 39.6 30.3 28.1 16.1
InternVL2.5-8B          | 46.3 40.1 49.2 41.3 40.5 48.4 49.6 42.7 38.4 24.2 51.0 45.9 48.8 38.2
Qwen2-VL-72B            | 52.8 39.7 59.4 47.3 54.3 45.7 63.7 50.0 40.8 25.3 50.9 39.1 47.6 36.9
InternVL2.5-78B         | 61.6 55.0 66.1 62.7 64.1 60.3 67.8 64.7 48.7 34.3 63.0 58.8 59.6 49.3
"""
_RAW = """
InternLM-XC2                      | 39.6
InfiMM-Math                       | 47.1
Qwen-VL-Max                       | 48.2
Qwen2-VL-72B                      | 52.3
InternVL-2.5-78B                  | 54.7
GPT-4V                            | 56.2
GPT-4o-mini                       | 59.6
GPT-4o                            | 62.2
Claude-sonnet-3.5                 | 64.0
Gemini 1.5-pro                    | 68.9
MathFlow-P-7B + InternLM-XC2      | 43.5
MathFlow-P-7B + InfiMM-Math       | 48.9
MathFlow-P-7B + Qwen-VL-Max       | 54.3
MathFlow-P-7B + Qwen2-VL-72B      | 58.3
MathFlow-P-7B + InternVL-2.5-78B  | 60.1
MathFlow-P-7B + GPT-4V            | 59.3
MathFlow-P-7B + GPT-4o-mini       | 63.8
MathFlow-P-7B + GPT-4o            | 69.6
MathFlow-P-7B + Claude-sonnet-3.5 | 68.1
MathFlow-P-7B + Gemini 1.5-pro    | 70.4
"""

TABLES = [
    Published(
        "flowverse",
        f"{_PAPER}, Table 10",
        [(f"flowverse{version}", metric) for version in _VERSIONS for metric in ("cot_e", "acc")],
        _BY_VERSION,
        "As printed. Several All figures are not the mean of their own row, and a later revision "
        "of the paper changes many.",
    ),
    Published(
        "flowverse-raw",
        f"{_PAPER}, Table 12",
        [("flowverse_raw", "cot_e")],
        _RAW,
        "Table 12 names no metric, but Table 11 calls the same figures CoT-E. The authors' scripts "
        "ask these problems without their images.",
    ),
]
