task: mathvision_test
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathvision.benchmark.MathVision
variant: test
output_type: generate_until
