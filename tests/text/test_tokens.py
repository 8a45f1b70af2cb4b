from focused.text.tokens import words_of


def test_a_subscript_is_spelled_as_it_is_typed():
    assert words_of("CO₂ and H₂O") == ["CO2", "and", "H2O"]
