"""Where MathVerse's official data is, and how its authors' files are recognised."""

from lm_eval_tasks.sources.known import KnownContent

HUB_ID = "AI4Math/MathVerse"
REVISION = "3bc86196678bad115a923d2851c6821dbe235939"
# From ZrrSkywalker/MathVerse on GitHub, which has no pictures.
KNOWN = KnownContent(
    ("question", "query_cot", "query_wo", "answer", "question_type"),
    records={"text_only": {"8f70cd42586d211fc81dc53f69256494b8e424ebd90d8d9d933bb86797c1f128"}},
    # Both states of data/testmini.json.
    blobs={"4b82a42c6d968528a30fbf547a37b0ce7e86f9e2", "1cac81b979470deaf0431c8685774057a73c7f0b"},
)
