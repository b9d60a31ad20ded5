task: mathverse_text_lite
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathverse.benchmark.MathVerse
variant: text_lite
output_type: generate_until
