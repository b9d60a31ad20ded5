"""A verdict's rule, such as `box/unit`, in words."""

_WHOLE = {
    "judge": "The judge decided (model-labelled).",
    "corrected": "The user's corrections decided.",
    "judge failed": "The judge gave no readable verdict.",
    "request failed": "The request failed.",
    "unfinished_reasoning": "The reasoning never ended, so there is no answer.",
    "truncated": "The reply was cut off before it declared an answer.",
    "unfinished": "The reply stops in the middle of a sentence, before any answer.",
    "empty": "The reply is empty.",
    "nothing_found": "The rules found no answer.",
    "refusal": "The reply declines to answer.",
    "unresolved_gold": "The reference answer names none of the options.",
    "ended on a tool request": "The conversation ended on a tool request.",
    "undescribed": "The perception model abstained on a picture that the solver cannot see.",
    "parts/proof": "It depends on a proof, which the rules cannot find or check.",
    "parts/unchecked_proof": "Its values are right. Its proof is there, and was not checked.",
    "parts/several": "The reply answers several parts, and the reference has only one.",
    "facts": "Its facts were compared with the diagram's. Only a full match is correct.",
    "none": "No final answer is in the required form.",
    "json": "Read from the final JSON object.",
    "regex": "Read from the prose, as there is no final JSON object.",
    "strict_final_relaxed": "Read from the malformed object after the final marker.",
    "strict_final_fenced_json": "Read from a fenced JSON object.",
}
_SOURCES = {
    "box": "the box",
    "tag": "the answer tag",
    "json": "a JSON field",
    "marker": "the declared answer",
    "pick": "the declared choice",
    "conclusion": "the conclusion",
    "opening": "the opening words",
    "numbered": "the passage on each numbered part",
    "affirmed": "the option that the reply calls right",
}
_COMPARISONS = {
    "label": "compared by option label",
    "option_value": "compared with the options' values",
    "exact": "the same as the reference",
    "number": "compared as a number",
    "rounded": "compared as a rounded number",
    "precision": "compared to the benchmark's own precision",
    "unit": "compared with its unit",
    "expression": "compared as an expression",
    "symbolic": "compared symbolically",
    "relation": "compared as an equation or inequality",
    "region": "compared as a set of numbers",
    "ratio": "compared as a ratio",
    "parts": "compared part by part",
    "text": "compared as words",
    "geometry": "compared as a geometric statement",
    "circled": "compared as a choice of numbered statements",
    "sign": "compared as a comparison sign",
    "condition": "compared with its side condition",
    "name": "compared with its name",
    "remark": "found to have words after it that the rules cannot weigh",
    "unlike": "found to be another kind of value than the reference",
    "proof": "found to lack a proof that the reference has",
    "direction": "found to name a direction that the rules cannot weigh",
    "example": "compared with a reference that is only one of many right answers",
    "variable": "found to use other letters than the reference",
    "brackets": "found to have other brackets than the reference",
    "restated": "found to state one value in several ways",
    "time": "compared as a time of day",
    "unseen_option": "cannot be matched with an option, as the options are only in the picture",
    "phrase": "compared with the options' words",
    "ambiguous": "found to hold several answers",
    "conflict": "found to conflict with the rest of the reply",
    "copied": "found to be only the question's own expression",
    "form": "found not to be factored, expanded or reduced as the question asks",
    "withdrawn": "found to be withdrawn later",
    "reading": "found to have a letter that may be a unit or a variable",
    "range": "compared as a range of values",
    "base": "compared as a number in another base",
    "unreadable": "found unreadable",
    "too_large": "found too large to evaluate",
}


def reason(rule: str) -> str:
    """A sentence on how a verdict came about, or nothing. The page also shows the rule itself."""
    source, _, comparison = rule.partition("/")
    if not comparison or source not in _SOURCES:
        return _WHOLE.get(rule, "")
    how = _COMPARISONS.get(comparison, "compared with the reference")
    return f"Read from {_SOURCES[source]}, and {how}."
