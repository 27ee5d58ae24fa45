"""Chooses the lines of a reply by priority, and keeps them in their order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crumbs_mcp._render.budget import Budget
from crumbs_mcp._render.tokens import count_tokens

_MISSES_BEFORE_GIVING_UP = 40


@dataclass(eq=False)
class LayoutLine:
    """A line that a reply may show. Lines of higher priority get room first; about 50 is ordinary."""

    text: str
    priority: float = 50
    events: Sequence[int] = ()
    """The events of this bundle that it shows."""
    under: "LayoutLine | None" = None
    """A heading or title, which is shown whenever this line is."""

    @property
    def with_headings(self) -> list["LayoutLine"]:
        return [*self.under.with_headings, self] if self.under else [self]


def choose(lines: list[LayoutLine], budget: Budget, render: Callable[[list[LayoutLine]], str]) -> str:
    """Return the reply that `render` makes of the lines that fit. `render` adds the fixed parts, such as a footer."""
    chosen = fitting(lines, budget, beside=render([]))
    # Lines may take more tokens together than apart, and the footer depends on them.
    while True:
        shown = {part: None for line in lines if line in chosen for part in line.with_headings}
        reply = render(list(shown))
        if not chosen or budget.holds(reply):
            return budget.clip(reply)
        chosen.popitem()


def fitting(lines: Sequence[LayoutLine], budget: Budget, beside: str = "") -> dict[LayoutLine, None]:
    """Return the lines that fit into the budget beside a text, the highest priority first."""
    tokens, size = budget.tokens - count_tokens(beside), budget.bytes - len(beside.encode())
    chosen: dict[LayoutLine, None] = {}
    misses = 0
    for line in sorted(lines, key=lambda line: -line.priority):
        needed = [part for part in line.with_headings if part not in chosen]
        text = "".join(f"{part.text}\n" for part in needed)
        if len(text.encode()) <= size and (cost := count_tokens(text)) <= tokens:
            chosen |= dict.fromkeys(needed)
            tokens, size = tokens - cost, size - len(text.encode())
        else:
            misses += 1
            if misses > _MISSES_BEFORE_GIVING_UP:
                break
    return chosen
