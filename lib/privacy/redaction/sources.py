"""Knows the commands that print secrets and the files that hold them, and finds the secrets in such text."""

import functools
import re
from collections.abc import Iterator
from typing import Literal

from lib.privacy.redaction import nearby
from lib.privacy.redaction.spans import Span
from lib.privacy.redaction.values import HEX, LINE_START, UUID, is_harmless, is_key_like, is_password_like

SecretSource = Literal["secret", "settings", "person"]
"""A secret and little else; settings among which there are secrets; or what a person typed."""

_SECRET_NAME = r"\w{0,40}?(?:PASS(?:WORD|WD|PHRASE|CODE)?|_PWD|PW|PSK|SECRET|TOKEN|KEY|CREDENTIALS?|_PAT|_PIN)(?![A-Z])"
_SECRET_FILE = re.compile(
    r"(?:^|/)(?:\.?(?:[\w.-]*[._-])?(?:pass(?:word|wd|phrase)|pass|pw|secret|token|api_?key|key|psk)(?:\.txt)?"
    r"|\.?secrets/[\w-]+(?:\.txt)?|id_(?:rsa|ed25519|ecdsa))\Z(?<!/etc/passwd)",
    re.IGNORECASE,
)
_SETTINGS_FILE = re.compile(
    r"(?:^|/)(?:[\w.-]*\.env(?!\.(?:example|sample|template|dist|[jt]s))(?:\.[\w.-]+)?|\.envrc|\.dev\.vars|[._]netrc|\.pgpass"
    r"|\.npmrc|\.pypirc|\.?htpasswd|\.?my\.cnf|\.git-credentials|\.s3cfg|\.passwd-s3fs|\.boto|shadow|\w+-secrets|ipsec\.secrets"
    r"|[\w.-]*(?:credentials?|secrets?|creds|passwords|tokens)(?:\.(?:json|ya?ml|toml|ini|txt|csv|conf|properties|xml))?"
    r"|auth\.json|gh/hosts\.yml|\.docker/config\.json|\.kube/config|kubeconfig|rclone\.conf|[\w.-]+\.(?:tfvars|nmconnection)"
    r"|wpa_supplicant[\w-]*\.conf|userlist\.txt|environ)\Z",
    re.IGNORECASE,
)
_PRINTS_SECRET = (
    rf"(?:echo|printf|Write-Host|Write-Output) [^\n]{{0,200}}?\$(?:\{{|env:)?"
    rf"(?i:{_SECRET_NAME})|printenv {_SECRET_NAME}"
    rf"|(?:print|console\.log|puts|node -p)\W[^\n]{{0,60}}(?:environ|env|ENV)\W{{1,8}}(?:get\W+)?{_SECRET_NAME}"
    r"|security find-\w+-password|op (?:read|item get)|(?:go)?pass (?:show"
    r"|generate|[\w.-]+/)|bw (?:get|unlock)|lpass show"
    r"|secret-tool lookup|keyring get|keepassxc-cli show|gh auth token|[\w-]*(?:print|get)-(?:access|identity)-token"
    r"|get-login-password|get-secret-value|secrets versions access|keyvault secret show|heroku auth:token"
    r"|ssm get-parameter[^\n]{0,200}--with-decryption|vault (?:kv get|read|token create|print token)|secrets get"
    r"|openssl (?:rand|passwd)|pwgen|mkpasswd|wg gen(?:key|psk)|oathtool|(?:rails|rake) secret|kubeadm token create"
    r"|(?:kubectl|oc) [^\n]{0,100}?(?:create token|whoami -t|get secrets?\b[^\n]{0,200}(?:jsonpath|template|jq|yq))"
    rf"|print\(secrets\.token_|console\.log\([^\n]{{0,30}}randomBytes|print\(Fernet\.generate_key|/dev/urandom"
    rf"|(?i:select {_SECRET_NAME} from )"
    rf"|(?:jq|yq|terraform output|config[: ]get|configure get|git config) [^\n|]{{0,60}}?"
    rf"""(?i:{_SECRET_NAME})['"]?(?: [^\n|]{{0,100}}\.json)?\s*\Z"""
)
_DECODES = re.compile(r"base64 (?:-d|-D|--decode)\b")
_PRINTS_SETTINGS = (
    r"(?<!go )(?<!git )(?:env|printenv|set|export -p)\s*(?:\||\Z)|sops (?:-d"
    r"|--decrypt|decrypt)|gpg [^\n]{0,60}(?:-d|--decrypt)\b|age -d"
    r"|ansible-vault (?:view|decrypt)|heroku config|doppler secrets|railway variables|git credential|credentials:show"
    r"|(?:kubectl|oc) [^\n]{0,100}?get secrets?\b[^\n]{0,200}-o ?(?:yaml|json)|--show-secrets|show-password"
    r"|docker (?:inspect|compose config)[^\n]{0,100}Env|echo [^\n]{0,20}\$\{?\w{0,40}_(?:URL|URI|DSN)\b"
    r"|(?:(?<=[;&] )|(?<=\n)|(?<=\A ))(?!git|go |grep|rg |ls |cd |echo|mkdir|find|make|npm|cat )"
    r"(?:[a-z-]{2,20} ){1,3}(?:[a-z]+-)?(?:password|token|secret)s?(?![\w./-])"
)
_READER = r"(?:cat|bat|head|tail|less|more|grep|rg|sed|awk|cut|jq|yq|strings|nl|type|Get-Content) ([^\n|;&>]{1,400})"
_HINTS = (
    *("pass", "secret", "token", "key", "cred", "env", "pw", "psk", "_pat", "_pin", "base64", "rand"),
    *("vault", "auth", "op ", "bw ", "sops", "gpg", "age ", "rc", "set", "export", "shadow", "cnf"),
    *(
        "conf",
        "vars",
        "hosts",
        "id_",
        "s3cfg",
        "boto",
        "oath",
        "whoami",
        "variables",
        "nmconn",
        "userlist",
        "_ur",
        "_dsn",
    ),
)
"""A command that has none of these is not looked at further."""
_WORD = re.compile(r"""[^\s"'`,;=:|<>(){}\[\]]++=*+(?![^\s"'])|[^\s"'`,;=:|<>(){}\[\]]++""")
_LINE = re.compile(r"(?m)^(?: *\d+[→\t])?[ \t]*+([^\n]*\S)")
_SETTING = re.compile(
    rf"""{LINE_START}\s*(?:[\w./-]+:\d+:)?(?:export )?["']?([\w.-]+)["']? *[=:] *["']?([^\s"']+?)["',]*(?: +#.*)?\Z"""
)
_OPEN_SETTING = re.compile(
    r"(?:id|sha|hash|commit|version|name|user|login|host|server|region|bucket|model|path|dir|url|email|term|branch|tag"
    r"|project|profile|account|arch|type|image|sock|date|time|at|colors|program|zone|domain|lang|arn)s?\d?\Z",
    re.IGNORECASE,
)
_CLIENT_LINE = re.compile(
    r"Exit code|Chunk ID|Wall time|Process exited|Original token|Output:|Shell cwd|\(|</?[a-z_-]+>|[=#-]{3}"
)
_ORDINARY = re.compile(
    r"(?:not ?)?(?:set|found|present|exists|done|defined)|success\w*|error|failed|\d{1,3}", re.IGNORECASE
)
_FEW_LINES = 3


@functools.lru_cache(1000)
def of_file(path: str) -> SecretSource | None:
    path = path[-200:].replace("\\", "/")
    return "settings" if _SETTINGS_FILE.search(path) else "secret" if _SECRET_FILE.search(path) else None


def of_command(command: str) -> SecretSource | None:
    command = " " + command[:4000].strip()
    if not any(map(command.lower().__contains__, _HINTS)):
        return None
    if _as_word(_PRINTS_SECRET).search(command) or _DECODES.search(command):
        return "secret"
    read = (match[1].split() for match in _as_word(_READER).finditer(command))
    files = {
        of_file(word.strip("\"')")) for words in read for word in words if re.search(r"[./]", word) or len(words) == 1
    }
    if "secret" in files or ("settings" in files and re.search(r"\| ?(?:cut|awk)|jq -r", command)):
        return "secret"
    return "settings" if "settings" in files or _as_word(_PRINTS_SETTINGS).search(command) else None


@functools.cache
def _as_word(pattern: str) -> re.Pattern[str]:
    """Compiles the pattern so that it matches only at the start of a command's word."""
    return re.compile(rf"""[ \t\n;|&("'`](?:{pattern})""")


def is_bare_answer(text: str) -> bool:
    """Whether a prompt is one word that could be the password or the code that the agent asked for."""
    word = text.strip()
    return (word.isdigit() and len(word) >= 4) or is_password_like(word) or (" " not in word and is_key_like(word))


def find(text: str, source: SecretSource) -> Iterator[Span]:
    """Finds the secrets that only their source gives away."""
    if source == "person":
        yield from nearby.anywhere(text)
        yield from nearby.near_login(text)
        return
    lines = [line for line in _LINE.finditer(text) if not _CLIENT_LINE.match(line[1])]
    is_bare = source == "secret" and len(lines) <= _FEW_LINES
    for line in lines:
        setting = _SETTING.match(line[1])
        is_passphrase = len(lines) == 1 and re.fullmatch(r"[a-z]{3,}(?: [a-z]{3,}){3,7}", line[1])
        if setting and setting[2].strip("="):  # or else the whole line is base 64
            name, value = setting.groups()
            if not _OPEN_SETTING.search(name) and (_is_secret(value) or (is_bare and UUID.fullmatch(value))):
                yield line.start(1) + setting.start(2), line.start(1) + setting.end(2)
        elif is_bare and (is_passphrase or " " not in line[1]) and not line[1].startswith(("{", "[")):
            if len(line[1]) >= 4 and not is_harmless(line[1]) and not _ORDINARY.fullmatch(line[1]):
                yield line.span(1)
        elif not line[1].startswith("#"):
            yield from _among_words(text, line)


def _among_words(text: str, line: re.Match[str]) -> Iterator[Span]:
    for word in _WORD.finditer(text, *line.span(1)):
        name = text[max(line.start(), word.start() - 20) : word.start()].rstrip("\"': =")
        is_hash = word.end() < line.end(1) and HEX.fullmatch(word[0])
        if _is_secret(word[0]) and not is_hash and not _OPEN_SETTING.search(name):
            yield word.span()


def _is_secret(value: str) -> bool:
    return is_key_like(value) or (len(value) >= 8 and is_password_like(value) and not UUID.search(value))
