"""Finding a query on pages."""

from pagehound.words.folding import fold
from pagehound.words.page_text import PageText
from pagehound.words.query import Query


def page_matches(query: Query, text: PageText) -> bool:
    return all(clause.text in fold(text.text) for clause in query.clauses)
