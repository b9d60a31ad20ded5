# MathFlow-P-7B. The base model, optimiser, schedule, rates, frozen parts, mix and ZeRO-2 are the
# paper's. It gives no epochs, batch size, warm-up or image size; those are our choices, for 8 GPUs.
# This recipe has not been run. Point the paths at your own copies.
format: 1
model: Qwen/Qwen2-VL-7B-Instruct
output: models/mathflow-p-7b
betas: [0.9, 0.95]
weight_decay: 0.1
schedule: cosine
deepspeed: true

max_pixels: 1003520
activation_checkpointing: true
workers: 4
validation_share: 0.005

splitter:
  engine: openai:gpt-6.1-terra
check_against:
  flowverse_data: MathFlow-ZJU/MathFlow
  mathverse_data: AI4Math/MathVerse
  mathvision_data: MathLLMs/MathVision

stages:
  - name: pretraining
    data:
      - captions: data/MAVIS_Caption/MAVIS_Caption.json
      - captions: data/Geo170K/alignment.json
      - captions: data/GeoGPT4V/data.jsonl
      # The authors' 40,000 solved problems were not released.
      - solutions: data/solved/problems.jsonl
    mix: {caption: 3, step: 1}
    train: {vision: 1.0e-5, connector: 1.0e-5}
    batch_size: 4
    accumulate: 4

  - name: fine-tuning
    data:
      # Nor was their fine-tuning set. Add any of your own with `- problems: PATH`.
      - generate: {count: 10000, seed: 1}
        versions: [perception, text_limited, vision_dense, vision_centric, vision_primary]
    mix: {ei: 5, rp: 2}
    train: {connector: 5.0e-6, language: 5.0e-6}
    batch_size: 2
    accumulate: 4
