"""What the stand-ins of the sites that a person switches on have in common."""

from starlette.responses import JSONResponse

from tests.browser.standins.site import Site


class OptionalSite(Site):
    """A subclass in any module of this package is served, with `pages/PLATFORM.js` as its page, and is tested."""

    transports = ("stream",)
    models = ("standard", "large")
    new_chat_path = "/"
    requires_trusted_types = False

    def spell_account(self, number):
        return str(number)

    def error_body(self, status):
        return {"detail": "Refused"}

    def stop(self, conversation_id):
        """Stop a chat's last answer, for the site's own stop request, and give that request's response."""
        self.conversation(conversation_id).exchanges[-1].stop_asked = True
        return JSONResponse({})
