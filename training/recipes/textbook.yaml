# A sign reader for plane geometry, from random weights. docs/sign-reader.md has its results.
format: 1
model: new:sign-reader
output: models/mathflow-sign-reader
device: cpu
workers: 1

betas: [0.9, 0.98]
weight_decay: 0.05
schedule: linear
validation_share: 0.15
save_every: 1000
# Validation sees one publisher's diagrams, so it should not choose the weights.
keep_best: false

stages:
  - name: reading
    data:
      - textbook: {count: 90000}
        weight: 15
        validate: false
      # Real diagrams in FormalGeo's layout. Name yours with --set stages.0.data.1.formalgeo=PATH.
      - formalgeo: formalgeo7k
        weight: 1
        augment: true
    mix: {ei: 1}
    train: {vision: 6.0e-3}
    batch_size: 12
    warmup: 0.01
