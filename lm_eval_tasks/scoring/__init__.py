"""From responses to verdicts and metrics: first the rules of `grading`, then the judge."""
