import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lib.privacy.redaction import redact

# All invented, and joined here so that no scanner takes this file for a leak.
BODY = "Zq7Lm2Xv9Rt4Kp8Wn3Yb6Hc1Jd5Fg0Ts" + "Ua2Ve4Wi6Xo8"
KEYS = [
    *(prefix + BODY for prefix in ("sk-ant-api03-", "sk-proj-", "sk-", "sk_live_", "rk_test_", "whsec_", "ghp_")),
    *(prefix + BODY for prefix in ("gho_", "github_pat_11A_", "glpat-", "AIza", "ya29.", "GOCSPX-", "xoxb-12-34-")),
    *(prefix + BODY for prefix in ("npm_", "pypi-AgE", "hf_", "jina_", "ntn_", "secret_", "gsk_", "xai-", "LTAI")),
    "AKIA" + "Q7LM2XV9RT4KP8WN",
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0." + BODY,
]
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:7])
def test_a_vendors_key_goes_whatever_stands_next_to_it(key):
    for around in (
        "{}",
        "鍵は{}です。",
        "（{}）",
        "use {}, then",
        "{}.",
        '"a\\n{}\\n"',
        "q%3D{}&x=1",
        "\x1b[32m{}\x1b[0m",
    ):
        assert redact(around.format(key)) == around.format("[REDACTED]")


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:§@db.example/shop", "hunter2"),
        ("redis://:§@localhost:6379", "p@ss#w0rd"),
        ("amqp://app:§@mq", "ab/cd+ef"),
        ("接続先はhttps://taro:§@example.jp/です", "swordfish"),
        ("https://example.com/?access_token=§&page=2", "a1b2c3d4e5f6"),
        ("https://example.com/?key=§&page=2", "a1b2c3d4e5f6"),
        ("curl -H 'Authorization: Bearer §' x", "abcdefghij"),
        ('{"Authorization": "Basic §"}', "dXNlcjpwYXNz"),
        ("sent Bearer §.", BODY),
        ("Cookie: §", "sid=a1b2c3d4; theme=dark"),
        ("X-Api-Key: §", "550e8400-e29b-41d4-a716-446655440000"),
        ("curl -s -u admin:§ https://example.com", "swordfish"),
        ("mysql -u root -P3306 -p§ shop", "swordfish"),
        ("mysql -p'§' shop", "sword fish"),
        ("sshpass -p § ssh nas", "swordfish"),
        ("docker login -u me -p § registry", "swordfish"),
        ("tool --password § --verbose", "swordfish"),
        ("tool --api-key=§", "abcdefgh"),
        ("export DB_PASSWORD=§", "my_secret_password"),
        ("DB_PASSWORD=§ ./run", "a&b;c,d(e)9"),
        ("DB_PASSWORD=§ ./run", "Xk9(mP2)vL"),
        ("DB_PASSWORD=§", "-Xk9mP2vL"),
        ("DB_PASS='§'", "correct horse"),
        ("PGPASSWORD=§ psql", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY=§", "/K7MDENG/bPxRfiCY" + BODY),
        ("export MAILGUN_KEY=§", BODY[:20]),
        ("aws_secret_access_key = §", "wJalr/K7MDENG+" + BODY),
        ("GITHUB_TOKEN=§", "0123456789abcdef" * 20),
        ("Server=db;Password=§;Database=shop", "swordfish"),
        ('{"password": "§", "user": "dana"}', 'a \\"b\\" c'),
        (r'"{\"client_secret\": \"§\"}"', "swordfish"),
        ("db:\n  password: §\n  port: 5432", "swordfish"),
        ("  POSTGRES_PASSWORD: §\n", "correct_horse"),
        ("password: |\n  §\nport: 1", "swordfish"),
        ('password: str = "§"', "swordfish"),
        ("apiKey: '§',", "a1b2c3d4e5"),
        ("**Password:** §", "hunter2"),
        ("(password: §)", "swordfish"),
        ("password=§, then", "swordfish"),
        ("login with password: § and go", "Summer_Rain!"),
        ("the password is §, I think", "hunter2"),
        ("İİ password=§", "hunter2"),
        ("設定はpassword=§です", "hunter2"),
        ("パスワードは§です。", "hunter2"),
        ("パスワードは § です。", "swordfish"),
        ("パスワード：§", "ｈｕｎｔｅｒ２"),
        ("パスワードは「§」です", "ひらけごま"),
        ("APIキー: §、以上", "a1b2c3d4e5f6"),
        ("数据库密码是§，请保密", "Abc@12345"),
        ("密码：§。", "123456"),
    ],
)
def test_a_labelled_secret_goes_and_its_label_stays(around, secret):
    assert redact(around.replace("§", secret)) == around.replace("§", "[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 sha256:" + "ab12" * 16,
        "session 550e8400-e29b-41d4-a716-446655440000, cache key: 550e8400e29b41d4",
        "token = get_token()\npassword = self.password\nsecret = os.environ['SECRET']",
        "max_tokens=100, token_count: 123456789, tokenizer = 'cl100k_base'",
        "connect(password=password, api_key=api_key, token=args.token2)",
        "def login(password: str, token: Optional[str] = None): pass",
        'if password == "": input("Password: ") or print("token=" + token)',
        "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} API_KEY=<your key> SECRET=$(cat x)",
        "API_KEY=os.getenv('API_KEY')",
        "CACHE_KEY=9f86d081884c7d659a2feaa0c55ad015 SSH_KEY=/home/dana/keys/deploy2 STORAGE_KEY=user_preferences_tab",
        "token: ${{ secrets.GITHUB_TOKEN }}\npassword:\n  min_length: 8",
        "PWD=/Users/Dana/shop2 password_file=/run/secrets/db private_key: ~/.ssh/id_ed25519",
        "https://example.com:8080/a@b ssh://git@example.com/x https://example.com/@dana postgres://u:${PW}@db",
        "task-0123456789abcdefghij sk-learn-is-a-library-name sk-ssh-ed25519@openssh.com hf_hub_download",
        "The password is wrong. Password: must be long. A bearer token is sent. Basic authentication failed.",
        "PASS: test_login2, pass: 1200, bypass=enabled1, --password-stdin, --token --verbose",
        '{"password": "Enter your password", "key": "user-12345678", "author": "dana1234"}',
        "パスワードは必須です。トークンは100個。密码是必填的。パスワードはbcryptでハッシュ化、パスワードをSHA-256で",
        "api(token=token).list_groups(2) urn:ietf:params:oauth:grant-type:jwt-bearer auth: httpx2.Auth",
        "token: TextGenerationStreamToken\n",
        "mkdir -p build && mysql -u root -p shop",
        f"assert key.startswith('{BEGIN}')",
    ],
)
def test_hashes_paths_code_and_prose_survive(text):
    assert redact(text) == text


def test_a_private_key_goes_whole_cut_off_or_escaped():
    lines = f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{BODY}\n{BODY}"
    assert redact(f"a\n{lines}\nQQ==\n{END}\nb") == "a\n[REDACTED]\nb"
    assert redact(f"{lines}\nThat was cut off.") == "[REDACTED]\nThat was cut off."
    assert redact(f"{lines}\nZq7") == "[REDACTED]"
    assert json.loads(redact(json.dumps({"pem": f"{lines}\n{END}", "n": 1}))) == {"pem": "[REDACTED]", "n": 1}
    assert json.loads(redact(json.dumps({"pem": lines, "n": 1}))) == {"pem": "[REDACTED]", "n": 1}
    assert redact(f"only the tail:\n{BODY}\n{BODY}\nQQ==\n{END}\nb") == "only the tail:\n[REDACTED]\nb"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a<private>x</private>b<PRIVATE>\ny\n</Private>c", "a[PRIVATE]b[PRIVATE]c"),
        ("a<private>x<private>y</private>z</private>b", "a[PRIVATE]b"),
        ("a<private>x<private>y</private>z", "a[PRIVATE]"),
        ("a</private>b<privateer>c", "a</private>b<privateer>c"),
        ("`<private>` hides <private>x</private> only", "`<private>` hides [PRIVATE] only"),
        ('the <private> tag, \\"<private>\\", <private>タグ', 'the <private> tag, \\"<private>\\", <private>タグ'),
        ('`<private>` and "<private>my pay"', '`<private>` and "[PRIVATE]'),
        ("<private> tags on my dog</private> stay", "[PRIVATE] stay"),
    ],
)
def test_private_spans_nest_and_an_open_one_runs_to_the_end_unless_it_is_a_mention(text, left):
    assert redact(text) == left


PIECES = [
    *KEYS[:4],
    BEGIN,
    END,
    BODY,
    "<private>",
    "</private>",
    "<private ",
    "password",
    "TOKEN",
    "--token",
    "Bearer ",
]
PIECES += ["パスワード", "hunter2", "://", "mysql -p", "[REDACTED]", *"=: \n\"'\\@は「」([<>$,"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=14).map("".join))
@example("<private <private></private>>")
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)
