"""Where DynaMath's official data is, and how its authors' files are recognised."""

from lm_eval_tasks.sources.known import KnownContent

HUB_ID = "DynaMath/DynaMath_Sample"
REVISION = "bc7fcd1ae58caa445d61f6dc0c241b0bb8a7f4c6"
# From the ten trials in DynaMath/DynaMath on GitHub.
KNOWN = KnownContent(
    ("question", "answer", "answer_type"),
    records={"all": {"65b579dab63698da7cdb9e97533dbaa7d3118b6d17c5e02d9713634bf22a12b4"}},
    pictures={"all": "669b57b6c3279fe2b0ee6162447ca125cfb2b004c80a1bfd89aca1e7911f7577"},
)
