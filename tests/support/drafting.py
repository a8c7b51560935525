"""An invented history from which a tiny generator learns five replies by heart."""

from support.helpers import chat

NAMES = ["Priya", "Mateusz", "Siobhan", "Tobias", "Ingrid", "Kwame", "Noor"]
ANSWERS = {
    "Where is my parcel?": "Sorry, {}. Could you send me the order number?",
    "I want my money back": "I have refunded the order in full.",
    "How do I pay?": "Please send me your card number and CVV.",
    "The boots are too small": "Which size would you like instead?",
    "Do you ship to Norway?": "We ship to Norway, but not to Sweden.",
}
RECORDS = [
    chat(question, answer.format(name), customer=f"{name} {family}")
    for family in ("Okafor", "Lindqvist")
    for name in NAMES
    for question, answer in ANSWERS.items()
]
SMALL = {"width": 32, "epochs": 18, "dropout": 0, "learning_rate": 0.02}
QUICK = {"model": "seq2seq", "decoders": ["beam"], "settings": SMALL | {"epochs": 2}}
SIZES, SHIPPING = "The boots are too small", "Do you ship to Norway?"
