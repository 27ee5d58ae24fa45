import pytest

from crumbs_ingest.receiver.background import receiving
from tests.support.otlp import logs, protobuf, record, send, span, traces
from tests.support.processes import python
from tests.support.stores import stored


def test_it_stores_traces_and_logs_and_closes_its_port(store):
    with receiving(store) as url:
        assert send(f"{url}/v1/traces", protobuf(traces(span(1)))).status == 200
        assert send(f"{url}/v1/logs", logs(record("hello"))).status == 200
    assert sorted(event["kind"] for event in stored(store)) == ["log", "span"]
    with pytest.raises(ConnectionRefusedError):
        send(f"{url}/v1/traces", traces(span(2)))


def test_it_takes_only_otlp_and_only_from_this_machine(store):
    with receiving(store) as url, receiving(store) as other:
        assert url != other
        assert send(f"{url}/mcp", {"method": "ping"}).status == 404
        assert send(f"{url}/v1/traces", traces(span(1)), host="shop.example").status == 421
        assert send(f"{url}/v1/traces", traces(span(1)), origin="https://shop.example").status == 403
    assert not stored(store)


def test_it_loads_and_writes_nothing_until_someone_connects(store):
    result = python("""
        import sys
        from crumbs_ingest.receiver.background import receiving
        from crumbs_core.storage.files.store import FileStore
        with receiving(FileStore()):
            pass
        print([name for name in ("asyncio", "uvicorn", "starlette", "google.protobuf") if name in sys.modules])
    """)
    assert result.stdout == "[]\n"
    assert not store.path.exists()
