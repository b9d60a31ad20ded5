task: flowverse_vision_primary
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.flowverse.benchmark.FlowVerse
variant: vision_primary
output_type: generate_until
