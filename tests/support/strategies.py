"""Generated input that is hard on a format or a token budget."""

from hypothesis import strategies as st

_PIECES = [
    "注文が失敗しました",
    "🧑‍🚀👩‍👩‍👧",
    "4bf92f3577b34da6",
    "QmFzZTY0+/Zm9v",
    "\x1b[31mred\x1b[0m",
    "\n1. FAILED [e1]\n",
]
_PIECES += [" " * 50, "<|endoftext|>", "«»\u202e\x00\u2028", "plain words ", "𓀀𐌀ꙮ"]

hard_text = st.builds(lambda piece, times: piece * times, st.sampled_from(_PIECES), st.sampled_from([1, 8, 300]))
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | hard_text,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(hard_text | st.text(max_size=5), inner, max_size=4),
    max_leaves=8,
)
