"""The LLM judge: a floor above the rules, for what they leave undecided."""
