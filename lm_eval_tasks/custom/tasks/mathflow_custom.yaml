task: mathflow_custom
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.custom.benchmark.Custom
variant: table
output_type: generate_until
doc_to_text: question
doc_to_image: [images]
doc_to_choice: choices
doc_to_target: answer
generation_kwargs: {temperature: 0}
metric_list:
  - {metric: cot_e, alpha: 0.8}
  - {metric: acc}
