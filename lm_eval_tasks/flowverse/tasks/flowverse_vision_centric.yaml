task: flowverse_vision_centric
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.flowverse.benchmark.FlowVerse
variant: vision_centric
output_type: generate_until
