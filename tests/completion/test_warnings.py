from support.helpers import chat, texts

STEPS = "Open the settings, choose Security, and press Start over. This erases all your passwords."


def test_a_completion_from_a_procedure_keeps_its_warning(empty):
    empty.templates.add(STEPS, approve=True)
    request = chat("I forgot my primary password") | {"typed": "Open the "}
    assert texts(empty.suggest(request)) == [STEPS]
