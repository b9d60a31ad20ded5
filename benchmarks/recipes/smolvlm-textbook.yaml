# SmolVLM on generated and real diagrams, for the comparison in docs/training.md.
format: 1
model: HuggingFaceTB/SmolVLM-256M-Instruct
output: models/smolvlm-textbook
device: cpu
cpu_bfloat16: true

image_splitting: false
image_size: 384
pad_images: true
prompt: List the facts.

validation_share: 0.15
max_validation_samples: 8

stages:
  - name: reading
    data:
      - textbook: {count: 240}
        weight: 2
        validate: false
      - formalgeo: formalgeo7k
        weight: 1
        augment: true
    mix: {ei: 1}
    train: {vision: 3.0e-5, connector: 3.0e-5, language: 2.0e-4}
    vision_layers: 2
    batch_size: 4
    warmup: 0.05
