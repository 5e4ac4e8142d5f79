import json

import pytest
from support.model_server import ModelServer, tool_calls
from support.shop import make_shop, serving

SCHEMA = {"type": "object", "properties": {"price": {"type": "integer"}}, "required": ["price"]}


@pytest.fixture(scope="package")
def running_shop():
    with serving(make_shop()) as served:
        yield served


@pytest.fixture
def shop(running_shop, project):
    running_shop.targets.clear()
    project.write("shop.json", json.dumps(running_shop.app.openapi()))
    return running_shop


class Step:
    """A workflow of one step with the shop's tools, run against scripted model replies."""

    def __init__(self, project, shop):
        self._project = project
        self.tool = {"openapi": "shop.json", "base_url": shop.url}
        self.keys = {"id": "ask", "prompt": "Find the price.", "schema": SCHEMA}
        self.keys["tools"] = [self.tool]
        self.top = {}

    def write(self):
        workflow = {"workflow": "test", **self.top, "steps": [self.keys]}
        self._project.write("workflow.yml", json.dumps(workflow, indent=1))

    def run(self, *answers, model="llamacpp:test"):
        self.write()
        with ModelServer(*answers) as server:
            self.requests = server.requests
            return self._project.run(model=model, base_url=server.url)

    def told(self, name, arguments):
        """What the model is told of one call."""
        record = self.run(tool_calls((name, arguments)), '{"price": 42}')
        assert record.status == "succeeded", record.error
        return self.requests[1].body["messages"][-1]["content"]

    @property
    def offered(self):
        functions = [tool["function"] for tool in self.requests[0].body["tools"]]
        return {function["name"]: function for function in functions}


@pytest.fixture
def step(project, shop):
    return Step(project, shop)
