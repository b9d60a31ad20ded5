"""Make a sign reader with random weights, for a recipe to start from."""

from pathlib import Path

import tokenizers
import torch
import transformers as hf

from mathflow_models.engines.hf.prompts import FRAMED
from mathflow_models.sign_reader import END, IMAGE, PAD, SIDE, SPECIAL_TOKENS, TOKENS, UNKNOWN
from mathflow_models.sign_reader.model import SignReader, SignReaderConfig

# It reads no words, so only the pictures are left of a prompt.
_TEMPLATE = (
    "{% for message in messages %}{% for part in message.content if part.type == 'image' %}"
    + IMAGE
    + "{% endfor %}{% endfor %}"
    + END
)


def write_untrained(folder: Path, seed: int) -> None:
    """Save a sign reader with random weights, and its processor, to a folder."""
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    characters = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token=UNKNOWN))
    characters.decoder = tokenizers.decoders.Fuse()
    characters.add_special_tokens(list(SPECIAL_TOKENS))
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=characters, pad_token=PAD, eos_token=END, unk_token=UNKNOWN
    )
    size = {"height": SIDE, "width": SIDE}
    images = hf.LlavaImageProcessor(
        size=size, do_center_crop=False, do_rescale=False, do_normalize=False, **{FRAMED: True}
    )
    processor = hf.LlavaProcessor(images, tokenizer, patch_size=SIDE, chat_template=_TEMPLATE)
    processor.save_pretrained(folder)
    torch.manual_seed(seed)
    SignReader(SignReaderConfig()).save_pretrained(folder)
