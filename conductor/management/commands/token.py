from typing import Any

from django.core.management.base import CommandError, CommandParser

from conductor.access.models import Scope, Token
from conductor.access.tokens import create_token, revoke_token
from conductor.management.base import ACTOR, LocalCommand


class Command(LocalCommand):
    help = "Create, list or revoke tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token, this once")
        create.add_argument("name")
        create.add_argument("--scope", choices=Scope.values, required=True)
        actions.add_parser("list", help="show the tokens that are in force")
        actions.add_parser("revoke", help="end every token of this name").add_argument("name")

    def act(self, **options: Any) -> None:
        tokens = Token.objects.filter(revoked_at=None).order_by("pk")
        name = options.get("name", "")
        if options["action"] == "list":
            for token in tokens:
                used = f"last used {token.used_at:%Y-%m-%d %H:%M} UTC" if token.used_at else "no use seen"
                notes = f"{token.prefix}…, {used}" if token.prefix else used
                self.stdout.write(f"{token.scope:<9} {token.created_at:%Y-%m-%d}  {token.name}  ({notes})")
        elif not (0 < len(name) <= 200 and name.isprintable()):
            raise CommandError("A token's name is 1 to 200 printable characters.")
        elif options["action"] == "create":
            self.stdout.write(create_token(name, options["scope"], actor=ACTOR)[1])
        elif named := list(tokens.filter(name=name)):
            for token in named:
                revoke_token(token, actor=ACTOR)
            self.stdout.write(f"Revoked {name}.")
        else:
            raise CommandError(f"No token is named {name}. `conductor token list` shows them.")
