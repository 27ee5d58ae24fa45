"""One module per format, with `ORDER`, `recognise(file) -> bool` and `read(file) -> Iterable[Draft]`.

Formats are asked in ascending `ORDER`, and the first that recognises a file reads it: below 50 for those with a sure
sign, 50 to 89 for guesses by shape, and from 90 the fallbacks, which take any JSON lines or text. `recognise` should
go by how a file opens, so that one that is cut short is reported as broken. Either function may raise `Refused` or
`NotForImport`. Ids must follow from the content, so that a second import adds nothing. A module's `NAME`, by default
its own, is stored as `data.imported`. Three formats have no `read`: exports, whose bundles are sealed, have `take`;
archives have `tree`; and the driver hands a store's bundles to `StoreCopy`.
"""
