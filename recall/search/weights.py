"""Every number that decides the order of search results, by the stage that uses it."""

from recall.search.tables import Part

# The query's terms (terms.py, query.py). An ordinary word weighs 1.
VAGUE_WORD = 0.3
"""Such as `remember` or `thing`."""
WORD_PAIR = 0.5
"""Two words that also stand side by side in the query."""
PAIR_WITH_FUNCTION_WORD = 0.2
"""Such as `the linter`. It is rare by accident of wording, and a long session holds many."""
CAMEL_CASE_PIECE = 0.2
COMPOUND_WHOLE = 0.6
"""An identifier or a path, with its pieces in order."""
COMPOUND_SCATTERED = 0.4
COMPOUND_TAIL = 0.5
"""Its file name, or its last two pieces."""
HYPHENATED_PIECE = 0.5
IDENTIFIER_PIECE = 0.25
LOANWORD_PAIR = 0.1
"""Two characters of a katakana word that is also sought whole."""
PAIR_WITH_HIRAGANA = 0.5
PAIR_OF_HIRAGANA = 0.2
ONE_CHARACTER_WORD = 0.7
HAN_CHARACTER = 0.3
KIND_WORD = 0.5
"""A word that names a kind of episode, such as `meeting`, where the text itself has it."""
DATE_WORD = 0.25
DATE_WORD_WITH_YEAR = 0.8
SYNONYM = 0.75
"""Of the typed word's rarity, or of its synonyms' if that is less."""
MOST_SYNONYM_GROUPS = 8
PASTED_WORDS = 4
"""A line or a quotation of at least this many words is also sought word for word."""
MOST_PASTED_LINES = 8

# Keyword scores (keywords.py).
POOL = 1000
"""How many matching documents get a BM25 score."""
SHORTLIST = 200
"""How many of those, besides a few for each hit that is wanted, have their passages scored."""
MOST_OCCURRENCES = 4000
SHORTEST_LIST = 25
"""Long sessions are slow to score. After this many occurrences of terms, the shortlist is cut, but to no fewer."""
FAVOURED = 2
"""The head start toward the shortlist for documents of the period or kind that the query names."""
PASSAGE_RARITY = 0.5
"""How much of a word's rarity is measured among passages. Among long documents alone, nearly every word is common."""
BM25_K1 = 1.6
BM25_B = 0.6
DOCUMENT_B = 0.9
"""BM25's b for a whole document. It is high because a long session mentions most words a few times."""
LONG_DOCUMENT = 30
LENGTH_POWER = 0.08
"""Beyond that many passages, the best exchange and passage count for less, since some will match by chance."""
WHOLE_DOCUMENT = 0.25
BEST_EXCHANGE = 0.35
BEST_PASSAGE = 0.4
"""The shares of a score: the document's BM25, that of its best exchange, and what its best passage holds."""
USUAL_EXCHANGE = 13
"""In passages. It stands for the mean length in an exchange's BM25."""
IN_TITLE = 0.6
"""The extra for a term in the title, which tells the session that did a thing from those that mention it."""
PARTS = {Part.HEAD: 1.0, Part.BODY: 1.0, Part.READING: 0.95, Part.SAID: 0.95, Part.RAN: 0.8}
"""What a report says counts for more than what was said in passing."""
ADJACENT_PASSAGE = 0.3
"""What a term counts for in the passages of a text next to it, since a cut may fall within a thought."""
SAME_ROOT = 0.25
"""What other words with a term's root count for."""
COMMON_PASSAGES = 1000
"""For a word in this many passages, those with its root are slow to find, and not needed."""
UBIQUITOUS_SHARE = 0.9
"""A word in more than this share of the documents says nothing about the query's meaning."""

# Meaning (ranking.py).
MEANING = 1.3
"""The weight of a cosine beside a keyword score."""
KEYWORD_TRUST_POWER = 0.75
"""Keyword scores are multiplied by the best of them, to this power."""
WORDS_WITH_MEANING = 0.2
"""The reward for words and meaning that meet in one passage."""
WORDS_AS_MEANING = 0.6
"""What a keyword score stands for as a cosine, in a passage with no vector."""
LEAST_NEARNESS = 0.2
"""Below this, a document is no hit by meaning alone."""
HYBRID_SCALE = 1.5
"""Keeps scores near those of keywords alone, so that one threshold serves for both."""

# Time (timing.py).
SECONDS_BEFORE_PERIOD = 86400
SECONDS_AFTER_PERIOD = 7 * 86400
"""How far a period reaches: things are often written down some days after they happened."""
NEAR_PERIOD = 0.9
"""The fit of an episode just outside the period. It fades to 0 at the edge of that reach."""
IN_PERIOD = 0.5
"""An episode of the period gains this share of its own score, and of the best score."""
BEST_WITHOUT_MATCH = 0.4
"""Stands in for the best score when no word matched."""
ON_THE_SUBJECT = 0.6
"""The share of the best score from which a newer episode may overtake it."""
LATEST = 0.6
"""The share that the newest of those gains, when the query asks how things stand."""
LATEST_DECAY = 0.3
"""Each older one gains this much of what the one before it did."""

# Later changes (superseding.py).
CHANGE_CANDIDATES = 10
"""How many of the best results are compared."""
CHANGE_COVERAGE = 0.5
"""The share of the query that a passage must hold for its change to count."""
CHANGE_COVERAGE_IN_SESSION = 0.8
"""The same for a session, which is full of small changes. There, the sentence itself must hold the first share."""
CHANGE_LEAD = 1.02
"""A change scores at least this much of what it changed."""

# Weak matches (weakness.py).
WEAK_JUDGED = 3
WEAK_PASSAGES = 30
"""How many hits are judged, and the turns of how many of each one's best passages."""
ENOUGH = 0.5
"""The share of the query's weight that one exchange must hold."""
ENOUGH_WITH_UNKNOWN_WORD = 0.62
"""The same, if it lacks a word that is nowhere on record."""
NEAR_ENOUGH = 0.5
"""A passage with this cosine fits whatever its words, as for a question in another language."""

# Quotes (quotes.py). The passage that matched best has the value 1.
QUOTE_ROOM = (1500, 1000, 700, 500, 400)
"""Characters for the first hit, the second and so on. Later hits get the last figure."""
QUOTE_OUTCOME = 0.7
"""For the opening of the reply that ends a turn."""
QUOTE_DECAY = 0.7
"""Each further passage of that reply gets this much of what the one before it did."""
QUOTE_NEXT = 0.4
"""For the passage that follows the best."""
QUOTE_EXPLAINS = 0.5
"""For words such as `because` and `instead`."""
QUOTE_TURNS = 4
QUOTE_OTHER_TURN = 0.7
QUOTE_NEXT_TURN = 0.4
"""How much those three count in another turn that matched, and in the turn after the best."""
QUOTE_LEAST = 0.25

# Kinds and pages (ranking.py, engine.py).
NAMED_KIND = 1.9
"""What a score is multiplied by for an episode of a kind that the query names."""
AUTOMATED = 0.3
"""A session that a program ran, with no person there, scores at most this share of the worst other result."""
NAMED_PAGE = 0.1
"""The page of a person who is asked about gets the best score, plus this share of its own."""
REPEAT = 0.6
"""A page or an item that repeats a matching episode scores at most this share of that episode's score.

Each further page that repeats it gets this share again, so that one episode's copies do not fill the results.
"""
