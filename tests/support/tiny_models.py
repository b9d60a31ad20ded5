"""Tiny random models with the real architectures and processors. Nothing is downloaded."""

from importlib.metadata import distribution

import pytest

QWEN_VL = ("qwen2_vl", "qwen2_5_vl", "qwen3_vl")
NEWER_QWEN = ("qwen3_vl_moe", "qwen3_5", "qwen3_5_moe")
SMOL = ("idefics3", "smolvlm")
TEXT_ONLY = ("llama", "qwen2", "qwen3")

_QWEN_MARKS = ["<|vision_start|>", "<|image_pad|>", "<|vision_end|>", "<|video_pad|>"]
_SMOL_MARKS = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]
_SMOL_MARKS += ["<video>", *(f"<row_{r}_col_{c}>" for r in range(1, 7) for c in range(1, 7))]
_HEARING = ("qwen3_omni_moe", "phi4_multimodal")
_SIZES = {"hidden_size": 32, "intermediate_size": 32}


def real_template(name):
    """A real model's chat template, from the copies that TRL ships."""
    return distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja").read_text("utf-8")


def make_models_say(monkeypatch, tokenizer, script):
    """Have the real `generate` choose the tokens of `script(prompt)`, and then end."""
    from transformers import GenerationMixin

    generate = GenerationMixin.generate

    def scripted(self, input_ids, **arguments):
        says = (script(prompt) + tokenizer.eos_token for prompt in tokenizer.decode(input_ids))
        wanted = [tokenizer.encode(text, add_special_tokens=False) for text in says]

        def allowed(row, ids):
            return [wanted[row][min(len(ids) - input_ids.shape[1], len(wanted[row]) - 1)]]

        return generate(self, input_ids=input_ids, prefix_allowed_tokens_fn=allowed, **arguments)

    monkeypatch.setattr(GenerationMixin, "generate", scripted)


def write_tiny_model(family, folder, template=None, special=(), plain=(), context=8192):
    """Save a tiny model of a family. `special` and `plain` are more tokens for its vocabulary."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    like_qwen = family not in (*SMOL, *TEXT_ONLY)
    tokenizer = _byte_tokenizer([*(_QWEN_MARKS if like_qwen else _SMOL_MARKS), *special])
    tokenizer.add_tokens(list(plain))
    text = _SIZES | {
        "vocab_size": len(tokenizer),
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "max_position_embeddings": context,
        "initializer_range": 0.5,  # Large, so that a reply depends on all of its prompt.
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }
    if family in TEXT_ONLY:
        tokenizer.chat_template = _template("{{ m.content }}")
        processor = tokenizer
        model = hf.AutoModelForCausalLM.from_config(hf.AutoConfig.for_model(family, **text))
    else:
        pytest.importorskip("torchvision", reason="These processors need torchvision")
        if family in _HEARING:
            config, processor = _hearing(family, text, tokenizer)
        elif like_qwen:
            config, processor = _qwen(family, text, tokenizer)
        else:
            config, processor = _smol(family, text, tokenizer)
        model = hf.AutoModelForMultimodalLM.from_config(config)
    processor.chat_template = template or processor.chat_template
    # Real checkpoints ship with defaults like these, which must not apply.
    model.generation_config.update(do_sample=True, temperature=5.0, repetition_penalty=1.5)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _byte_tokenizer(marks, **more):
    import tokenizers
    import transformers as hf

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({c: n for n, c in enumerate(alphabet)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>", **more
    )
    tokenizer.add_tokens(["<|im_start|>", *marks], special_tokens=True)
    return tokenizer


def _template(content):
    return (
        f"{{% for m in messages %}}<|im_start|>{{{{ m.role }}}} {content}<|im_end|>\n{{% endfor %}}"
        "{% if add_generation_prompt %}<|im_start|>assistant {% endif %}"
    )


def _with_images(mark):
    part = f"{{{{ p.text if p.type == 'text' else '{mark}' }}}}"
    return _template(f"{{% for p in m.content %}}{part}{{% endfor %}}")


def _qwen(family, text, tokenizer):
    import transformers as hf

    start, image, end, video = tokenizer.convert_tokens_to_ids(_QWEN_MARKS)
    vision = _SIZES | {"depth": 2, "num_heads": 2}
    vision |= {"embed_dim": 32} if family == "qwen2_vl" else {"out_hidden_size": 32}
    if family == "qwen3_5_moe":
        text = text | {"shared_expert_intermediate_size": 16}
    if family.endswith("_moe"):
        text = text | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    if family.startswith("qwen3_vl"):
        text = text | {"head_dim": 16}
        vision |= {"deepstack_visual_indexes": [0], "patch_size": 14, "num_position_embeddings": 16}
    rope = {"rope_type": "default", "mrope_section": [2, 3, 3]}
    if family.startswith("qwen3_5"):
        text = text | {"head_dim": 64, "layer_types": ["linear_attention", "full_attention"]}
        text |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
        vision |= {"patch_size": 14, "num_position_embeddings": 16}
    config = hf.AutoConfig.for_model(
        family,
        text_config=text | {"rope_parameters": rope},
        vision_config=vision,
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=start,
        vision_end_token_id=end,
        tie_word_embeddings=family == "qwen3_vl",
    )
    kind, videos = {
        "qwen2_vl": (hf.Qwen2VLProcessor, hf.Qwen2VLVideoProcessor),
        "qwen2_5_vl": (hf.Qwen2_5_VLProcessor, hf.Qwen2VLVideoProcessor),
    }.get(family, (hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor))
    template = _with_images("".join(_QWEN_MARKS[:3]))
    return config, kind(hf.Qwen2VLImageProcessor(), tokenizer, videos(), chat_template=template)


def _hearing(family, text, tokenizer):
    import transformers as hf

    start, image, end, video = _QWEN_MARKS
    names = {"image": image, "video": video, "vision_bos": start, "vision_eos": end}
    names |= {name: f"<|{name}|>" for name in ("audio", "audio_bos", "audio_eos")}
    tokenizer = _byte_tokenizer(
        _QWEN_MARKS, extra_special_tokens={f"{name}_token": mark for name, mark in names.items()}
    )
    text = text | {"vocab_size": len(tokenizer)}
    sight, sound = (
        {name: getattr(tokenizer, name)} for name in ("image_token_id", "audio_token_id")
    )
    if family == "phi4_multimodal":
        layers = _SIZES | {"num_attention_heads": 2}
        vision = layers | sight | {"num_hidden_layers": 2}
        audio = layers | sound | {"num_blocks": 1, "nemo_conv_channels": 32}
        audio |= {"ext_pw_out_channel": 32, "depthwise_separable_out_channel": 32}
        config = hf.AutoConfig.for_model(family, vision_config=vision, audio_config=audio, **text)
        images = hf.Phi4MultimodalImageProcessor(dynamic_hd=1)
        parts = images, hf.Phi4MultimodalFeatureExtractor(), tokenizer
        return config, hf.Phi4MultimodalProcessor(*parts, chat_template=_with_images(image))
    rope = {"rope_type": "default", "mrope_section": [2, 3, 3]}
    vision = _SIZES | {"depth": 2, "num_heads": 2, "out_hidden_size": 32, "patch_size": 14}
    thinker = (
        sight
        | sound
        | {
            "vision_start_token_id": tokenizer.convert_tokens_to_ids(start),
            "text_config": text | {"rope_parameters": rope, "num_experts": 8},
            "vision_config": vision | {"deepstack_visual_indexes": [0]},
            "audio_config": {"encoder_layers": 1, "d_model": 40, "downsample_hidden_size": 8},
        }
    )
    config = hf.AutoConfig.for_model(family, thinker_config=thinker, enable_audio_output=False)
    parts = hf.Qwen2VLImageProcessor(), hf.Qwen2VLVideoProcessor(), hf.WhisperFeatureExtractor()
    template = _with_images(start + image + end)
    return config, hf.Qwen3OmniMoeProcessor(*parts, tokenizer, chat_template=template)


def _smol(family, text, tokenizer):
    import transformers as hf

    vision = _SIZES | {"num_hidden_layers": 2, "num_attention_heads": 2}
    config = hf.AutoConfig.for_model(
        family,
        text_config=text | {"model_type": "llama"},
        vision_config=vision | {"image_size": 32, "patch_size": 8, "initializer_range": 0.5},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
        scale_factor=2,
    )
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    settings = {"image_seq_len": 4, "chat_template": _with_images("<image>")}
    if family == "idefics3":
        return config, hf.Idefics3Processor(
            hf.Idefics3ImageProcessor(**sizes), tokenizer, **settings
        )
    images, videos = hf.SmolVLMImageProcessor(**sizes), hf.SmolVLMVideoProcessor()
    return config, hf.SmolVLMProcessor(images, tokenizer, videos, **settings)
