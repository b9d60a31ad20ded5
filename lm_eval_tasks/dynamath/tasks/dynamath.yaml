task: dynamath
variant: all
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.dynamath.benchmark.DynaMath
output_type: generate_until
dataset_path: DynaMath/DynaMath_Sample
# A question lists its own options. `choices` are read from it, and only graders see them.
doc_to_text: "{{question}}"
doc_to_image: [image]
doc_to_choice: choices
doc_to_target: answer
generation_kwargs: {temperature: 0}
metric_list:
  - {metric: acc}
  - {metric: acc_worst}
