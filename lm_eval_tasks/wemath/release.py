"""Where We-Math's official data is, and how its authors' files are recognised."""

from lm_eval_tasks.sources.known import KnownContent

HUB_ID = "We-Math/We-Math"
REVISION = "527c44d4d94c4e3c7c98157460146a8b18c8420a"
# The two releases in We-Math/We-Math on GitHub differ only in how they spell some ids.
KNOWN = KnownContent(
    ("question", "option", "answer"),
    records={"testmini": {"3fa4023362def1fb02c0cdb12ca4670deefe878e7fbe47db8b6305b7965cea55"}},
    pictures={"testmini": "3a2e48a88f9b049adb783e051116ac9c305351e9f97fbd9d7b3b8e4e88b21150"},
)
