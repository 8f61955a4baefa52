import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide, withholds
from instructions.policy.rules import STARTER_RULES, Effect, Rule, check_rule, describe_rule
from instructions.policy.secret_files import is_likely_secret

pytestmark = pytest.mark.pure


ALLOW, ASK, DENY = Effect.ALLOW, Effect.ASK, Effect.DENY
MODES = ("read-only", "ask", "auto")


def run(command, tool="exec", **facts):
    return Action("conductor", tool, True, command, **facts)


def read(*paths):
    return Action("conductor", "files/read", False, reads=paths)


def write(*paths):
    return Action("conductor", "files/write", True, writes=paths)


def mcp(changes):
    return Action("mcp.docs", "Search", changes, external=True)


def prefix(effect, pattern, **facts):
    return Rule(effect, "exec", pattern=pattern, **facts)


def judge(action, *rules, mode="auto", **facts):
    return decide(action, rules, Circumstances(mode, root="/home/ann/app", **facts))


@pytest.mark.parametrize(
    ("action", "rules", "effects"),
    [
        (read("a.py"), [], "allow allow allow"),
        (write("a.py"), [], "deny ask allow"),
        (run("make"), [], "deny ask allow"),
        (run("make"), [prefix(ALLOW, "make")], "deny allow allow"),
        (run("make"), [prefix(ALLOW, "make"), prefix(ASK, "make")], "deny ask ask"),
        (run("make"), [prefix(ALLOW, "make"), prefix(ASK, "make"), prefix(DENY, "")], "deny deny deny"),
        (read("a.py"), [Rule(ASK, "files/*")], "ask ask ask"),
        (mcp(False), [], "ask ask ask"),
        (mcp(True), [], "deny ask ask"),
        (mcp(False), [Rule(ALLOW, "*")], "ask ask ask"),
        (mcp(False), [Rule(ALLOW, "*", "mcp.*")], "allow allow allow"),
        (mcp(True), [Rule(ALLOW, "Search", "mcp.docs")], "deny allow allow"),
        (run("npm ci", network=True), [prefix(ALLOW, "npm ci")], "deny ask ask"),
        (run("npm ci", network=True), [prefix(ALLOW, "npm ci", network=True)], "deny allow allow"),
        (run("npm ci; curl x", network=True), [prefix(ALLOW, "npm ci", network=True)], "deny ask ask"),
        (run("npm ci", unsandboxed=True), [prefix(ALLOW, "npm ci", network=True)], "deny ask ask"),
        (run("npm ci", unsandboxed=True), [prefix(ALLOW, "npm ci", unsandboxed=True)], "deny allow allow"),
        (run("ls", network=True), STARTER_RULES, "deny ask ask"),
        (run("ls"), [*STARTER_RULES, prefix(ASK, "ls")], "ask ask ask"),
        (run("ls", "jobs/start"), STARTER_RULES, "deny ask allow"),
        (run("make", "jobs/start"), [prefix(ALLOW, "make")], "deny ask allow"),
        (run("make", "jobs/start"), [prefix(ASK, "make")], "deny ask ask"),
        (run("make", "jobs/start"), [prefix(DENY, "make")], "deny deny deny"),
    ],
)
def test_the_effect_in_read_only_ask_and_auto(action, rules, effects):
    assert [judge(action, *rules, mode=mode).effect for mode in MODES] == effects.split()


def test_without_a_sandbox_auto_asks_for_commands_and_looking_rules_lapse():
    assert judge(run("ls"), *STARTER_RULES, sandboxed=False).effect == ASK
    assert judge(run("ls"), *STARTER_RULES, mode="read-only", sandboxed=False).effect == DENY
    assert judge(run("ls"), prefix(ALLOW, "ls"), sandboxed=False).effect == ALLOW
    assert judge(write("a"), sandboxed=False).effect == ALLOW
    trusted = judge(run("ls"), *STARTER_RULES, sandboxed=False, trust_unsandboxed=True)
    assert (trusted.effect, trusted.read_only) == (ALLOW, False)


def test_a_decision_names_its_rule():
    decision = judge(run("git push"), prefix(ALLOW, "git", id=1), prefix(DENY, "git push", id=2))
    assert (decision.rule_id, decision.reason) == (2, 'Refused by the rule "deny exec `git push`".')


@pytest.mark.parametrize(
    "command",
    [
        *("ls\ntouch m", "ls && touch m", "ls | touch m", "(touch m)", "{ touch m; }", "touch m &", "! touch m"),
        *("f() { touch m; }", "if ls; then touch m; fi", "for a in b; do touch m; done", "A=1 touch m"),
        *("echo $(touch m)", 'echo "`touch m`"', "cat <(touch m)", "ls > $(touch m)", "echo ${a:-`touch m`}"),
        *('"touch" m', "t'ou'ch m", "\\touch m", "ls\n\\touch m", "tou\\\nch m", "/usr/bin/touch m", "TOUCH m"),
        *("cat <<E\n$(touch m)\nE", "cat <<E\n`touch m`\nE", "cat <<-E\n\t$(touch m)\n\tE", "ls \\ #; touch m"),
        *("sh -c 'touch m'", "bash -lc 'touch m'", "bash -euo pipefail -c 'touch m'", "zsh -c 'touch m'"),
        *("env touch m", "env -i A=1 touch m", "env -S 'touch m'", "echo m | xargs -rn1 touch", "xargs -I{} touch {}"),
        *("sudo -u ann touch m", "nohup touch m", "timeout -s KILL 5 touch m", "time touch m", "time { touch m; }"),
        *("nice -n 5 touch m", "nice -10 touch m", "command touch m", "exec touch m", "eval touch m", "coproc touch m"),
        *("find . -exec touch {} +", "find . -exec ls {} \\; -exec touch m \\;", "trap 'touch m' EXIT"),
        *("echo 'touch m' | sh", "bash <<'E'\ntouch m\nE", "sh <<< 'touch m'", "uv run --with x touch m"),
        *("sudo env nice sh -c 'eval \"touch m\"'", "echo `echo \\`touch m\\``", "watch -n1 touch m", "touch m; )"),
    ],
)
def test_a_denied_program_is_found_wherever_it_would_run(command):
    assert judge(run(command), prefix(DENY, "touch"), prefix(ALLOW, "")).effect == DENY


@pytest.mark.parametrize(
    "command",
    [
        *("/usr/bin/tou*h m", "$X m", "$(echo touch) m", "{touch,m}", "t{ou,}ch m", "$'\\x74ouch' m", "echo 'open"),
        *('sh -c "$X"', "eval $X", "curl x | sh", "source <(curl x)", "xargs sh -c", "xargs env", "env --new touch"),
        "sh -c '((touch /tmp/m))'",
        *("alias t=touch", "git -c alias.x=y x", "a='b[$(touch m)]'; echo $((a))", "a=[[ a == [ b| touch  ]]"),
    ],
)
def test_what_cannot_be_read_is_never_allowed_by_a_rule_and_asks_if_a_deny_rule_might_apply(command):
    assert judge(run(command), prefix(DENY, "rm")).effect == ASK
    assert judge(run(command), prefix(ALLOW, ""), mode="ask").effect == ASK
    assert judge(run(command), Rule(DENY, "files/write", pattern="a")).effect == ALLOW


@pytest.mark.parametrize(
    "command",
    [
        *("echo touch", "echo '$(touch m)'", "ls # touch m", "touched m", "command -v touch", "echo $HOME $(date)"),
        *("cat > a.sh <<'E'\ntouch `m` $(touch m)\nE", "cat <<E\n$HOME touch\nE\nls", "sh build.sh", "echo 你好 é"),
        *("git commit -m \"$(cat <<'E'\ntouch it\nE\n)\"", "ls \\\n  -l", "uv run pytest -k touch", "echo ${a:-b c}"),
        *('[ -f a ] && echo "a $b"', "for f in *.py; do wc $f; done", "export A=1; echo $((1 + 2))", "grep -E 'a|b' c"),
        *("case $a in b*) ls;; esac", "python3 - <<'E'\nprint(1)\nE", "[[ $a == b* ]]", "cat <<E | wc\na\nE", 'ls ""'),
    ],
)
def test_everyday_commands_run_beside_a_deny_rule(command):
    assert judge(run(command), prefix(DENY, "touch")).effect == ALLOW


@pytest.mark.parametrize(
    ("pattern", "command", "effect"),
    [
        ("git push", "git -C x push", DENY),
        ("git push", "git >/dev/null push", DENY),
        ("git push", "ls | git 2>&1 push", DENY),
        ("git push", "git $verb", ASK),
        ("git push", "git pu?h", ASK),
        ("git push", "echo push | xargs git", ASK),
        ("git push", "git commit -m push", ALLOW),
        ("git push", "git add $file", ALLOW),
        ("git push --force", "git push origin main --force", DENY),
        ("git push --force", "git push origin", ALLOW),
        ("rm -rf", "rm -f -r build", DENY),
        ("rm -rf", "rm -r build", ALLOW),
        ("rm data.db", "rm a ./data.db", DENY),
        ("sudo", "sudo ls", DENY),
        ("env", "env ls", DENY),
        ("pip install", "python -m pip install x", DENY),
    ],
)
def test_a_deny_prefix_matches_generously(pattern, command, effect):
    assert judge(run(command), prefix(DENY, pattern)).effect == effect


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        *((command, ALLOW) for command in ("ls -l", "'ls' *.py", "ls 2>&1 >/dev/null", "ls; ls $(ls)", "CI=1 ls")),
        *((command, ALLOW) for command in ("timeout 5 ls", "bash -c 'ls'", "sudo apt list", "git status -s")),
        *((command, ASK) for command in ("./ls", "/bin/ls", "lsof", "ls; id", "ls $(id)", "git", "git -C x status")),
        *((command, ASK) for command in ("PATH=. ls", "LD_PRELOAD=a ls", "env PATH=. ls", "PATH=.; ls", "./env ls")),
        *((command, ASK) for command in ("export PATH=.; ls", "for PATH in .; do ls; done", "ls() { ls; }; ls")),
        *((command, ASK) for command in ("ls > a", "ls >> a", "ls &> a", "ls >& a", "> a; ls", "ls < /dev/tcp/a/1")),
        *((command, ASK) for command in ("sudo ls", "sudo apt list; apt list", "ls ${PATH:=.}", "time -o a ls", "")),
    ],
)
def test_an_allow_prefix_matches_strictly(command, effect):
    rules = [prefix(ALLOW, pattern) for pattern in ("ls", "git status", "sudo apt")]
    assert judge(run(command, read_only=False), *rules, mode="ask").effect == effect


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "command", ["ls -la", "grep -rn TOKEN . | head -5", "git --no-pager diff --text", "rg --pretty a", "wc -l < a"]
)
def test_looking_commands_run_in_every_mode_with_the_workspace_read_only(command, mode):
    decision = judge(run(command), *STARTER_RULES, mode=mode)
    assert (decision.effect, decision.read_only) == (ALLOW, True)


@pytest.mark.parametrize(
    "command",
    [
        *("rg --pre sh a", "rg --pre=sh a", "rg $option a", "git diff --output=a", "git log --outp a", "cat a > b"),
        *("git -c core.pager=sh log", "git diff --ext-diff", "ls && make", "git commit"),
    ],
)
def test_looking_rules_do_not_cover_writing_or_running(command):
    decisions = [judge(run(command), *STARTER_RULES, mode=mode) for mode in MODES]
    assert [(each.effect, each.read_only) for each in decisions] == [(DENY, False), (ASK, False), (ALLOW, False)]


@pytest.mark.parametrize(
    ("rule", "action", "effect"),
    [
        (Rule(ALLOW, "files/*", pattern="src/**"), write("src/a/b.py"), ALLOW),
        (Rule(ALLOW, "files/*", pattern="src/**"), write("src/link", "other/a"), ASK),
        (Rule(ALLOW, "files/*", pattern="src/**"), write("SRC/a"), ASK),
        (Rule(DENY, "files/*", pattern="vault/"), write("link", "vault/a"), DENY),
        (Rule(DENY, "files/*", pattern="vault/"), read("Vault"), DENY),
        (Rule(DENY, "files/*", pattern="*.lock"), write("deep/uv.lock"), DENY),
        (Rule(DENY, "files/*", pattern="*.lock"), write("two\nlines/uv.lock"), DENY),
        (Rule(DENY, "files/read", pattern="/vault/**"), run("cat /home/ann/app/vault/a"), DENY),
        (Rule(DENY, "files/read", pattern="/vault/**"), run("cat ../vault/a", cwd="src"), DENY),
        (Rule(DENY, "files/read", pattern="/vault/**"), run("cd vault && cat a"), DENY),
        (Rule(DENY, "files/read", pattern="/vault/**"), run("cat src/a"), ALLOW),
        (Rule(DENY, "files/write", pattern="*.lock"), run("echo > uv.lock"), DENY),
    ],
)
def test_path_globs(rule, action, effect):
    assert judge(action, rule, mode="ask").effect == effect


@pytest.mark.parametrize(
    "path",
    [".env", "api/.env.local", "prod.env", ".ENV", "id_rsa", "tls/server.key", ".npmrc", ".netrc", ".aws/credentials"],
)
def test_reading_a_likely_secret_asks_in_every_mode(path):
    broad = [*STARTER_RULES, Rule(ALLOW, "*"), Rule(ALLOW, "files/read", pattern="**"), prefix(ALLOW, "cat")]
    for action in (read(path), read("link", path), run(f"cat {path}")):
        assert [judge(action, *broad, mode=mode).effect for mode in MODES] == [ASK] * 3
    assert withholds(path, [])


@pytest.mark.parametrize(
    "path", [".env.example", ".env.local.sample", "id_rsa.pub", "env.py", "credentials.py", ".env/bin/python", "a.md"]
)
def test_lookalikes_are_not_secrets(path):
    assert not is_likely_secret(path)


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        *((command, ASK) for command in ("cat .en*", "cat .*", "head *.pem", "cat .{env,a}", "wc < .env", "cp .env a")),
        *((command, ASK) for command in ("git show HEAD:.env", "grep A .env", "sh -c 'cat \".e\"nv'", "cat $PWD/.env")),
        *((command, ALLOW) for command in ("grep -rn TOKEN .", "env", "cat * *.json", "ls -l .env", "jq .key a.json")),
        *((command, ALLOW) for command in ("echo .env >> .gitignore", "cp .env.example .env", "rg process.env src")),
        ("grep -r A --exclude=.env .", ALLOW),
    ],
)
def test_a_command_asks_when_it_plainly_reads_a_secret(command, effect):
    assert judge(run(command)).effect == effect


def test_a_rule_that_names_the_secret_allows_that_one():
    by_path, by_command = Rule(ALLOW, "files/read", pattern=".env"), prefix(ALLOW, "cat .env")
    assert judge(read(".env"), by_path).effect == ALLOW
    assert judge(run("cat .env"), by_path).effect == ALLOW
    assert judge(run("cat .env"), by_command).effect == ALLOW
    assert judge(run("cat .env .npmrc"), by_path, by_command).effect == ASK
    assert judge(run("base64 .env"), by_command).effect == ASK


def test_search_withholds_what_reading_rules_restrict():
    rules = [Rule(ASK, "files/*", pattern="vault/"), Rule(DENY, "files/write", pattern="src/"), Rule(ALLOW, "*")]
    assert [withholds(path, rules) for path in ("vault/a", "src/a")] == [True, False]


@pytest.mark.parametrize(
    ("unit", "count"),
    [("a ", 2**21), ("$(", 9000), (")(", 16000), ("a|", 16000), ("env ", 9000), ("eval ", 2000), ("\0\ud800", 9)],
    ids=["4 MiB", "nesting", "errors", "pipeline", "wrappers", "scripts", "not text"],
)
def test_a_pathological_command_goes_to_a_person(unit, count):
    assert judge(run(unit * count + "ls"), prefix(DENY, "touch"), prefix(ALLOW, "")).effect == ASK


def test_threads_judge_independently():
    commands = ["touch m", "echo touch"] * 100
    with ThreadPoolExecutor(8) as pool:
        effects = list(pool.map(lambda command: judge(run(command), prefix(DENY, "touch")).effect, commands))
    assert effects == [DENY, ALLOW] * 100


@pytest.mark.impure
def test_importing_policy_does_not_load_the_parser():
    code = "import sys, instructions.policy.suggested_rules; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        (Rule("permit", "exec"), "effect"),
        (Rule(ALLOW, ""), "tool"),
        (Rule(ALLOW, "exec", "@conductor"), "target"),
        (prefix(DENY, "ls", looking=True), "allows commands"),
        (prefix(ALLOW, "ls", looking=True, network=True), "no network"),
        (Rule(ALLOW, "jobs/start", looking=True), "job"),
        (prefix(DENY, "curl | sh"), "one command"),
        (prefix(DENY, "ls;id"), "one command"),
        (prefix(DENY, "git push *"), "wildcards"),
        (prefix(DENY, "git push*"), "Did you mean `git push`?"),
        (prefix(ALLOW, "npm run test:*"), "Did you mean `npm run test`?"),
        (prefix(DENY, "git push.*"), "Did you mean `git push`?"),
        (prefix(DENY, "git push --force*"), "`--force-with-lease`. Make a rule for each such word, or use `git push`"),
        (prefix(DENY, "git * --force"), "or use `git`"),
        (prefix(ALLOW, "rm *.log"), "Spell the words out"),
        (prefix(DENY, "*"), "every command"),
        (prefix(DENY, "Bash(git push:*)"), "Did you mean `git push`?"),
        (prefix(DENY, "^git push"), "Did you mean `git push`?"),
        (prefix(DENY, "$ git push"), "Did you mean `git push`?"),
        (Rule(DENY, "*", pattern="git push*"), "Did you mean `git push`?"),
        (Rule(DENY, "files/read", pattern="*.{pem,key}"), "`*.pem`, `*.key`"),
        (Rule(DENY, "files/read", pattern="secrets\\**"), "Did you mean `secrets/**`?"),
        (Rule(DENY, "files/read", pattern=" secrets"), "Did you mean `secrets`?"),
        (Rule(DENY, "files/read", pattern=r".*\.pem"), "regular expression"),
        (prefix(DENY, "echo 'a"), "quote"),
        (prefix(DENY, " "), "one line"),
        (Rule(DENY, "files/read", pattern="!a"), "path glob"),
        (Rule(DENY, "files/read", pattern="../a"), "inside"),
        (Rule(DENY, "Search", "mcp.docs", "a"), "empty"),
    ],
)
def test_a_malformed_rule_is_explained(rule, problem):
    (found,) = check_rule(rule)
    assert problem in found


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        (prefix(DENY, "rm -rf /*"), "rm -fr /*"),
        (prefix(DENY, "rm *.db"), "rm *.db"),
        (prefix(ALLOW, "find . -name '*.py'"), "find . -name '*.py'"),
    ],
)
def test_a_star_that_a_command_itself_spells_is_accepted_and_matches(rule, command):
    assert check_rule(rule) == []
    assert decide(run(command), [rule], Circumstances("ask")).effect == rule.effect


def test_the_starter_rules_are_well_formed():
    assert [problem for rule in STARTER_RULES for problem in check_rule(rule)] == []


def test_a_rule_reads_as_words():
    assert describe_rule(prefix(ALLOW, "npm ci", network=True)) == "allow exec `npm ci` with the network"
    assert describe_rule(Rule(ASK, "*", "mcp.docs")) == "ask @mcp.docs::*"
