import pytest
import Stemmer

from rejoinder.text.language_id import guess_language
from rejoinder.text.languages import word_list
from rejoinder.text.stems import possible_stems, stems
from rejoinder.text.tokens import words


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Where is my parcel?", "en"),
        ("Refund issued", "en"),
        ("Write to ana@example.com", "en"),
        ("", "en"),
        ("¿Dónde está mi pedido?", "es"),
        ("Wo ist mein Paket?", "de"),
        ("Gdzie jest moja paczka?", "pl"),
        ("Где моя посылка?", "ru"),
        ("Що це за посилка?", "uk"),
    ],
)
def test_common_words_show_the_language(text, language):
    assert guess_language(words(text)) == language


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("the fees for shipping", "the fee for ships"),
        ("su pedido está cancelado", "su pedidos está cancelada"),
        ("ich habe Rechnungen", "ich habe Rechnung"),
        ("заказы отменены", "заказ отменен"),
        ("the word заказы", "the word заказ"),
    ],
)
def test_forms_of_a_word_have_one_stem(one, other):
    assert stems(words(one)) == stems(words(other))


def test_words_that_only_start_alike_have_different_stems():
    assert len({*stems(["transfer", "translate", "transaction"])}) == 3


def test_without_a_stemmer_a_word_is_cut_short():
    assert stems(["замовлення"], "uk") == ["замов"]
    assert stems(["მისამართი"]) == ["მისამ"]


def test_a_lone_word_is_tried_in_every_language():
    assert possible_stems("abogados") & possible_stems("abogada")
    assert not possible_stems("suede") & possible_stems("sued")
    assert possible_stems("") == {""}


def test_snowball_has_every_stemmer_that_a_file_names():
    assert set(word_list("language.stemmer")) <= set(Stemmer.algorithms())
