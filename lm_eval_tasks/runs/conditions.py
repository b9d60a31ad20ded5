"""The options under which a score was earned. Scores are comparable only where these agree."""

from typing import Any

from lm_eval_tasks.catalog import declared
from lm_eval_tasks.core.provenance import Provenance
from lm_eval_tasks.options import WAYS_OF_ASKING, Use


def effective_options(provenance: Provenance) -> dict[str, Any]:
    """A task's options, without those that cannot have moved its score.

    Reports and leaderboards both compare runs by these, so an idle option keeps no runs apart.
    """
    options_class = declared(provenance.benchmark).options_class
    used = options_class.stored(provenance.options)
    options = {name: getattr(used, name) for name in options_class.plain()}
    options |= {name: value for name, value in provenance.options.items() if name not in options}
    # Files and the judge are compared by content. Attempts decide only how much stays unscored.
    idle = {*options_class.used_for(Use.FILE), "judge", "judge_attempts"}
    idle.update(options_class.idle_in(provenance))
    idle.update(set(WAYS_OF_ASKING) - used.ways_of_asking().keys())
    if not provenance.judge:
        idle.update(name for name in options if name.startswith("judge"))
    return {name: value for name, value in options.items() if name not in idle}
