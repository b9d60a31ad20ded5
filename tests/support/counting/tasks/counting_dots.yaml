task: counting_dots
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function tests.support.counting.Counting
variant: dots
doc_to_text: How many dots are there?
doc_to_image: [picture]
doc_to_target: count
metric_list:
  - {metric: acc}
  - {metric: far_off}
