"""One module for each group of routes. It has `ACCESS`, which the gate enforces for the whole group, and

async def routes(site: Site) -> list[BaseRoute]

A team's server calls that for each project, and once over an empty store to learn the paths. So it does not use the
store itself, and keeps what it remembers in its own variables. An open group only ever gets the empty store there.
"""
