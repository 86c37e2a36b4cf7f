"""Secrets as sessions and invitations show them, and the look-alikes that stay. All are invented."""

import random
import string

import pytest

from lib.privacy.redaction import redact

PASSWORD = "Tr0ub4" + "dor!x"
RANDOM = "Zq7Lm2Xv9Rt4" + "Kp8Wn3Yb6Hc1"
HEX = "ab12cd34ef567890" * 2
ENCODED = "aHVudG" + "VyMg=="


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("apiVersion: v1\ndata:\n  db: §\nkind: Secret\n", ENCODED),
        ("kind: Secret\nmetadata:\n  name: a\nstringData:\n  db: §\n", "swordfish"),
        ('{"apiVersion":"v1","data":{"db":"§"},"kind":"Secret"}', ENCODED),
        ("     1→kind: Secret\n     2→data:\n     3→  db: §\n", ENCODED),
        ("- name: DB_PASSWORD\n  value: §\n", "swordfish"),
        ('{"name": "API_TOKEN", "value": "§"}', "a1b2c3d4e5f6"),
        ('<add key="DbPassword" value="§" />', "swordfish"),
        ("<name>db.password</name>\n<value>§</value>", "swordfish"),
        ("<key>APIKey</key>\n<string>§</string>", HEX),
        ('<property name="password">§</property>', "swordfish"),
        ("<password>§</password>", "swordfish"),
        ("ParameterKey=DBPassword,ParameterValue=§ x", PASSWORD),
        ("aws ssm put-parameter --name /db/password --value § --type x", PASSWORD),
        ('variable "db_password" {\n  default = "§"\n}', PASSWORD),
        ("PASSWORD_ADMIN=§", "swordfish"),
        ("passwordAdmin: §", PASSWORD),
        ("API_KEY_OPENAI=§", HEX),
        ("password_admin: §\n", "swordfish"),
        ("APP_KEY=§", f"base64:{RANDOM}="),
        ("ENCRYPTION=§", RANDOM),
        ("key: §", RANDOM),
        ("PrivateKey = §", RANDOM + "="),
        ('jwtKey = "§"', HEX),
        ("app:§@tcp(db:3306)/shop", PASSWORD),
        ("db.example:5432:shop:app:§", "swordfish"),
        ("*:*:*:app:§\n", PASSWORD),
        ("echo § | docker login -u me --password-stdin", "swordfish"),
        ("echo '§' | sudo -S ls", PASSWORD),
        ('docker login --password-stdin <<< "§"', PASSWORD),
        ('#psk="§"', "73915528"),
        ("psk=§", HEX * 2),
        ("wpa_passphrase=§", "swordfish"),
        ("パスコード: §\n", "4Rw8Tn"),
        ("암호: §", "4Rw8Tn"),
        ("회의 비밀번호는 §입니다", "482913"),
        ("패스코드 : §", "482913"),
        ("会议密码：§", "482913"),
        ("Passcode: §", "482913"),
        ("PIN: §#", "123 456 789"),
        ("PIN: \u202a§#", "123 456 789"),
        ("Passcode\n§\n", "4Rw8Tn"),
        ("Access code: §", "2634 123 4567"),
        ("+1555,,800111#,,,,*§# US", "482913"),
        ("https://zoom.us/j/1?pwd=§", RANDOM + ".1"),
        ("ID: 800 PW: §", "4Rw8Tn"),
        ("パス：§", "4Rw8Tn"),
        ("【パスワード】§", "4Rw8Tn"),
        ("パスワード（管理者）：§", PASSWORD),
        ("验证码是§", "482913"),
        ("提取码: §", "ab3d"),
        ("把密码改成§", PASSWORD),
        ("define('DB_PASSWORD', '§');", PASSWORD),
        ('process.env.JWT_SECRET || "§"', PASSWORD),
        ("${DB_PASSWORD:-§}", PASSWORD),
        ("ENV DB_PASSWORD §", "swordfish"),
        ("| password | § |", PASSWORD),
        ("user,password\ndana,§\n", PASSWORD),
        (" id | password\n----+------\n  1 | §\n", PASSWORD),
        ("aws configure set aws_secret_access_key §", f"{RANDOM}/{RANDOM}"),
        ('setPassword("§")', PASSWORD),
        ("page.fill('#password', '§')", PASSWORD),
        ("the password for admin is §", PASSWORD),
        ("set the password to §.", PASSWORD),
        ("CREATE USER a WITH PASSWORD '§';", "swordfish"),
        ("requirepass §", "swordfish"),
        ("machine a login b password §", "swordfish"),
        ('auth=("dana", "§")', PASSWORD),
        ("FOO='§'", "x9$Kp!2m#Qz&7Lw"),
        ("§", RANDOM),
        ("here is my key\n§", RANDOM),
        ("Recovery codes:\n§\n\nKeep them", "a1b2c-3d4e5\n9f8e7-6d5c4"),
        ("SMTP_PASS=§\n", "abcd efgh ijkl mnop"),
        ("zip -P § a.zip", "swordfish"),
        ("mongosh -u a -p § db", "swordfish"),
        ("security add-generic-password -a me -s x -w §", "swordfish"),
        ('getConnection(url, "root", "§");', PASSWORD),
        ('{"key": "SMTP_PASS", "type": "encrypted", "value": "§"}', "swordfish"),
        ("smbutil view //dana:§@nas", "swordfish"),
        ("http -a dana:§ example.com", "swordfish"),
        ("influx setup -u dana -p § -f", "swordfish"),
        ('gh secret set DEPLOY --body "§"', "swordfish"),
        ("Meeting number (access code): §", "2557 381 9046"),
        ("then enter PIN §", "730418#"),
        ("初期PW「§」で", "swordfish"),
        ("主持人密钥：§", "730418"),
        ('DB_PASSWORD_READONLY = "§"', "swordfish"),
        ("use § as the password", PASSWORD),
        ("login: admin / §", PASSWORD),
        ('new Client("§")', RANDOM),
        ("wandb login §", HEX),
        ('DriverManager.getConnection(url, "app", "§");', "swordfish"),
        ("A temporary password is generated for root@localhost: §", "Maple54_dev"),
        ("Please use the following password to proceed:\n\n§\n\nIt is also in a file.", HEX),
        ("kubectl create secret generic db --from-literal=db=§", "swordfish"),
    ],
)
def test_only_the_secret_goes(around, secret):
    assert redact(around.replace("§", secret)) == around.replace("§", "[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "git checkout sk-1234-fix-login-page sk-ABC-123-fix-oauth2-login sk-admin-page-redesign",
        "MAX_TOKEN=128000 TOKEN=128000 --max-token 200000",
        "PASSWORD_MIN_LENGTH=12 PASSWORD_FILE=abc12345",
        "--- PASS: TestA_NoSecrets (0.00s)\n--- PASS: TestGetGitDirInPath_NotARepo (0.00s)",
        f'"integrity": "sha512-{RANDOM * 2}==", "id": "{RANDOM}", x h1:{RANDOM}=',
        f"toolu_01{RANDOM}",
        f"https://docs.example.com/document/d/{RANDOM}/edit?v={RANDOM}",
        f"GIT_COMMIT={HEX} BUILD={HEX} ssh-ed25519 AAAAC3NzaC1{RANDOM} key",
        "kind: ConfigMap\ndata:\n  a: hello\n---\nkind: Secret\n",
        "パスは src/main2 です。パス: /usr/bin 암호화는 AES256, 암호화: aes256gcm",
        "The password check is in these files:\nsrc/auth2/check.py\n",
        "git log login test_that_the_login_page_shows_2_fields",
        "pin 13, pin: 1.2.3, exit code: 1234, security code review: 2024",
        "password reset in v2.3.1, password validation failed: error42x",
        "echo hello > token.go; echo done | tee login.log; zip -r a.zip b",
        "Set `requirepass` in redis.conf; requirepass is unset",
        "2026-02-20 10:00:00.123 Tram[12:34] open <private> failed\nWhy does it fail?",
        "Feb 20 10:00:00 mac tccd[150] <Notice>: denied <private>\nWhy?",
        "url=<private> status=3, peer: <private>, why?",
        "open <private> failed\nread <private> failed\nclosed <private>\n\nWhy?",
    ],
)
def test_look_alikes_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("my salary: <private> 9000\nand more", "my salary: [PRIVATE]"),
        ("10:30 <private> saw the doctor", "10:30 [PRIVATE]"),
        ("<private>log: a=<private>, b</private> why?", "[PRIVATE] why?"),
        ("a=<private>, b. <private>my pay</private> ok", "a=<private>, b. [PRIVATE] ok"),
        ("a=<private>, b\n<private>my pay", "a=<private>, b\n[PRIVATE]"),
    ],
)
def test_a_private_span_is_told_from_a_logs_literal(text, left):
    assert redact(text) == left


def test_random_values_go_under_any_name():
    generator = random.Random(1)
    values = ["".join(generator.choices(string.ascii_letters + string.digits, k=32)) for _ in range(300)]
    assert sum(value in redact(f"ACME={value}") for value in values) <= 3
