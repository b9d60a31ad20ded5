task: flowverse_vision_dense
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.flowverse.benchmark.FlowVerse
variant: vision_dense
output_type: generate_until
