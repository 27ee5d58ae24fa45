import json
import random
import re
import subprocess
import sys

import pytest

from crumbs_redaction import Redactor
from crumbs_redaction._text import addresses

LISTED = [
    *("Margaret Thompson", "Jane Doe", "Mark Brown", "Will Turner", "Grace Lee", "Julia Roberts", "JOHN SMITH"),
    *("Siobhán O'Connor", "DeShawn McAllister", "Jean-Luc Moreau", "Ludwig van der Berg", "Harriet J. Okoro"),
    *("María José García López", "João da Silva", "Иван Петров", "Γιώργος Παπαδόπουλος", "Zsófia Kovács"),
    *("Fatima al-Rashid", "Amir Hosseini", "Priyanka Venkataraman", "Raj Patel", "Thandiwe Dlamini", "Kwame Mensah"),
    *("Wei Zhang", "Zhou Xiaoming", "Nguyễn Thị Hương", "Park Ji-woo", "Haruto Watanabe"),
]
UNLISTED = ["Chukwuemeka Okonkwo", "Aroha Ngata", "Siti Nurhaliza", "Tevita Fonoti"]
SENTENCES = [
    "could not charge {} (order 12)",
    "Ticket 88 was opened by {}: no refund yet",
    '{{"note": "{} called twice"}}',
    "Dear {},",
    "Draft a reply to {} about the late parcel.",
    "→ {}'s booking is gone",
]
ADDRESSES = [
    "2210 Heron Marsh Rd, Scranton PA 18503",
    "350 5th Ave, New York, NY 10118",
    "Flat 3, 14 Mill Lane, Leeds LS1 4AP",
    "61 Hazel Ct, Dayton OH",
    "500 Oak Drive, Suite 4",
    "17 Bramble Row",
    "123 MAIN ST, SPRINGFIELD IL 62704",
    "42 elm street apt 4",
    "PO Box 771",
    "Hauptstraße 5, 10115 Berlin",
    "Berliner Straße 4",
    "Unter den Linden 77, 10117 Berlin",
    "12 rue de la Paix, 75002 Paris",
    "Calle de Alcalá 45, 28014 Madrid",
    "Via Garibaldi 10, 00184 Roma",
    "Via della Scala 14",
    "Rua Augusta, 1500",
    "Keizersgracht 123, 1015 CJ Amsterdam",
    "ul. Marszałkowska 10/12",
    "Vodičkova 30",
    "ул. Ленина, д. 5",
]
KEPT = [
    *(
        "Internal Server Error",
        "404 Not Found",
        "Read Timeout",
        "Max Retries Exceeded",
        "Grace Period",
        "Mark Complete",
    ),
    *("Django REST Framework", "written with Claude Code", "Visual Studio", "Travis CI", "tested with Apache Kafka"),
    *("flights to New York", "ship to Los Angeles", "from Buenos Aires", "Santa Clara", "Sierra Leone", "Mon Jan 5"),
    *("Calvin Klein Jeans", "Earl Grey Tea", "Wireless Mouse", "Caesar Salad", "The Great Gatsby", "Lorem Ipsum"),
    *(
        "Ungültige Eingabe",
        "Der Benutzer wurde nicht gefunden",
        "Iniciar Sesión",
        "Dieses Feld fehlt",
        "customer Not Found",
    ),
    *("class JohnSmith(Base):", "Optional Martin.parse(x)", "/srv/Ann Lee/notes.txt", "took 5 ms. Retrying now"),
    *("2 Test Suites", "Test Suite 3", "2 Hard Drive", "1 Table Row", "built via Gradle 5", "sent to Kafka 3 times"),
    *("Copyright (c) 2004-2019 Margaret Thompson", "linty 2.4.1 by Margaret Thompson, Raj Patel and contributors"),
]


def name_mask(redact, name):
    return redact({"full_name": name})["full_name"]


@pytest.mark.parametrize("name", LISTED + UNLISTED)
def test_a_name_in_a_sentence_gets_the_mask_that_it_has_under_a_key(redact, name):
    mask = name_mask(redact, name)
    assert [redact(text.format(name)) for text in SENTENCES] == [text.format(mask) for text in SENTENCES]


@pytest.mark.parametrize("name", LISTED)
def test_a_listed_name_needs_no_sentence(redact, name):
    texts = ["{}", "1042,{},paid", "<td>{}</td>", "Refund {} Order 7", "\x1b[1m{}\x1b[0m"]
    assert [redact(text.format(name)) for text in texts] == [text.format(name_mask(redact, name)) for text in texts]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Mrs. {} phoned", "Labonte"),
        ("hi, my name is {} and i need help", "patricia moreau"),
        ("signed by {} today", "J. Thompson"),
        ("order #12 by {}", "Raj Patel"),
        ("login from 10.0.0.1 by {}", "Raj Patel"),
        ("{} Marketing Manager", "Raj Patel"),
    ],
)
def test_the_words_around_a_name_count(redact, text, name):
    assert redact(text.format(name)) == text.format(name_mask(redact, name))


def test_a_name_is_found_behind_escapes(redact):
    mask = name_mask(redact, "José Müller")
    assert redact(json.dumps({"text": "Hi\nJosé Müller\nbye"})) == json.dumps({"text": f"Hi\n{mask}\nbye"})
    assert redact(json.dumps(json.dumps({"note": "José Müller"}))) == json.dumps(json.dumps({"note": mask}))
    assert redact("/find?q=Jos%C3%A9%20M%C3%BCller&page=2") == f"/find?q={mask}&page=2"


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_gets_the_mask_that_it_has_under_a_key(redact, address):
    mask = redact({"street": address})["street"]
    assert redact(address) == mask
    assert redact(f"geocoding of {address} failed (timeout)") == f"geocoding of {mask} failed (timeout)"


@pytest.mark.parametrize(
    ("kinds", "form"),
    [
        (addresses._ENGLISH, "12 Larch {}"),
        (addresses._ENGLISH_WORDS, "12 Larch {}"),
        (addresses._BEFORE_NAME, "{} Garibaldi 12"),
        (addresses._AFTER_NAME, "Kossuth {} 12"),
        (addresses._UNITS, "12 Larch Road, {} 4"),
    ],
    ids=["english", "english words", "before the name", "after the name", "units"],
)
def test_each_listed_kind_of_street_passes_the_gate_and_is_masked(redact, kinds, form):
    texts = [form.format(kind.capitalize()) for kind in kinds.replace("\\", "")[3:-1].split("|")]
    assert [text for text in texts if redact(text) != redact({"street": text})["street"]] == []


def test_a_label_keeps_its_lines(redact):
    masked = redact("Ship to Raj Patel,\n14 Mill Lane\nLeeds LS1 4AP\n\nweight: 2 kg")
    assert re.sub(r":\w{12}>", ">", masked) == "Ship to <name>,\n<address>\n<address>\n\nweight: 2 kg"


@pytest.mark.parametrize("text", KEPT)
def test_messages_products_places_code_and_credits_are_kept(redact, text):
    assert redact(text) == text


def test_the_setting_turns_off_only_names_in_free_text():
    masked = Redactor(names=False).redact([{"text": "for Jane Doe, 14 Mill Lane"}, {"full_name": "Raj Patel"}])
    assert re.sub(r":\w{12}>", ">", str(masked)) == "[{'text': 'for Jane Doe, <address>'}, {'full_name': '<name>'}]"


def test_the_place_in_a_long_text_does_not_matter(redact):
    rng = random.Random(1)
    for _ in range(30):
        items = rng.choices(LISTED + ADDRESSES + KEPT, k=40)
        gaps = ["; " + "é" * rng.randrange(60) + "; " for _ in items]
        whole = "".join(item + gap for item, gap in zip(items, gaps, strict=True))
        assert redact(whole) == "".join(redact(item) + gap for item, gap in zip(items, gaps, strict=True))


def test_redacting_twice_changes_nothing(redact):
    rng = random.Random(2)
    pieces = " ".join(LISTED + UNLISTED + ADDRESSES + KEPT + SENTENCES).split() + LISTED + ADDRESSES
    for _ in range(500):
        text = "".join(rng.choice(pieces) + rng.choice([" ", " ", ", ", "\n", "\\n"]) for _ in range(rng.randrange(30)))
        once = redact(text)
        assert "<dropped" not in once
        assert redact(once) == once, text


def test_the_lists_are_read_only_when_a_text_needs_them():
    program = """
from crumbs_redaction import Redactor, _lexicon
redact = Redactor().redact
redact("GET /orders/7: 404 Not Found, SELECT id FROM orders ORDER BY id")
print(bool(_lexicon._read.cache_info().currsize))
redact("for Jane Doe")
print(bool(_lexicon._read.cache_info().currsize))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["False", "True"]
