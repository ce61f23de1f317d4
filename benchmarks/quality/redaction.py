"""How many of Faker's details `--redact` finds, what else it takes in real texts, and how fast.

It needs `pip install faker`. The recognisers were tuned on the other half of Faker's locales, IMDB and AG News.
"""

import argparse
import gzip
import json
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from saliency_ops.redaction.redactor import KINDS, Redactor

AROUND = [
    "Try {}, today",
    "({})",
    "[{}]",
    "<{}>",
    "请联系{}谢谢",
    "see:{}.",
    "{}",
    "in 2024 {} 5 stars",
    '"{}"!',
    "a\n{}\nb",
]
CHARACTERS = 1_000_000  # of each corpus, at most


def details() -> Iterator[tuple[str, str]]:
    from faker import Faker
    from faker.config import AVAILABLE_LOCALES

    def spaced(number: str) -> str:
        return " ".join(re.findall(".{1,4}", number))

    for locale in [each for each in AVAILABLE_LOCALES if "_" in each][1::2]:
        (fake := Faker(locale)).seed_instance(1)
        for _ in range(3):
            values = {
                "email": [fake.email(), fake.company_email(), fake.email().upper()],
                "phone": [fake.phone_number() for _ in range(3) if hasattr(fake, "phone_number")],
                "card": [fake.credit_card_number(), spaced(fake.credit_card_number())],
                "iban": [fake.iban(), spaced(fake.iban()), spaced(fake.iban()).lower()],
                "ip": [fake.ipv4(), fake.ipv6()],
                "url": [fake.url(), fake.uri(), fake.domain_name()],
            }
            yield from ((kind, value) for kind, own in values.items() for value in own)


def is_hidden(redactor: Redactor, value: str, text: str) -> bool:
    """Whether none of its letters and digits is left."""
    spans = redactor.redact(text).real_spans
    places = (place for place, each in enumerate(value, text.index(value)) if each.isalnum())
    return all(any(start <= place < end for start, end in spans) for place in places)


def texts_of(path: Path) -> list[str]:
    texts, size = [], 0
    with gzip.open(path) as file:
        while size < CHARACTERS and (line := file.readline()):
            texts.append(max((each for each in json.loads(line).values() if isinstance(each, str)), key=len))
            size += len(texts[-1])
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path, help="files of gzipped JSON lines")
    corpora, everything, generator = parser.parse_args().corpora, Redactor(tuple(KINDS)), random.Random(1)
    counts = Counter[tuple[str, str]]()
    for kind, value in details():
        text = generator.choice(AROUND).format(value)
        counts[kind, "values"] += 1
        counts[kind, "alone"] += is_hidden(Redactor((kind,)), value, text)
        counts[kind, "all"] += is_hidden(everything, value, text)
    for kind in KINDS:
        print(f"{kind}: of {counts[kind, 'values']}, {counts[kind, 'alone']} alone and {counts[kind, 'all']} with all")
    for path in corpora:
        texts, start = texts_of(path), time.process_time()
        found = [original for text in texts for original in everything.redact(text).originals]
        seconds, size = time.process_time() - start, sum(map(len, texts)) / 1e6
        print(f"{path}: {size:.2f} MB, {seconds / size:.1f} CPU seconds per MB, {len(found)} found: {found}")


if __name__ == "__main__":
    main()
