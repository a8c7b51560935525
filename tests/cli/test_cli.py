import json
import os
import re
import subprocess
import sys
from dataclasses import asdict

import pytest
from support.helpers import chat, invoke, numbered, run, write
from typer.main import get_command

from rejoinder.cli import app
from rejoinder.core.options import OPTIONS, TrainingOptions, options_of
from rejoinder.store.models import ModelStore
from rejoinder.workspace.models import RANKERS

QUESTION = "My parcel has not arrived"


def test_suggest_gives_the_same_answer_as_python(shop):
    expected = [asdict(suggestion) for suggestion in shop.suggest(QUESTION)]
    assert len(expected) == 3
    assert json.loads(invoke("-w", shop.path, "suggest", QUESTION).stdout) == {
        "suggestions": expected
    }


@pytest.mark.slow
def test_a_batch_is_answered_in_order(shop, tmp_path):
    path = write(tmp_path / "b.jsonl", [chat("zzz qqq"), chat(QUESTION, candidates=["a", "b"])])
    lines = run(shop, "suggest", "--batch", path).stdout.splitlines()
    assert [len(json.loads(line)["suggestions"]) for line in lines] == [0, 3]
    ranked = run(shop, "rank", "--batch", "-", input=path.read_text().splitlines()[1])
    assert json.loads(ranked.stdout) == {"scores": shop.rank(QUESTION, ["a", "b"])}


@pytest.mark.slow
def test_a_broken_line_in_a_batch_is_named(shop):
    done = run(shop, "suggest", "--batch", "-", input=json.dumps(chat("Hi")) + "\n{oops\n")
    assert (done.returncode, done.stdout) == (2, "")
    assert "line 2" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["suggest", "Hi"], "rejoinder import"),
        (["train"], "rejoinder import"),
        (["export"], "rejoinder import"),
        (["import", "absent.jsonl"], "Check the path"),
        (["train", "--model", "magic"], ", ".join(RANKERS)),
        (["train", "--minutes", "0"], "above 0"),
        (["train", "--seed", "-1"], "from 0 to 4294967295"),
        (["train", "--device", "cpu"], "pretrained-lm. Leave it out, or use --model memn2n."),
        (["train", "--model", "hred", "--encoder", "none"], "--encoder is for past answers"),
        (["evaluate", "--set", "width=8"], "--set is for memn2n. Leave"),
        (["compare", "--ratings", "a.csv", "--minutes", "1"], "Leave out --minutes"),
        (["lab", "train", "dnc", "copy", "--out", "new", "--base", "a"], "or train pointer"),
        (["suggest"], "--batch"),
        (["suggest", "Where", "is", "it?"], "in quotes"),
        (["forget", "--customer", "Ana", "Ruiz"], "in quotes"),
        (["templates", "add", "Thank", "you"], "in quotes"),
    ],
)
def test_a_mistake_gets_one_line_with_a_remedy(empty, arguments, remedy):
    done = invoke("-w", empty.path, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert remedy in done.stderr


def commands(command, *path):
    yield path, command
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, *path, name)


@pytest.mark.slow
def test_help_explains_every_option_without_python_types():
    for path, command in commands(get_command(app)):
        assert all(param.help for param in command.params), path
        done = invoke(*path, "--help")
        assert done.returncode == 0 and not re.search(r"--[\w-]+ +<", done.stdout), path


@pytest.mark.parametrize("command", ["suggest", "evaluate", "feedback", "watch", "templates mine"])
def test_help_offers_no_generator_where_it_is_refused(command):
    shown = invoke(*command.split(), "--help").stdout
    assert "bm25" in shown and "lstm-lm" not in shown


@pytest.mark.parametrize("command", ["train", "evaluate", "compare", "lab train"])
def test_a_command_has_a_flag_for_each_of_its_training_options(command):
    found = dict(commands(get_command(app)))[tuple(command.split())]
    flags = {flag for param in found.params for flag in param.opts}
    declared = {option.flag for option in OPTIONS.values()}
    assert flags & declared == {option.flag for option in options_of(command)}


def test_flags_reach_the_saved_model_as_keyword_arguments_do(empty):
    empty.conversations.add(*numbered([chat("Where is it?", "It is on its way.")] * 5))
    flags = "--model", "bm25", "--match", "response", "--seed", "7", "--min-customers", "4"
    assert invoke("-w", empty.path, "train", *flags, "--force").returncode == 0
    empty.train("bm25", match="response", seed=7, force=True)
    store = ModelStore(empty.path / "models" / "bm25")
    first, second = (store.load(version).config["options"] for version in store.versions())
    assert first == second == TrainingOptions(seed=7, min_customers=4, match="response").saved()


def test_no_model_yet(empty, tmp_path):
    imported = invoke(
        "-w", empty.path, "import", write(tmp_path / "a.jsonl", [chat("Hi")]), "--json"
    )
    assert json.loads(imported.stdout)["added"] == 1
    assert "rejoinder train" in invoke("-w", empty.path, "suggest", "Hi").stderr


def test_an_empty_result_is_explained(empty, tmp_path):
    empty.import_files(write(tmp_path / "a.jsonl", [chat("Hi", customer="Ana Ruiz")]))
    empty.templates.add("Thank you.")
    for arguments, remedy in [
        (["export", "--customer", "Ana"], "whole name"),
        (["templates", "list", "--search", "parcel"], "None matches"),
    ]:
        done = invoke("-w", empty.path, *arguments)
        assert (done.returncode, done.stdout) == (0, "") and remedy in done.stderr
    assert not invoke("-w", empty.path, "export", "--customer", "Ana Ruiz").stderr


def test_a_slot_in_another_spelling_is_pointed_out(empty):
    def notices(*arguments):
        return invoke("-w", empty.path, "templates", *arguments).stderr

    assert not notices("add", "Hi [first name], see [the guide] or {this}.")
    assert "write [first name]" in notices("add", "Thanks, {{contact.first_name}}.")
    id = empty.templates.list()[0].id
    assert "write [order number]" in notices("edit", id, "It is [Order Number].")


@pytest.mark.parametrize(("name", "remedy"), [("t.xlsx", ".csv"), ("no/t.csv", "another file")])
def test_templates_are_not_exported_to_a_file_that_would_be_useless(empty, tmp_path, name, remedy):
    empty.templates.add("Thank you.")
    done = invoke("-w", empty.path, "templates", "export", "-o", tmp_path / name)
    assert done.returncode == 2 and remedy in done.stderr
    assert not (tmp_path / name).exists()


@pytest.mark.slow
def test_export_is_one_line_a_conversation_in_any_locale(empty, tmp_path):
    records = [chat("你好", id="a\u2028\x85\n")]
    empty.import_files(write(tmp_path / "a.jsonl", records))
    done = run(empty, "export", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert [*map(json.loads, done.stdout.splitlines())] == records


@pytest.mark.slow
def test_suggesting_loads_nothing_heavy(shop):
    script = (
        f"import sys, rejoinder.cli; rejoinder.Workspace().suggest({QUESTION!r})[0];"
        "print({'torch', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    environment = os.environ | {"REJOINDER_WORKSPACE": str(shop.path)}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"set()"
    )
