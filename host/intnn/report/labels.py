"""Users' own names, made fit to show."""

_MOST_LETTERS_IN_A_CHART = 44


def printable(text: str) -> str:
    """A label must not move the cursor, break a table's row or make XML invalid."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def chart_label(text: str) -> str:
    """A long name would leave no room for the chart. It loses its middle, since paths differ at either end."""
    text, kept = printable(text), _MOST_LETTERS_IN_A_CHART // 2 - 1
    return text if len(text) <= _MOST_LETTERS_IN_A_CHART else f"{text[:kept]}…{text[-kept:]}"
