"""Where MathVista's official data is, and how its authors' files are recognised."""

from lm_eval_tasks.sources.known import KnownContent

HUB_ID = "AI4Math/MathVista"
REVISION = "2b6ad69445fbb5695c9b165475e8decdbeb97747"
# From lupantech/MathVista on GitHub, which has no pictures.
KNOWN = KnownContent(
    ("query", "question", "choices", "answer", "unit", "precision"),
    records={
        "testmini": {
            "a2af8d171591d4d2c8add02f5b511dca1da32aa168cc3216c53da15366784047",
            # With query.json as first released, which lists ten problems' options in another order.
            "6751a4a0a31913209e60a1b403c3f38d344955695faa2941ada516a438d1bbfd",
        }
    },
)
