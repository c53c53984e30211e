"""Waits for more of a job's log, for the script that follows it."""

import asyncio

from benchfleet_coordinator.operations.outputs import get_log_range
from benchfleet_coordinator.store import logins
from benchfleet_coordinator.store.wakeups import Subscription, log_topic, run_topic, token_topic
from benchfleet_coordinator.web.dashboard.excerpts import LogExcerpt, read_excerpt
from benchfleet_coordinator.web.dashboard.queries.runs import find_run
from benchfleet_coordinator.web.dashboard.request_context import RequestContext, authenticate
from benchfleet_shared.errors import UnavailableError

# Less than proxies allow for a request that gets no response.
_WAIT_SECONDS = 20


async def poll_log(context: RequestContext, run_id: str, job_id: str, span: slice) -> LogExcerpt:
    """Read `span` of a job's log. If it is still empty, wait a while for the job to write more."""
    run = await context.query(find_run, run_id)
    topics = [log_topic(run.id), run_topic(run.id)]
    if token := context.actor.token:
        topics += [token_topic(token.id), logins.topic(context.login_secret)]

    async def read() -> LogExcerpt:
        current = await authenticate(context.request)  # The login may have ended meanwhile.
        log = await current.read(get_log_range, run.id, job_id, span)
        return await read_excerpt(log, context.services.blobs, whole_first_line=False)

    with context.services.database.wakeups.subscribe(*topics) as changes:
        excerpt = await read()
        if excerpt.start != excerpt.end or excerpt.is_last:
            return excerpt
        await _wait(changes, context.app.stopping)
        return await read()


async def _wait(changes: Subscription, stopping: asyncio.Event) -> None:
    waiting_for_stop = asyncio.create_task(stopping.wait())
    waiting_for_stop.add_done_callback(lambda _: changes.wake())
    try:
        await changes.wait(_WAIT_SECONDS)
    finally:
        waiting_for_stop.cancel()
    if stopping.is_set():
        raise UnavailableError("the coordinator is stopping; try again when it is back")
