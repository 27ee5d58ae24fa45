"""Measures redaction: recall, false masks, speed and growth.

    python -m benchmarks.redaction --data DIR

DIR holds `pii/*.json` (presidio-research's format), `logchunks/logs/**/*.log.gz` and `transcripts/**/*.jsonl`.
A part whose folder is missing is skipped. Times are CPU time.
"""

import argparse
import gzip
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tldextract
from presidio_analyzer import RecognizerRegistry

from crumbs_redaction import Redactor
from crumbs_redaction._text.gates import compiled_set

ENTITIES = ("EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN")
HOSTILE = [
    *("a.", "a@", "a@a.", "1", "1 ", "1-", "+1 ", "4111 ", " ", "\\", "%25", "%3D", "&quot;", "://a:", "eyJ", "sk-"),
    *("password=", 'password="', "token: ", "token=a(", '"address":{', '"token":["', "name=", "<password>", "--token "),
    *('name="password" ', "-----BEGIN PRIVATE KEY-----", "update a set ", "insert into t (", "curl ", "echo "),
    *("mysql ", "password,a\n", "Key (", "[SQL: a]\n[parameters: (", "password is a1", "Cookie: ", "DE89 ", "<secret>"),
    *(
        "Aa ",
        "Aa",
        "A. ",
        "Ann Lee ",
        "Ann Lee, ",
        "Aa de ",
        "my name is ",
        "\\u00c9a ",
        "1 Aa St ",
        "Via Aa 1 ",
        "Aaweg 1\n",
    ),
]


def cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def fresh(**settings: Any) -> Redactor:
    compiled_set.cache_clear()
    redactor = Redactor("benchmark", **settings)
    redactor.preload()
    redactor.redact("compile the gates")
    return redactor


def stock_presidio() -> Callable[[str], list[Any]]:
    """Return Presidio's default English recognizers, without the language model, which would only slow them."""
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)  # or it would download a list
    registry = RecognizerRegistry()
    registry.load_predefined_recognizers(languages=["en"])
    recognizers = [found for found in registry.recognizers if "PERSON" not in found.supported_entities]
    return lambda text: [hit for found in recognizers for hit in found.analyze(text, found.supported_entities, None)]


def recall(folder: Path, presidio: Callable[[str], list[Any]]) -> None:
    """Crumbs scores when the labelled text is gone; Presidio when a result of the right type overlaps it."""
    redactor = fresh()
    total, ours, theirs = Counter[str](), Counter[str](), Counter[str]()
    for path in sorted(folder.glob("*.json")):
        for record in json.loads(path.read_bytes()):
            if spans := [span for span in record["spans"] if span["entity_type"] in ENTITIES]:
                masked, hits = redactor.redact(record["full_text"]), presidio(record["full_text"])
                for span in spans:
                    entity, start, end = span["entity_type"], span["start_position"], span["end_position"]
                    total[entity] += 1
                    ours[entity] += record["full_text"][start:end] not in masked
                    theirs[entity] += any(h.entity_type == entity and h.start < end and start < h.end for h in hits)
    for entity in ENTITIES:
        print(f"{entity:14} Crumbs {ours[entity]}/{total[entity]}, stock Presidio {theirs[entity]}/{total[entity]}")
    names_and_addresses(folder)


def names_and_addresses(folder: Path) -> None:
    """Count names of two or more words, and addresses with a street and a number, by their template's number.

    The rules were tuned on the even templates only. A label is found when its text is gone, even in part, and found
    whole when none of its words is left where it stood.
    """
    redactor = fresh()
    total, found, whole = Counter[str](), Counter[str](), Counter[str]()
    for path in sorted(folder.glob("*.json")):
        for record in json.loads(path.read_bytes()):
            text, masked = record["full_text"], redactor.redact(record["full_text"])
            for span in record["spans"]:
                value = text[span["start_position"] : span["end_position"]]
                if is_counted(span["entity_type"], value):
                    row = f"{span['entity_type']:14} {'held out' if record['template_id'] % 2 else 'tuned on'}"
                    total[row] += 1
                    found[row] += value not in masked
                    whole[row] += all(occurrences(word, masked) < occurrences(word, text) for word in words_of(value))
    for row, count in sorted(total.items()):
        print(f"{row}: found {found[row]}/{count} ({found[row] / count:.0%}), whole {whole[row] / count:.0%}")


def is_counted(entity: str, value: str) -> bool:
    if entity == "PERSON":
        return len(value.split()) > 1
    street = re.sub(r"(?i)\b(?:apt|suite|unit)\b\.? \d+", "", value)
    return entity == "STREET_ADDRESS" and bool(re.search(r"\d", street) and re.search(r"[^\W\d]{3}", street))


def words_of(text: str) -> list[str]:
    return re.findall(r"\w{2,}", text)


def occurrences(word: str, text: str) -> int:
    return words_of(text).count(word)


def changed_lines(folder: Path, sample: int) -> None:
    redactor = fresh()
    lines = size = 0
    seconds = 0.0
    changed: list[str] = []
    for path in sorted(folder.rglob("*.log.gz")):
        text = gzip.decompress(path.read_bytes()).decode("utf-8", "replace")
        start = time.process_time()
        masked = redactor.redact(text)
        seconds += time.process_time() - start
        kept = set(masked.split("\n"))
        changed += [line for line in text.split("\n") if line not in kept]
        lines += text.count("\n") + 1
        size += len(text)
    print(f"CI logs: {len(changed):,} of {lines:,} lines changed ({len(changed) / lines:.3%}), ", end="")
    print(f"{size / seconds / 1e6:.0f} MB/s")
    for line in random.Random(0).sample(changed, min(sample, len(changed))):
        print(f"  - {line[:200]!r}\n  + {redactor.redact(line)[:200]!r}")


def transcripts(folder: Path) -> None:
    files = [path.read_bytes() for path in sorted(folder.rglob("*.jsonl"))]
    records = [[json.loads(line) for line in file.split(b"\n") if line.strip()] for file in files]
    redactor = fresh()
    seconds = cpu(lambda: [redactor.redact(file) for file in records])
    print(f"Transcripts: {sum(map(len, files)) / seconds / 1e6:.0f} MB/s, from cold caches")


def events(count: int) -> Iterator[dict[str, Any]]:
    """Yield events of ten fields with fresh ids. One in twenty holds something sensitive."""
    rng = random.Random(0)
    for index in range(count):
        order = rng.randrange(10**6)
        sensitive = [
            f"receipt sent to user{order}@example.com",
            f"retry with password=pw{order}x",
            f"customer left 415-555-{order % 10_000:04}",
            "charging 4111 1111 1111 1111",
        ]
        yield {
            "trace_id": rng.randbytes(16).hex(),
            "time": f"2026-03-02T10:{index // 60 % 60:02}:{index % 60:02}.{order:06}Z",
            "service": rng.choice(["shop", "billing", "search"]),
            "method": rng.choice(["GET", "POST"]),
            "url": f"https://shop.example.com/orders/{order}?page={index % 9}",
            "status": rng.choice([200, 200, 404, 500]),
            "duration_ms": rng.random() * 100,
            "statement": "SELECT id, total FROM orders WHERE id = ?",
            "user_agent": "Mozilla/5.0 (X11; Linux x86_64)",
            "message": rng.choice(sensitive) if index % 20 == 0 else f"order {order} priced in {index % 97} ms",
        }


def speed(presidio: Callable[[str], list[Any]]) -> None:
    many, redactor = list(events(40_000)), fresh()
    few = many[:400]
    presidio("compile the patterns")
    ours = len(many) / cpu(lambda: [redactor.redact(event) for event in many])
    theirs = len(few) / cpu(lambda: [presidio(v) for event in few for v in event.values() if isinstance(v, str)])
    print(f"Events a second: Crumbs {ours:,.0f}, Presidio on every string {theirs:,.0f} ({ours / theirs:.0f} times)")


def growth() -> None:
    """Time each hostile string at two lengths: linear is 4 times the time for 4 times the text, quadratic 16."""
    plain = fresh()
    cases = [(unit, plain) for unit in HOSTILE] + [("x", fresh(patterns=["x.*y|x"]))]
    results = []
    for unit, redactor in cases:
        small, large = (
            min(cpu(lambda: redactor.redact(text)) for _ in range(2))  # noqa: B023
            for text in (unit * (size // len(unit)) for size in (25_000, 100_000))
        )
        results.append((large / max(small, 0.001), large, unit))
    ratio, _, unit = max(results)
    print(f"{len(cases)} hostile strings: 4 times the text takes at most {ratio:.1f} times as long ({unit!r})")
    _, seconds, unit = max(results, key=lambda result: result[1])
    print(f"The slowest takes {seconds:.2f} s for 100 kB ({unit!r})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sample", type=int, default=0, metavar="N", help="print N of the changed log lines")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder")
    presidio = stock_presidio()
    parts: dict[str, Callable[[Path], None]] = {
        "pii": lambda folder: recall(folder, presidio),
        "logchunks": lambda folder: changed_lines(folder, arguments.sample),
        "transcripts": transcripts,
    }
    for name, measure in parts.items():
        if (arguments.data / name).is_dir():
            measure(arguments.data / name)
        else:
            print(f"Skipped: {arguments.data / name} is missing")
    speed(presidio)
    growth()


if __name__ == "__main__":
    main()
