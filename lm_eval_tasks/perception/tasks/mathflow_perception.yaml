task: mathflow_perception
class: !function lm_eval_tasks.harness.task.BenchmarkTask
benchmark: !function lm_eval_tasks.perception.benchmark.DiagramFacts
output_type: generate_until
variant: perception
dataset_path: sample
# The pipeline's own EI and RP prompts are built around these two.
doc_to_text: "{{question}}"
doc_to_image: [image]
generation_kwargs: {temperature: 0}
metric_list:
  - {metric: ei_f1}
  - {metric: ei_precision}
  - {metric: ei_recall}
  - {metric: rp_f1}
  - {metric: rp_precision}
  - {metric: rp_recall}
  - {metric: number_recall}
  - {metric: wholly_right}
  - {metric: joined_f1}
  - {metric: collinear_f1}
  - {metric: circles_f1}
  - {metric: abstained}
