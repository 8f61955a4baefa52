import base64
import hashlib
import json
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conductor.masking.named_values import MAX_WEIGHED
from conductor.masking.results import holds_mask, mask, mask_bytes
from tests.support.planted_secrets import FORMS

pytestmark = pytest.mark.pure


NOISE = base64.b64encode(hashlib.shake_128(b"noise").digest(200)).decode()
RANDOM = "".join(filter(str.isalnum, NOISE))
HASH = hashlib.sha1(b"").hexdigest()
UUID = "123e4567-e89b-42d3-a456-426614174000"
KEY_LINES = textwrap.wrap(NOISE, 64)
KEY = ["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        *(
            ("use %s here", start + RANDOM[:40])
            for start in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_")
        ),
        *(("(%s)", start + RANDOM[:43]) for start in ("cdr_", "xoxb-", "glpat-", "AIza", "npm_", "hf_")),
        ("id %s.", "AKIA" + RANDOM[:16].upper()),
        ("jwt %s", f"eyJ{RANDOM[:20]}.eyJ{RANDOM[20:50]}.{RANDOM[50:90]}"),
        ("API_TOKEN=%s\r\n", "swordfish"),
        ("export DB_PASSWORD='%s'", "two words"),
        ("./.env:3:GITHUB_TOKEN=%s\nA=1", HASH),
        (".env-3-SECRET_KEY=%s", "django-insecure-a(b&c;d,e#f"),
        ("+HEROKU_API_KEY=%s", UUID),
        ("SMTP_PASS=%s # mail", "123456"),
        ("STRIPE_KEY=%s", RANDOM[:24]),
        ("API_KEY_BACKUP=%s", "swordfish"),
        ("A=1\0MY_TOKEN=%s\0B=2", "swordfish"),
        ('["PASSWORD=%s", "A=1"]', "swordfish"),
        ('{"password": "%s", "a": 1}', 'hun\\"ter2'),
        ('{\\"apiKey\\": \\"%s\\"}', "abc123xyz"),
        ('"access_token":"%s"', "swordfish"),
        ("db:\n  password: %s\n", "swordfish"),
        ("  token: %s", HASH),
        ("aws_secret_access_key = %s", NOISE[:40]),
        ("SECRET_KEY = '%s'", "a(b&c;d,e#f1"),
        ("//example.test/:_authToken=%s", UUID),
        ("mysql --password=%s db", "swordfish"),
        ("https://example.test/?a=1&api_key=%s&b=2", RANDOM[:20]),
        ("DATABASE_URL=postgres://ann:%s@db/app", "p@ss"),
        ("redis://:%s@db", "hunter2"),
        ("-H 'Authorization: Bearer %s'", RANDOM[:30]),
        ("Authorization: Basic %s", "YW5uOmh1bnRlcjI="),
        *((form, secret) for form in FORMS for secret in (RANDOM[:24], "hunter2", "swordfish")),
    ],
)
def test_a_secret_is_masked_and_nothing_around_it(template, secret):
    before, after = template.split("%s")
    masked = mask(before + secret + after)
    assert masked in [f"{before}[masked:{kind}]{after}" for kind in ("api-key", "token", "password", "secret", "jwt")]
    assert holds_mask(masked)
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        *("token = get_token()", "password: str", "password: str | None = None", "self.password = password"),
        *("login(password=password, token=self.token)", "    api_key=API_KEY,", "    SECRET_KEY=load(),"),
        *('token = os.environ["TOKEN"]', "apiKey: process.env.API_KEY,", "if token == 'abc123456':", "token = t2"),
        *('PASSWORD = "password"', '"password": "Enter your password"', 'input("Password: ").strip("a")'),
        *("TOKEN=$TOKEN", "TOKEN=${{ secrets.TOKEN }}", "API_KEY=<your key>", "API_KEY=your-key-here", "TOKEN=\nA=1"),
        *(
            "MAX_TOKENS=4096",
            "TOKEN_URL=https://example.test/a",
            "PWD=/home/ann",
            "SSH_AUTH_SOCK=/tmp/a1",
            "SORT_KEY=name",
        ),
        *('CACHE_KEY = "x-app-declared-minimum"', 'TOKEN_ERROR = "IdTokenInvalidResponse"', ":type secret: unicode"),
        *("private_key: Ed25519PrivateKey | None", "privateKey: privateKey", 'private_key="server.pem"'),
        *("sk-ecdsa-sha2-nistp256@openssh.com", "task-1234567890abcdefghij", "Bearer authentication scheme"),
        *(f"commit {HASH}", f'"dedupe_key": "{HASH}"', f"id={UUID}", f'"integrity": "sha512-{NOISE[:88]}"'),
        *("postgres://ann:${PASSWORD}@db", "http://localhost:8000/a@b", "ssh://git@example.test:22/a"),
        *("const apiKey: string = readKey();", "let token: string = other.token;", "(password: string) => login()"),
        *('os.environ.get("SECRET_KEY", "")', 'os.getenv("TOKEN_URL", "localhost")', 'row.get("key", "name")'),
        *('fields = ("password", "email")', 'getattr(user, "password", "none")', "${DB_PASSWORD:-$OTHER}"),
        *("<password>${env.PASSWORD}</password>", "<key>CFBundleName</key>", "<Password>{value}</Password>"),
        *('<string name="password">Enter your password</string>', '<input name="password" value="">'),
        *("- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: db", "- name: SORT_KEY\n  value: created_at"),
        *("Use the --password option.", "  --password PASSWORD  the password", "  --password string   Password"),
        *("login --password --verbose", "login --password-stdin registry", 'login --password "$PASSWORD"'),
        *("pg_dump --no-password shop", "ssh --key id_rsa", 'add_argument("--password", "--pass")'),
        *("ENV TOKEN_URL localhost", "ENV API_TOKEN $API_TOKEN", "the env token expires soon"),
        f'BEGIN = "{KEY[0]}"\nEND = "{KEY[-1]}"\n',
        f'if line == "{KEY[0]}":\n    return parse\nelse:\n    pass\n',
        "\n".join(["-----BEGIN CERTIFICATE-----", *KEY_LINES, "-----END CERTIFICATE-----"]),
    ],
)
def test_code_hashes_and_placeholders_are_left_alone(text):
    assert mask(text) == text
    assert not holds_mask(text)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\n".join(KEY), id="whole"),
        pytest.param("\r\n".join(KEY), id="CRLF"),
        pytest.param("\n".join(KEY[:3]), id="head"),
        pytest.param("\n".join(KEY[2:]), id="tail"),
        pytest.param("\n".join(f"a.pem:{n}:{line}" for n, line in enumerate(KEY)), id="from grep"),
        pytest.param("\n".join(f"{n:4}\t{line}" for n, line in enumerate(KEY)), id="numbered"),
        pytest.param("\n".join(f'  "{line}\\n" +' for line in KEY), id="in source"),
        pytest.param("\n".join([KEY[0], "Proc-Type: 4,ENCRYPTED", "", *KEY[1:3]]), id="with headers"),
        pytest.param(json.dumps({"a": "\n".join(KEY)}), id="in JSON"),
        pytest.param(" ".join(KEY), id="on one line"),
    ],
)
def test_a_private_key_is_masked_and_its_lines_still_count(text):
    masked = mask(f"before it\n{text}\nand after it.\n")
    assert not any(line[:8] in masked or line[-8:] in masked for line in KEY_LINES)
    assert masked.startswith("before it\n")
    assert masked.endswith("\nand after it.\n")
    assert masked.count("\n") == text.count("\n") + 3


@settings(derandomize=True, database=None, max_examples=300)
@given(st.lists(st.sampled_from([*KEY, "A_TOKEN", "password", "://a:", "abc123xyz", *"=:@\"'\\\n\r İ\ud800"])))
def test_any_text_keeps_its_lines(pieces):
    text = "".join(pieces)
    assert mask(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "unit", ["token=", "eyJ-", "sk-", "://a:", "key_a_", "bearer ", KEY[0], " ", "A", "--key ", "<key>a", "name:key\n"]
)
def test_a_secret_is_found_after_a_mebibyte_of_near_misses(unit):
    assert mask(unit * (2**20 // len(unit)) + "\nA_TOKEN=swordfish").endswith("\nA_TOKEN=[masked:token]")


def test_past_the_number_that_can_be_weighed_every_candidate_is_masked():
    assert mask("token = t\n" * MAX_WEIGHED + "token = t").endswith("token = t\ntoken = [masked:token]")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_an_attachment_is_masked_in_its_own_encoding(encoding):
    text = "café\r\nA_TOKEN=%s\r\n€"
    assert mask_bytes((text % "voilà…1").encode(encoding)) == (text % "[masked:token]").encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("repeats", [10, 1000])
def test_wide_text_with_no_bom_and_little_ascii_is_masked(encoding, repeats):
    text = "这是配置说明，密钥如下：" * repeats + "%s。"
    assert mask_bytes((text % f"sk-{RANDOM[:40]}").encode(encoding)) == (text % "[masked:api-key]").encode(encoding)


def test_stray_bytes_in_text_are_kept():
    assert mask_bytes(b"\xff\0 A_TOKEN=swordfish\n\x81") == b"\xff\0 A_TOKEN=[masked:token]\n\x81"


@pytest.mark.parametrize("start", [b"\x89PNG\r\n", b"%PDF-1.7\n", bytes(range(256))])
def test_binaries_pass_unchanged(start):
    assert mask_bytes(start + b" A_TOKEN=swordfish") == start + b" A_TOKEN=swordfish"
