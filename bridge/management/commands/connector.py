import argparse
from datetime import datetime
from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.management.base import ClientCommand
from conductor.management.terminal import show
from conductor.text.counting import counted

DEFAULT_PORT = 8723
MODES = {"read-only": "changes are denied", "ask": "changes wait for you", "auto": "changes run, in the sandbox"}
PAGE = 1000


class Command(ClientCommand):
    help = "Offer the tools to a chat as its own connector, and say which clients may use it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port", type=_port, default=DEFAULT_PORT, help=f"the loopback port to serve on (default: {DEFAULT_PORT})"
        )
        parser.add_argument(
            "--public-url",
            default="",
            metavar="URL",
            help="your tunnel's https address, which turns OAuth on; without it, only local secrets work",
        )
        parser.add_argument(
            "--allow-redirect",
            action="append",
            default=[],
            metavar="URI",
            help="let a sign-in return to this address too, besides the known chats'; repeatable",
        )
        actions = parser.add_subparsers(dest="action", help="without one, serve the connector")
        confirm = actions.add_parser("confirm", help="let in the client whose sign-in page shows this code")
        confirm.add_argument("code", nargs="+", help="from the sign-in page in your own browser")
        _add_access_arguments(confirm)
        confirm.add_argument("--yes", action="store_true", help="do not ask after showing who it is")
        deny = actions.add_parser("deny", help="turn down the sign-in with this code")
        deny.add_argument("code", nargs="*", help="from the sign-in page")
        deny.add_argument("--all", action="store_true", help="turn down every sign-in that waits")
        actions.add_parser("list", help="show the active grants, each with its last use")
        revoke = actions.add_parser("revoke", help="end a grant at once, and all that it has under way")
        revoke.add_argument("id", type=int, help="its number in `conductor connector list`")
        secret = actions.add_parser("secret", help="make a grant with a local secret, and print that this once")
        secret.add_argument("name", help="who or what will use it")
        _add_access_arguments(secret)

    def handle(self, *args: Any, **options: Any) -> None:
        match options["action"]:
            case "confirm":
                self._confirm(" ".join(options["code"]), options["workspace"], options["mode"], ask=not options["yes"])
            case "deny":
                self._deny(" ".join(options["code"]), everything=options["all"])
            case "list":
                self._list()
            case "revoke":
                grant = self.client.post(f"/connector/grants/{options['id']}/revoke")
                _say(f"Grant {grant['id']} is revoked: {_client_of(grant)}.")
            case "secret":
                self._make_secret(options["name"], options["workspace"], options["mode"])
            case _:
                from bridge.connector.serving import serve

                serve(options["port"], options["public_url"], options["allow_redirect"])

    def _confirm(self, code: str, workspace_name: str | None, mode: str, *, ask: bool) -> None:
        request = self.client.post("/connector/requests/find", {"code": code})
        workspace = self._workspace(workspace_name)
        effective = "read-only" if workspace["mode"] == "read-only" else mode
        _say(
            f"It calls itself:  {_name_of(request)} (anyone can claim any name)",
            f"It returns to:    {request['redirect_host']}",
            f"Workspace:        {workspace['name']} ({workspace['path']})",
            f"Mode:             {_mode(mode, effective)}: {MODES[effective]}",
            "It can then read that workspace's files. Confirm only a sign-in that you started yourself, just now.",
        )
        if ask and not _agrees():
            raise CommandError("Not confirmed. Answer y, or add --yes. `conductor connector deny CODE` turns it down.")
        body = {"code": code, "workspace": workspace["name"], "mode": mode}
        grant = self.client.post("/connector/requests/confirm", body)
        _say(f"Confirmed. Go back to the sign-in page. `conductor connector revoke {grant['id']}` ends this grant.")

    def _workspace(self, name: str | None) -> dict[str, Any]:
        known: list[dict[str, Any]] = self.client.get("/status")["workspaces"]
        if chosen := [one for one in known if (one["name"] == name if name else one["is_default"])]:
            return chosen[0]
        missing = f"There is no workspace named {name}" if name else "There is no default workspace"
        raise CommandError(f"{missing}. Known: {', '.join(one['name'] for one in known) or 'none'}.")

    def _deny(self, code: str, *, everything: bool) -> None:
        if bool(code) == everything:
            raise CommandError("Give either a code or --all.")
        if everything:
            _say(f"Denied {counted(self.client.request('DELETE', '/connector/requests')['denied'], 'sign-in')}.")
        else:
            _say(f"Denied: {_client_of(self.client.post('/connector/requests/deny', {'code': code}))}.")

    def _list(self) -> None:
        grants: list[dict[str, Any]] = []
        while page := self.client.get("/connector/grants", limit=PAGE, offset=len(grants))["items"]:
            grants += page
        for grant in grants:
            _say(f"{grant['id']:>4}  {_access_of(grant)}, {_last_use(grant)}: {_client_of(grant)}")
        if not grants:
            _say("No client has a grant.")

    def _make_secret(self, name: str, workspace: str | None, mode: str) -> None:
        """Only the secret goes to standard output, so that a script can capture it."""
        made = self.client.post("/connector/secrets", {"name": name, "workspace": workspace, "mode": mode})
        self.stdout.write(made["secret"])
        self.stderr.write(
            f"Grant {made['grant']['id']}: {_access_of(made['grant'])}. The secret cannot be shown again. "
            "A client sends it as `Authorization: Bearer SECRET`.",
            style_func=str,
        )


def _add_access_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workspace", metavar="NAME", help="the one workspace that it may use (default: the default one)"
    )
    parser.add_argument(
        "--mode", choices=list(MODES), default="ask", help="(default: ask, even where the workspace is auto)"
    )


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError("it must be a number from 0 to 65535")
    return int(text)


def _say(*lines: str) -> None:
    """`show` spells out the control characters that a stranger may have put in a client's name."""
    show([(line, "")] for line in lines)


def _agrees() -> bool:
    try:
        return input("Let it in? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _name_of(grant: dict[str, Any]) -> str:
    return f'"{grant["client_name"]}"' if grant["client_name"] else "nothing"


def _client_of(grant: dict[str, Any]) -> str:
    way_in = f"signed in from {grant['redirect_host']}" if grant["redirect_host"] else "local secret"
    return f"{way_in}, named {_name_of(grant)}"


def _mode(chosen: str, effective: str) -> str:
    return chosen if chosen == effective else f"{effective} while the workspace is"


def _access_of(grant: dict[str, Any]) -> str:
    return f"{grant['workspace']} ({_mode(grant['mode'], grant['effective_mode'])})"


def _last_use(grant: dict[str, Any]) -> str:
    used_at = grant["used_at"]
    return f"last used {datetime.fromisoformat(used_at).astimezone():%Y-%m-%d %H:%M}" if used_at else "never used"
