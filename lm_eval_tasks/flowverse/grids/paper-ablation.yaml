# The design of the MathFlow paper's ablation (arXiv:2503.16549v1, Table 11): one step goes to a
# small model while the solver does the other. The paper's models were not released or are retired,
# so these are successors. Put your trained checkpoint in place of `small`.
tasks: [flowverse_raw]

perception:
  - {name: solver for both, model: &solver "openai:gpt-6.1-terra"}
  - {name: small for EI, ei: &small {model: "hf:Qwen/Qwen2.5-VL-7B-Instruct", max_tokens: 512}, rp: *solver}
  - {name: small for RP, ei: *solver, rp: *small}
  - {name: small for both, ei: *small, rp: *small}
  - {name: only EI, ei: *small}
  - {name: only RP, rp: *small}

inference:
  - *solver
