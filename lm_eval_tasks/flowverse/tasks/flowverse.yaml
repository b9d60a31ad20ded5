group: flowverse
group_alias: flowverse (All)
task:
  - flowverse_text_centric
  - flowverse_text_limited
  - flowverse_text_plus
  - flowverse_vision_dense
  - flowverse_vision_centric
  - flowverse_vision_primary
aggregate_metric_list:
  - {metric: cot_e, weight_by_size: false}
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
