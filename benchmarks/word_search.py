"""Finding word images by text, with no lexicon, beside RapidOCR with fuzzy matching."""

from benchmarks import peers, searching, word_sets
from benchmarks.report import table

SET = "svt-perspective"


def run(data):
    labels, texts = word_sets.labels(data, SET), word_sets.readings(data, SET)
    relevant = searching.relevant_rows(([label] for label in labels.values()), 3)
    index = searching.Index(texts[file] for file in labels)

    def fuzzy(readings):
        search = searching.fuzzy_search([reading] for reading in readings)
        return {query: [row for row, _ in search(query)] for query in relevant}

    rankings = {
        f"Pagehound, `match={match}`": {
            query: [hit.row for hit in index.search(query, match=match, min_score=0)]
            for query in relevant
        }
        for match in ("auto", "lexicon", "exact")
    }
    rankings["Pagehound's best reading + fuzzy"] = fuzzy(texts[file].text for file in labels)
    rankings["RapidOCR + fuzzy"] = fuzzy(peers.rapidocr_word(data / SET / file) for file in labels)
    table(
        f"Word-image search: SVT-Perspective, {len(labels)} crops, {len(relevant)} queries",
        ["Method", "mAP", "Top-1 precision", "Target mAP"],
        [
            [
                name,
                searching.mean_average_precision(ranked, relevant),
                searching.top_precision(ranked, relevant),
                "95" if "auto" in name else "",
            ]
            for name, ranked in rankings.items()
        ],
    )
