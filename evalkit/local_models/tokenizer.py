"""Text to token ids, with the tokenizers library from before or after its 1.0 release."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer


def load_tokenizer(folder: Path) -> Callable[[Sequence[str]], list[list[int]]]:
    """A function that gives each text's token ids, with no padding, truncation or special tokens."""
    tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # Version 1.0 changed the interface, and transformers and litellm still require an earlier one.
    if hasattr(tokenizer, "compile"):
        options = {"padding": None, "truncation": None, "encode_special_tokens": True}
        encode = partial(tokenizer.compile().encode_batch, **options)
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        encode = tokenizer.encode_batch
    return lambda texts: [list(encoding.ids) for encoding in encode(list(texts), add_special_tokens=False)]
