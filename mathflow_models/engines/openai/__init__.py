"""`openai:MODEL`: any server that speaks OpenAI's API, a provider's or the user's own."""
