task: vamps_tool_synth_fa
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.vamps.benchmark.Vamps
variant: tool_synth_fa
output_type: generate_until
