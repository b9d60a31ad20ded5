task: vamps_direct_synth_en
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.vamps.benchmark.Vamps
variant: direct_synth_en
output_type: generate_until
