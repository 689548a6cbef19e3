"""Tantivy as a peer: a document for each page's best reading, with positions and nothing stored."""

import os
import shutil

import tantivy
from tantivy import Occur, Query

from pagehound.words.tokens import tokens_of

HITS = 20
SCHEMA = tantivy.SchemaBuilder().add_text_field("text").build()


def build(folder, texts, start=None):
    """Index `texts` in `folder`, after the documents of the index in the folder `start`."""
    unfinished = folder.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    if start:
        # Tantivy replaces files, and never changes one.
        shutil.copytree(start, unfinished, copy_function=os.link)
    unfinished.mkdir(exist_ok=True)
    # A large heap makes large segments, which Tantivy searches fastest.
    writer = tantivy.Index(SCHEMA, str(unfinished)).writer(1_000_000_000, num_threads=1)
    for text in texts:
        writer.add_document(tantivy.Document(text=text))
    writer.commit()
    writer.wait_merging_threads()
    unfinished.rename(folder)


class Searcher:
    """Each search gives the best hits, without a count, their text or a trip over HTTP."""

    def __init__(self, folder):
        self._searcher = tantivy.Index.open(str(folder)).searcher()

    def literal(self, text):
        """Of a phrase in quotes, a prefix with a star, or words that a page must all hold."""
        if text.endswith("*"):
            return self._hits(Query.regex_query(SCHEMA, "text", text[:-1].lower() + ".*"))
        parts = [text] if text.startswith('"') else text.split()
        clauses = [_phrase(tokens_of(part)) for part in parts]
        if len(clauses) == 1:
            return self._hits(clauses[0])
        return self._hits(Query.boolean_query([(Occur.Must, clause) for clause in clauses]))

    def fuzzy(self, word):
        """Within one edit, or two for more than five characters, as in the accuracy benchmarks."""
        term = "".join(tokens_of(word))
        return self._hits(Query.fuzzy_term_query(SCHEMA, "text", term, 1 + (len(term) > 5)))

    def _hits(self, query):
        return self._searcher.search(query, HITS, count=False).hits


def _phrase(tokens):
    if len(tokens) == 1:
        return Query.term_query(SCHEMA, "text", tokens[0])
    return Query.phrase_query(SCHEMA, "text", tokens)
