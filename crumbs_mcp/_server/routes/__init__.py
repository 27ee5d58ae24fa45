"""One module for each group of routes. It has `ACCESS`, which the gate enforces for the whole group, and

async def routes(site: Site) -> list[BaseRoute]
"""
