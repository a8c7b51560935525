"""Each decoder's formula, its neutral setting, and how its weights and its policy are learned."""

import math
from dataclasses import replace

import pytest
import torch
from support.tiny_generators import (
    Letters,
    Scripted,
    asked,
    by_chance,
    every_text,
    network,
    subwords,
)

from rejoinder.core.decoders import DECODERS
from rejoinder.core.draft import MAX_TYPED_LENGTH, DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.progress import unwatched
from rejoinder.examples.turns import NO_CONTEXT, Exchange, Turn
from rejoinder.neural.decoding.decoders import (
    Candidate,
    Settings,
    TrainedGenerator,
    contexts_at_once,
    decode,
    is_prepared,
    ordered,
    settings_of,
)
from rejoinder.neural.models.language_model import LstmLm
from rejoinder.neural.models.rate_policy import RATES, PolicyTask, RatePolicy, policy_loss
from rejoinder.neural.models.seq2seq import Seq2Seq
from rejoinder.neural.training.loop import LoopConfig, train
from rejoinder.neural.training.tuning import rewards, tune

CONTEXTS = [asked(text) for text in ("a", "bc", "cab", "cc")]
POOL = ["a", "ab", "abca", "abcb", "cc", "bacab"]


def other_law(context, written):
    return by_chance(context, f"other {written}")


class Rates:
    """A policy that gives a rate by the context's length."""

    def __init__(self, *rates):
        self._rates = rates

    def rates(self, contexts):
        return [self._rates[len(context[-1].text) % len(self._rates)] for context in contexts]


MODEL = TrainedGenerator(Scripted(), 8, POOL, backward=Scripted(other_law), policy=Rates(0))


def drafts(decoder, model=MODEL, contexts=CONTEXTS, typed=None, seed=0, **settings):
    options = DraftOptions(decoder, seed=seed, settings=settings)
    return [*decode(model, contexts, options, typed)]


def texts(lists):
    return [[each.text for each in own] for own in lists]


def log_p(model, context, text):
    return sum(model.terms(context, text))


@pytest.mark.parametrize(
    ("decoder", "neutral"),
    [
        ("diverse", {"rate": 0}),
        ("mmi-antilm", {"anti_lm": 0, "length": 0}),
        ("mmi-antilm", {"horizon": 0, "length": 0}),
        ("mmi-bidi", {"backward": 0, "length": 0}),
        ("mmi-rerank", {"backward": 0, "length": 0, "rate": 0}),
        ("diverse-learned", {"backward": 0, "length": 0}),
    ],
)
def test_a_neutral_setting_gives_plain_beam_search(decoder, neutral):
    assert drafts(decoder, beam=6, **neutral) == drafts("beam", beam=6)
    assert texts(drafts(decoder, beam=6)) != texts(drafts("beam", beam=6))


def test_greedy_search_and_the_coldest_sampling_are_a_beam_of_one():
    assert drafts("greedy") == drafts("beam", beam=1) == drafts("sample", temperature=1e-9)


def test_a_pool_of_every_text_gives_plain_beam_search():
    everything = replace(MODEL, pool=every_text(6))
    assert drafts("pool", everything, beam=4, anti_lm=0) == drafts("beam", beam=4)


@pytest.mark.parametrize("decoder", DECODERS)
def test_a_list_is_ordered_distinct_and_the_same_in_any_batch(decoder):
    lists = drafts(decoder)
    for own in lists:
        assert own == sorted(own, key=lambda each: -each.score)
        assert len({each.text for each in own}) == len(own) > 0
    assert [drafts(decoder, contexts=[context])[0] for context in CONTEXTS] == lists


def test_more_contexts_than_fit_in_a_batch_keep_their_order_and_what_is_typed():
    times, typed = contexts_at_once(MODEL, Settings()) // 3 + 1, ["ab", "", "c"]
    few = drafts("beam", contexts=CONTEXTS[:3], typed=typed)
    assert drafts("beam", contexts=CONTEXTS[:3] * times, typed=typed * times) == few * times


@pytest.mark.parametrize("decoder", DECODERS)
def test_drafts_go_on_from_what_is_typed(decoder):
    typed = ["ab", "", "bac", "c"]
    lists = texts(drafts(decoder, typed=typed))
    assert all(
        own and all(t.startswith(y) for t in own) for own, y in zip(lists, typed, strict=True)
    )
    assert lists[1] == texts(drafts(decoder))[1]


@pytest.mark.parametrize(("decoder", "forward"), [("mmi-bidi", 0.7), ("mmi-rerank", 1)])
def test_reranking_weighs_how_well_a_reply_explains_the_customers_turn(decoder, forward):
    context = (*asked("cc"), *asked("ab"), Turn("agent", "b"))
    (own,) = drafts(decoder, contexts=[context], backward=0.3, length=0.4)
    expected = [
        forward * log_p(MODEL.generator, context, each.text)
        + 0.3 * log_p(MODEL.backward, asked(each.text), "ab")
        + 0.4 * len(each.text)
        for each in own
    ]
    assert [each.score for each in own] == pytest.approx(expected, abs=1e-4)


def test_the_anti_lm_bears_on_the_first_tokens_only():
    (own,) = drafts("mmi-antilm", contexts=CONTEXTS[:1], anti_lm=0.6, horizon=2, length=0.2)
    expected = [
        log_p(MODEL.generator, CONTEXTS[0], each.text)
        - 0.6 * sum(MODEL.generator.terms(NO_CONTEXT, each.text)[:-1][:2])
        + 0.2 * len(each.text)
        for each in own
    ]
    assert [each.score for each in own] == pytest.approx(expected, abs=1e-4)
    assert max(len(each.text) for each in own) > 2


def test_each_context_is_decoded_at_the_rate_that_the_policy_gives_it():
    fixed = {rate: drafts("mmi-rerank", rate=rate) for rate in (0, 1)}
    assert all(one != other for one, other in zip(*fixed.values(), strict=True))
    learned = drafts("diverse-learned", replace(MODEL, policy=Rates(0, 1)))
    assert learned == [fixed[rate][i] for i, rate in enumerate([1, 0, 1, 0])]


def test_pmi_is_zero_where_the_context_changes_nothing():
    deaf = TrainedGenerator(Scripted(lambda _, written: by_chance((), written)), 8)
    assert max(abs(each.score) for each in drafts("pmi", deaf)[0]) < 1e-5


@pytest.mark.parametrize("has_prior", [False, True])
def test_pmi_sums_to_the_kl_divergence_over_all_replies(has_prior):
    def two_letters(law):
        def chances(context, written):
            letters = law(context, written)[1:4]
            return (
                [0, *(p / sum(letters) for p in letters), 0]
                if len(written) < 2
                else [1, 0, 0, 0, 0]
            )

        return Scripted(chances)

    model, prior = two_letters(by_chance), two_letters(other_law) if has_prior else None
    replies = [text for text in every_text(2) if len(text) == 2]
    p = torch.tensor([log_p(model, CONTEXTS[0], reply) for reply in replies])
    q = torch.tensor([log_p(prior or model, NO_CONTEXT, reply) for reply in replies])
    divergence = torch.nn.functional.kl_div(q, p, reduction="sum", log_target=True)
    total = sum(each.score for each in drafts("pmi", TrainedGenerator(model, 8, prior=prior))[0])
    assert total * p.max().exp().item() == pytest.approx(divergence.item(), abs=1e-5)


def test_pmi_keeps_its_order_where_probabilities_underflow():
    own = [Candidate("a", 0, -2000, 1, -2001), Candidate("b", 0, -2001, 1, -2009)]
    drafts = ordered(DECODERS["pmi"], own, Settings())
    assert [(each.text, each.score) for each in drafts] == [("b", 8 * math.exp(-1)), ("a", 1)]


def test_repeats_blanks_and_broken_characters_are_left_out():
    own = [Candidate(text, -i, -i, 1) for i, text in enumerate([" ", "a ", "\ufffd", "b", "a"])]
    assert texts([ordered(DECODERS["beam"], own, Settings())]) == [["a", "b"]]


def test_a_text_that_is_cut_off_stands_only_if_none_is_whole():
    assert {*map(len, texts(drafts("beam", beam=40, most_tokens=3))[0])} == {1, 2}
    assert {*map(len, texts(drafts("beam", most_tokens=1))[0])} == {1}


def test_sampling_is_settled_by_the_seed_and_the_context():
    deaf = TrainedGenerator(Scripted(lambda *_: [0.1, 0.3, 0.3, 0.3, 0]), 30)
    one, other, again = texts(drafts("sample", deaf, [*CONTEXTS[:2], CONTEXTS[0]]))
    assert one == again != other
    assert len(one) > 5
    assert texts(drafts("sample", deaf, CONTEXTS[:1], seed=1)) != [one]


def test_the_pool_gives_its_replies_as_they_are_written_from_any_typed_letter():
    pool = ["Your refund is sent.", "Your parcel: [link]\nThanks, é!", "Try a new password."]
    model = TrainedGenerator(network(Seq2Seq), 2, pool)
    lists = texts(drafts("pool", model, typed=["", "Your", "Your ref", "Nothing"]))
    assert [*map(set, lists)] == [{*pool}, {*pool[:2]}, {pool[0]}, set()]


def test_a_rank_is_how_much_likelier_the_context_makes_a_reply():
    model = MODEL.generator
    expected = [log_p(model, CONTEXTS[0], y) - log_p(model, NO_CONTEXT, y) for y in POOL]
    assert MODEL.rank(CONTEXTS[0], POOL) == pytest.approx(expected, abs=1e-5)


def test_the_users_settings_go_before_the_tuned_and_those_before_the_defaults():
    tuned = replace(MODEL, tuned={"mmi-rerank": {"length": 2, "backward": 3}})
    chosen = settings_of(tuned, "mmi-rerank", {"length": "0.25"}, count=30)
    assert (chosen.length, chosen.backward, chosen.rate, chosen.beam) == (0.25, 3, 0.5, 30)


@pytest.mark.parametrize(
    ("decoder", "how", "message"),
    [
        ("greedy", {"beam": 3}, "greedy has no setting 'beam'"),
        ("beam", {"beam": 10**6}, "less than or equal to 200"),
        ("beam", {"length": "nan"}, "The setting length"),
        ("sample", {"temperature": 0}, "greater than 0"),
        ("beam", {"typed": ["a" * (MAX_TYPED_LENGTH + 1)] * 4}, "shorten it"),
        ("pool", {"model": TrainedGenerator(Scripted(), 8)}, "The pool is empty"),
    ],
)
def test_what_cannot_be_decoded_is_refused(decoder, how, message):
    with pytest.raises(InputError, match=message):
        drafts(decoder, **how)


def test_a_decoder_is_prepared_once_it_has_all_its_parts():
    assert is_prepared(replace(MODEL, policy=None), "mmi-rerank")
    assert not is_prepared(replace(MODEL, policy=None), "diverse-learned")


def test_a_generator_is_saved_with_all_its_parts():
    policy = RatePolicy(subwords())
    policy.choice.bias.data[7] = 1
    parts = network(Seq2Seq, layers=2), network(LstmLm), policy, {"mmi-bidi": {"length": 9}}
    model = TrainedGenerator(network(Seq2Seq), 3, POOL, *parts)
    loaded = TrainedGenerator.load(model.save(), Seq2Seq)
    assert loaded.policy.rates([(), *CONTEXTS[:1]]) == [RATES[7]] * 2
    for decoder in DECODERS:
        assert drafts(decoder, loaded, CONTEXTS[:1]) == drafts(decoder, model, CONTEXTS[:1])


def test_a_reward_that_equals_its_baseline_moves_nothing():
    log_chances = torch.tensor([-1.0, -2.0], requires_grad=True)
    baselines = torch.tensor([0.3, 0.1], requires_grad=True)
    policy_loss(log_chances, baselines, torch.tensor([0.3, 0.5])).backward()
    assert log_chances.grad.tolist() == pytest.approx([0, -0.2])
    assert baselines.grad.tolist() == pytest.approx([0, -0.4])


def test_the_policy_converges_on_the_rate_that_rewards_each_input():
    best = {asked("where is my parcel"): 0.2, asked("login fails"): 0.85}
    cases = [Exchange(context, "") for context in best] * 32

    def reward(batch, rates):
        return [float(best[case.context] == rate) for case, rate in zip(batch, rates, strict=True)]

    def task():
        return PolicyTask(RatePolicy(subwords()), cases, reward, 32)

    policy = train(task, LoopConfig(40), unwatched).task.model
    assert policy.rates([*best]) == [*best.values()]
    log_chances, baselines = policy([*best])
    assert log_chances.exp().amax(1).min() > 0.8
    assert baselines.min() > 0.7


class Words(Letters):
    """Makes a word of each letter, for BLEU to count."""

    def decode(self, tokens):
        return " ".join(super().decode(tokens))


WORDY = replace(MODEL, generator=Scripted())
WORDY.generator.tokenizer = Words()


def test_the_policys_reward_is_the_bleu_of_the_reranked_winner():
    winner = drafts("mmi-rerank", WORDY, rate=1)[0][0].text
    cases = [Exchange(CONTEXTS[0], reply) for reply in (winner, "nothing like it")]
    assert rewards(WORDY, "diverse-learned", cases, [1, 1]) == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("decoder", "point"),
    [
        ("mmi-bidi", {"backward": 0.8, "length": 1.5}),
        ("mmi-antilm", {"anti_lm": 0.6, "length": 1}),
    ],
)
def test_tuning_finds_the_weights_that_write_the_held_out_replies(decoder, point):
    contexts = [*map(asked, every_text(3))]

    def winners(settings):
        return [own[0] for own in texts(drafts(decoder, WORDY, contexts, **settings))]

    replies = winners(point)
    cases = [*map(Exchange, contexts, replies)]
    assert winners(tune(WORDY, decoder, cases, 1e6, unwatched)) == replies != winners({})
    assert tune(WORDY, decoder, cases[:29], 1e6, unwatched) == {}
    assert tune(WORDY, decoder, cases, 0, unwatched) == {}
