# The paper's two stages at a size for two CPU cores. docs/training.md has its results.
format: 1
model: HuggingFaceTB/SmolVLM-256M-Instruct
output: models/mathflow-p-256m
device: cpu

# One tile of 512 px, the size of a generated diagram.
image_splitting: false
image_longest_edge: 512

check_against:
  facts_data: sample
validation_share: 0.03
max_validation_samples: 16
save_every: 100

stages:
  # A sample costs five times as much when the encoder learns, so this stage is short.
  - name: pretraining
    data:
      - generate: {count: 18, seed: 1, families: [plane]}
    mix: {ei: 3, step: 1}
    train: {vision: 1.0e-5, connector: 1.0e-5}
    batch_size: 2
    warmup: 0.2

  - name: fine-tuning
    data:
      - generate: {count: 780, seed: 2, families: [plane]}
    mix: {ei: 9, rp: 1}
    train: {connector: 3.0e-5, language: 3.0e-4}
    epochs: 2.5
    batch_size: 4
    cache_encoder: true
