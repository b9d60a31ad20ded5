"""What reports call tasks, metrics and tags."""

from lm_eval_tasks.runs.scored import Scope

BENCHMARKS = {
    "flowverse": "FlowVerse",
    "mathverse": "MathVerse",
    "mathvision": "MathVision",
    "vamps": "VAMPS",
    "perception": "Perception",
}
# The metrics that runs are compared by, in the papers' order.
HEADLINE = {
    "cot_e": "CoT-E",
    "step_score": "Step score (model-labelled)",
    "acc": "Acc",
    "acc_gated": "Gated acc",
    "acc_filtered": "Filtered acc (model-labelled)",
    "ei_f1": "EI F1",
    "rp_f1": "RP F1",
    "number_recall": "Number recall",
}
ROLES = {"perception_ei": "EI", "perception_rp": "RP", "inference": "Inference"}
_TAGS = {
    "zh": "Chinese",
    "en": "English",
    "fa": "Persian",
    "multi_choice": "Multiple choice",
    "free_form": "Free form",
}
_WORDS = {"en": "EN", "fa": "FA", "test": "test", "testmini": "testmini"}


def tag_name(value: object) -> str:
    return _TAGS.get(str(value), str(value))


def variant_name(scope: Scope) -> str:
    """A scope's name within its benchmark: All, Text Centric, Tool Konkour EN."""
    if scope.name == scope.benchmark:
        return "All"
    if not (scope.tasks[0].built_in and scope.name.startswith(scope.benchmark)):
        return scope.name
    words = scope.name[len(scope.benchmark) + 1 :].split("_")
    return " ".join(_WORDS.get(word, word.title()) for word in words)


def scope_name(scope: Scope) -> str:
    special = {"flowverse_raw": "FlowVerse†", "mathflow_perception": "Perception"}
    benchmark = BENCHMARKS.get(scope.benchmark, scope.benchmark)
    return special.get(scope.name) or f"{benchmark} {variant_name(scope)}"
