task: mathverse_vision_dominant
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathverse.benchmark.MathVerse
variant: vision_dominant
output_type: generate_until
