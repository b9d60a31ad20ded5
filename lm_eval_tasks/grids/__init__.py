"""Perception models by inference models by tasks, from one file."""
