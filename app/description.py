"""Prints the API's OpenAPI description, as openapi/openapi.json holds it."""

import json

from app.server import create_app


def describe_api() -> str:
    return json.dumps(create_app().openapi(), indent=2, ensure_ascii=False)


if __name__ == "__main__":
    print(describe_api())
