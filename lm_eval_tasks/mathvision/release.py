"""Where MathVision's official data is, and how its authors' files are recognised."""

from lm_eval_tasks.sources.known import KnownContent

HUB_ID = "MathLLMs/MathVision"
REVISION = "2837ddb3f13abaf6b3997c12d80753e5470bd46a"
# From mathllm/MATH-V on GitHub.
KNOWN = KnownContent(
    ("question", "choices", "answer"),
    records={
        "test": {"0a2f04bea5dacf7c5d40f5c6b9c9e1673d9f2aafc6d3d0361068d22b94349017"},
        "testmini": {"61c94dd65e81fad37b07077655f1bb69839297e4c889bd88049a1fe6d8b683ed"},
    },
    pictures={
        "test": "d0e71b91a1ee7b53227981f7d29afaee07ea9345a8cbbe0d38aeca27a0780d45",
        "testmini": "c66d26079e14ad5be8701b9739ee101fe81fc5028fa7c3da61cf2eb1fb4105a1",
    },
)
