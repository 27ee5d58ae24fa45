"""Parses a shell script into its simple commands, with tree-sitter-bash. Nothing is run or expanded."""

from __future__ import annotations

import functools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from crumbs_core.parsing.here_documents import HereDocument, cut_here_documents

if TYPE_CHECKING:
    from tree_sitter import Language, Node

# The grammar takes quadratic time to recover from errors, so a script is parsed only up to its 2,000th symbol.
_PARSED_PART = re.compile(rb"(?:[\w\s./-]*+.?){0,2000}")
_ESCAPE = re.compile(r"\\(?:\n|(.))")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_SIMPLE_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_SEQUENCES = ("list", "pipeline", "negated_command", "redirected_statement")


@dataclass
class Command:
    """One program with its arguments. A loop or a group that is redirected adds a command without words."""

    words: list[str]
    """Without their quotes, and without the variables that are set in front of them."""
    folder: str | None
    """Where `cd` has led: "" at first, then a relative or absolute path, or None if that cannot be told."""
    is_literal: bool = True
    """Whether the words and the output file hold no variable, substitution or wildcard."""
    is_piped: bool = False
    """Whether it reads the output of the command before it."""
    output: str | None = None
    """The file that its standard output goes to, other than /dev/null."""
    appends: bool = False
    here_document: HereDocument | None = None


def parse_script(script: str) -> list[Command]:
    """List the commands of a script in the order in which they run. Of a broken script, list those that can be read."""
    from tree_sitter import Parser

    without_documents, documents = cut_here_documents(script)
    # One byte per character keeps the offsets equal, and the grammar's scanner can crash on other characters.
    code = without_documents.encode("ascii", "replace")
    tree = Parser(_bash()).parse(_PARSED_PART.findall(code)[0])
    return list(_Reader(script, documents).commands(tree.root_node))


@functools.cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@dataclass
class _Shell:
    folder: str | None = ""


class _Visit(NamedTuple):
    """A node to read, with what it inherits from the nodes around it."""

    node: Node
    shell: _Shell
    redirects: tuple[Node, ...] = ()
    is_piped: bool = False


class _Reader:
    def __init__(self, script: str, documents: dict[int, HereDocument]) -> None:
        self._script = script
        self._documents = documents

    def commands(self, root: Node) -> Iterator[Command]:
        pending: list[_Visit | Command] = [_Visit(root, _Shell())]
        while pending:
            item = pending.pop()
            if isinstance(item, Command):
                yield item
                continue
            kind = item.node.type
            if kind in _SIMPLE_COMMANDS or (item.redirects and kind not in _SEQUENCES):
                pending.append(self._command(item))  # it follows the commands that are nested in it
            pending += reversed(_children(item))

    def _command(self, visit: _Visit) -> Command:
        node, shell = visit.node, visit.shell
        command = Command([], shell.folder, is_piped=visit.is_piped)
        if node.type == "command":
            words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            command.words = [self._word(word, command) for word in words]
        elif node.type in _SIMPLE_COMMANDS:
            command.words = self._source(node).split()
        for redirect in (*node.children_by_field_name("redirect"), *visit.redirects):
            self._redirect(redirect, command)
        if command.words and command.words[0] in ("cd", "pushd", "popd"):
            shell.folder = _folder_after(command)
        return command

    def _redirect(self, node: Node, command: Command) -> None:
        destinations = node.children_by_field_name("destination")
        if not destinations:
            return
        target, *arguments = destinations  # the grammar takes any later argument for a further destination
        operator = self._script[node.start_byte : target.start_byte].strip().removeprefix("1").removeprefix("&")
        if node.start_byte in self._documents:
            command.here_document = self._documents[node.start_byte]
        elif operator in (">", ">|", ">>") and self._source(target) != "/dev/null":
            command.output = self._word(target, command)
            command.appends = operator == ">>"
        command.words += [self._word(argument, command) for argument in arguments]

    def _word(self, node: Node, command: Command) -> str:
        """Remove a word's quotes and escapes, and note on the command if the shell would expand it."""
        source = self._source(node)
        if node.type in ("command_name", "concatenation"):
            return "".join(self._word(part, command) for part in node.children)
        if node.type == "raw_string":
            return source[1:-1]
        if node.type == "string":
            command.is_literal &= all(part.type == "string_content" for part in node.named_children)
            return _ESCAPE_IN_QUOTES.sub(r"\1", source[1:-1])
        command.is_literal &= node.type in ("word", "number") and "*" not in source and "?" not in source
        return _ESCAPE.sub(r"\1", source)

    def _source(self, node: Node) -> str:
        return self._script[node.start_byte : node.end_byte]


def _children(visit: _Visit) -> list[_Visit]:
    """The grammar attaches a redirection to a whole list or pipeline, though it belongs to the last command."""
    node = visit.node
    shell = _Shell(visit.shell.folder) if node.type in _SUBSHELLS else visit.shell
    children = [_Visit(child, shell) for child in node.named_children if child.named_child_count]
    if not children:
        return []
    if node.type == "redirected_statement":
        redirects = (*node.children_by_field_name("redirect"), *visit.redirects)
        children[0] = children[0]._replace(redirects=redirects, is_piped=visit.is_piped)
    elif node.type in _SEQUENCES:
        children[-1] = children[-1]._replace(redirects=visit.redirects)
    if node.type == "pipeline":
        children[1:] = [child._replace(is_piped=True) for child in children[1:]]
    return children


def _folder_after(cd: Command) -> str | None:
    targets = [word for word in cd.words[1:] if not word.startswith("-")]
    if not targets or not cd.is_literal:
        return None
    target = targets[0]
    if target.startswith(("/", "~")) or target[1:2] == ":":  # the last is a Windows drive
        return target
    return None if cd.folder is None else posixpath.join(cd.folder, target)
