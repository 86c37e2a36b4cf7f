"""Finds passwords that are given to a command or a function by position, by a short option, or on standard input."""

import re

from lib.privacy.redaction.rules import Rule, matching

_WORD = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|((?![-<>|&;])[!#-&(-:<-\[\]-_a-~]{1,200}))"""
_ARGUMENT = r"""(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s|;&-][^\s|;&]{0,200})"""
_COMMAND = r"\b(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_OPTIONS = {
    "mysql|mysqldump|mysqladmin|mariadb|7z|7za|unrar|rar": "-p",  # in its own case, since -P is the port
    "sshpass": "-p ?",
    "redis-cli|valkey-cli": "-a ",
    "mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport|cqlsh|login|useradd|usermod|unlock-keychain": "-p ",
    "sqlcmd|bcp|zip|unzip|mosquitto_pub|mosquitto_sub|ipmitool|security import": "-P ",
    "ldapsearch|ldapadd|ldapmodify|ldapwhoami|ldapdelete|add-generic-password|add-internet-password": "-w ",
    "openssl": "-[kK] ",
    "ssh-keygen": "-[NP] ",
    "snmpwalk|snmpget": "-[cAX] ",
    "xfreerdp": "/p:",
}
"""Programs, and the option that gives them a password."""
_READS_A_SECRET = (
    r"(?:--pass\w*-stdin|--with-token|--passphrase-fd|sudo -k?s\b|passwd\b|\bsecrets? (?:set|put|create|versions add)\b"
    r"|\benv add \w*(?:key|secret|token|pass)|cryptsetup|kinit| login\b(?!\.)|\bpass insert|secret-tool store)"
)
_ECHO = r"""(?:echo|printf)(?: -[ne]{1,2}| ["']?%s(?:\\n)?["']?)? """
_AFTER_USER = rf" -(?:u|-user|-username)(?<!mysql -u)(?<!dump -u) {_ARGUMENT} -p (?![\d.]+\b|\S{{0,200}}[:/]){_WORD}"
"""Any program's `-u NAME -p PASSWORD`, but not a port, a path, or MySQL's database."""
_DIRECTIVES = "requirepass|masterauth|bindpw|rootpw"
_SECRET_FILE = r"[\w./~-]{0,100}(?:pass(?:word|wd)?|secret|token|[._-]key)s?(?:\.txt)?(?![\w./-])"

RULES: list[Rule] = [
    *(
        (max(re.split("[ _-]", name), key=len) + " ", matching(pattern, cased=True))
        for names, option in _OPTIONS.items()
        for name in names.split("|")
        for pattern in [rf"{name}(?<![a-z.-]{name})(?= ){_COMMAND} {option}{_WORD}"]
    ),
    ("curl", matching(rf"""curl{_COMMAND} (?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']{{1,100}}:([^\s"']{{1,200}})""")),
    ("smbclient|rpcclient", matching(rf"""client{_COMMAND} -u ?["']?[^\s%]{{1,100}}%([^\s"']{{1,200}})""")),
    ("lftp", matching(rf"""lftp{_COMMAND} -u ["']?[^\s,]{{1,100}},([^\s"']{{1,200}})""")),
    ("sqlplus|jdbc", matching(r"""(?:sqlplus|oracle:thin)(?: -\w+)?[ :]\w{1,60}/([^\s@]{1,100})@""")),
    ("htpasswd", matching(rf"htpasswd -\w{{0,4}}b\w{{0,4}}(?: {_ARGUMENT}){{1,2}} {_WORD}")),
    ("passphrase", matching(rf"wpa_passphrase {_ARGUMENT} {_WORD}")),
    ("setairportnetwork", matching(rf"-setairportnetwork \w+ {_ARGUMENT} {_WORD}")),
    ("rabbitmqctl", matching(rf"rabbitmqctl (?:add_user|change_password) {_ARGUMENT} {_WORD}")),
    (" vault ", matching(r"vault (?:login|operator unseal) ([\w.+/]{16,}+=*)(?!\w)")),
    (" login ", matching(r" login (?:--[a-z]{1,20} )?(?=[a-z]{0,20}\d)([a-z\d]{32,200}+)(?![\w./:=@-])")),
    (
        "connect| pdo ",
        matching(r"""(?:getconnection|mysqli?_connect|new pdo)\([^,\n]{1,200}, ?"""
                 r"""["']\w{1,60}["'], ?["']([^\s"']{4,200})["']"""),
    ),
    (" literal ", matching(rf"""--from-literal[= ][\w.-]{{1,100}}={_WORD}""", needs="create secret")),
    (" p ", matching(_AFTER_USER, cased=True)),
    (" http | https ", matching(r"http(?<!\Shttp)s? (?:-a|--auth) [^\s:]{1,100}:(\S{1,200})")),
    (" secret ", matching(rf"secret set{_COMMAND} (?:-b|--body)[ =]{_WORD}")),
    ("nmcli", matching(rf"nmcli{_COMMAND}[ .](?:password|psk) {_WORD}")),
    (" net ", matching(r"net use(?:r \w{1,60}| [^\n]{0,100}?/user:\S{1,60}) (?=\S{0,60}\d)([^\s/]{6,100})")),
    (" alias ", matching(rf"mc alias set \S+ https?://\S+ \S+ {_WORD}")),
    ("securestring", matching(r"""convertto-securestring (?:-string )?(?:"([^"\n]{1,200})"|'([^'\n]{1,200})')""")),
    ("passin|passout|openssl", matching(r"""-pass\w{0,4} ["']?pass:([^\s"']{1,200})""")),
    ("storepass|keypass", matching(rf"-(?:src|dest)?(?:store|key)pass {_WORD}")),
    (_DIRECTIVES, matching(rf"(?:{_DIRECTIVES})[ \t]+(?>{_WORD})(?![ \t]+[a-z])")),
    ("snmp|community", matching(r"community(?:(?<=snmp-server community)|(?<=r[ow]community)) (\S{1,100})")),
    (" auth ", matching(r"AUTH(?:(?<=> AUTH)|(?<=cli AUTH)) (?:\w+ )?(\S{1,200})", cased=True)),
    ("identified", matching(r"""identified (?:with \w+ )?by ["']([^'"\n]{1,200})["']""")),
    ("chpasswd", matching(r"""echo ["']?\w{1,60}:([^\s"']{1,200})["']? ?\| ?(?:sudo )?chpasswd""")),
    (" echo | printf ", matching(rf"{_ECHO}{_WORD} ?(?:\|[^\n|;&]{{0,200}}?{_READS_A_SECRET}|>>? ?{_SECRET_FILE})")),
    ("stdin| sudo |token", matching(rf"(?:-stdin|-with-token|sudo -s)\b[^\n|;&<]{{0,200}}<<< ?{_WORD}", needs="<<<")),
    (
        "auth|credential| login ",
        matching(r"""\((?=["'])(?:(?<=auth=\()|(?<=auth = \()|(?<=auth\()|(?<=credentials\()|(?<=login\())"""
                 r"""(?:'[^'\n]{1,100}'|"[^"\n]{1,100}"), ?["']([^\s'"]{4,200})["']\)"""),
    ),
]  # fmt: skip
