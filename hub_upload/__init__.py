"""Build data sets, models, results and leaderboards for the Hugging Face Hub."""
