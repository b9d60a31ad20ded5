task: wemath_testmini
variant: testmini
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.wemath.benchmark.WeMath
output_type: generate_until
dataset_path: We-Math/We-Math
# `option` is the data's own text. `choices` are read from it, and only graders see them.
doc_to_text: "Question: {{question}}\nOption: {{option}}"
doc_to_image: [image]
doc_to_choice: choices
doc_to_target: answer
generation_kwargs: {temperature: 0}
metric_list:
  - {metric: strict}
  - {metric: loose}
  - {metric: acc}
