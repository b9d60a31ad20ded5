task: mathvista_testmini
variant: testmini
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.mathvista.benchmark.MathVista
output_type: generate_until
dataset_path: AI4Math/MathVista
# The data's own query, which has the answer's format, the unit and the options.
doc_to_text: "{{query}}"
doc_to_image: [image]
doc_to_choice: choices
doc_to_target: answer
generation_kwargs: {temperature: 0}
metric_list:
  - {metric: acc}
