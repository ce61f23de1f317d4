"""Merge a PEFT adapter into its base, with any tokens that were added while it was trained."""

import warnings
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from saliency_ops.basics.errors import InputError
from saliency_ops.models.source import Source

_PREFIX = "base_model.model."  # PEFT puts it before the names of the base's modules
_HEADS = ("classifier.weight", "classifier.out_proj.weight", "score.weight")


class Adapter:
    def __init__(self, source: Source, folder: Path) -> None:
        """`folder` holds the source's files in a form that PEFT reads."""
        self.source, self._folder = source, folder
        self.settings = source.read_json("adapter_config.json")
        if (safe := folder / "adapter_model.safetensors").exists():
            saved: dict[str, Tensor] = load_file(safe)
        else:
            saved = torch.load(folder / "adapter_model.bin", "cpu", weights_only=True)
        self.weights = {name.removeprefix(_PREFIX): weight for name, weight in saved.items()}

    @property
    def class_count(self) -> int | None:
        """The size of its own head, if it has one."""
        return next((len(self.weights[name]) for name in _HEADS if name in self.weights), None)

    def resize_embeddings(self, module: Any) -> None:
        """Give the base a row for each token that the adapter has a vector for."""
        embeddings = module.get_input_embeddings()
        name = next(name for name, part in module.named_modules() if part is embeddings)
        # PEFT saves the whole table under a name that depends on what it has wrapped around the layer.
        tables = [each for key, each in self.weights.items() if key.startswith(f"{name}.") and _is_table(key)]
        row_count = len(tables[0]) if tables else embeddings.num_embeddings
        trained = self._trained_tokens(name)
        while row_count in trained:
            row_count += 1
        if row_count != embeddings.num_embeddings:
            module.resize_token_embeddings(row_count, mean_resizing=False)
        if tables:
            module.get_input_embeddings().weight.data[: len(tables[0])] = tables[0]

    def _trained_tokens(self, embeddings_name: str) -> set[int]:
        """The ids of PEFT's "trainable tokens", whose vectors it saves apart from the table."""
        ids = self.settings.get("trainable_token_indices") or self.settings.get("token_indices") or []
        if isinstance(ids, dict):  # by the end of each layer's name
            return {each for layer, some in ids.items() if embeddings_name.endswith(layer) for each in some}
        return set(ids)

    def merged_into(self, module: Any) -> Any:
        from peft import PeftModel  # slow to import, and only adapters need it

        name = self.source.name
        with warnings.catch_warnings():
            # PEFT only warns of weights that it did not find, and goes on without them.
            warnings.filterwarnings("error", "Found missing adapter keys")
            # It saves a second copy of grown embeddings that are among modules_to_save, and then warns of that copy.
            warnings.filterwarnings("ignore", r"Found unexpected adapter keys: \['[^']*modules_to_save\.weight'\]")
            try:
                adapted = PeftModel.from_pretrained(module, self._folder, torch_device="cpu")
            except UserWarning as warning:
                raise InputError(
                    f"The adapter {name} lacks weights that its adapter_config.json calls for. Check that"
                    f" {self.settings['base_model_name_or_path']} is the base that it was trained on."
                ) from warning
        if not hasattr(adapted.base_model, "merge_and_unload"):
            raise InputError(f"The adapter {name} is of a kind ({self.settings['peft_type']}) that cannot be merged.")
        return adapted.merge_and_unload()


def _is_table(key: str) -> bool:
    return key.endswith(".weight") and "lora_" not in key and "original_module" not in key
