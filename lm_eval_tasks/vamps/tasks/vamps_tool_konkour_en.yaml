task: vamps_tool_konkour_en
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.vamps.benchmark.Vamps
variant: tool_konkour_en
output_type: generate_until
