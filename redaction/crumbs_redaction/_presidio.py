"""Presidio's recognizers, loaded on first need and kept off the network.

They are handed one short candidate at a time: some of their patterns take seconds on a few kilobytes.
"""

import importlib.util
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crumbs_redaction._errors import RedactionConfigError

_MODEL = "en_core_web_sm"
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
        "possible phone": stock.PhoneRecognizer(supported_regions=("US",), leniency=0),
        "american phone": stock.PhoneRecognizer(supported_regions=("US",)),
        "national phone": stock.PhoneRecognizer(supported_regions=("GB", "DE", "FR", "IN", "AU", "BR")),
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


class NameFinder:
    """Presidio's named-entity recognition, for people's names."""

    def __init__(self) -> None:
        if importlib.util.find_spec(_MODEL) is None:
            raise RedactionConfigError(
                f"names = true needs the spaCy model {_MODEL} in the environment that Crumbs is installed in. "
                f"Install it with `python -m spacy download {_MODEL}` or "
                f"`conda install -c conda-forge spacy-model-{_MODEL}`, or set names = false."
            )
        self._engine: Any = None

    def load(self) -> Any:
        """Return the language model, loading it if no thread has yet."""
        with _loading:
            if self._engine is None:
                import spacy
                from presidio_analyzer.nlp_engine import SpacyNlpEngine

                # The engine's own `load` would download a model that it does not find.
                engine: Any = SpacyNlpEngine(models=[{"lang_code": "en", "model_name": _MODEL}])
                engine.nlp = {"en": spacy.load(_MODEL, exclude=["parser", "tagger", "attribute_ruler", "lemmatizer"])}
                self._engine = engine
        return self._engine

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each name in a few kilobytes of text."""
        for entity in self.load().process_text(text, "en").entities:
            if entity.label_ == "PERSON":
                yield entity.start_char, entity.end_char
