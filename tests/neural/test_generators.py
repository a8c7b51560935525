"""What holds of every generator, and then what each one's paper says of it."""

import json
import math
from collections import Counter
from functools import cache

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.tiny_generators import (
    ANSWERS,
    DIALOGUES,
    END,
    TEXTS,
    Scripted,
    asked,
    generator,
    network,
    subwords,
    write_language_model,
)
from torch.testing import assert_close

from rejoinder.core.draft import DraftOptions
from rejoinder.core.errors import InputError
from rejoinder.core.options import TrainingOptions
from rejoinder.core.progress import unwatched
from rejoinder.examples.turns import NO_CONTEXT, Corpus, Exchange, Turn, exchanges
from rejoinder.neural.decoding.decoders import TrainedGenerator, decode
from rejoinder.neural.decoding.search import search
from rejoinder.neural.models.convs2s import KERNEL, ConvS2S
from rejoinder.neural.models.hred import Hred
from rejoinder.neural.models.language_model import AttentionLm, LstmLm
from rejoinder.neural.models.network import IGNORE_INDEX, MAX_REPLY_TOKENS, count_tokens
from rejoinder.neural.models.pretrained_lm import FAMILY, PretrainedLm
from rejoinder.neural.models.seq2seq import FirstHalf, Seq2BF, Seq2Seq
from rejoinder.neural.training.generator import GeneratorLearner
from rejoinder.neural.training.likelihood import SCHEDULES, sampled_log_probs
from rejoinder.ranking.reply_keywords import Keywords
from rejoinder.store.models import Saved
from rejoinder.text.slots import IDENTIFIERS, LEFT_OPEN, NAMES
from rejoinder.text.subwords import Subwords
from rejoinder.workspace.models import GENERATORS

TALK = (
    Turn("agent", "Try a new password.", is_taught=True),
    Turn("customer", "my login fails"),
    Turn("customer", "i want my money"),
    Turn("agent", "Your refund is sent.", is_taught=True),
    Turn("agent", "The courier has it", is_taught=True),
)
CONTEXTS = [TALK[:3], (), asked("where is my parcel"), NO_CONTEXT, asked("")]
REPLIES = ["Try it.", "Your refund is sent, and the courier has it.", "", "é [amount]", "Try"]
CLOSE = {"atol": 2e-3, "rtol": 1e-5}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Gives the folder of a published model of some family."""
    return cache(lambda family="gpt2": write_language_model(tmp_path_factory.mktemp("lm"), family))


SHAPES = [(name, layers, "gpt2") for name in GENERATORS for layers in (1, 2)]
SHAPES += [("pretrained-lm", 1, family) for family in FAMILY if family != "gpt2"]


@pytest.fixture(scope="module", params=SHAPES, ids=lambda shape: "-".join(map(str, shape)))
def model(request, base):
    name, layers, family = request.param
    return generator(name, base(family) if name == "pretrained-lm" else None, layers=layers)


def network_of(model):
    return model.forward if isinstance(model, Seq2BF) else model


def encode_turns(net, turns):
    return [net.encode_turn(turn) for turn in turns]


@torch.no_grad()
def distributions(net, context, tokens):
    """Return log p(next token) after each of these, from one pass: [tokens, vocabulary]."""
    state = net.begin([net.newest(context)])
    return net.predict(net.advance(state, torch.tensor([tokens]))[0][0])


def test_stepping_equals_the_full_pass_however_rows_are_reordered(model):
    net = network_of(model)
    rows = [(context, [net.cue]) for context in CONTEXTS[:3]]
    log_probs, state = model.start(CONTEXTS[:3])
    # The third order moves rows only within their contexts.
    for number, order in enumerate([[0, 1, 2], [2, 2, 0, 0, 1], [1, 0, 3, 3, 4], [4, 0], [1]]):
        tokens = 40 + 7 * number + torch.arange(len(order))
        rows = [(rows[i][0], [*rows[i][1], int(t)]) for i, t in zip(order, tokens, strict=True)]
        log_probs, state = model.step(model.reorder(state, torch.tensor(order)), tokens)
        assert_close(
            log_probs, torch.stack([distributions(net, *row)[-1] for row in rows]), **CLOSE
        )
    assert log_probs.exp().sum().item() == pytest.approx(1, abs=1e-4)


def test_log_prob_is_the_sum_of_the_steps(model):
    (log_probs, state), total = model.start([TALK]), 0
    for token in [*model.tokenizer.encode("Try a new refund"), model.tokenizer.end]:
        total += log_probs[0, token]
        log_probs, state = model.step(state, torch.tensor([token]))
    assert_close(model.log_prob([TALK], ["Try a new refund"])[0], total, **CLOSE)


def test_later_tokens_change_nothing_before_them(model):
    net = network_of(model)
    one, other = (distributions(net, TALK, [net.cue, 50, 51, token, 53]) for token in (52, 90))
    assert_close(one[:3], other[:3], atol=1e-6, rtol=0)
    assert not torch.allclose(one[3], other[3], **CLOSE)


def test_neither_padding_nor_the_batch_changes_a_result(model):
    contexts, replies = CONTEXTS + CONTEXTS[:2], REPLIES + REPLIES[3:]
    alone = [model.log_prob([x], [y]) for x, y in zip(contexts, replies, strict=True)]
    assert torch.cat(alone).isfinite().all()  # Empty contexts and replies are among them.
    assert_close(model.log_prob(contexts, replies), torch.cat(alone), **CLOSE)
    firsts = torch.cat([model.start([context])[0] for context in contexts])
    assert_close(model.start(contexts)[0], firsts, **CLOSE)
    assert not torch.allclose(firsts[0], firsts[2], **CLOSE)
    assert model.log_prob([], []).tolist() == []


def test_a_search_does_not_depend_on_its_batch(model):
    alone = [search(model, [context], 3, 4)[0] for context in CONTEXTS[:3]]
    for own, together in zip(alone, search(model, CONTEXTS[:3], 3, 4), strict=True):
        assert [h.tokens for h in own] == [h.tokens for h in together]


@torch.no_grad()
def test_training_sees_the_probabilities_that_scoring_gives(model):
    net, dialogues = network_of(model), [TALK, DIALOGUES[0], (*NO_CONTEXT, TALK[0])]
    tensors = net.collate(
        [p for turns in dialogues for p in net.segments(encode_turns(net, turns))]
    )
    taught = net.teacher_forced_log_probs(tensors)[tensors.targets != IGNORE_INDEX]
    contexts, replies = zip(*exchanges(dialogues), strict=True)
    lengths = [len(net.tokenizer.encode(reply)) + 1 for reply in replies]
    totals = torch.stack([part.sum() for part in taught.split(lengths)])
    assert_close(totals, model.log_prob(contexts, replies), **CLOSE)


def test_a_long_dialogue_teaches_each_reply_once_after_a_bounded_context(model):
    net = network_of(model)
    dialogue = encode_turns(net, [*TALK * 6, Turn("customer", "my parcel " * 300), *TALK])
    segments = [*net.segments(dialogue)]
    assert [t for p in segments for t in p if t.is_taught] == [t for t in dialogue if t.is_taught]
    assert max(count_tokens(segment[:-1]) for segment in segments) <= net.hparams.context_tokens


def test_a_long_context_is_cut_from_its_oldest_end(model):
    filler = "where is my parcel " * 2000
    by_turns = [(*asked(old), *TALK * 9, *asked(new)) for old, new in ("ac", "bc", "ad")]
    within_a_turn = [asked(f"{old} {filler}{new}") for old, new in ("ac", "bc", "ad")]
    for contexts in by_turns, within_a_turn:
        one, other_old, other_new = (model.start([context])[0] for context in contexts)
        assert torch.equal(one, other_old)
        assert not torch.allclose(one, other_new, atol=1e-5)


def test_a_saved_generator_scores_and_writes_the_same(model):
    saved = model.save()
    copies = {name: array.copy() for name, array in saved.arrays.items()}
    loaded = type(model).load(Saved(json.loads(json.dumps(saved.config)), copies))
    assert torch.equal(loaded.log_prob(CONTEXTS, REPLIES), model.log_prob(CONTEXTS, REPLIES))
    assert loaded.openings(CONTEXTS[2:3]) == model.openings(CONTEXTS[2:3])


@torch.no_grad()
def test_feeding_every_true_token_is_teacher_forcing(model):
    net = network_of(model)
    segments = [*net.segments(encode_turns(net, TALK))]
    sampled = sampled_log_probs(net, net.collate(segments), true_share=1)
    assert_close(sampled, net.teacher_forced_log_probs(net.collate(segments)))


def test_every_weight_gets_a_gradient_under_scheduled_sampling(model):
    net = network_of(model)
    tensors = net.collate([*net.segments(encode_turns(net, TALK))])
    weights = [weight for weight in net.parameters() if weight.requires_grad]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        gradients = torch.autograd.grad(sampled_log_probs(net, tensors, 0.5).sum(), weights)
    assert all(gradient.isfinite().all() and gradient.any() for gradient in gradients)


@pytest.mark.parametrize("name", GENERATORS)
def test_it_learns_replies_that_depend_on_the_context(name, base):
    hparams = {"width": 32, "layers": 2 if name == "pretrained-lm" else 1, "dropout": 0}
    epochs = 40 if name == "hred" else 18  # Its context comes through three networks.
    hparams |= {"learning_rate": 0.01, "epochs": epochs, "vocabulary": 400}
    folder = base() if name == "pretrained-lm" else None
    options = TrainingOptions(decoders=["beam"], settings=hparams, base=folder, device="cpu")
    learner = GeneratorLearner(GENERATORS[name](), options)
    model, _ = learner.learn(Corpus(DIALOGUES, [], TEXTS), None, unwatched)
    drafts = decode(model, [*map(asked, ANSWERS)], DraftOptions())
    assert [own[0].text for own in drafts] == [*ANSWERS.values()]
    for index, question in enumerate(ANSWERS):
        assert torch.tensor(model.rank(asked(question), [*ANSWERS.values()])).argmax() == index


def test_many_replies_are_scored_in_bounded_runs_and_keep_their_order(monkeypatch):
    net, replies = network(Seq2Seq), [*REPLIES * 8, "refund " * 5000]
    expected, shapes, advance = net.log_prob([TALK] * len(replies), replies), [], net.advance
    monkeypatch.setattr(net, "advance", lambda s, t: shapes.append(t.shape) or advance(s, t))
    found = net.log_prob([TALK] * len(replies), replies, max_tensor_size=100 * net.tokenizer.size)
    assert_close(found, expected, **CLOSE)
    assert shapes.pop() == (1, MAX_REPLY_TOKENS + 1)
    assert max(rows * tokens for rows, tokens in shapes) <= 100


@torch.no_grad()
def test_editing_a_turn_leaves_hreds_loss_of_earlier_turns_alone():
    net = network(Hred)
    edited = (*TALK[:3], TALK[3]._replace(text="Your parcel is sent."), TALK[4])
    one, other = (
        net.teacher_forced_log_probs(net.collate([encode_turns(net, t)])).sum(1)
        for t in (TALK, edited)
    )
    assert torch.isclose(one, other).tolist() == [True, False, False]


@torch.no_grad()
def test_the_attention_lm_attends_only_to_real_tokens_that_it_has_read():
    net, count, before = network(AttentionLm), 40, 3
    mask = torch.arange(before + count)[None] != 1
    keys = net.key(torch.randn(1, before + count, 32))
    (weights,) = net.attention(torch.randn(1, count, 16), keys, mask)
    is_read = torch.arange(before + count) <= before + torch.arange(count)[:, None]
    assert torch.equal(weights > 0, is_read & mask)
    assert_close(weights.sum(1), torch.ones(count))


@torch.no_grad()
def test_the_attention_lm_follows_its_papers_equations():
    net = network(AttentionLm)
    tokens = [*net.stream(net.newest(TALK[:1])), net.cue]
    embedded = net.vocabulary(torch.tensor(tokens))
    h = torch.cat([torch.zeros(1, 16), net.lstm.cells(embedded)[0]])  # h[t] has read t words
    r = torch.cat([embedded, h[:-1]], 1)
    z = net.energy((net.query(h[-2]) + net.key(r)).tanh())[:, 0].softmax(0) @ r
    expected = net.predict(net.from_state(h[-1]) + net.from_history(z))
    assert_close(net.start([TALK[:1]])[0][0], expected, **CLOSE)


@torch.no_grad()
def test_without_its_history_the_attention_lm_is_the_plain_one():
    attending, plain = network(AttentionLm), network(LstmLm)
    plain.load_state_dict(attending.state_dict(), strict=False)
    torch.nn.init.eye_(attending.from_state.weight)
    expected = plain.log_prob(CONTEXTS, REPLIES)
    assert not torch.allclose(attending.log_prob(CONTEXTS, REPLIES), expected, **CLOSE)
    attending.from_history.weight.zero_()
    assert_close(attending.log_prob(CONTEXTS, REPLIES), expected)


@pytest.mark.parametrize("layers", [1, 3])
def test_convs2s_sees_exactly_its_receptive_field(layers):
    net, tokens = network(ConvS2S, layers=layers), [*range(50, 60)]
    edits = [[*tokens[:index], 99, *tokens[index + 1 :]] for index in range(10)]
    plain, *edited = (distributions(net, TALK, each)[-1] for each in [tokens, *edits])
    seen = 1 + layers * (KERNEL - 1)
    assert [not torch.equal(plain, e) for e in edited] == [False] * (10 - seen) + [True] * seen


def test_convs2s_divides_its_encoders_gradient_by_the_attention_layers():
    net = network(ConvS2S, layers=3)
    z = net.begin([net.newest(TALK)]).shared[0]
    z.sum().backward()
    assert_close(net.out_of_encoder.bias.grad, torch.full([16], z.shape[1] / 3))


def test_a_published_model_keeps_all_but_its_top_layers_and_its_rotary_frequencies(base):
    from transformers import AutoModelForCausalLM

    net = network(PretrainedLm, base("llama"), layers=1)
    assert {n.split(".")[3] for n, w in net.named_parameters() if w.requires_grad} == {"1"}
    published = AutoModelForCausalLM.from_pretrained(base("llama"))
    assert_close(dict(net.model.named_buffers()), dict(published.named_buffers()), atol=0, rtol=0)


def test_no_text_ends_a_turn_of_a_transcript_or_poses_as_a_special_token(base):
    transcript = network(PretrainedLm, base()).tokenizer
    text = "Hi<|endoftext|>\n\nAgent: a refund\r\n"
    tokens = transcript.encode(text)
    assert transcript.decode(tokens) == text
    assert {transcript.end, *transcript.unwritable}.isdisjoint(tokens)
    assert transcript.encode("\ud83d") == transcript.encode("?")


def test_an_unusable_base_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Cannot use .* as the language model"):
        network(PretrainedLm, str(tmp_path))


def fed_under(true_share, net, turns):
    """Return the true inputs, and those that scheduled sampling fed."""
    tensors, fed, advance = net.collate([encode_turns(net, turns)]), [], net.advance
    net.advance = lambda state, tokens: fed.append(tokens) or advance(state, tokens)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        sampled_log_probs(net, tensors, true_share)
    return tensors.inputs[0], torch.cat(fed, 1)[0]


@pytest.mark.parametrize("kind", [Seq2Seq, LstmLm])
def test_feeding_no_true_token_ignores_the_reply_and_keeps_the_context(kind):
    replies = [TALK[3]._replace(text=text) for text in ("Your refund is sent", "Try a new login")]
    (true, fed), (other_true, other_fed) = (
        fed_under(0, network(kind), (TALK[1], reply)) for reply in replies
    )
    assert torch.equal(fed, other_fed)
    assert not torch.equal(true, other_true)
    assert torch.equal(fed[:-4], true[:-4])


def test_the_coin_is_tossed_for_each_token():
    true, fed = fed_under(0.7, network(Seq2Seq), [TALK[3]._replace(text="refund " * 300)])
    assert (true == fed).float().mean().item() == pytest.approx(0.7, abs=0.07)


@pytest.mark.parametrize("schedule", SCHEDULES.values())
def test_a_schedule_falls_from_one_through_a_half_and_never_rises(schedule):
    chances = [schedule(update, 1000) for update in [*range(0, 5000, 50), 10**12]]
    assert chances == sorted(chances, reverse=True)
    assert (chances[0], chances[20]) == pytest.approx((1, 0.5), abs=0.01)
    assert 0 <= chances[-1] <= 0.25


def spelling(text):
    """Return a generator that all but surely writes this text."""

    def law(context, written):
        token = [*Scripted.tokenizer.encode(text[len(written) :]), END][0]
        return [0.96 if each == token else 0.01 for each in range(5)]

    return Scripted(law)


@pytest.mark.parametrize(("before", "after"), [("cca", "bc"), ("", "c"), ("ca", ""), ("", "")])
def test_seq2bf_writes_backward_from_the_keyword_and_then_forward(before, after):
    reply = f"{before}ab{after}"
    model = Seq2BF(spelling("c" * len(f"{before}ab") + after), spelling(f"ba{before[::-1]}"), None)
    (drafts,) = decode(TrainedGenerator(model, 9), [asked("x")], DraftOptions(keyword="ab"))
    assert drafts[0].text == reply
    assert all(draft.text.startswith(f"{before}ab") for draft in drafts)


def test_the_first_half_learns_reversed_beginnings_from_any_split():
    net = network(FirstHalf).train()
    tokens, segment = net.tokenizer.encode(TALK[3].text), encode_turns(net, TALK[2:4])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        rows = net.collate([segment] * 60).targets.tolist()
    taught = {tuple(token for token in row if token != IGNORE_INDEX) for row in rows}
    assert taught == {(*tokens[split::-1], END) for split in range(len(tokens))}


def test_a_keyword_in_a_script_without_spaces_brings_no_space():
    pieces = Subwords.learn(["退款"] * 5, 300)
    half = FirstHalf(pieces, FirstHalf.defaults).eval()
    (opening,) = Seq2BF(half, half, None).openings([()], "退款")
    (with_a_space,) = pieces.encode("退款")
    assert pieces.decode(opening).endswith("退款")
    assert opening[-1] != with_a_space


def test_only_seq2bf_takes_a_keyword():
    with pytest.raises(InputError, match="--model seq2bf"):
        network(Seq2Seq).openings([()], "refund")


def test_the_keyword_has_the_most_pointwise_mutual_information():
    k = 1000  # the smoothing, which only many cases outweigh
    cues, keywords = ["late", "broken", "cost", "login"], ["courier", "refund", "invoice", "reset"]
    draws = torch.rand(90, 4, generator=torch.Generator().manual_seed(0)).tolist()
    bags = [
        (
            [q for q, m in zip(cues, own, strict=True) if m < 0.4],
            [w for i, w in enumerate(keywords) if own[i] < 0.15 * (i + 1)],
        )
        for own in draws
    ] * 333
    cases = [
        Exchange(asked(" ".join([*q, "secret"])), " ".join([*w, "the [name]"])) for q, w in bags
    ]
    learned = Keywords.learn(cases, cues)
    assert (sorted(learned.keywords), sorted(learned.cues)) == (sorted(keywords), sorted(cues))
    both = Counter((q, w) for heard, said in bags for q in heard for w in said)

    def pmi(q, w):
        p_q = sum(both[q, other] for other in keywords) / both.total()
        return math.log((both[q, w] + k * p_q) / (sum(both[other, w] for other in cues) + k) / p_q)

    contexts = {tuple(heard) for heard, _ in bags if heard}
    best = {x: max(keywords, key=lambda w: sum(pmi(q, w) for q in x)) for x in contexts}
    assert {x: learned.best(asked(" ".join(x))) for x in contexts} == best
    assert len({*best.values()}) > 2
    assert learned.best(asked("secret")) is None
    assert Keywords.learn([], cues).best(asked("late")) is None


@given(st.lists(st.text() | st.sampled_from([" ", "\n", "[name]", "[", "Ġ", "\0", " is"])))
@example(["\x01\x02\x03<|endoftext|></s>[END] customer agent nobody"])
@settings(derandomize=True, deadline=None)
def test_subwords_spell_any_text_and_never_with_a_marker(parts):
    pieces, text = subwords(), "".join(parts)
    tokens = pieces.encode(text)
    assert pieces.decode(tokens) == text
    markers = [pieces.marker(speaker)[0] for speaker in ("customer", "agent", "nobody")]
    assert {pieces.end, *markers}.isdisjoint(tokens)
    assert all(token < pieces.size for token in tokens)


def test_subwords_keep_slots_whole_also_once_saved():
    pieces = Subwords.load(subwords().save())
    for label in NAMES | IDENTIFIERS | LEFT_OPEN:
        spelt = [pieces.decode([token]) for token in pieces.encode(f"is [{label}]/[{label}]")]
        assert spelt == ["is", f"[{label}]", "/", f"[{label}]"]


def test_subwords_take_half_a_surrogate_pair_for_a_question_mark():
    pieces = Subwords.learn(["ok \ud83d"])
    assert pieces.decode(pieces.encode("ok \ud83d")) == "ok ?"
