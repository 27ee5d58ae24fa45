"""Logs as journald, containers, log services and Windows write them. Each tells of a start and then of one error."""

import json
import struct

import pytest

from tests.support.sample_files import imported, json_lines, summary_of
from tests.support.stores import everything_on_disk, stored

START, THEN = "2026-03-20T10:15:02", "2026-03-20T10:15:04"
MICROS = 1774001702 * 10**6
RECORDS = [
    {"time": f"{START}Z", "level": "info", "message": "listening"},
    {"time": f"{THEN}Z", "level": "error", "message": "pump stalled"},
]
JOURNAL = [
    {"__CURSOR": "s=1", "__REALTIME_TIMESTAMP": str(MICROS), "PRIORITY": "6", "MESSAGE": "listening"},
    {"__CURSOR": "s=2", "__REALTIME_TIMESTAMP": str(MICROS + 2 * 10**6), "PRIORITY": "3", "MESSAGE": "pump stalled"},
]
NESTED = [json.dumps({"level": record["level"], "msg": record["message"]}) for record in RECORDS]
TRACEBACK = ["Traceback (most recent call last):", '  File "pump.py", line 3, in run', "    go()", "pump.Stalled: dry"]


def journal_export(records):
    def field(name, value):
        if isinstance(value, str):
            return f"{name}={value}\n".encode()
        return f"{name}\n".encode() + struct.pack("<Q", len(value)) + value + b"\n"

    return b"".join(b"".join(field(*item) for item in record.items()) + b"\n" for record in records)


def docker(*parts):
    return json_lines(*({"log": text, "stream": stream, "time": f"{time}.000000000Z"} for time, stream, text in parts))


def windows_event(time, level, inner):
    return (
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System><Provider Name='Pump'/>"
        f"<EventID>7</EventID><Level>{level}</Level><TimeCreated SystemTime='{time}.0000000Z'/></System>"
        f"{inner}</Event>\n"
    )


def copied_event(clock, level, message):
    return (
        f"Log Name:      Application\nSource:        Pump\nDate:          3/20/2026 {clock} AM\nEvent ID:      7\n"
        f"Level:         {level}\nUser:          N/A\nDescription:\n{message}\n\nSource: well\nEvent Xml:\n<Event/>\n"
    )


def clixml(time, level, message):
    return (
        "  <Obj RefId='0'><TN><T>System.Diagnostics.Eventing.Reader.EventLogRecord</T></TN>\n"
        f"<Props><By N='Level'>{level}</By><S N='ProviderName'>Pump</S><DT N='TimeCreated'>{time}+00:00</DT></Props>\n"
        f"<MS><S N='Message'>{message}_x000D__x000A_see the manual</S></MS></Obj>\n"
    )


EVENTS = windows_event(START, 4, "<EventData><Data>listening</Data></EventData>") + windows_event(
    THEN, 2, "<RenderingInfo><Message>pump stalled</Message></RenderingInfo>"
)
LAYOUTS = {
    "array": json.dumps(RECORDS, indent=2),
    "array on a line": json.dumps(RECORDS),
    "indented objects": "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS),
    "indented objects with nothing between": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "elasticsearch": {"took": 3, "hits": {"hits": [{"_id": "a", "_source": record} for record in RECORDS]}},
    "cloudwatch json": {"events": [{"timestamp": MICROS // 1000 + n * 2000, "message": NESTED[n]} for n in (0, 1)]},
    "journal json": json_lines(*JOURNAL),
    "journal json-pretty": "".join(json.dumps(r, indent="\t", separators=(",", " : ")) + "\n" for r in JOURNAL),
    "journal json with old Mac line ends": json_lines(*JOURNAL).replace("\n", "\r"),
    "journal json-seq": "".join(f"\x1e{json.dumps(record)}\n" for record in JOURNAL),
    "journal json-sse": "".join(f"data: {json.dumps(record)}\n\n" for record in JOURNAL),
    "journal bytes": json_lines(JOURNAL[0], JOURNAL[1] | {"MESSAGE": list(b"\x1b[1mpump stalled")}),
    "journal export": journal_export([JOURNAL[0], JOURNAL[1] | {"MESSAGE": b"pump stalled\nsee the manual"}]),
    "journal verbose": (
        "Fri 2026-03-20 10:15:02.000000 UTC [s=1a;i=1]\n    PRIORITY=6\n    MESSAGE=listening\n"
        "Fri 2026-03-20 10:15:04.000000 UTC [s=1a;i=2]\n    PRIORITY=3\n    MESSAGE=pump stalled\n"
    ),
    "journal short-full": "".join(f"Fri 2026-03-20 10:15:0{2 + 2 * n} UTC well pump[7]: {NESTED[n]}\n" for n in (0, 1)),
    "journal short-unix": "".join(f"{1774001702 + 2 * n}.000000 well pump[7]: {NESTED[n]}\n" for n in (0, 1)),
    "docker": docker((START, "stdout", NESTED[0] + "\n"), (THEN, "stderr", NESTED[1] + "\n")),
    "cri": f"{START}Z stdout F {NESTED[0]}\n{THEN}Z stderr P {NESTED[1][:20]}\n{THEN}Z stderr F {NESTED[1][20:]}\n",
    "compose": f"db-1    | {START}.000Z {NESTED[0]}\npump-1  | {THEN}.000Z {NESTED[1]}\n",
    "kubectl": f"[pod/pump-7d/app] {START}.000000000Z {NESTED[0]}\n[pod/pump-7d/app] {THEN}.000000000Z {NESTED[1]}\n",
    "datadog": f'Date,Host,Status,Content\n"{START}.000Z",a,info,listening\n"{THEN}.000Z",a,error,"pump stalled"\n',
    "cloudwatch": "timestamp,message\n"
    + "".join('{},"{}\n"\n'.format(MICROS // 1000 + 2000 * n, NESTED[n].replace('"', '""')) for n in (0, 1)),
    "grafana": (
        'sep=,\n"Time","Line","labels"\n2026-03-20 10:15:02,listening,"{""level"":""info""}"\n'
        '2026-03-20 10:15:04,pump stalled,"{""level"":""error""}"\n'
    ),
    "kibana": (
        '"@timestamp","log.level",message\n"Mar 20, 2026 @ 10:15:02.000",info,listening\n'
        '"Mar 20, 2026 @ 10:15:04.000",error,pump stalled\n'
    ),
    "spreadsheet": (
        "Pump log;;;\n;;;\nDate;Time;Level;Message\n20.03.2026;10:15:02;INFO;listening\n;;;\n"
        "20.03.2026;10:15:04;ERROR;pump stalled\n"
    ),
    "event viewer csv": (
        "Level,Date and Time,Source,Event ID,Task Category\nInformation,3/20/2026 10:15:02 AM,Pump,7,None,listening\n"
        'Error,3/20/2026 10:15:04 AM,Pump,7,None,"pump stalled\n\nsee the manual"\n'
    ),
    "event viewer text in German": (
        "Ebene\tDatum und Uhrzeit\tQuelle\tEreignis-ID\nInformationen\t20.03.2026 10:15:02\tPump\t7\tlistening\n"
        "Fehler\t20.03.2026 10:15:04\tPump\t7\tpump stalled\n"
    ),
    "event viewer copy": copied_event("10:15:02", "Information", "listening")
    + copied_event("10:15:04", "Error", "pump stalled"),
    "event viewer xml": f'<?xml version="1.0" encoding="utf-8" standalone="yes"?>\n<Events>{EVENTS}</Events>',
    "wevtutil xml": EVENTS,
    "wevtutil text": "".join(
        f"Event[{n}]:\n  Log Name: System\n  Source: Pump\n  Date: {record['time']}\n  Level: {record['level']}\n"
        f"  Description: \n{record['message']}\n\n"
        for n, record in enumerate(RECORDS)
    ),
    "get-winevent table": (
        "\n   ProviderName: Pump\n\nTimeCreated               Id LevelDisplayName Message\n"
        "-----------               -- ---------------- -------\n"
        "3/20/2026 10:15:02 AM      7 Information      listening\n"
        "3/20/2026 10:15:04 AM  10016 Error            pump stalled\n" + " " * 46 + "see the manual\n"
    ).encode("utf-16"),
    "get-winevent list": (
        "\nTimeCreated      : 20/03/2026 10:15:02\nLevelDisplayName : Information\nMessage          : listening\n\n"
        "TimeCreated      : 20/03/2026 10:15:04\nLevelDisplayName : Error\nMessage          : pump stalled\n"
        "                   Level: low\n"
    ).encode("utf-16"),
    "get-winevent csv": (
        '#TYPE System.Diagnostics.Eventing.Reader.EventLogRecord\n"Message","Level","ProviderName","TimeCreated"\n'
        '"listening","4","Pump","3/20/2026 10:15:02 AM"\n"pump stalled","2","Pump","3/20/2026 10:15:04 AM"\n'
    ),
    "get-winevent json": [
        {"Level": level, "ProviderName": "Pump", "TimeCreated": f"/Date({MICROS // 1000 + ms})/", "Message": message}
        for level, ms, message in ((4, 0, "listening"), (2, 2000, "pump stalled"))
    ],
    "clixml": f"<Objs Version='1.1.0.1'>\n{clixml(START, 4, 'listening')}{clixml(THEN, 2, 'pump stalled')}</Objs>",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_levels_times_and_messages_are_read_from_each_layout(layout, store, library):
    result = imported(store, LAYOUTS[layout])
    assert (result.format, result.problem, result.remarks) == ("log", None, [])
    entries = [(event["ts"][:19], event["data"]["level"]) for event in stored(store, "log") if "level" in event["data"]]
    assert entries == [(START, "info"), (THEN, "error")]
    summary = summary_of(library, result)
    assert summary.status == "failed" and "listening" in summary.text
    assert [found.title.partition(": ")[2] for found in summary.findings] == ["«pump stalled»"]


PRINTED = {
    "journal": json_lines(*(JOURNAL[0] | {"_TRANSPORT": "stdout", "MESSAGE": line} for line in TRACEBACK)),
    "journal short": "".join(f"Mar 20 10:15:04 well pump[7]: {line}\n" for line in TRACEBACK),
    "journal short-iso": "".join(f"{THEN}+0000 well pump[7]: {line}\n" for line in TRACEBACK),
    "journal short-monotonic": "".join(f"[   12.000001] well pump[7]: {line}\n" for line in TRACEBACK),
    "docker": docker(*((THEN, "stderr", f"{line}\n") for line in TRACEBACK)),
    "cri": "".join(f"{THEN}Z stderr F {line}\n" for line in TRACEBACK),
    "compose": "".join(f"pump-1  | {line}\ndb-1    | Checkpoint: done\n" for line in TRACEBACK),
    "a field": json_lines({"level": "error", "msg": "request failed", "exc_info": "\n".join(TRACEBACK)}),
    "newest first": "time,message\n"
    + "".join(f"{THEN}.{n}Z,{TRACEBACK[n]}\n" for n in (3, 2, 1, 0)).replace(
        TRACEBACK[1], '"  File ""pump.py"", line 3, in run"'
    ),
    "a cell": 'time,message\n{},"{}"\n'.format(THEN, "\n".join(TRACEBACK).replace('"', '""')),
}


@pytest.mark.parametrize("layout", PRINTED)
def test_a_traceback_that_a_collector_took_for_ordinary_output_is_the_finding(layout, store, library):
    summary = summary_of(library, imported(store, PRINTED[layout]))
    assert summary.status == "failed" and summary.findings[0].title.endswith("«pump.Stalled: dry»")
    assert 'File "pump.py", line 3' in summary.text


SECRET = "Qx4marmalade27"
LEAKS = {
    "a column": f"timestamp,level,message,password\n{THEN}Z,ERROR,refused,{SECRET}\n",
    "a column of no log": f"user,team,api_key\n7,pumps,{SECRET}\n",
    "after an unquoted comma": f"timestamp,message,password\n{THEN}Z,no, not now,{SECRET}\n",
    "json in the message": f'Date,Message\n{THEN}Z,"{{""password"": ""{SECRET}""}}"\n',
    "json in another cell": f'Date,Message,Body\n{THEN}Z,sent,"{{""auth"": {{""token"": ""{SECRET}""}}}}"\n',
    "journal bytes": json_lines(JOURNAL[0] | {"MESSAGE": list(f"\x1b[1mpassword={SECRET}".encode())}),
    "split by docker": docker(
        (THEN, "stdout", "pass"), (THEN, "stderr", "other\n"), (THEN, "stdout", f"word={SECRET}\n")
    ),
    "split by cri": f"{THEN}Z stdout P password={SECRET[:2]}\n{THEN}Z stdout F {SECRET[2:]}\n",
    "json in json": json_lines({"time": THEN, "message": json.dumps({"password": SECRET})}),
    "event data": windows_event(THEN, 4, f"<EventData><Data Name='Password'>{SECRET}</Data></EventData>"),
}


@pytest.mark.parametrize("place", LEAKS)
def test_a_secret_is_masked_wherever_a_layout_puts_it(place, store):
    assert imported(store, LEAKS[place]).bundles
    disk = everything_on_disk(store)
    assert b"<secret>" in disk and SECRET[2:].encode() not in disk


def test_a_date_that_could_be_two_is_named_unless_another_row_settles_it(store):
    rows = "time,level,message\n03/04/2026 10:15,error,pump stalled\n"
    assert "line 2 is ambiguous: in 03/04/2026" in imported(store, rows).remarks[0]
    assert stored(store, "log")[0]["data"]["attributes"]["time"] == "03/04/2026 10:15"
    (bundle,) = imported(store, rows + "13/04/2026 09:00,info,listening\n").bundles
    assert [e["ts"][:10] for e in stored(store, "log") if e["cid"] == bundle] == ["2026-04-03", "2026-04-13"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (f'time,message\n{START},"listening\n{THEN},ERROR\n', "a quote that opens on line 2 is never closed"),
        (json.dumps(RECORDS)[:-9], "cut short"),
        (EVENTS[:-30], "cut short"),
        (LAYOUTS["journal export"][:-9], "cut short"),
        (b"ElfFile\0" + bytes(99), "wevtutil"),
    ],
)
def test_a_layout_that_cannot_be_read_whole_is_refused_with_the_cause(content, reason, store):
    assert reason in imported(store, content).problem and not stored(store)


def test_a_clock_without_a_date_is_not_given_one(store):
    assert "line 2 is in no known form" in imported(store, "time,message\n10:15:04.123456,up\n").remarks[0]


def test_a_table_without_a_header_loses_its_quotes_before_redaction(store):
    imported(store, f'{THEN}Z,"{{""password"": ""{SECRET}""}}"\n', "export.csv")
    assert stored(store, "log")[0]["data"]["message"] == f'{THEN}Z {{"password": "<secret>"}}'


def test_a_broken_record_is_kept_as_text_and_mentioned(store):
    result = imported(store, json_lines(*JOURNAL)[:-9])
    assert "no whole JSON objects" in result.remarks[0] and len(stored(store, "log")) == 2


@pytest.mark.parametrize(
    "lines",
    [
        ["ERROR    | pump stalled, time, message", "hello, world", "12 | let x = 1;"],
        ["INFO | main | started", "ERROR | main | stalled"],
        ["INFO,main,started", "ERROR,main,stalled"],
        ["$ cat events", "time,level,message", "1,info,up", "ERROR stalled"],
    ],
)
def test_text_with_commas_or_bars_stays_as_it_stands(lines, store, library):
    assert summary_of(library, imported(store, "\n".join(lines))).status == "failed"
    assert [event["data"]["message"] for event in stored(store, "log")] == lines


def test_docker_writing_to_the_journal_does_not_make_stderr_an_error(store, library):
    record = JOURNAL[1] | {"CONTAINER_ID": "ab12", "MESSAGE": "starting worker processes"}
    summary = summary_of(library, imported(store, json_lines(record)))
    assert (summary.status, summary.findings) == ("ok", [])
