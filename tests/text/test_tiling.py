import pytest

from rejoinder.text.tiling import Tiling

FIRST, SECOND = "Returns are free within 30 days.", "Book a pickup on the orders page."
BOTH, CHINESE = f"{FIRST} {SECOND}", "您的包裹已经从我们的仓库发出，预计三天内送达。"


@pytest.mark.parametrize(
    ("inserted", "reply", "survived"),
    [
        (BOTH, BOTH, BOTH),
        (BOTH, f"Hello!\n\n{FIRST}\n\n{SECOND}  Bye", BOTH),
        (BOTH, f"{SECOND}{FIRST}", FIRST + SECOND),
        (BOTH, FIRST, FIRST),
        (BOTH, BOTH.replace("30", "sixty"), BOTH.replace("30", "")),
        (BOTH, "We take nothing back, as it says on the page.", ""),
        (FIRST, FIRST * 3, FIRST),
        (FIRST * 3, FIRST, FIRST),
        ("Thanks!", "Thanks! Bye.", "Thanks!"),
        ("Hi [name], it is [order number].", "Hi Zelda, it is A-1234.", "Hi , it is ."),
        ("Hi [name], bye.", "Hi there", ""),
        ("See [the guide](https://example.com)",) * 3,
        (CHINESE, f"你好！{CHINESE[:-4]}到。", CHINESE[:-4]),
        ("", FIRST, ""),
        ("a" * 50_000 + "b", "a" * 60_000, "a" * 50_000),
    ],
    ids=lambda text: text[:12],
)
def test_only_what_survives_of_an_insertion_is_counted(inserted, reply, survived):
    assert Tiling(reply).claim(inserted) == len(survived)


def test_a_character_is_claimed_once():
    reply = Tiling(BOTH)
    assert [*map(reply.claim, [FIRST, BOTH, BOTH])] == [len(FIRST), len(SECOND) + 1, 0]
