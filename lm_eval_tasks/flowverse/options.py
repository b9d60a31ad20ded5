"""FlowVerse's task options."""

from lm_eval_tasks.cot_e import CotOptions
from lm_eval_tasks.flowverse.release import HUB_ID
from lm_eval_tasks.options import OptionalSource, Source


class FlowVerseOptions(CotOptions):
    """Where FlowVerse's records and images are, any other wording, and the options of CoT-E."""

    prefix = "flowverse_"

    flowverse_data: Source = HUB_ID
    flowverse_images: OptionalSource = None
    flowverse_prompts: OptionalSource = None
