task: vamps_direct_konkour_fa
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.vamps.benchmark.Vamps
variant: direct_konkour_fa
output_type: generate_until
