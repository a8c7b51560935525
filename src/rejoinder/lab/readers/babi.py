"""Stories with questions, in the form of the bAbI tasks (Weston et al. 2015).

Each story numbers its lines from 1. A question is followed by a tab and its answer, and perhaps by
another tab and the numbers of the lines that support it, which no model here is shown.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from rejoinder.core.errors import InputError
from rejoinder.formats.files import parsed_lines

MAX_STATEMENTS = 1000  # in one story

_NUMBERED = re.compile(r"\s*([0-9]{1,9})\s+(\S.*)", re.DOTALL)
_SUPPORT = re.compile(r"[0-9\s]*")
_QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}", "\N{ARABIC QUESTION MARK}")
# As when an editor has turned a question's tabs into spaces. No statement ends like that.
_ANSWERED = re.compile(rf"[{''.join(_QUESTION_MARKS)}]\s++[\w,]++[0-9\s]*+\Z")


class Question(NamedTuple):
    story: tuple[str, ...]  # The statements before it, oldest first.
    question: str
    answer: str


def task_files(data: Path, split: Literal["train", "test"]) -> dict[str, Path]:
    """Return each task's file by the task's name, in the order of their numbers."""
    if not data.is_dir():
        return {_task_name(data): data}
    files = [*data.glob(f"[!.]*_{split}.*"), *data.glob(f"{split}.*")]
    found = {_task_name(path): path for path in sorted(files, key=_by_number) if path.is_file()}
    if not found:
        raise InputError(f"{data} has no file called *_{split}.txt. Name the file itself.")
    return found


def read_questions(path: Path) -> list[Question]:
    story = _Story(needs_answers=True)
    if not (questions := [found for found in parsed_lines(path, story.numbered) if found]):
        raise InputError(f"{path} has no questions. Write each as: 3 Where is Mary?<tab>kitchen")
    return questions


def questions_asked(lines: Iterable[str]) -> list[Question]:
    """Read stories whose answers may be missing: numbered, or plain with blank lines between."""
    story, read, questions = _Story(needs_answers=False), None, []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                read = read or (story.numbered if line.split()[0] == "1" else story.plain)
                questions += [found] if (found := read(line)) else []
            elif read == story.plain:
                story.begin()
        except InputError as error:
            raise InputError(f"Line {number}: {error}") from None
    if not questions:
        raise InputError(
            "There is no question. Give one statement a line, and then a line that ends in '?'."
        )
    return questions


class _Story:
    """A parser that is fed one line at a time, and returns a Question for each that is one."""

    def __init__(self, needs_answers: bool) -> None:
        self._needs_answers = needs_answers
        self._statements: list[str] = []
        self._number = 0

    def begin(self) -> None:
        self._statements.clear()

    def numbered(self, line: str) -> Question | None:
        if not (match := _NUMBERED.fullmatch(line)):
            raise InputError("Expected a number and a sentence, as in: 1 Mary went to the kitchen.")
        if (number := int(match[1])) == 1:
            self.begin()
        elif number != self._number + 1:
            raise InputError(
                f"The number is {number}, and should be {self._number + 1}. "
                "Number each story's lines from 1."
            )
        self._number = number
        return self.plain(match[2])

    def plain(self, line: str) -> Question | None:
        text, tab, rest = line.strip().partition("\t")
        answer, _, support = (part.strip() for part in rest.partition("\t"))
        if not tab and not text.endswith(_QUESTION_MARKS):
            if _ANSWERED.search(text):
                raise InputError("The answer follows a space. Put a tab after the question.")
            if len(self._statements) == MAX_STATEMENTS:
                raise InputError(f"The story is over {MAX_STATEMENTS:,} statements. Shorten it.")
            self._statements.append(text)
            return None
        if self._needs_answers and not answer:
            raise InputError("The question has no answer. Put a tab and the answer after it.")
        if not _SUPPORT.fullmatch(support):
            raise InputError("Only line numbers may follow the answer. Remove the extra tab.")
        return Question(tuple(self._statements), text.strip(), answer)


def _task_name(path: Path) -> str:
    name = re.sub(r"(^|_)(train|test)$", "", path.stem)
    return name or path.absolute().parent.name


def _by_number(path: Path) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
