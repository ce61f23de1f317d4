"""Send findings to Prefect as events, and to people through its blocks."""

import re
from collections.abc import Sequence
from inspect import isawaitable
from typing import Any

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.blocks.webhook import Webhook
from prefect.client.orchestration import get_client
from prefect.events import Event, Resource
from prefect.events.clients import get_events_client
from prefect.events.related import related_resources_from_run_context
from prefect.utilities.asyncutils import run_coro_as_sync

from saliency_ops.basics.errors import InputError, RunError
from saliency_ops.tasks.alerts.findings import AlertFinding, by_alert
from saliency_ops.tasks.alerts.messages import Origin, body, payload, subject
from saliency_ops.tasks.sharing.masking import masked

EVENTS = "Prefect's events"  # as a recipient, beside the names of blocks


def load_block(name: str) -> Any:
    """Errors never quote what was typed unless it is a name, since a webhook's URL is its password."""
    if not re.fullmatch(r"[a-z0-9-]+/[a-z0-9-]+", name):
        raise InputError("--notify takes a Prefect block as TYPE/NAME, such as slack-webhook/audits, and no URL.")
    try:
        block = Block.load(name)
    except KeyError:
        raise InputError(f"The block {name} needs the package of its type, which is not installed.") from None
    except Exception as error:
        if type(error) is ValueError:
            raise InputError(
                f"There is no block {name}. Set PREFECT_API_URL to the server that has it; `prefect block ls` lists"
                " its blocks."
            ) from None
        raise RunError(f"The block {name} could not be loaded ({_cause(error)}).") from None
    if not isinstance(block, NotificationBlock | Webhook):
        raise InputError(f"The block {name} cannot send anything. Name a notification block or a webhook.")
    return block


def send(recipient: str, origin: Origin, findings: Sequence[AlertFinding]) -> None:
    """Returns once the recipient has taken them, and raises RunError otherwise."""
    try:
        if recipient == EVENTS:
            run_coro_as_sync(_emit(origin, findings))
        else:
            run_coro_as_sync(_notify(load_block(recipient), origin, findings))
    except (InputError, RunError) as error:
        raise RunError(f"The alert was not delivered. {error}") from None
    except Exception as error:
        raise RunError(f"The alert was not delivered to {recipient} ({_cause(error)}).") from None


async def _emit(origin: Origin, findings: Sequence[AlertFinding]) -> None:
    """Not by emit_event, which only queues an event, and loses it silently if the server does not take it."""
    labels = {"prefect.resource.id": f"saliency.run.{origin.run_id}", "saliency.model": masked(origin.model)}
    labels |= {"saliency.audit": masked(origin.audit)} if origin.audit else {}
    async with get_client() as client, get_events_client(reconnection_attempts=2, checkpoint_every=1) as events:
        related = await related_resources_from_run_context(client)
        for name, own in by_alert(findings).items():
            content = payload(origin, own)
            await events.emit(
                Event(event=f"saliency.alert.{name}", resource=Resource(labels), related=related, payload=content)
            )


async def _notify(block: Any, origin: Origin, findings: Sequence[AlertFinding]) -> None:
    if isinstance(block, Webhook):
        (await block.call(payload(origin, findings))).raise_for_status()
        return
    with block.raise_on_failure():
        if isawaitable(sent := block.notify(body(origin, findings), subject(origin, findings))):
            await sent


def _cause(error: Exception) -> str:
    """Not its message, which may hold the block's secret URL."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else type(error).__name__
