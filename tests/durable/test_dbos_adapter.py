import threading

import pytest
from dbos import DBOS, DBOSClient

from surestep.durable import dbos_adapter


@pytest.fixture
def launch(tmp_path):
    """Runs a function as a workflow, and gives a client and the workflow's handle."""
    url = f"sqlite:///{tmp_path}/dbos.db"
    DBOS(config={"name": "contract", "system_database_url": url, "enable_otlp": False})
    clients = []

    def start(function):
        workflow = DBOS.workflow(name="flow")(function)
        DBOS.launch()
        DBOS.register_queue("queue", polling_interval_sec=0.05)
        clients.append(DBOSClient(system_database_url=url))
        return clients[0], DBOS.enqueue_workflow("queue", workflow)

    yield start
    for client in clients:
        client.destroy()
    DBOS.destroy(destroy_registry=True)


def test_a_workflow_that_is_queued_again_keeps_its_steps_and_runs_new_ones(launch):
    ran = []

    async def work():
        ran.append(len(ran))
        return ran[-1]

    async def flow():
        saved = await dbos_adapter.unsaved(DBOS.list_workflow_steps, DBOS.workflow_id)
        last = max((step["function_id"] for step in saved), default=0)
        return len(saved), await dbos_adapter.run_new_step("work", work, after=last)

    client, handle = launch(flow)
    assert handle.get_result(polling_interval_sec=0.05) == (0, 0)
    dbos_adapter.queue_again(client, handle.workflow_id, "queue")
    assert handle.get_result(polling_interval_sec=0.05) == (1, 1)
    assert [step["output"] for step in client.list_workflow_steps(handle.workflow_id)] == [0, 1]


def test_a_workflow_that_is_left_unfinished_has_no_outcome(launch):
    async def flow():
        try:
            dbos_adapter.leave_unfinished()
        finally:
            left.set()

    left = threading.Event()
    client, handle = launch(flow)
    assert left.wait(60)
    DBOS.destroy(workflow_completion_timeout_sec=60)
    assert client.retrieve_workflow(handle.workflow_id).get_status().status == "PENDING"
