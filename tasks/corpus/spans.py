import json


def parse_spans(typed: str, length: int) -> list[tuple[int, int]] | None:
    """JSON's [[start, end], ...] or [{"start": ..., "end": ...}, ...]. None unless all lie within the text."""
    try:
        items = json.loads(typed)
        spans = [(each["start"], each["end"]) if isinstance(each, dict) else tuple(each) for each in items]
        is_valid = all(type(start) is type(end) is int and 0 <= start <= end <= length for start, end in spans)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return [(start, end) for start, end in spans] if is_valid else None
