"""The examples in --help, and completion in real shells."""

import re
import shlex
import shutil
import subprocess
import zipfile

import pytest

SLOW = ("train", "predict", "evaluate", "audit")
# Prints what the shell would offer for the command line in $1.
DRIVERS = {
    "bash": """
        source <(malrefine completion bash)
        read -ra COMP_WORDS <<<"${1//=/ = }"
        [[ $1 == *' ' ]] && COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p malrefine | grep -o '_malrefine') malrefine
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "fish": "malrefine completion fish | source; complete --do-complete $argv[2]",
    "zsh": """
        compdef() { completer=$1 }
        _describe() { print -l -- ${${(P)2}%%:*} }
        _files() { }
        source <(malrefine completion zsh)
        words=("${(@s: :)1}") CURRENT=$#words
        $completer
    """,
}


def listed_under(heading, text):
    block = text.partition(f"\n{heading}:\n")[2].partition("\n\n")[0]
    return [line.strip() for line in block.splitlines() if re.match(r"  \w", line)]


@pytest.fixture(scope="module")
def helps(program):
    """The help of every command, by its words."""
    found, waiting = {}, [()]
    for words in waiting:
        text = found[words] = subprocess.check_output([program, *words, "--help"], text=True)
        waiting += [(*words, line.split()[0]) for line in listed_under("SUBCOMMANDS", text)]
    return found


def test_every_command_has_examples(helps):
    assert ("train", "refiner") in helps
    for words, text in helps.items():
        examples = listed_under("EXAMPLES", text)
        assert len(examples) >= 2, words
        assert all(line.startswith(" ".join(("malrefine", *words))) for line in examples)


def test_the_examples_work(helps, run, example, tmp_path):
    """Those that learn, and the one that needs their results, are given no data."""
    (tmp_path / "samples").mkdir()
    for name in ("sample.exe", "samples/a.exe"):
        (tmp_path / name).write_bytes(example)
    with zipfile.ZipFile(tmp_path / "samples.zip", "w") as archive:
        archive.writestr("a.exe", example)
        archive.writestr("b.exe", example)
    commands = [text for words, text in helps.items() if len(words) == 1]
    for line in (line for text in commands for line in listed_under("EXAMPLES", text)):
        command, _, redirection = line.partition(" > ")
        words = shlex.split(command)[1:]
        done = run(*words, status=int(words[0] in SLOW or "results/" in words))
        if redirection:
            assert done.stdout, line
            (tmp_path / redirection).write_bytes(done.stdout)
    assert (tmp_path / "originals/b.exe").read_bytes() == example


def test_completion_offers_the_options_of_the_help(helps, run):
    for words, text in helps.items():
        lines = run("--complete", *words, "--").stdout.decode().splitlines()
        in_help = re.findall(r"^  (?:-\w,|   ) {5}(--[\w-]+)", text, re.M)
        assert {line.split("\t")[0] for line in lines} == set(in_help), words


@pytest.mark.parametrize("shell", DRIVERS)
def test_completion_in_a_shell(shell, program, tmp_path):
    if not (path := shutil.which(shell)):
        pytest.skip(f"{shell} is not on PATH")
    value = "" if shell == "bash" else "--color="  # bash replaces only what follows the sign
    cases = {
        "malrefine re": ["refine", "report", "restore"],
        "malrefine scan --js": ["--json"],
        "malrefine scan --json --color ": ["always", "auto", "never"],
        "malrefine scan --color=n": [value + "never"],
        "malrefine completion ": ["bash", "fish", "zsh"],
        "malrefine features --dialect w": ["whole"],
        "malrefine train ": ["detector", "refiner"],
        "malrefine train detector data --arch m": ["malconv", "malign"],
        "malrefine evaluate --detectors cnn,t": ["cnn,tcn"],
        "malrefine clean a.exe -o ": [],
    }
    work = tmp_path / "work"
    work.mkdir()
    environment = {"PATH": f"{program.parent}:/usr/bin:/bin", "HOME": str(tmp_path)}
    for line, want in cases.items():
        command = [path, "-c", DRIVERS[shell], shell, line]
        offered = subprocess.check_output(command, env=environment, cwd=work, text=True)
        assert sorted(re.findall(r"^\S+", offered, re.M)) == want, line
