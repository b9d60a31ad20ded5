task: mathvision_testmini
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathvision.benchmark.MathVision
variant: testmini
output_type: generate_until
