"""The grader as a reward for reinforcement learning, which also refuses hedges."""
