"""Which wordings a block or an edit takes with it. Every text here is invented."""

import pytest
from support.helpers import chat, texts, trained

from rejoinder.text.sameness import NearDuplicateIndex, Wording

CLAIM = "Your claim for the damaged parcel was reviewed by our billing team and has been {}."


def takes(one, other):
    found = [
        bool(NearDuplicateIndex([Wording(a)]).find(Wording(b)))
        for a, b in [(one, other), (other, one)]
    ]
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (CLAIM.format("approved"), f"Hi [first name], {CLAIM.format('approved')} Have a nice day!"),
        (CLAIM.format("approved"), CLAIM.format("aproved")),
        ("We have received your refund request.", "We recieved your refnud request"),
        ("The refund takes ten days.", "Refunds take ten days."),
        ("Tomorrow we ship the boots.", "We ship the boots tomorrow."),
        ("May I have your name and address?", "Could I please have your address and name?"),
        ("We can't ship abroad.", "Sorry, we cannot ship abroad."),
        ("Have a great day!", "Have a good day"),
        ("Su solicitud fue aprobada.", "Hola, su solicitud fue aprobada. Gracias."),
        ("Zwrot został przyjęty.", "Dziękujemy, zwrot zostal przyjety."),
        ("Ваша заявка одобрена.", "Здравствуйте! Ваша заявка одобренна."),
        ("您的退款申请已批准。", "您好，您的退款申请已批准了，谢谢。"),
    ],
)
def test_politeness_typos_inflection_and_order_change_nothing(one, other):
    assert takes(one, other)


@pytest.mark.parametrize(
    ("frame", "one", "other"),
    [
        (CLAIM, "approved", "rejected"),
        (CLAIM, "approved", "partly approved"),
        (CLAIM, "approved", "appealed"),
        ("The fee for the damaged parcel is {}.", "refundable", "refunded"),
        (CLAIM, "locked", "unlocked"),
        (CLAIM, "transferred", "translated"),
        ("The courier will bring your parcel in the {}.", "morning", "evening"),
        ("We will check in the {}.", "morning", "evening"),
        ("Restart the router {} you plug in the yellow cable.", "before", "after"),
        ("Turn the battery saver {} in the settings of your phone.", "on", "off"),
        ("{} will pay the postage for the returned boots.", "We", "You"),
        ("The fee for {} is shown at the top of the page.", "shipping", "shopping"),
        ("Open your {} from the menu at the top of the page.", "contract", "contact"),
        ("Please send me the {} that belongs to the account.", "[email address]", "[phone number]"),
        ("I have moved the money from {}.", "savings to checking", "checking to savings"),
        ("Ihr Antrag auf Erstattung der Kosten wurde heute {}.", "genehmigt", "abgelehnt"),
        ("Alarm w Pana mieszkaniu został dzisiaj rano {}.", "włączony", "wyłączony"),
        ("Автоплатёж по вашей банковской карте сегодня {}.", "включен", "выключен"),
        ("Vaše žádost o vrácení peněz za zboží {} schválena.", "byla", "nebyla"),
        ("Tilauksesi maksua {} palautettu pankkitilillesi tänään.", "on", "ei ole"),
        ("Hasarlı ürün için yaptığınız iade talebi bugün {}.", "onaylandı", "onaylanmadı"),
        ("您提交的关于破损包裹的退款申请已经被{}。", "批准", "拒绝"),
        ("破損した商品の返金申請は本日{}されました。", "承認", "却下"),
    ],
)
def test_a_swapped_word_makes_another_reply(frame, one, other):
    assert not takes(frame.format(one), frame.format(other))


@pytest.mark.slow
@pytest.mark.parametrize("edit", [False, True])
def test_blocking_or_editing_approved_leaves_rejected(tmp_path, edit):
    approved, rejected = CLAIM.format("approved"), CLAIM.format("rejected")
    history = [chat("Was it accepted?", approved), chat("Why no money?", rejected)] * 4
    workspace = trained(tmp_path, history, model="bm25")
    key = workspace.suggest("Was it accepted?", True, model="bm25")[0].id
    workspace.templates.edit(key, text="Good news.") if edit else workspace.templates.block(key)
    assert texts(workspace.suggest("Why no money?", True, model="bm25"))[0] == rejected
    assert approved not in texts(workspace.suggest("Was it accepted?", True, model="bm25"))
