"""FlowVerse: six versions of each problem, scored by accuracy and CoT-E."""

import mathflow_models  # noqa: F401 (It lets moved modules import from here.)
