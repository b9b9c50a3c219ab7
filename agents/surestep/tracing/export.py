"""Sending spans from a background thread, at little cost when the collector is slow or gone."""

import logging
import queue
import threading
import time
from collections.abc import Mapping

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace.export import SpanExportResult

from surestep.errors import SurestepError
from surestep.system import daemons
from surestep.system.console import note
from surestep.text.secrets import redact
from surestep.tracing import phoenix

_MOST_WAITING = 4096
_BATCH = 64
_GATHER_SECONDS = 0.2
_REQUEST_SECONDS = 5
_EXIT_SECONDS = 1.5
_OUR_EXIT_SECONDS = 15


class Sender(SpanProcessor):
    """OpenTelemetry's batch processor would drop spans while Phoenix starts, and delay the exit."""

    def __init__(
        self, url: str, headers: Mapping[str, str], ours: daemons.Daemon | None, check: str
    ) -> None:
        # It logs every retry, and one warning of ours says it better.
        logging.getLogger("opentelemetry.exporter.otlp").setLevel(logging.CRITICAL)
        self._exporter = OTLPSpanExporter(url, headers=headers, timeout=_REQUEST_SECONDS)
        self._complaint = f"{url} does not take them. Check {check}."
        self._ours = ours
        self._waiting: queue.Queue[ReadableSpan] = queue.Queue(_MOST_WAITING)
        self._started = threading.Event()
        self._warned = False
        threading.Thread(target=self._work, name="surestep-spans", daemon=True).start()

    def on_end(self, span: ReadableSpan) -> None:
        try:
            self._waiting.put_nowait(span)
        except queue.Full:
            self._warn()

    def force_flush(self, timeout_millis: int = 0) -> bool:
        if not self._waiting.unfinished_tasks:
            return True
        if self._ours and not self._started.is_set():
            note("Waiting for Phoenix to start, so that the trace is kept (Ctrl-C skips this)…")
            self._started.wait()
        patient = self._ours and not self._warned
        deadline = time.monotonic() + (_OUR_EXIT_SECONDS if patient else _EXIT_SECONDS)
        while self._waiting.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.02)
        if self._waiting.unfinished_tasks:
            self._warn()
        return not self._warned

    def _work(self) -> None:
        try:
            if self._ours:
                self._ours.wait_until_ready(phoenix.READY_PATH, phoenix.START_SECONDS)
        except SurestepError as error:
            self._warn(str(error))
        finally:
            self._started.set()
        while True:
            batch = [self._waiting.get()]
            time.sleep(_GATHER_SECONDS if self._waiting.qsize() < _BATCH else 0)
            while len(batch) < _BATCH and not self._waiting.empty():
                batch.append(self._waiting.get())
            if self._exporter.export(batch) is not SpanExportResult.SUCCESS:
                self._warn()
            for _ in batch:
                self._waiting.task_done()

    def _warn(self, cause: str = "") -> None:
        if not self._warned:
            self._warned = True
            note(redact(f"warning: traces are being lost: {cause or self._complaint}"), "yellow")
