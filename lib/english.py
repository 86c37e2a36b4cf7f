"""What the Porter stemmer does not know about English."""

import re

_FUNCTION_WORDS = """a about after again all also am an and any are as at be been before being both but by ca can could
    did do does doing done during each ever for from had has have having he her here hers him his how i if in into is it
    its just me might more most much must my no nor not of on once only or other our ours over own same shall she should
    so some such than that the their theirs them then there these they this those through to too until us very was we
    were what when where which while who whom whose why will with wo would you your yours"""
_VAGUE = """according actually already among anyone anything around ask between come consider currently describe discuss
    earlier either else exactly explain get give go happen kind know likely long look lot many may maybe mention need
    often possibly previously probably put really recently regarding remember say see someone something still stuff take
    talk tell thing think try use usually want way whether within"""
_IRREGULAR = """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, choose chose chosen, come came, deal dealt, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown,
    hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led, leave left, lend lent,
    lose lost, make made, mean meant, meet met, pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden,
    rise rose risen, run ran, say said, see saw seen, seek sought, sell sold, send sent, shoot shot, show shown,
    sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck,
    swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown, understand understood,
    wake woke woken, wear wore worn, win won, write wrote written, child children, person people, man men, woman women,
    foot feet, tooth teeth, mouse mice, index indices, analysis analyses, life lives, wife wives, shelf shelves"""

_SKIPPED = frozenset(_FUNCTION_WORDS.split())
_LIGHT = frozenset(_VAGUE.split())
_ENDINGS = "ations?|ate[sd]?|ments?|ships?|hood|ness|ists?|[eo]rs?|ing|ed|ies|e?s|ly|al|ful|ive|e"
_FORMS = {form: group for group in (tuple(line.split()) for line in _IRREGULAR.split(",")) for form in group}


def is_function_word(word: str) -> bool:
    """Whether a word only serves grammar. `US`, `IT` and `WHO` are names."""
    return word.casefold() in _SKIPPED and not (len(word) > 1 and word.isupper())


def is_vague(word: str) -> bool:
    """Whether a word frames a question more often than it names a subject. `Go` and `GET` are names."""
    stem = re.sub("(?:ing|ed|s)$", "", word)
    return word.islower() and not _LIGHT.isdisjoint((*forms(word), stem, f"{stem}e"))


def root(word: str) -> str:
    """Returns a word without its ending, so that `deployment` meets `deploy`, and `childhood` meets `child`."""
    return re.sub(f"(?<=...)y?(?:{_ENDINGS})?$", "", word.casefold())


def forms(word: str) -> tuple[str, ...]:
    """The word's irregular forms, itself included: "why did we choose" is answered by "we chose"."""
    for base in (word, word.removesuffix("s"), word.removesuffix("ing"), word.removesuffix("ing") + "e"):
        if base in _FORMS and (base == word or (base == _FORMS[base][0] and word.endswith(("s", "ing")))):
            return tuple(dict.fromkeys((word, *_FORMS[base])))
    return (word,)
