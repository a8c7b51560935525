"""The search and its logits processors, against exhaustive search and Hugging Face's."""

import math
from collections import Counter

import pytest
import torch
from support.tiny_generators import (
    END,
    Letters,
    Scripted,
    asked,
    by_chance,
    every_text,
    write_language_model,
)

from rejoinder.examples.turns import NO_CONTEXT
from rejoinder.neural.decoding.processors import AntiLm, Confined, LengthBonus, Sampling, trie_of
from rejoinder.neural.decoding.search import search
from rejoinder.neural.models.pretrained_lm import PretrainedLm

CONTEXTS = [asked(text) for text in ("one", "two", "three", "four", "five", "six")]
LETTERS = Letters()


def texts(found):
    return [LETTERS.decode(hypothesis.tokens) for hypothesis in found]


def exhaustive(model, context, limit, length=0, anti_lm=0, horizon=0):
    """Return every text with its score and log-probability. At the limit, a text has no end."""
    scored = []
    for text in every_text(limit):
        log_prob = sum(model.terms(context, text)[:limit])
        anywhere = sum(model.terms(NO_CONTEXT, text)[: min(horizon, len(text))])
        scored.append((text, log_prob - anti_lm * anywhere + length * len(text), log_prob))
    return sorted(scored, key=lambda entry: -entry[1])


def plain_search(model, context, width, limit, length, rate):
    """Beam search with the sibling penalty, one hypothesis at a time and never stopping early."""
    beam, found = [("", 0)], []
    for position in range(limit):
        children = []
        for text, score in beam:
            terms = zip(["", *"abc"], map(math.log, model.law(context, text)), strict=False)
            own = [
                (score + term + length * len(more), more) for more, term in terms if text or more
            ]
            for rank, (total, more) in enumerate(sorted(own, reverse=True)[: width + 1]):
                is_over = not more or position + 1 == limit
                children.append((total - rate * rank, total, text + more, is_over))
        children.sort(reverse=True)
        found += [(total, text) for _, total, text, is_over in children[:width] if is_over]
        beam = [(text, total) for _, total, text, is_over in children if not is_over][:width]
    return [text for _, text in sorted(found, reverse=True)[:width]]


@pytest.mark.parametrize("length", [0, -0.7, 1.6])
@pytest.mark.parametrize(("anti_lm", "horizon"), [(0, 0), (0.8, 2), (-0.5, 3), (1, 10**400)])
def test_a_wide_beam_equals_exhaustive_search(length, anti_lm, horizon):
    model = Scripted()
    processors = [LengthBonus(length, END), AntiLm(model, 2, anti_lm, horizon)]
    for context, found in zip(
        CONTEXTS, search(model, CONTEXTS[:2], 120, 4, processors), strict=False
    ):
        expected, scores, log_probs = zip(
            *exhaustive(model, context, 4, length, anti_lm, horizon), strict=True
        )
        assert texts(found) == [*expected]
        assert [h.score for h in found] == pytest.approx(scores, abs=1e-4)
        assert [h.log_prob for h in found] == pytest.approx(log_probs, abs=1e-4)
        assert [h.is_whole for h in found] == [len(text) < 4 for text in expected]


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("length", [0, -0.5, 1.2])
@pytest.mark.parametrize("rate", [0, 0.6])
def test_a_narrow_beam_loses_nothing_by_batching_or_stopping_early(width, length, rate):
    model = Scripted()
    found = search(model, CONTEXTS, width, 9, [LengthBonus(length, END)], sibling_penalty=rate)
    expected = [plain_search(model, context, width, 9, length, rate) for context in CONTEXTS]
    assert [*map(texts, found)] == expected


def test_the_search_waits_for_what_the_anti_lm_may_yet_add():
    def law(context, written):
        if context == NO_CONTEXT:
            return (
                [0.25, 0.5, 0.25 - 1e-9, 1e-9, 0]
                if written == "aa"
                else [0.01, 0.97, 0.01, 0.01, 0]
            )
        return {"": [0, 1, 0, 0, 0], "a": [0.9, 0.1, 0, 0, 0], "aa": [0, 0, 0, 1, 0]}.get(
            written, [1, 0, 0, 0, 0]
        )

    model = Scripted(law)
    assert texts(search(model, CONTEXTS[:1], 1, 9, [AntiLm(model, 1, 0.5, 3)])[0]) == ["aac"]
    assert texts(search(model, CONTEXTS[:1], 1, 9, [AntiLm(model, 1, 0.5, 2)])[0]) == ["a"]


def test_the_search_stops_once_nothing_can_win():
    model = Scripted()
    search(model, CONTEXTS, 3, 400)
    assert len(model.rows_stepped) < 15


@pytest.mark.parametrize("rate", [0, 5])
def test_a_beam_of_one_is_greedy(rate):
    found = search(Scripted(), CONTEXTS, 1, 30, sibling_penalty=rate)
    for context, own in zip(CONTEXTS, found, strict=True):
        text = ""
        while token := max(range(not text, 4), key=by_chance(context, text).__getitem__):
            text += LETTERS.decode([token])
        assert texts(own) == [text]


def never_ending(context, written):
    return [0, *by_chance(context, written)[1:]]


def test_under_a_huge_sibling_penalty_each_parent_keeps_only_its_best_child():
    model = Scripted(never_ending)
    for context, own in zip(
        CONTEXTS, search(model, CONTEXTS, 3, 5, sibling_penalty=1e6), strict=True
    ):
        expected = [*"abc"]
        for _ in range(4):
            expected = [
                t + max("abc", key=lambda c: model.law(context, t)[" abc".index(c)])
                for t in expected
            ]
        assert sorted(texts(own)) == expected
        assert [h.score for h in own] == [h.log_prob for h in own]


def test_each_context_may_have_its_own_sibling_penalty():
    rates, model = [0, 3] * 3, Scripted(never_ending)
    each = {rate: search(model, CONTEXTS, 3, 5, sibling_penalty=rate) for rate in (0, 3)}
    assert each[0] != each[3]
    mixed = search(model, CONTEXTS, 3, 5, sibling_penalty=rates)
    assert mixed == [each[rate][i] for i, rate in enumerate(rates)]


def test_a_model_that_never_ends_is_cut_at_the_limit():
    for own in search(Scripted(never_ending), CONTEXTS, 4, 6):
        assert len({*texts(own)}) == 4
        assert all(len(h.tokens) == 6 and not h.is_whole and h.score > -math.inf for h in own)


def test_a_model_that_always_ends_writes_the_least_that_it_must():
    hasty, mute = (
        Scripted(lambda *_: [1, 3e-9, 2e-9, 1e-9, 0]),
        Scripted(lambda *_: [1, 0, 0, 0, 0]),
    )
    assert texts(search(hasty, CONTEXTS, 4, 50)[0]) == ["a", "b", "c", "aa"]
    assert texts(search(hasty, CONTEXTS, 1, 50, min_tokens=3)[0]) == ["aaa"]
    assert texts(search(mute, CONTEXTS, 4, 50, min_tokens=0)[0]) == [""]
    assert search(mute, CONTEXTS[:1], 4, 50) == [[]]
    assert search(mute, [], 4, 50) == []


def test_each_context_goes_on_from_its_own_prefix():
    model, prefixes = Scripted(), ["cab", "", "b"]
    found = search(model, CONTEXTS[:3], 50, 2, prefixes=[*map(LETTERS.encode, prefixes)])
    for context, prefix, own in zip(CONTEXTS, prefixes, found, strict=False):
        every = exhaustive(model, context, len(prefix) + 2)
        assert texts(own) == [text for text, *_ in every if text.startswith(prefix)]


def test_a_prefix_costs_one_row_however_wide_the_beam():
    model = Scripted()
    search(model, CONTEXTS[:1], 200, 3, prefixes=[LETTERS.encode("abc" * 10)])
    assert model.rows_stepped == [1] * 30 + [3, 9]


@pytest.mark.parametrize("width", [1, 2, 100])
def test_a_trie_gives_only_its_own_replies_and_an_unbounded_beam_scores_them_all(width):
    model, pool = Scripted(), ["a", "ab", "abca", "abcb", "cc", "bacab", "bb"]
    trie = trie_of([*LETTERS.encode(reply), END] for reply in pool)
    found = search(model, CONTEXTS, width, 6, [Confined([trie] * len(CONTEXTS))])
    for context, own in zip(CONTEXTS, found, strict=True):
        assert len({*texts(own)} & {*pool}) == len(own) == min(width, len(pool))
        if width > len(pool):
            assert texts(own) == sorted(pool, key=lambda reply: -sum(model.terms(context, reply)))


@pytest.mark.parametrize(
    ("temperature", "nucleus", "weights"),
    [(1, 1, [2, 5, 3]), (0.5, 1, [4, 25, 9]), (1, 0.7, [0, 5, 3]), (1, 0.01, [0, 1, 0])],
)
def test_sampling_draws_by_the_tempered_chances_within_the_nucleus(temperature, nucleus, weights):
    model, draws = Scripted(lambda *_: [0.3, 0.1, 0.25, 0.15, 0.2]), 2000
    sampling = Sampling([[seed] for seed in range(draws)], temperature, nucleus)
    counts = Counter(texts(own)[0] for own in search(model, [()] * draws, 1, 1, [sampling]))
    shares = [counts[letter] / draws for letter in "abc"]
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], abs=0.03)
    assert [share > 0 for share in shares] == [weight > 0 for weight in weights]


def test_sampled_texts_are_as_common_as_the_model_says():
    model, draws = Scripted(lambda x, y: [*by_chance(x, y)[:4], 0]), 3000
    sampling = Sampling([[seed] for seed in range(draws)], 1, 1)
    found = search(model, CONTEXTS[:1] * draws, 1, 3, [sampling], min_tokens=0)
    counts = Counter(texts(own)[0] for own in found)
    for text in ["", *every_text(2)]:
        totals = [sum(model.law(CONTEXTS[0], text[:i])) for i in range(len(text) + 1)]
        chance = math.exp(sum(model.terms(CONTEXTS[0], text))) / math.prod(totals)
        assert counts[text] / draws == pytest.approx(chance, abs=4 * math.sqrt(chance / draws))


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    """Its end is made likelier, so that some hypotheses end and some reach the limit."""
    net = PretrainedLm.fresh(
        None, PretrainedLm.defaults, write_language_model(tmp_path_factory.mktemp("lm"))
    )
    end = net.model.lm_head.weight[net.tokenizer.end]
    net.model.transformer.ln_f.bias += 3 * end / end.square().sum()
    return net


@pytest.mark.parametrize("width", [1, 4, 10])
def test_the_search_returns_what_hugging_faces_does(gpt2, width):
    end, limit, are_whole = gpt2.tokenizer.end, 5, set()
    for context, own in zip(CONTEXTS, search(gpt2, CONTEXTS, width, limit), strict=True):
        prompt = torch.tensor([[*gpt2.stream(gpt2.newest(context)), gpt2.cue]])
        theirs = gpt2.model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=limit,
            min_new_tokens=1,
            suppress_tokens=[*gpt2.tokenizer.unwritable],
            eos_token_id=end,
            pad_token_id=end,
            output_scores=True,
            return_dict_in_generate=True,
            **(
                {"num_beams": width, "num_return_sequences": width, "length_penalty": 0.0}
                if width > 1
                else {}
            ),
        )
        rows = theirs.sequences[:, prompt.shape[1] :].tolist()
        assert [h.tokens for h in own] == [tuple(t for t in row if t != end) for row in rows]
        if width > 1:
            assert [h.score for h in own] == pytest.approx(
                theirs.sequences_scores.tolist(), abs=1e-3
            )
        are_whole |= {h.is_whole for h in own}
    assert are_whole == {True, False}
