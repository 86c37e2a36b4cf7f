"""Text as words to search by. SQLite stems and folds them; scripts without spaces are cut into pairs here."""

import re
import unicodedata

HIRAGANA = "ぁ-ゟ"
HAN = "々〆〇㐀-䶿一-鿿\uf900-\ufaff\U00020000-\U0003134f"
HANGUL = "가-힣"
CJK = f"{HIRAGANA}ァ-ヺー-ヿ{HAN}{HANGUL}"
TOKENIZER = "porter unicode61 remove_diacritics 2"

# Ranges this wide take milliseconds to compile, so they are compiled on first use, which English never reaches.
RUN = f"([{CJK}]+)"
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_MIXED_CASE = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]+[A-Z])(?=[A-Z0-9]*[a-z])[A-Za-z0-9]+")


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def by_script(text: str) -> list[str]:
    """Splits text into other text and CJK runs in turn, so that the runs are at the odd places."""
    return [text] if text.isascii() or max(text) < "々" else re.split(RUN, text)


def camel_case_pieces(word: str) -> list[str]:
    """Splits a name: `parseHTTPHeader` gives parse, HTTP, Header."""
    return _CAMEL_CASE_BREAK.sub(" ", word).split()


def is_grammar(text: str) -> bool:
    """Whether the text is all hiragana, which mostly spells particles and endings."""
    return all("ぁ" <= character <= "ゟ" for character in text)


def pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def indexed(text: str) -> str:
    """Returns text as the words to index.

    A CJK run becomes its pairs and its last character, so that every character begins some word. A camelCase name is
    split in place, where it reads like its snake_case twin, and follows whole at the end.
    """
    parts = by_script(normal(text))
    parts[1::2] = [" ".join([*pairs(run), run[-1]]) for run in parts[1::2]]
    names: list[str] = []

    def split(name: re.Match[str]) -> str:
        pieces = camel_case_pieces(name[0])
        names.extend([name[0]] * (len(pieces) > 1))
        return " ".join(pieces)

    return " ".join([_MIXED_CASE.sub(split, " ".join(parts)), *names]).casefold()
