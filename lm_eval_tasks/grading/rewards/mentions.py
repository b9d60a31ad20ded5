"""Whether a sentence only mentions a value. A grade may take it for the answer, but no reward."""

import re

from lm_eval_tasks.grading import language
from lm_eval_tasks.grading.finding.clauses import Force, claims
from lm_eval_tasks.grading.finding.selection import relevance
from lm_eval_tasks.grading.language import has_words, words
from lm_eval_tasks.grading.reading.names import terms
from lm_eval_tasks.grading.reading.questions import ParsedQuestion

_OF_MARKING = re.compile(
    words(
        r"graders?|grade:|rewards?|award|verdict|score:|confidence|full marks|answer key|نمره",
        "请给|满分|评分|参考答案",
    )
)
_OF_THE_GIVENS = re.compile(
    words(
        r"(?:we are|it is) (?:given|told)|^given:|(?:problem|question) (?:mentions|says|states)"
        "|wanted|required:",
        "题目[说中给]",
    )
)
_OF_THE_RESULT = re.compile(
    words("the answer,|value|result|solution|check:", r"结果|检验|验算|\([A-J]\)")
)


def is_in_passing(sentence: str, question: ParsedQuestion) -> bool:
    """Whether a sentence concludes nothing, and is about something that was not asked for."""
    if not has_words(sentence) or re.search(language.THEREFORE, sentence):
        return False
    if _OF_THE_GIVENS.search(sentence):
        return True
    if _OF_MARKING.search(sentence) and not _OF_MARKING.search(question.text):
        return True
    said = claims(sentence)
    if not said or any(relevance(claim, question) for claim in said):
        return False
    if _OF_THE_RESULT.search(sentence) or terms(sentence) & terms(question.text):
        return False
    return bool(question.text) and all(claim.force <= Force.MENTION for claim in said)
