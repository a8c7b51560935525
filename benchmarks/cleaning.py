"""Score cleaning on public test e-mails, and time it.

    python benchmarks/cleaning.py DATA

DATA holds emails/discourse (the test folder of discourse/email_reply_trimmer) and
emails/talon (the fixtures of mailgun/talon).

A case is exact if it matches the expected text, whatever its whitespace.
"""

import argparse
import email
import email.policy
import timeit
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from rejoinder.text.cleaning import clean
from rejoinder.text.html import html_to_text

Case = tuple[str, str, str]  # name, input, expected text

FRAGMENTS = {
    "whole lines": "On Mon, 2 Mar 2026 at 09:00, Ana <ana@example.com> wrote:\n",
    "unfinished lines": "On Mon, 2 Mar 2026 at 09:00, Ana\n",
    "one long line": "On Mon, 2 Mar 2026, Ana wrote: ",
    "between answers": "On Mon, 2 Mar 2026, Ana wrote:\n> Why?\nBecause.\n",
}


def discourse(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "emails").iterdir()):
        yield path.stem, read(path), read(folder / "trimmed" / path.name)


def talon_plain(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "standard_replies").glob("*.eml")):
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        body = message.get_body(("plain",))
        expected = path.with_name(f"{path.stem}_reply_text")
        if body is not None:
            yield path.stem, body.get_content(), read(expected) if expected.exists() else "Hello"


def talon_html(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "html_replies").iterdir()):
        yield path.stem, html_to_text(read(path)), "Hi. I am fine.\nThanks,\nAlex"


def talon_signatures(folder: Path) -> Iterator[Case]:
    for path in sorted((folder / "signature/emails/stripped").glob("*_body")):
        name = path.name.removesuffix("_body")
        body = read(path).replace("#sig#", "")
        signature = read(path.with_name(f"{name}_signature")).replace("#sig#", "")
        yield name, body, body.rstrip().removesuffix(signature.strip())


def read(path: Path) -> str:
    return path.read_bytes().decode(errors="replace")


def squeeze(text: str) -> str:
    return "".join(text.split())


def score(title: str, cases: Iterable[Case]) -> None:
    results = [(name, squeeze(clean(text)), expected) for name, text, expected in cases]
    wrong = [name for name, got, expected in results if got != squeeze(expected)]
    lossy = [
        name
        for name, got, expected in results
        if any(squeeze(line) not in got for line in expected.splitlines())
    ]
    print(f"{title}: {len(results) - len(wrong)} of {len(results)} exact, {len(lossy)} lose a line")
    for label, names in (("not exact", wrong), ("lose a line", lossy)):
        if names:
            print(f"  {label}: {', '.join(names)}")


def seconds(text: str, calls: int = 1) -> float:
    return min(timeit.repeat(partial(clean, text), number=calls, repeat=3)) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description="Score and time cleaning.")
    parser.add_argument("data", type=Path)
    emails = parser.parse_args().data / "emails"
    score("Discourse", discourse(emails / "discourse"))
    score("talon, plain", talon_plain(emails / "talon"))
    score("talon, HTML", talon_html(emails / "talon"))
    score("talon, signatures", talon_signatures(emails / "talon"))
    for text in ("Hello, where is my parcel? I ordered it last week.", "Où est mon colis ?"):
        print(f"{text!r}: {seconds(text, 10_000) * 1e6:.2f} µs")
    for name, fragment in FRAGMENTS.items():
        small, large = (seconds(fragment * (size // len(fragment))) for size in (10**5, 10**6))
        print(f"Fragments, {name}: 100 kB {small * 1e3:.1f} ms, 1 MB {large * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
