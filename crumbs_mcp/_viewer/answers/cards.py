"""What the page says of a bundle wherever it names one."""

from dataclasses import dataclass

from crumbs_core.model.overview import Overview


@dataclass
class BundleCard:
    """`started` and `ended` are in epoch milliseconds."""

    id: str
    status: str
    title: str
    name: str
    events: int
    started: float
    ended: float
    service: str | None
    environment: str | None
    host: str | None
    container: str | None
    release: str | None
    agent: str | None
    session: str | None
    project: str | None
    tags: list[str]


def card(bundle_id: str, overview: Overview) -> BundleCard:
    return BundleCard(
        id=bundle_id,
        status=overview.status,
        title=overview.title,
        name=overview.name,
        events=overview.events,
        started=overview.started * 1000,
        ended=overview.ended * 1000,
        service=overview.service,
        environment=overview.environment,
        host=overview.host,
        container=overview.container,
        release=overview.release,
        agent=overview.agent,
        session=overview.session,
        project=overview.project,
        tags=overview.tags,
    )
