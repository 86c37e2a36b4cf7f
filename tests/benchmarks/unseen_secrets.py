"""Invented secrets, in shapes that a model wrote down after the rules. `§` stands for the secret.

They measure recall on unseen shapes only as long as no rule is changed to fit them. A rule was changed for
one, `DB_PASSWORD_READONLY`.
"""

STRONG, PLAIN, WORD = "Pl4num" + "$Fern9", "Harbor" + "2291", "gooseberry"
RANDOM, HEX, DIGITS = "vN3qT8bKx1Lr" + "Ze6WmJ9cYh4PdA7s", "7e1d94b0c35fa862" * 2, "730418"

TEXTS = [
    ("spring:\n  mail:\n    password: '§'", WORD),
    ("<Parameter Name=\"SqlPassword\" Value=\"§\"/>", WORD),
    ("- {name: LDAP_BIND_SECRET, value: §}", PLAIN),
    ("\"Smtp:Password\": \"§\"", WORD),
    ("DB_PASSWORD_READONLY = \"§\"", WORD),
    ("replicaPasswordEu: §", PLAIN),
    ("const SIGNER = '§'", RANDOM),
    ("webhook_verifier: §", RANDOM),
    ("mailgun = Client(\"key-§\")", HEX),
    ("headers['X-Webhook-Token'] = '§'", HEX),
    ("System.setProperty(\"javax.net.ssl.keyStorePassword\", \"§\");", PLAIN),
    ("smtp.login(sender, \"§\")", PLAIN),
    ("ftp> user dana §", PLAIN),
    ("[smtp.example.com]:587 dana@example.com:§", PLAIN),
    ("option key '§'", PLAIN),
    ("username dana privilege 15 password 0 §", WORD),
    ("dotnet user-secrets set \"Db:Password\" \"§\"", PLAIN),
    ("dotnet nuget push a.nupkg -k §", "oy2" + RANDOM.lower()),
    ("twine upload -u dana -p § dist/*", WORD),
    ("xcrun notarytool submit a.zip --password §", "abcd-efgh-ijkl-mnop"),
    ("docker run -e POSTGRES_PASSWORD=§ postgres", WORD),
    ("cloudflared tunnel run --token §", "eyJhIjoi" + RANDOM * 3),
    ("printf '§' | helm registry login r.example -u a --password-stdin", WORD),
    ("SET PASSWORD FOR 'a'@'%' = '§';", PLAIN),
    ("Driver={SQL Server};Uid=sa;Pwd={§};", STRONG),
    ("{'user': 'dana', 'passwd': '§'}", WORD),
    ("| dana | admin | § | initial password |", PLAIN),
    ("The new root password will be §", PLAIN),
    ("try it with § instead, the old password expired", PLAIN),
    ("2FA seed: §", "JBSWY3DP" + "EHPK3PXP"),
    ("Numeric passcode:§", DIGITS),
    ("Moderator PIN - §", DIGITS),
    ("https://example.webex.com/j.php?MTID=m1&password=§", "hT5xQ2"),
    ("ウェビナーID: 800 1111\n参加パスワード ： §", "hT5xQ2"),
    ("（パスコード：§）", DIGITS),
    ("管理画面のパスワードですが、§でお願いします", PLAIN),
    ("SSID：home-a　暗号化キー：§", "4k7m2x9q5t8wz"),
    ("アクセストークンはこれです §", RANDOM),
    ("钉钉会议 入会口令：§", "730 418 552"),
    ("WiFi密码都是§", "88731942"),
    ("数据库的密码换成 § 吧", PLAIN),
    ("Zoom 회의 참가\n암호:§", DIGITS),
    ("관리자 패스워드가 § 인데요", PLAIN),
    ("접속 비밀번호 - §", DIGITS),
]  # fmt: skip

OUTPUTS = [
    ("ssh app 'echo $SMTP_PASSWD'", "§", WORD),
    ("echo Z29vc2ViZXJyeQ== | base64 --decode; echo", "§\n", WORD),
    ("aws ecr get-login-password --region a", "§", RANDOM * 20),
    ("sed -n 2p ~/.smbcredentials", "password=§", WORD),
    ("cat /etc/ppp/chap-secrets", "dana * § *", PLAIN),
    ("tail -1 keys/deploy.key", "§", HEX),
    ("fly auth token", "§", "fo1_" + RANDOM),
    ("docker compose exec db cat /run/secrets/root_pw", "§", WORD),
    ("bundle exec rails runner 'puts Rails.application.secret_key_base'", "§", HEX * 4),
    ("agenix -d nas.age", "§", PLAIN),
]  # fmt: skip
