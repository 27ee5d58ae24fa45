import subprocess

import pytest

from crumbs_core.parsing.shell import parse_script
from crumbs_ingest.importers.formats.transcripts.patches import shell_edits


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("A=1 pytest -k 'a or b' 2>&1 tests | tail", [["pytest", "-k", "a or b", "tests"], ["tail"]]),
        ("# don't run pytest\nls a\\ b \"c \\\"d\"'e'", [["ls", "a b", 'c "de']]),
        ("for f in *.py; do cat $f; done", [["cat", "$f"]]),
        ('git commit -m "$(date)"', [["date"], ["git", "commit", "-m", "$(date)"]]),
        ("python - <<'PY' 2>&1 | tail\npytest\nPY\nls", [["python", "-"], ["tail"], ["ls"]]),
        ("cat <<E\nE\nls", [["cat"], ["ls"]]),
        ("cat <<E" + "\n" * 19_000 + "E\nls", [["cat"], ["ls"]]),
        ("cat <<E\nnever closed", [["cat"]]),
        ("echo $((1 << 3))\nls", [["echo", "$((1 << 3))"], ["ls"]]),
        ("ls; cat 'never closed", [["ls"], ["cat"]]),
        ("echo größe {\U00031860 \ud800; ls", [["echo", "größe", "{\U00031860", "\ud800"], ["ls"]]),
    ],
    ids=lambda given: ascii(given)[:30],
)
def test_a_script_is_split_into_commands_and_words(script, commands):
    assert [command.words for command in parse_script(script)] == commands


@pytest.mark.parametrize("unit", ["(", "$(", "a|", "a&&", "<<E ", "\0"])
def test_only_the_start_of_a_script_with_very_many_symbols_is_read(unit):
    assert all("last" not in command.words for command in parse_script(f"{unit * 100_000}; last"))


def test_only_standard_output_counts_as_output():
    commands = parse_script("a && b > x; c 2> y; d >/dev/null; e &>> z; { f; } > w")
    assert [command.output for command in commands] == [None, "x", None, None, "z", None, "w"]


def test_cd_is_followed_until_its_subshell_ends_or_its_target_is_unknown():
    commands = parse_script("ls; cd a; (cd b; ls); ls; cd $X; ls; cd /c; ls")
    assert [command.folder for command in commands if command.words == ["ls"]] == ["", "a/b", "a", None, "/c"]


@pytest.mark.parametrize(
    "script",
    [
        "cat > a <<'EOF'\n\n  indented $HOME\nEOFError\n  EOF\nEOF",
        "cat <<EOF > 'a $b'; ls\ngröße\nEOF",
        "cd app && cat <<-\\END | tee a >/dev/null\n\ttabs\n\tEND",
        "(cd app && tee a <<E\none\nE\n)\ncat > b <<E\ntwo\nE",
        'cat > a <<A && cat > b <<"THE END"\none\nA\ntwo\nTHE END',
    ],
)
def test_here_documents_give_the_files_that_bash_writes(script, tmp_path):
    (tmp_path / "app").mkdir()
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True, capture_output=True)
    written = {str(path): path.read_text("utf-8") for path in tmp_path.rglob("*") if path.is_file()}
    assert {edit.path: edit.after for edit in shell_edits(script, str(tmp_path))} == written


@pytest.mark.parametrize("script", ["cat > $FILE <<E\nx\nE", "cat > a <<E\n$HOME\nE", "sort > a <<E\nx\nE"])
def test_a_file_whose_name_or_text_is_computed_gives_no_edit(script):
    assert shell_edits(script, "/srv") == []
