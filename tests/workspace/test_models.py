"""The table of models: its rows are true, and nothing else goes by a model's name."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest

import rejoinder
from rejoinder import InputError
from rejoinder.core.decoders import DECODERS
from rejoinder.core.options import OPTIONS, TrainingOptions, options_of
from rejoinder.workspace import models
from rejoinder.workspace.models import LAB_MODELS, RANKERS, WORKSPACE_MODELS, check_options

SOURCE = Path(rejoinder.__file__).parent
KINDS = WORKSPACE_MODELS | LAB_MODELS
ROWS = [
    pytest.param(kind, id=name, marks=[pytest.mark.torch] if kind.extra else [])
    for name, kind in KINDS.items()
]


def code_of(kind):
    """Return each "module:name" in a row."""
    named = [value for value in vars(kind).values() if str(value).startswith("rejoinder.")]
    return [path if ":" in path else f"{path}:" for path in named]


@pytest.mark.parametrize("kind", ROWS)
def test_a_row_names_code_and_options_that_exist(kind):
    assert all(map(kind.load, code_of(kind)))
    assert bool(kind.ranker_class) == bool(kind.learner_class)
    assert {*kind.options} <= OPTIONS.keys()
    assert not (kind.is_quick and kind.extra)


def names_tested_in(path):
    """Return the models' names that are compared, looked up, or gathered in a collection."""
    source = re.sub(r"Literal\[.*?]", "str", path.read_text(encoding="utf-8"))  # A type is no test.
    if not any(f'"{name}"' in source for name in KINDS):
        return set()
    tests = ast.Compare | ast.MatchValue | ast.Subscript | ast.Set | ast.List | ast.Tuple
    nodes = [*ast.walk(ast.parse(source))]
    parts = [part for n in nodes if isinstance(n, tests) for part in ast.iter_child_nodes(n)]
    parts += [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    return KINDS.keys() & {part.value for part in parts if isinstance(part, ast.Constant)}


def test_no_code_but_the_table_and_a_models_own_goes_by_its_name():
    found = set()
    for path in {*SOURCE.rglob("*.py")} - {Path(models.__file__)}:
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        for name in names_tested_in(path):
            if not any(code.startswith(f"{module}:") for code in code_of(KINDS[name])):
                found.add((module, name))
    for path in SOURCE.rglob("*.js"):
        quoted = re.findall(r"""["'`]([\w-]+)["'`]""", path.read_text(encoding="utf-8"))
        found |= {(path.name, name) for name in KINDS.keys() & {*quoted}}
    assert not found


def test_no_code_compares_a_decoders_name():
    names = "|".join(DECODERS)
    compared = re.compile(rf"""decoder [!=]= "({names})"|name [!=]= "({names})"|del \w+\["pool"]""")
    assert not [p.name for p in SOURCE.rglob("*.py") if compared.search(p.read_text("utf-8"))]


def test_an_option_is_refused_unless_one_of_the_models_takes_it():
    options = TrainingOptions(negatives=3, minutes=1)
    check_options(options, [RANKERS["bm25"], RANKERS["dual-encoder"]])
    assert RANKERS["bm25"].own(options) == replace(options, negatives=None)
    with pytest.raises(InputError, match="--negatives is for dual-encoder"):
        check_options(options, [RANKERS["bm25"]])


def test_evaluate_takes_every_option_of_a_rankers_training_but_force():
    generators_only = {option for kind in KINDS.values() for option in kind.options}
    generators_only -= {option for kind in RANKERS.values() for option in kind.options}
    expected = {option.name for option in options_of("train")} - generators_only - {"force"}
    assert {option.name for option in options_of("evaluate")} == expected


def test_a_keyword_argument_that_a_command_lacks_is_refused(empty):
    calls = (empty.train, "approved"), (empty.evaluate, "force"), (empty.compare, "minute")
    for call, option in calls:
        with pytest.raises(TypeError, match=f"no option '{option}'. Use: seed, minutes, "):
            call(**{option: True})


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        ("train", "minutes seed min_customers match negatives base force"),
        ("train", "decoders prior scheduled_sampling device settings"),
        ("evaluate", "minutes seed min_customers match base"),
        ("compare", "minutes seed cases base"),
    ],
)
def test_the_first_releases_keyword_arguments_are_still_taken(empty, command, keywords):
    given = dict.fromkeys(keywords.split()) | ({"cases": 1} if command == "compare" else {})
    with pytest.raises(InputError, match="There is no workspace"):
        getattr(empty, command)(**given)
