# A sign reader for textbook geometry, from random weights. docs/training.md has its results.
format: 1
model: new:sign-reader
output: models/mathflow-sign-reader
device: cpu
workers: 1

betas: [0.9, 0.98]
weight_decay: 0.03
schedule: linear
validation_share: 0.15
save_every: 1500

stages:
  - name: reading
    data:
      - textbook: {count: 84000}
        weight: 7
        validate: false
      # Real diagrams in FormalGeo's layout. Name yours with --set stages.0.data.1.formalgeo=PATH.
      - formalgeo: formalgeo7k
        weight: 1
        augment: true
    mix: {ei: 1}
    train: {vision: 2.0e-3}
    batch_size: 8
    warmup: 0.01
