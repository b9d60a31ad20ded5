task: mathverse_text_dominant
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathverse.benchmark.MathVerse
variant: text_dominant
output_type: generate_until
