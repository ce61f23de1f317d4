import json


def parse_spans(typed: str, length: int) -> list[tuple[int, int]] | None:
    """JSON's [[start, end], ...] or [{"start": ..., "end": ...}, ...]. None unless all lie within the text."""
    try:
        items = json.loads(typed)
        spans = [(each["start"], each["end"]) if isinstance(each, dict) else tuple(each) for each in items]
        # An empty span between two words can end one before it starts, as some in ERASER do.
        is_valid = all(type(start) is type(end) is int and 0 <= start <= end + 1 <= length + 1 for start, end in spans)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return [(start, end) for start, end in spans if start < end] if is_valid else None
