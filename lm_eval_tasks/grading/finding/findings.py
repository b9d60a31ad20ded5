"""What the search for a reply's answer can come back with."""

from dataclasses import replace
from typing import NamedTuple

from lm_eval_tasks.grading.finding.clauses import claims
from lm_eval_tasks.grading.reading.names import topics
from lm_eval_tasks.grading.reading.reader import read
from lm_eval_tasks.grading.reading.values import Value
from lm_eval_tasks.grading.verdict import Verdict


class Found(NamedTuple):
    """The one answer of a reply."""

    source: str
    text: str
    #: Other readings. They never earn the mark, but one that fits the gold prevents `wrong`.
    rivals: tuple[str, ...] = ()
    #: Readings as good as `text`. The verdict stands only if they all lead to it.
    peers: tuple[str, ...] = ()
    #: The sentence that `text` was taken out of, unless `text` is all of it.
    sentence: str = ""
    #: The words that say what `text` is a value of.
    about: str = ""
    #: Sentences around it, whose values are rivals too.
    nearby: tuple[str, ...] = ()
    #: How many times it was listed, since two things that are asked for may have one value.
    times: int = 1

    @property
    def other_readings(self) -> list[str]:
        """Every other text that could have been meant as the answer."""
        mentioned = (claim.text for line in self.nearby for claim in claims(line))
        return [*self.rivals, *mentioned, *self.peers]

    @property
    def value(self) -> Value:
        """The answer as a value, labelled with the topic that the reply gives it."""
        value = read(self.text)
        if value.label:
            return value
        named = topics(self.about)
        return replace(value, label=" ".join(sorted(named))) if named else value


class Absent(NamedTuple):
    """Evidence that a reply has no answer."""

    reason: str


#: None means that there may be an answer, but that it was not found.
Finding = Found | Absent | None


def unanswered(finding: Absent | None) -> Verdict:
    """The verdict on a reply in which no answer was found."""
    if finding is None:
        return Verdict("undecided", None, "nothing_found")
    return Verdict("no_answer", None, finding.reason)
