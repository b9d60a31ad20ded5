# The design of the MathFlow paper's main comparison (arXiv:2503.16549v1, Table 12): each solver
# directly, and behind a perception model. The paper's perception model was not released and its API
# models are retired, so these are successors. Put your trained checkpoint under perception.
tasks: [flowverse_raw, mathverse]

perception:
  - {model: "hf:Qwen/Qwen2.5-VL-7B-Instruct", max_tokens: 512}

inference:
  - hf:Qwen/Qwen2.5-VL-7B-Instruct
  - openai:gpt-6-luna
  - openai:gpt-6.1-terra
  - model: openai:deepseek-flash
    base_url: https://api.deepseek.com/v1
    api_key_env: DEEPSEEK_API_KEY
