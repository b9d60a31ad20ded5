task: mathverse_vision_intensive
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathverse.benchmark.MathVerse
variant: vision_intensive
output_type: generate_until
