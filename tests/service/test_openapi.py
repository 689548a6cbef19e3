import json
import subprocess
import sys
from pathlib import Path
from typing import get_args

import jsonschema_rs

from app.description import describe_api
from pagehound.records import EventType
from tests.service.pages import page, saved
from tests.service.test_routing import receiver  # noqa: F401
from tests.serving import until

FILE = Path(__file__).parents[2] / "openapi" / "openapi.json"

# Generated webhook addresses would lead anywhere, so every route is sent to a stream instead.
# Half the generated collections and documents are replaced by ones that exist.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and "webhook" in str(case.body):
        case.body["to"] = {{"stream": "fuzzed"}}
    path = case.path_parameters
    if "/collections/" in case.path and isinstance(path.get("name"), str):
        real = len(str(path)) % 4 and not (case.method == "DELETE" and "route" not in path)
        path["name"] = {name!r} if real else "fuzzed-" + path["name"]
        if "id" in path and real:
            path["id"] = {document!r}
"""


def test_the_committed_description_is_current():
    assert json.loads(FILE.read_text()) == json.loads(describe_api()), "run `make openapi`"


def test_the_reference_page_needs_no_other_host(service):
    html = service.client.get("/docs").text
    assert "//" not in html
    assert service.client.get("/docs/static/swagger-ui-bundle.js").status_code == 200


def test_real_events_fit_their_description(archive, receiver):  # noqa: F811
    archive.teach("invoice", "claim")
    archive.route("erp", to={"webhook": f"{receiver.url}/ok"})
    document = archive.add(page("invoice"), page("claim"))
    until(lambda: receiver.calls)
    cuts = [{"first_page": number, "last_page": number} for number in (1, 2)]
    parts = archive.call("PUT", f"/documents/{document['id']}/parts", json={"parts": cuts})["parts"]
    archive.patch(parts[0], label="claim")
    archive.send(b"no image", saved(page("claim", 7)))
    until(lambda: not archive.get("/deliveries", status="pending")["deliveries"])
    archive.delete(parts[1])
    until(lambda: not archive.get("/deliveries", status="pending")["deliveries"])

    description = json.loads(FILE.read_text())
    schemas = description["components"]["schemas"]
    for schema in schemas.values():  # so that a field that is not described is a fault
        schema["additionalProperties"] = False
    events = [(headers, json.loads(body)) for headers, body in receiver.to("/ok")]
    for headers, event in events:
        operation = description["webhooks"][event["type"]]["post"]
        schema = operation["requestBody"]["content"][headers["content-type"]]["schema"]
        jsonschema_rs.validate(
            schema | {"components": {"schemas": schemas}}, event, validate_formats=True
        )
        described = {one["name"]: one["schema"] for one in operation["parameters"]}
        assert described.keys() == {name for name in headers if name.startswith("webhook-")}
        for name, schema in described.items():
            jsonschema_rs.validate(schema, headers[name])
    assert {event["type"] for _, event in events} == set(get_args(EventType))
    assert description["webhooks"].keys() == set(get_args(EventType))
    assert {event["data"].get("reason") for _, event in events} == {None, "recut", "deleted"}


def test_every_conditional_operation_describes_its_refusal():
    paths = json.loads(FILE.read_text())["paths"]
    conditional = [
        operation
        for path in paths.values()
        for operation in path.values()
        if any(one["name"] == "if-match" for one in operation.get("parameters", ()))
    ]
    assert conditional
    assert [one["operationId"] for one in conditional if "412" not in one["responses"]] == []
    assert "410" in paths["/v1/collections/{name}/changes"]["get"]["responses"]


def test_generated_requests_get_no_500_and_answers_fit_the_description(archive, tmp_path):
    archive.teach("invoice", "claim")
    archive.route("all")
    document = archive.add(page("invoice"), page("claim"), split="page")
    hooks = tmp_path / "hooks.py"
    hooks.write_text(HOOKS.format(name=archive.name, document=document["id"]))
    (tmp_path / "schemathesis.toml").write_text(
        f'hooks = "{hooks}"\n[parameters]\n"query.wait" = 0\n'
    )
    kept = ("status_code", "content_type", "response_headers", "response_schema")
    options = {
        "--url": archive.service.url,
        "--checks": ",".join(["not_a_server_error", *(f"{name}_conformance" for name in kept)]),
        "--phases": "examples,coverage,fuzzing",
        "--max-examples": "15",
        "--seed": "1",
        "--request-timeout": "120",
        "--suppress-health-check": "all",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", FILE, "--no-shrink"]
    command += [f"{name}={value}" for name, value in options.items()]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    client = archive.service.client
    for found in client.get("/v1/collections?limit=1000").json()["collections"]:
        if found["name"].startswith("fuzzed-"):
            client.delete(f"/v1/collections/{found['name']}")
    assert ended.returncode == 0, ended.stdout[-8000:] + ended.stderr
