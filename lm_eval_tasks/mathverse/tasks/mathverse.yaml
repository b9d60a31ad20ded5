group: mathverse
group_alias: mathverse (All)
task:
  - mathverse_text_dominant
  - mathverse_text_lite
  - mathverse_vision_intensive
  - mathverse_vision_dominant
  - mathverse_vision_only
aggregate_metric_list:
  - {metric: acc, weight_by_size: false}
  - {metric: step_score, weight_by_size: false}
  - {metric: err_perception, weight_by_size: false}
  - {metric: err_reasoning, weight_by_size: false}
  - {metric: err_knowledge, weight_by_size: false}
  - {metric: pass_at_k, weight_by_size: false}
  - {metric: maj_at_k, weight_by_size: false}
  - {metric: unscored, weight_by_size: false}
  - {metric: undecided, weight_by_size: false}
  - {metric: truncated, weight_by_size: false}
  - {metric: undescribed, weight_by_size: false}
