"""What counts as a name, and what must stay off a person's page."""

import re
import unicodedata

from lib.formats.episode import Episode
from lib.placeholders import is_placeholder, is_unnamed_speaker
from lib.text import clip, fold, one_line
from wiki.people.lookup import bare, key

_ADDRESS = re.compile(r"<?[A-Za-z0-9._%+-]{0,64}[@＠][A-Za-z0-9_](?:[A-Za-z0-9_.@-]*[A-Za-z0-9_])?>?")
_DIGITS = re.compile(
    r"(?<![\d-])(?!(?:19|20)\d\d[-./]\d\d?[-./]\d\d?(?![\d-]))[+＋(（]?\d(?:[ ().（）－ー‐-]{0,2}\d){6,14}(?!\d)"
)
_PHONE = re.compile(
    r"(?:\+.*"
    r"|\(?0\d(?:\D{0,2}\d){7,}"  # a trunk prefix
    r"|(?:86\D?)?1[3-9]\d\D?\d{4}\D?\d{4}(?<!00000)"  # a Chinese mobile
    r"|(?:1\D{0,2})?\(?[2-9]\d\d\D{0,2}[2-9]\d\d\D?\d{4}(?<!00000)"  # North America
    r"|\(?\d{1,4}(?:[-)] ?\d{2,4}){1,3}-\d{4}"
    r"|\d{3}-\d{4}(?<!0-\d\d00)"  # but not a range, such as 500-1000
    r")(?!\d)"
)
_CALLED = re.compile(r"(?:\b(?:tel|phone|mobile|cell|fax|call|whatsapp)\b|電話|携帯|連絡先|电话|手机)\D{0,12}$", re.I)
_NOBODY = re.compile(
    "i|me|myself|we|us|you|he|him|she|her|they|them|self|someone|somebody|everyone|all|unknown|none|others"
    "|(the|my|our|their|an?)?(project|product|sales|engineering|tech|team|account|design|dev|senior)?"
    "(boss|manager|client|customer|vendor|team|colleague|coworker|friend|doctor|teacher|user"
    "|author|recorder|ceo|cto|cfo|pm|engineer|designer|developer|lead|director|mother|father|mom|dad|wife|husband"
    "|partner|son|daughter|sister|brother|company)s?"
    "|私|わたし|僕|ぼく|俺|自分|本人|記録者|彼|彼女|彼ら|あなた|皆|みんな|みな|全員|上司|部下|同僚|先輩|後輩|友人|友達|先方|担当者?|お?客"
    "|(副|本|営業|開発|技術|人事|経理|総務|企画|事業)?(社長|部長|課長|係長)|(项目|产品|销售|总)经理|.+(担当者?|チーム|一同|团队)"
    "|先生|医師|お?[母父兄姉]|妻|夫|弟|妹|息子|娘|弊社|当社|御社|取引先|顧客|不明"
    "|[我你他她]们?|您|大家|自己|老板|经理|领导|同事|朋友|客户|老师|医生|妈妈|爸爸|妻子|丈夫|公司|对方"
)
_POST = re.compile("(?<=.)(社長|部長|課長|係長|院長|所長|店長|事務長|主任|教授|经理|总监|总)$")
_HAN = re.compile(r"[\u3400-\u9fff々]+")
MAX_NAME_CHARACTERS = 80


def searchable(episode: Episode) -> str:
    """The words in which a folded name can be looked for."""
    return fold(" ".join([episode.title, *episode.items("participants"), episode.body]))


def strip_contacts(text: str) -> str:
    """An amount or an order number stays: digits go only if shaped like a phone number, or introduced as one."""

    def unless_phone(digits: re.Match[str]) -> str:
        plain = re.sub("[ー‐]", "-", unicodedata.normalize("NFKC", digits[0]))
        is_introduced = _CALLED.search(digits.string, max(0, digits.start() - 24), digits.start())
        return "" if is_introduced or _PHONE.match(plain) else digits[0]

    return _DIGITS.sub(unless_phone, _ADDRESS.sub("", text))


def without_contacts(text: str) -> str:
    return one_line(re.sub(r"[(（][\s,、/]*[)）]", "", strip_contacts(text)))


def tidy(name: str, folder: str) -> str:
    """The name as a page may show it; empty for a role, a pronoun or a bare address."""
    name = clip(without_contacts(name[:400]), MAX_NAME_CHARACTERS)
    if is_placeholder(name) or is_unnamed_speaker(name):
        return ""
    return name if key(name, folder) and not _NOBODY.fullmatch(key(name, folder)) else ""


def is_full(name: str, folder: str) -> bool:
    """Whether it is unlikely to fit two: 佐藤さん, 王经理 and Dana are not, 佐藤健 and Dana Whitlock are."""
    plain = bare(name, folder)
    if folder == "orgs":
        return not (plain.isascii() and len(plain) < 5)
    if _HAN.search(plain):
        plain = _POST.sub("", plain)
        return len(key(plain)) >= (
            4 if plain != name or re.match("佐々木|長谷川|五十嵐|久保田|大久保|小野寺", plain) else 3
        )
    return len([word for word in re.split("[ ・·]", plain) if len(word.strip(".")) > 1]) > 1


def is_short_for(short: str, name: str) -> bool:
    """森川さん for 森川直人, and Dana for Dana Whitlock; but neither 林 for 小林, nor Dan for Dana."""
    if is_full(short, "people") or not is_full(name, "people"):
        return False
    return key(short) in map(key, name.split()) or bool(
        _HAN.match(name) and key(name).startswith(_POST.sub("", key(short)))
    )


def is_latin(name: str) -> bool:
    return unicodedata.normalize("NFKD", key(name))[:1].isascii()


def differ(a: str, b: str) -> bool:
    """Two keys in Han characters alone are two people, however alike."""
    return a != b and bool(_HAN.fullmatch(a) and _HAN.fullmatch(b))
