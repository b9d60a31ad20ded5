"""The options under which a score was earned. Scores are comparable only where these agree."""

from typing import Any

from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.options import WAYS_OF_ASKING, Use


def effective_options(provenance: Provenance) -> dict[str, Any]:
    """Without those that cannot have moved the score, which must not keep runs apart."""
    benchmark = declared(provenance.benchmark)
    kind = benchmark.options_class
    used = kind.stored(provenance.options)
    options = {name: getattr(used, name) for name in kind.plain()}
    options |= {name: value for name, value in provenance.options.items() if name not in options}
    # Files and the judge are compared by content. Attempts decide only how much stays unscored.
    idle = {
        *kind.used_for(Use.FILE),
        "judge",
        "judge_attempts",
        *benchmark.options_class.idle_in(provenance),
    }
    idle |= set(WAYS_OF_ASKING) - used.ways_of_asking().keys()
    return {
        name: value
        for name, value in options.items()
        if name not in idle and (provenance.judge or not name.startswith("judge"))
    }
