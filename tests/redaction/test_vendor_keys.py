"""A vendor's key is masked in running text, with no field name to give it away."""

import random
import re
import string

import pytest

ALPHABETS = {"a": string.ascii_letters + string.digits, "h": "0123456789abcdef", "U": string.ascii_uppercase + "234567"}
# {a20} stands for 20 letters and digits, {h20} for hexadecimal ones, and {U20} for upper-case ones.
SHAPES = """
    ops_eyJ{a250} p8e-{a32} LTAI{a20} ABIA{U16} AKIA{U16} ABSK{a120} CLOJARS_{h60} dt0c01.{U24}.{U64} EZAK{a54}
    FLWSECK-{h32} fo1_{a43} fm2_{a120} glc_{a60} eyJrIjoi{a80} {a14}.atlasv1.{a67} HRKU-AA{a58} NRAK-{U27} NRII-{a32}
    pscale_pw_{a43} pscale_tkn_{a43} pnu_{a36} pul-{h40} xkeysib-{h64}-{a16} shippo_live_{h40} sha256~{a43}
    glcbt-64_{a20} gloas-{a64} glagent-{a50} glsoat-{a20} glpat-{a20} GR1348941{a20} AKCp{a69} cmVmdGtu{a56}
    api_org_{a34} squ_{h40} pat{a14}.{h64} figd_{a40} nvapi-{a64} tvly-{a32} pcsk_{a60} sb_secret_{a32} phx_{a43}
    nfp_{a36} pat-na1-{h8}-{h4}-{h4}-{h4}-{h12} secret_{a43} CCIPAT_{a22}_{h40} bkua_{h40} ghp_{a36} sk_live_{a24}
    sk-ant-api03-{a93} AIza{a35} npm_{a36} hf_{a34} dckr_pat_{a27} SG.{a22}.{a43} hvs.{a90} dapi{h32}
    crumbs_write_{h14}_{h40} crumbs_read_{h14}_{h40}
""".split()  # noqa: SIM905


@pytest.mark.parametrize("shape", SHAPES)
def test_a_key_is_masked_and_the_words_around_it_stay(redact, shape):
    chance = random.Random(shape)
    key = re.sub(r"\{(\w)(\d+)\}", lambda part: "".join(chance.choices(ALPHABETS[part[1]], k=int(part[2]))), shape)
    masked = redact(f"call failed with {key} at noon")
    assert key[-12:] not in masked
    assert masked.startswith("call failed with ") and masked.endswith(" at noon")


@pytest.mark.parametrize(
    "text", ["secret_santa_draw_for_the_whole_office_and_the_warehouse", "pul-request", "phx_submit", "sha256~short"]
)
def test_a_name_that_only_starts_like_a_key_stays(redact, text):
    assert redact(f"see {text} now") == f"see {text} now"
