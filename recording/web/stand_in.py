"""Recognises a page that a site shows instead of the one asked for: a sign-in page, a CAPTCHA or a script shell.

There are three signs: the title, a sentence that makes a demand of the visitor, and markup such as a password field.
An article can show any of them, so a page is refused only if it says little else. The more signs, the more it may say.
"""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

_MAX_CHARACTERS = 20_000
_MAX_NOTICE_WIDTH = 220
_MAX_LABEL_WIDTH = 50
# How much other text, in columns, makes a page real.
_ENOUGH_WITH_ONE_SIGN = 40
_ENOUGH_WITH_TWO_SIGNS = 100
_ENOUGH_WITH_TITLE_AND_MORE = 300


class Kind(NamedTuple):
    name: str
    title: str
    """Matches a whole part of the title, or a whole heading."""
    demand: str
    """Is found in a sentence."""


_LOG_IN = r"(?:sign|log)[ -]?(?:in|on)"
SIGN_IN = Kind(
    "a sign-in page",
    rf"(?:(?:please|user|member|account) )?{_LOG_IN}(?: required| page|(?: to| or| with) .{{1,40}})?|single sign-on"
    r"|(?:authentication|authorization) required|session (?:has )?(?:expired|timed out)"
    r"|(?:.{0,20}[にへ]|会員|ユーザー)?(?:ログイン|サインイン)(?:画面|ページ|してください|が必要です)?"
    r"|(?:用户|用戶|会员|會員|[账帐帳][号户號戶]|请先?|請先?|欢迎|扫码)?(?:登录|登入|登錄|登陆)(?:页面?|/?注册|到.{1,20})?"
    r"|.{0,12}统一身份认证.{0,4}",
    rf"^(?:please )?{_LOG_IN}\b.{{0,40}} to (?:continue|read|view|see|access|proceed)|^please {_LOG_IN}"
    rf"|^you(?: must| need to| have to| are not|'re not)(?: be)? (?:{_LOG_IN}|(?:signed|logged) in)"
    r"|^your session (?:has )?(?:expired|ended|timed out)|^(?:forgot(?:ten)? (?:your )?(?:password|email)|password)\W*$"
    r"|(?:ログイン|サインイン)(?:し直|を)?(?:して(?:ください|下さい|続行)|が必要です|する必要があります)"
    r"|セッション.{0,8}(?:切れ|タイムアウトし|終了し)ました|パスワードを(?:お忘れ|忘れた(?:方|場合))|^パスワード\W*$"
    r"|[请請](?:您|先|重新)*(?:登录|登入|登錄|登陆)|(?:登录|登入)[后後].{0,4}(?:查看|继续|繼續|阅读|閱讀|访问)"
    r"|需要先?(?:登录|登入)才能|(?:登录|登入|会话)已(?:过期|過期|失效|超时)|^(?:忘[记記])?密[码碼]\W*$",
)
CAPTCHA = Kind(
    "a CAPTCHA",
    r"just a moment|one more step|attention required|(?:re|h)?captcha(?: challenge)?|pardon our interruption"
    r"|(?:security|human|bot|robot|browser) (?:check|verification)|are you (?:a )?(?:human|robot)|verification required"
    r"|access (?:to this page has been )?denied|client challenge|making sure you're not a bot"
    r"|しばらくお待ちください|セキュリティ(?:チェック|確認|検証)|画像認証"
    r"|[请請]稍[候等后]|.{0,4}(?:安全|人机|人機|访问|滑动)(?:验证|驗證)|验证码(?:拦截|中间页)?|环境异常",
    r"^(?:please |to continue,? (?:please )?|we (?:just )?need to )?(?:verify|confirm|prove|mak(?:e|ing) sure)(?:ing)?"
    r" (?:that )?you(?: are|'re) (?:a |not a )?(?:human|robot|bot)|^are you (?:a )?(?:human|robot)|^i'm not a robot"
    r"|^checking (?:your browser|if the site)|review the security of your connection|unusual traffic from your"
    r"|^(?:please )?(?:complete|solve) the (?:security check|captcha|challenge)|^press (?:&|and) hold|\bray id:"
    r"|^(?:please )?(?:type|enter) the characters|^enable javascript and cookies|^performing security verification"
    r"|(?:人間である|ロボット(?:で|では)ない)ことを(?:確認|証明)(?:して(?:ください|います)|します)|^私はロボットではありません"
    r"|接続の(?:セキュリティ|安全性)を確認|表示されている文字を入力してください|通常と異なるトラフィックが検出"
    r"|[请請].{0,10}(?:完成|[进進]行|通过|输入|輸入).{0,8}(?:验证|驗證)"
    r"|(?:验证|确认|驗證|確認)[您你](?:是否)?"
    r"(?:是真人|是人[类類]|不是[机機]器人)"
    r"|拖动.{0,4}滑块|完成验证后|检查您的?连接的安全性|您的.{0,10}(?:异常流量|存在异常)",
)
SHELL = Kind(
    "a page that needs JavaScript",
    r"(?:now )?loading|redirecting|please wait|javascript (?:is )?(?:required|disabled|not available)"
    r"|読み込み中|リダイレクト中|加载中|載入中|正在(?:加载|跳转)|跳转中",
    r"^(?:please |you (?:need to|must) )?(?:enable|turn on) (?:javascript|js|it to continue)"
    r"|^(?:sorry,? )?(?:this|our) (?:web ?)?(?:site|page|app|application) (?:requires|needs) javascript"
    r"|without javascript enabled|javascript (?:is (?:required|disabled|not available)|must be enabled)"
    r"|^(?:(?:now )?loading|redirecting|please wait)(?:\W*$|.{0,40}\.\.\.$)|if you are not redirected"
    r"|javascript ?を(?:有効|オン)に(?:して(?:ください|下さい)|する必要があります)"
    r"|javascript ?が(?:無効(?:です|になっています)|必要です)"
    r"|^読み込み中(?:です)?\W*$|(?:[请請]|需要)您?(?:先|在浏览器中)?(?:启用|开启|啟用|開啟) ?javascript"
    r"|^(?:页面)?(?:正在)?(?:加载|載入|跳转)中?(?:\W*[请請]稍[候等后])?\W*$",
)
_LABEL = (
    r"user ?name|e-?mail|password|remember me|sign[ -]?(?:in|up)|log[ -]?in|account|continue with|privacy|terms of|©"
    r"|ユーザー名|メールアドレス|パスワード|ログイン|新規登録|利用規約|プライバシー|用户名|手机号|邮箱|密码|验证码|登录|注册|隐私|协议"
)
_LINK = r"\[([^\[\]]*)\]\([^()]*\)"
_QUOTED = r'"[^"]*"|“[^“”]*”|「[^「」]*」|`[^`]*`'
_SENTENCE_END = r"(?<=[.!?])\s+|(?<=。)|(?<=[!?])(?=[^\x00-\x7f])|\n"


def recognise(title: str, markdown: str, marked: Collection[Kind] = ()) -> Kind | None:
    """Returns the kind of stand-in that a page is, or None. `marked` holds the kinds that its markup points to."""
    if len(markdown) > _MAX_CHARACTERS:
        return None
    title, text = _folded(title), re.sub("!" + _LINK, "", _folded(markdown))
    names = [*re.split(r" [-–—·:/] |[|_]|(?<![a-z])-|-(?![a-z])", title), *re.findall(r"\A\s*#+ (.*)", text)]
    sentences = [part.strip(" \t#*_->=") for part in re.split(_SENTENCE_END, re.sub(_LINK, r"\1", text))]
    demands = {kind: {s for s in sentences if _demands(kind, s)} for kind in (CAPTCHA, SIGN_IN, SHELL)}
    said_anyway = {title, *names}.union(*demands.values())
    links = set(re.findall(_LINK, text))
    # A link alone on its line is most often navigation, so it counts for little.
    rest = sum(_width(s) / (4 if s in links else 1) for s in sentences if s not in said_anyway and not _is_label(s))
    for kind, demanded in demands.items():
        titled = any(re.fullmatch(kind.title, name.strip(" .!?。")) for name in names)
        signs = titled + bool(demanded) + (kind in marked)
        enough = _ENOUGH_WITH_TITLE_AND_MORE if titled else _ENOUGH_WITH_TWO_SIGNS
        if signs and rest < (enough if signs > 1 else _ENOUGH_WITH_ONE_SIGN):
            return kind
    return None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def _width(text: str) -> int:
    """Counts a Japanese or Chinese character twice, since it says more than a letter."""
    return len(text) + sum(unicodedata.east_asian_width(character) == "W" for character in text)


def _demands(kind: Kind, sentence: str) -> bool:
    return _width(sentence) <= _MAX_NOTICE_WIDTH and bool(re.search(kind.demand, re.sub(_QUOTED, "''", sentence)))


def _is_label(sentence: str) -> bool:
    """Whether this is a form's label or a footer's link, rather than a sentence."""
    return (
        _width(sentence) <= _MAX_LABEL_WIDTH
        and not sentence.endswith((".", "。"))
        and bool(re.search(_LABEL, sentence))
    )
