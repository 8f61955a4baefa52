"""Model-written ways of giving a secret a name, filled with secrets that have no vendor's shape."""

import random
import string

FORMS = [
    'const apiKey: string = "%s";',
    'private readonly clientSecret: string | undefined = "%s";',
    'const API_KEY: &str = "%s";',
    'password: Optional[str] = "%s"',
    'var apiKey string = "%s"',
    'SECRET_KEY = os.environ.get("SECRET_KEY", "%s")',
    "os.getenv(\n    'DB_PASSWORD',\n    '%s',\n)",
    'env("API_TOKEN", default="%s")',
    'ENV.fetch("SMTP_PASSWORD", "%s")',
    "define('DB_PASSWORD', '%s');",
    'System.getProperty("db.password", "%s")',
    'const key = process.env.JWT_SECRET || "%s";',
    'os.environ.get("API_KEY") or "%s"',
    "run ${DB_PASSWORD:-%s} now",
    "<password>%s</password>",
    '<wsse:Password Type="text">%s</wsse:Password>',
    "<apiKey><![CDATA[%s]]></apiKey>",
    '<string name="api_key">%s</string>',
    '<add key="ClientSecret" value="%s" />',
    '<property name="jdbc.password" value="%s"/>',
    "env:\n  - name: DB_PASSWORD\n    value: %s\n",
    '- name: API_TOKEN\r\n  value: "%s"\r\n',
    "app.yaml:7:  - name: DB_PASSWORD\napp.yaml-8-    value: %s\n",
    "+  - name: DB_PASSWORD\n+    value: '%s'\n",
    '{"name": "DB_PASSWORD", "value": "%s"}',
    "mysql --user ann --password %s",
    "mysql --password %s shop",
    "deploy --api-key '%s' --region west",
    'run(["login", "--client-secret", "%s"])',
    "FROM debian\nENV API_TOKEN %s\n",
    "setenv DB_PASSWORD %s",
]
ASSIGNMENTS = ["DB_PASSWORD=%s", '{"password": "%s"}', "api_key: %s\n", "SECRET_KEY = '%s'", "login --password=%s"]
# These are known to be missed, and are counted so that the figure does not flatter.
UNNAMED = ["mysql -p%s shop", "curl -u ann:%s localhost", 'login("ann", "%s")', "machine db login ann password %s"]
WORDS = ["sword", "fish", "horse", "staple", "winter", "maple", "tiger", "lemon"]


def planted():
    """For each kind of secret, the texts and the secret in each."""
    chance = random.Random(0)
    makers = {
        "keys": lambda: "".join(chance.choices(string.ascii_letters + string.digits, k=32)),
        "hex keys": lambda: chance.randbytes(16).hex(),
        "passwords": lambda: f"{chance.choice(WORDS).title()}{chance.choice(WORDS)}{chance.randrange(100)}!",
        "words": lambda: "".join(chance.sample(WORDS, 2)),
    }
    forms = [*FORMS, *ASSIGNMENTS, *UNNAMED] * 10
    return {kind: [(form % (secret := make()), secret) for form in forms] for kind, make in makers.items()}
