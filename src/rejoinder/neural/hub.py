"""Published models, from the Hugging Face hub or a folder. Neither may bring code."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from rejoinder.core.errors import InputError, first_line

try:
    import transformers
    from transformers.utils import logging
except ImportError as error:
    raise InputError(
        "The pretrained models need an extra. In the clone, run: pip install '.[pretrained]'"
    ) from error

_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


def fetch(
    base: str, role: str, loader: str, family: Collection[str], flag: str = "--base", **how: Any
) -> tuple[Any, Any]:
    """Return a model from the `transformers` class `loader`, and its `tokenizers` tokenizer."""
    source = str(folder) if (folder := Path(base).expanduser()).is_dir() else base
    try:
        with _quietly(), _without_conversion():
            config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
            if config.model_type not in family:
                raise ValueError(f"its type is {config.model_type}")
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            if len(tokenizer) <= len(tokenizer.all_special_ids):
                raise ValueError("it has no tokenizer")
            model, report = getattr(transformers, loader).from_pretrained(
                source,
                trust_remote_code=False,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                **how,
            )
            if report["missing_keys"]:
                raise ValueError("some of its weights are missing")
    except Exception as error:  # The libraries raise many kinds, a bare Exception among them.
        cause = first_line(error)
        raise InputError(
            f"Cannot use {base!r} as the {role}: {cause}. Give {flag} a folder, or a name on "
            "the Hugging Face hub if that can be reached. It must hold a tokenizer and "
            f"safetensors weights, of one of the types {', '.join(family)}."
        ) from error
    return model, tokenizer.backend_tokenizer


def config_of(model: Any) -> dict[str, Any]:
    """Return a model's config as plain JSON, without the place that it came from."""
    return dict(json.loads(json.dumps(model.config.to_dict() | {"_name_or_path": ""})))


def rebuilt(loader: str, config: dict[str, Any], **how: Any) -> Any:
    """Return a model of that config, for its weights to be loaded into."""
    with torch.random.fork_rng(devices=[]), _quietly():
        shape = transformers.AutoConfig.for_model(**config)
        return getattr(transformers, loader).from_config(shape, dtype=torch.float32, **how)


@contextmanager
def _without_conversion() -> Iterator[None]:
    """Keep the library from asking the hub to convert a model that has no safetensors.

    That would open a pull request in the model's repository, and load weights from it.
    """
    before = os.environ.get(_NO_CONVERSION)
    os.environ[_NO_CONVERSION] = "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_NO_CONVERSION, None)
        else:
            os.environ[_NO_CONVERSION] = before


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the library's progress bars and loading report from breaking into ours."""
    log: Any = logging
    level, had_bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if had_bars:
            log.enable_progress_bar()
