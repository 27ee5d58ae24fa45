"""One module for each family of attribute names, with one function:

    def convert(span: Span, draft: Draft) -> list[Draft] | None

`draft` is the span as a plain `span` event. If the span is not of the family, `convert` changes nothing and returns
None. Otherwise it edits the draft and its `data` in place, and returns it with any further drafts (see `Span.child`).
It removes what it has used from `span.attributes` and `span.events`: the rest is stored as it is. Any attribute may
have any JSON type.

The first module that returns drafts wins. They are tried by `RANK`, which is 0 unless a module sets it, then by name.
A module that sets `SIGNS` is tried only for a span with an attribute of one of those names.
"""
