"""A change of curation computes again only what changed, and gives what a fresh start gives."""

import random

import pytest
from support.helpers import changeable, chat, on_both, write

from rejoinder import Workspace
from rejoinder.replies.incremental import MAX_SHARD, Memo, shards
from rejoinder.sample import NEW_MESSAGES, sample_articles, sample_ids


@pytest.mark.parametrize("seed", range(5))
def test_one_more_item_leaves_most_shards_as_they_were(seed):
    draw, built = random.Random(seed), []
    items = [str(draw.random()) for _ in range(5000)] + [""] * 1500
    memo = Memo(lambda shard: built.append(shard) or shard)
    assert [item for shard in memo(shards(items)) for item in shard] == items
    assert max(map(len, built)) <= MAX_SHARD
    built.clear()
    items.insert(draw.randrange(5000), "new")
    assert [item for shard in memo(shards(items)) for item in shard] == items
    assert 0 < sum(map(len, built)) <= 2 * MAX_SHARD


@on_both
@pytest.mark.slow
def test_what_is_kept_across_changes_answers_as_a_fresh_workspace_does(small_shop, tmp_path):
    draw, workspace = random.Random(0), changeable(small_shop, tmp_path)
    templates, rules = workspace.templates, workspace.rules
    vocabulary = ["".join(draw.choices("abdeiklmnorstu", k=6)) for _ in range(400)]

    def text():
        return " ".join(draw.choices(vocabulary, k=6)) + "."

    macros = [{"title": draw.choice(vocabulary), "text": text()} for _ in range(MAX_SHARD + 50)]
    templates.import_file(write(tmp_path / "macros.jsonl", macros))
    article = write(tmp_path / "article.jsonl", sample_articles()[:1])
    changes = [
        lambda s: rules.set(least_confidence=draw.random() / 5),
        lambda s: rules.block(" ".join(s.text.split()[1:3])),
        lambda s: rules.stop(s.text.split()[-1]),
        lambda s: templates.approve(s.id),
        lambda s: templates.block(s.id),
        lambda s: templates.edit(s.id, text=text()),
        lambda s: templates.edit(s.id, title=draw.choice(vocabulary), tags=vocabulary[:2]),
        lambda s: templates.edit(s.id, inboxes=["billing"]),
        lambda s: templates.remove(templates.reset(s.id)[0].id),
        lambda s: templates.add(f"{s.text} {text()}"),
    ] * 2 + [
        lambda s: workspace.articles.import_files(article),
        lambda s: workspace.forget(conversation=sample_ids()[0]),
    ]
    draw.shuffle(changes)
    changes.append(lambda s: rules.set(approved_only=True))

    def outputs(opened, question, target):
        typed = chat(question) | {"typed": target.text[:9]}
        asked = question, typed, target.text
        suggestions = [opened.suggest(request, always=True) for request in asked]
        return suggestions, opened.answers(question), opened.search(target.text[:60])

    target, changed = None, 0
    for change in changes:
        question = draw.choice([draw.choice(NEW_MESSAGES), draw.choice(macros)["text"]])
        target = next(iter(workspace.suggest(question, always=True)), target)
        before = outputs(workspace, question, target)
        change(target)
        after = outputs(workspace, question, target)
        assert after == outputs(Workspace(workspace.path), question, target)
        changed += after != before
    assert changed >= len(changes) / 2
