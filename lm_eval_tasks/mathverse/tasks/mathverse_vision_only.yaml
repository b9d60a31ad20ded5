task: mathverse_vision_only
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathverse.benchmark.MathVerse
variant: vision_only
output_type: generate_until
