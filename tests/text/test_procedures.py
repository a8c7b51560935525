"""A procedure is one paragraph, and steps that delete are told from those that do not."""

import pytest

from rejoinder.text.procedures import deletes, has_warning, whole_paragraphs

BEFORE = "The log that you sent on Monday shows that the sign-in was refused twice by the server."
AFTER = "Which version do you have?"
PROCEDURES = [
    "Try this:\n\n- open Settings\n\n- press Sync",
    "1. Open the console\n2. Paste:\n\n  reset()\n\n1. Press Enter.\n\nThis erases all passwords.",
    "Warning: you will be signed out.\n\nDo this.\n\n(1) Open Settings\n\n(2) Press Reset",
    "**Steps**\n\nStep 1: Open Settings.\n\nIt takes a moment.\n\nStep 2: Press Sync.",
    "First, open Settings.\n\nThen press Reset.\n\nNote: it signs you out.",
    "Gehen Sie so vor:\n\na) Öffnen Sie das Menü\n\nb) Wählen Sie Neu\n\nAchtung: Das dauert.",
    "Toimi näin:\n\n1) Avaa asetukset\n\n2) Paina Nollaa\n\n⚠ Salasanat katoavat.",
    "手順：\n\n①設定を開く\n\n②リセットを押す\n\nデータはすべて削除されます。",
]


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_a_procedure_is_one_paragraph_with_its_own_spacing(procedure):
    text = f"Hello,\n\n{BEFORE}\n\n{procedure}\n\n{AFTER}"
    assert whole_paragraphs(text) == ["Hello,", BEFORE, procedure, AFTER]


def test_a_warning_stays_with_a_step_that_nothing_marks():
    procedure = "Hold the button for ten seconds.\n\nThis erases your recordings."
    assert whole_paragraphs(f"{BEFORE}\n\n{procedure}\n\nThanks!")[1] == procedure


def test_a_link_stays_with_the_paragraph_before_it():
    assert len(whole_paragraphs(f"{BEFORE}\n\nhttps://example.com/kb\n\n{AFTER}")) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Close the app and delete the profile folder.",
        "Could you replace the settings file with the attached one?",
        "Run rm -rf data and start again.",
        "Hold the button for ten seconds. This erases your recordings.",
        "1. Open Settings\n2. Press Start over\n\nYou will lose your drafts.",
        "Löschen Sie den Ordner.",
        "Borre la carpeta y reinicie.",
        "Supprimez le dossier.",
        "Elimina la cartella.",
        "Apague a pasta.",
        "Verwijder de map.",
        "Удалите папку профиля.",
        "フォルダを削除してください。",
        "请删除该文件夹。",
    ],
)
def test_steps_that_delete_or_overwrite_are_found(text):
    assert deletes(text)


@pytest.mark.parametrize(
    "text",
    [
        "1. Open Settings\n2. Press Sync",
        "Do not delete the folder.",
        "Did you delete the folder?",
        "Look in Deleted Items.",
        "I can help you reset your password.",
        "Remove the jacket from your cart.",
        "Ne supprimez pas le dossier.",
        "请不要删除该文件夹。",
    ],
)
def test_other_steps_are_not(text):
    assert not deletes(text)
    assert not has_warning(text)
