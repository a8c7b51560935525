import pytest

from rejoinder.privacy.details import find_details


@pytest.mark.parametrize(
    ("text", "kind", "detail"),
    [
        ("Write to ana.r@example.com.", "email address", "ana.r@example.com"),
        ("See https://example.com/t?k=9f3a.", "link", "https://example.com/t?k=9f3a"),
        ("Call (202) 555-0142 today", "phone number", "(202) 555-0142"),
        ("Call +44 20 7946 0958.", "phone number", "+44 20 7946 0958"),
        ("It is 4111 1111 1111 1111", "card number", "4111 1111 1111 1111"),
        ("the card ending in 4242", "card number", "4242"),
        ("Your order #48213377 left", "order number", "48213377"),
        ("Order 112-3456789-1234567 left", "order number", "112-3456789-1234567"),
        ("您的订单48213377已发货", "order number", "48213377"),
        ("Account AFG5674G is open", "account number", "AFG5674G"),
        ("to 12 Elm Street, Dover, DE 19901 now", "address", "12 Elm Street, Dover, DE 19901"),
        ("an Lindenstraße 4 geschickt", "address", "Lindenstraße 4"),
        ("I refunded $19.24.", "amount", "$19.24"),
        ("Son 19,90 €", "amount", "19,90 €"),
        ("It comes on March 3rd.", "date", "March 3rd"),
        ("a 30-day trial", "number", "30"),
    ],
)
def test_details_are_found_whole(text, kind, detail):
    assert [(found.kind, found.text) for found in find_details(text)] == [(kind, detail)]
