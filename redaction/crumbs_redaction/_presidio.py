"""Presidio's recognizers, loaded on first need and kept off the network.

They are handed one short candidate at a time: some of their patterns take seconds on a few kilobytes.
"""

import threading
from functools import lru_cache
from typing import Any

_loading = threading.Lock()
_loaded: dict[str, Any] = {}


def load() -> dict[str, Any]:
    """Return the recognizers by name, importing Presidio if no thread has yet."""
    with _loading:
        if not _loaded:
            _loaded.update(_build())
    return _loaded


def _build() -> dict[str, Any]:
    from presidio_analyzer import predefined_recognizers as stock

    return {
        "card": stock.CreditCardRecognizer(),
        "iban": stock.IbanRecognizer(),
        "us ssn": stock.UsSsnRecognizer(),
        "uk nino": stock.UkNinoRecognizer(),
        "es nif": stock.EsNifRecognizer(),
        "es nie": stock.EsNieRecognizer(),
        "it fiscal code": stock.ItFiscalCodeRecognizer(),
        "fi identity code": stock.FiPersonalIdentityCodeRecognizer(),
    }


@lru_cache(maxsize=4096)
def validates(recognizer: str, candidate: str) -> bool:
    """Tell whether `candidate` passes a recognizer's own check, such as a checksum."""
    return load()[recognizer].validate_result(candidate) is not False


@lru_cache(maxsize=4096)
def recognizes(recognizer: str, candidate: str) -> bool:
    """Tell whether a recognizer's patterns and checks find something in `candidate`."""
    found = load()[recognizer]
    return bool(found.analyze(candidate, found.supported_entities))
