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
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_MIXED_CASE = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]+[A-Z])(?=[A-Z0-9]*[a-z])[A-Za-z0-9]+")


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def by_script(text: str) -> list[str]:
    """Other text and CJK runs in turn, so the runs are at the odd places."""
    return [text] if text.isascii() or max(text) < "々" else re.split(RUN, text)


def humps(word: str) -> list[str]:
    """`parseHTTPHeader` is parse, HTTP, Header."""
    return _HUMP.sub(" ", word).split()


def is_grammar(text: str) -> bool:
    """Hiragana alone."""
    return all("ぁ" <= character <= "ゟ" for character in text)


def pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def indexed(text: str) -> str:
    """A run's last character is kept too, so that every character begins some word.

    A camelCase name is split in place, where it reads like its snake_case twin, and follows whole at the end.
    """
    parts = by_script(normal(text))
    parts[1::2] = [" ".join([*pairs(run), run[-1]]) for run in parts[1::2]]
    names: list[str] = []

    def split(name: re.Match[str]) -> str:
        pieces = humps(name[0])
        names.extend([name[0]] * (len(pieces) > 1))
        return " ".join(pieces)

    return " ".join([_MIXED_CASE.sub(split, " ".join(parts)), *names]).casefold()
