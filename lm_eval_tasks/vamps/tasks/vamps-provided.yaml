group: vamps-provided
task:
  - vamps_provided_konkour_en
  - vamps_provided_konkour_fa
  - vamps_provided_synth_en
  - vamps_provided_synth_fa
aggregate_metric_list:
  - {metric: acc, weight_by_size: true}
  - {metric: cat_analytic, weight_by_size: true}
  - {metric: cat_visual, weight_by_size: true}
  - {metric: cat_no_answer, weight_by_size: true}
  - {metric: cat_other, weight_by_size: true}
  - {metric: pass_at_k, weight_by_size: true}
  - {metric: maj_at_k, weight_by_size: true}
  - {metric: unscored, weight_by_size: true}
  - {metric: undecided, weight_by_size: true}
  - {metric: truncated, weight_by_size: true}
  - {metric: undescribed, weight_by_size: true}
