"""Files that probably hold secrets, known by their names."""

import fnmatch
import re

from conductor.system import paths

_SECRET = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[._-][^/]*|~)? | [^/]+\.env | \.envrc | \.flaskenv | \.dev\.vars
      | (?:id|ssh_host)_(?:rsa|dsa|ecdsa|ed25519)[^/.]*(?:\.(?:bak|old))?
      | [^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)
      | \.(?:npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|my\.cnf|s3cfg|vault-token|dockercfg) | _netrc
      | \.?credentials(?:\.(?:json|ya?ml|toml|ini|xml|csv|txt))? | [^/]*[_-]credentials\.json
      | \.?secrets?\.(?:json|ya?ml|toml|ini|txt) | \.secrets
      | (?:client_secret|service[_-]?account)[^/]*\.json | kubeconfig
      | \.kube/config | \.docker/config\.json | gh/hosts\.yml
      | \.ssh/(?!(?:config|known_hosts|authorized_keys)$)[^/]+ | \.gnupg/[^/]+
    )\Z""",
    re.VERBOSE,
)
_PUBLIC = re.compile(
    r"(?:^|[._-])(?:example|sample|template|tmpl|dist|defaults|schema|pub|public)(?:\.|$)"
    r"|\.(?:py|js|ts|md)$|^(?:ca|cacert|cert|chain|fullchain|ca-bundle)\.pem$"
)
_TYPICAL = (
    *(".env", ".env.local", ".env.production", ".envrc", ".npmrc", ".netrc", ".pypirc", ".pgpass", ".git-credentials"),
    *("id_rsa", "id_ecdsa", "id_ed25519", "credentials", "credentials.json", "secrets.json", "secrets.yaml"),
)
_MAX_NAME = 255


def is_likely_secret(path: str) -> bool:
    folder, _, name = paths.slashed(path).lower().rpartition("/")
    if len(name) > _MAX_NAME:
        return False
    return bool(_SECRET.search(f"{folder[-_MAX_NAME:]}/{name}")) and not _PUBLIC.search(name)


def glob_aims_at_secret(glob: str) -> bool:
    """True for `.en*` and `*.pem`; false for `*` and `*.json`, which would meet a secret only by chance."""
    name = glob.lower().rpartition("/")[2]
    if is_likely_secret(glob) or len(name) > _MAX_NAME:
        return is_likely_secret(glob)
    is_specific = name.startswith(".") or len(re.sub(r"[*?]", "", name.partition(".")[0])) >= 3
    return is_specific and any(
        fnmatch.fnmatchcase(typical, name) for typical in _TYPICAL if typical.startswith(".") == name.startswith(".")
    )
