"""Reads the arguments of a command: which of them hold a secret?"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import SENSITIVE, Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import looks_like_password

# The short options that take a password, by program or subcommand.
_OPTIONS = {
    "-p": "sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh twine",
    "-P": "sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip ssh-keygen",
    "-a": "redis-cli valkey-cli",
    "AUTH": "redis-cli valkey-cli",
    "-w": "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami",
    "-N": "ssh-keygen",
    "-k": "openssl",
}
_PASSWORD_OPTIONS = {(program, option) for option, programs in _OPTIONS.items() for program in programs.split()}
# For these, `-p` takes a password only if no blank follows it.
_ATTACHED = frozenset(
    {"mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump", "7z", "7za", "unrar"}
)
_WITH_LOGIN = frozenset({"docker", "podman", "buildah", "skopeo", "az", "oc", "cf", "registry"})
_LAST_ARGUMENT = frozenset({"htpasswd", "mosquitto_passwd"})  # with -b
_USER_OPTIONS = frozenset({"-u", "-U", "--user", "--proxy-user", "--auth"})
PROGRAMS = (
    {program for program, _ in _PASSWORD_OPTIONS} - {"login"}
    | _ATTACHED
    | _LAST_ARGUMENT
    | {"rabbitmqctl", "smbclient"}
) | {f"{program} login" for program in _WITH_LOGIN}

_USER = regex(r"(?!\d+:\d|root:root$)[\w.@+\\-]{0,100}[:%](?=[^/])")
_ATTACHED_USER = regex(r"-u|--user=")
_OPTION = regex(r"--?[A-Za-z][\w.-]{1,60}")


class SensitiveArgument(NamedTuple):
    """A sensitive argument."""

    number: int
    start: int  # where the value begins within it
    kind: Kind


def sensitive_arguments(arguments: Sequence[str], fields: FieldNames) -> Iterator[SensitiveArgument]:
    """Yield the arguments that an option or the program gives away. `--password=x` is left to the rules for text."""
    program = ""
    for number, argument in enumerate(arguments):
        previous = arguments[number - 1] if number else ""
        earlier = arguments[number - 2] if number > 1 else ""
        name = argument.rpartition("/")[2].removesuffix(".exe")
        if (program, previous) in _PASSWORD_OPTIONS or (program == "rabbitmqctl" and _takes_password(earlier)):
            if not argument.startswith("--"):
                yield SensitiveArgument(number, 0, Kind.PASSWORD)
            program = "" if program == "sshpass" else program  # the options after it are those of ssh
        elif previous == "--password" and looks_like_password(argument) and not _OPTION.fullmatch(argument):
            yield SensitiveArgument(number, 0, Kind.PASSWORD)  # even if it begins with a dash
        elif argument.startswith("-"):
            if (option := _ATTACHED_USER.match(argument)) and (user := _USER.match(argument, option.end())):
                yield SensitiveArgument(number, user.end(), Kind.PASSWORD)
            if len(argument) > 2 and argument[:2] == "-p" and program in (*_ATTACHED, "sshpass", "login"):
                yield SensitiveArgument(number, 2, Kind.PASSWORD)
        elif previous in _USER_OPTIONS and (user := _USER.match(argument)):
            yield SensitiveArgument(number, user.end(), Kind.PASSWORD)
        elif previous in ("-pass", "-passin", "-passout"):
            if argument.startswith("pass:"):
                yield SensitiveArgument(number, 5, Kind.PASSWORD)
        elif (
            (_OPTION.fullmatch(previous) or earlier == "set") and (kind := fields.kind(previous)) in SENSITIVE and kind
        ):
            yield SensitiveArgument(number, 0, kind)
        elif program == "curl" and previous == "-b" and "=" in argument:
            yield SensitiveArgument(number, 0, Kind.TOKEN)
        elif name in PROGRAMS or name == "curl" or (name == "login" and previous in _WITH_LOGIN):
            program = name
    if program in _LAST_ARGUMENT and len(arguments) > 3 and any(re.fullmatch(r"-\w*b\w*", one) for one in arguments):
        yield SensitiveArgument(len(arguments) - 1, 0, Kind.PASSWORD)


def _takes_password(subcommand: str) -> bool:
    return subcommand in ("add_user", "change_password", "authenticate_user")
