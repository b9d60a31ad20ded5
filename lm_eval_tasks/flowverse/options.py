"""FlowVerse's task options."""

from lm_eval_tasks.cot_e.hinted import CotOptions
from lm_eval_tasks.flowverse.release import HUB_ID
from lm_eval_tasks.options import OptionalSource, Source


class FlowVerseOptions(CotOptions):
    prefix = "flowverse_"

    flowverse_data: Source = HUB_ID
    flowverse_images: OptionalSource = None
    flowverse_prompts: OptionalSource = None
