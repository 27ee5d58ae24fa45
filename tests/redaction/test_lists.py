"""The packages' data files are read in our own quicker ways, which must agree with the packages."""

import gzip
import json

from tldextract import TLDExtract

from crumbs_redaction._domains import is_domain
from crumbs_redaction._packages import package_folder
from crumbs_redaction._word_lists import Dictionary


def test_the_dictionary_is_in_order_and_its_words_are_found():
    counts = json.loads(gzip.decompress((package_folder("spellchecker") / "resources/en.json.gz").read_bytes()))
    listed = list(counts)
    assert listed == sorted(listed)
    dictionary = Dictionary()
    for word in [*listed[::200], listed[-1], "", "!", "zzzz", "tablex", 'a":', "\uffff", "\udc80"]:
        assert dictionary.count(word) == counts.get(word, 0), word


def test_a_host_is_a_domain_if_tldextract_says_so():
    extract = TLDExtract(suffix_list_urls=(), cache_dir=None)
    hosts = [start + rule.lstrip("*!.") for rule in extract.tlds for start in ("", "a.", "a.b.")]
    hosts += ["a.xn--p1ai", "xn--55qx5d.cn", "a.xn--", "views.pyc", "github.io"]
    assert [host for host in hosts if is_domain(host) != bool(extract(host).fqdn)] == []
