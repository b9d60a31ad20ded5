task: flowverse_raw
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.flowverse.benchmark.FlowVerse
variant: raw
output_type: generate_until
