from django.contrib import messages
from django.contrib.auth import login, user_logged_in
from django.contrib.auth.models import User
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from conductor.access import codes
from conductor.access.models import OneTimeCode
from conductor.journal import writer as journal


@never_cache
@require_GET
def sign_in(request: HttpRequest, code: str) -> HttpResponse:
    if codes.redeem(code, OneTimeCode.Purpose.SIGN_IN):
        operator = codes.operator_account()
        if request.user == operator:
            # Django's `login` would change the CSRF secret, which the forms in this browser's other tabs hold.
            request.session.modified = True
            user_logged_in.send(User, request=request, user=operator)
        else:
            login(request, operator)
    elif not request.user.is_authenticated:
        messages.error(request, "That sign-in link is used or expired. `conductor console` prints a fresh one.")
    return redirect("admin:index")


@receiver(user_logged_in)
def journal_sign_in(user: User, **_: object) -> None:
    """Runs for every sign-in, by link or by password."""
    journal.record("console.signed_in", actor=user.get_username())
