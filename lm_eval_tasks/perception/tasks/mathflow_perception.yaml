task: mathflow_perception
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.perception.benchmark.DiagramFacts
variant: perception
output_type: generate_until
