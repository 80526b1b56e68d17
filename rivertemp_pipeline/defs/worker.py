"""A cluster's worker: `celery -A rivertemp_pipeline.defs.worker worker`."""

import os
import time
from typing import Any

from celery import signals
from celery.worker import state

from rivertemp_pipeline.defs.cluster import TASK, celery_app, make

# Redis hands a task to another worker when it has gone this long without word from the one that took it.
LEASE_S = int(os.environ.get("RIVERTEMP_LEASE_S") or 120)

app = celery_app()
app.task(make, name=TASK)
app.conf.update(
    broker_transport_options={"visibility_timeout": LEASE_S},
    task_acks_late=True,  # a task stays in Redis until it is done; doing one twice changes nothing
    worker_prefetch_multiplier=1,
)


def _keep_leases(channel: Any) -> None:
    """Redis's own timeout would have to exceed the longest fit, and a lost worker would cost that long."""
    held = {request.message.delivery_tag: time.time() for request in tuple(state.reserved_requests)}
    if held:
        with channel.conn_or_acquire() as redis:
            redis.zadd(channel.qos.unacked_index_key, held, xx=True)
    channel.qos.restore_visible(interval=1)


def _on_ready(sender: Any, **_: Any) -> None:
    sender.timer.call_repeatedly(LEASE_S / 4, lambda: _keep_leases(sender.connection.default_channel))


signals.worker_ready.connect(_on_ready)
