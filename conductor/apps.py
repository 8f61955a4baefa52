from django.apps import AppConfig


class ConductorConfig(AppConfig):
    name = "conductor"

    def ready(self) -> None:
        from conductor.access.codes import prune_codes
        from conductor.consent import deciding
        from conductor.consent.models import Consent
        from conductor.journal.retention import prune_journal
        from conductor.runtime import status, upkeep

        upkeep.sweep.add(deciding.expire_overdue)
        for prune in (prune_journal, prune_codes, deciding.prune_consents):
            upkeep.prune.add(prune)
        status.sections.add(lambda: {"pending_consents": Consent.objects.filter(state=Consent.State.PENDING).count()})
