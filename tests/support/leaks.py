"""Read every file of a store as a curious person would, and look for what must not be there."""

import json
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from safetensors.numpy import load_file


def decoded(path, tokenizer):
    """All that a file says. Lists of tokens, words and ids are also read joined up."""
    if path.suffix == ".parquet":
        columns = pq.read_table(path).to_pydict()
        ids = [*filter(None, columns.get("token_ids", [])), columns.get("token_id", [])]
        texts = (text for column in columns.values() for cell in column for text in _texts(cell))
        return [*texts, *(tokenizer.decode(each).replace(" ", "") for each in ids)]
    if path.suffix == ".safetensors":
        tensors, data = load_file(path), path.read_bytes()
        header = data[8 : 8 + int.from_bytes(data[:8], "little")].decode()
        held = tokenizer.convert_ids_to_tokens(np.flatnonzero(tensors["token_counts"]).tolist())
        return [*json.loads(header), bytes(tensors["facts"]).decode(), *held]
    return [path.read_bytes().decode(errors="ignore")]


def _texts(cell):
    if isinstance(cell, list | tuple):
        texts = [text for each in cell for text in _texts(each)]
        return [*texts, "".join(texts).replace("##", "")]
    return [cell.decode(errors="ignore")] if isinstance(cell, bytes) else [cell] if isinstance(cell, str) else []


def leaks(folder, tokenizer, pieces):
    """By piece, the files that hold it, in any case and however its digits are spaced."""
    found = {}
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        text = "\n".join([path.name, *decoded(path, tokenizer)]).lower()
        text = re.sub(r"(?<=\d)[ ().\-]+(?=\d)", "", text)
        for piece in filter(text.__contains__, pieces):
            found.setdefault(piece, set()).add(path.relative_to(folder).as_posix())
    return found
