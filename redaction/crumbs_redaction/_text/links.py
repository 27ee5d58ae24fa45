"""URLs whose path is a credential: webhooks, and links that reset a password or sign someone in."""

from collections.abc import Iterator
from functools import partial

from crumbs_redaction import _languages as languages
from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import looks_random
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, text_of

_WEBHOOK_HOSTS = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/(?:v\d+/)?webhooks/"
    r"|\.office\.com/webhook(?:b2)?/|hooks\.zapier\.com/hooks/catch/|/bot/v2/hook/|hook\.\w+\.make\.com/"
)
_WEBHOOK_PATH = regex(rb"[\w/@-]{12,}+")


def _webhooks(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    done = 0
    for _, start in hits:
        if start >= done and (path := _WEBHOOK_PATH.match(data, start)):
            done = path.end()
            yield MaskRange(start, done, Kind.TOKEN, text_of(path[0]), True)
            if looks_random(token := text_of(path[0].rstrip(b"/").rpartition(b"/")[2])):
                yield MaskRange(start, done, Kind.TOKEN, token, True)


_PASSWORDS = "|".join(sorted(word.replace("_", "[_-]") for word in languages.PASSWORDS if word.isascii()))
_SIGNS_IN = rf"password|reset|recover|magic|(?:verify|confirm)[_-]email|email[_-](?:verif|confirm)|{_PASSWORDS}"
# After these, a UUID or the like is as often the id of an order or a webhook.
_MAY_SIGN_IN = r"(?:verify|verification|confirm|confirmation|activate|activation|invites?|invitations?|accept[_-]invite"
_MAY_SIGN_IN += r"|unsubscribe|unlock|login|token|key|(?:web)?hooks?)/"
_TOKEN = regex(rb"/[\w-]{1,60}/(?:[\w-]{1,15}/){0,2}?(?P<token>[\w:=-]{16,400}+)(?!\.\w)")
_ID = regex(r"[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{24}|[0-9A-Z]{26}|[a-z]{1,8}_[A-Za-z0-9]+")
_SLUG = regex(r"(?:[a-z]{3,}[_-]){2}")


def _one_time_links(data: bytes, hits: Hits, fields: FieldNames, *, certain: bool) -> Iterator[MaskRange]:
    for start, _ in hits:
        if not (match := _TOKEN.match(data, start)):
            continue
        token = text_of(match["token"]).rstrip(":")
        is_random = looks_random(token.replace(":", "")) and not _SLUG.match(token)
        if is_random and (certain or (len(token) >= 20 and not _ID.fullmatch(token))):
            yield MaskRange(match.start("token"), match.start("token") + len(token), Kind.TOKEN, token, True)


_LONG_SEGMENT = r"(?:[\w-]+/){0,2}[\w:=-]{16}"
RULES = [
    TextRule(_WEBHOOK_HOSTS, _webhooks),
    TextRule(rf"(?i:/[a-z_-]*(?:{_SIGNS_IN})[a-z_-]*/){_LONG_SEGMENT}", partial(_one_time_links, certain=True)),
    TextRule(rf"(?i:/{_MAY_SIGN_IN}){_LONG_SEGMENT}", partial(_one_time_links, certain=False)),
]
