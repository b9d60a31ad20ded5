task: flowverse_text_limited
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.flowverse.benchmark.FlowVerse
variant: text_limited
output_type: generate_until
