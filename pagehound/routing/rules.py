"""Routes, and which of them take a document."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from pagehound.labels import caseless
from pagehound.metadata import Metadata, meets


class When(Struct, frozen=True, omit_defaults=True):
    """Every condition that is not None must hold."""

    label: str | list[str] | None = None
    unknown: bool | None = None
    failed: bool | None = None
    min_confidence: float | None = None
    text: str | None = None
    metadata: Metadata | None = None

    @property
    def labels(self) -> list[str]:
        return [self.label] if isinstance(self.label, str) else self.label or []

    def names(self, label: str) -> bool:
        return caseless(label) in map(caseless, self.labels)


class OldSecret(Struct, frozen=True, array_like=True):
    secret: str
    expires_at: float


class Route(Struct, frozen=True, omit_defaults=True):
    name: str
    secret: str
    when: When = When()
    webhook: str | None = None
    stream: str | None = None
    priority: int = 0
    stop: bool = False
    serial: int = 0
    """Grows with the time of creation."""
    old_secrets: tuple[OldSecret, ...] = ()
    """Secrets that were rotated out. Each signs beside the current one until it expires."""
    disabled_at: float | None = None
    """When the webhook answered 410 Gone. Its events wait until a person enables the route."""

    def overlapping_secrets(self, now: float) -> list[OldSecret]:
        return [old for old in self.old_secrets if old.expires_at > now]


@dataclass(frozen=True, slots=True)
class Facts:
    """What routes may ask about a document."""

    label: str | None
    confidence: float
    failed: bool
    metadata: Metadata
    has_text: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class RouteMatch:
    route: Route
    fires: bool
    why: str


def in_order(routes: Sequence[Route]) -> tuple[Route, ...]:
    """Lowest priority number first; equal ones as they were created."""
    return tuple(sorted(routes, key=lambda route: (route.priority, route.serial)))


def text_conditions(routes: Sequence[Route]) -> tuple[str, ...]:
    return tuple(route.when.text for route in routes if route.when.text is not None)


def routes_taking(routes: Sequence[Route], facts: Facts) -> list[str]:
    names = []
    for route in routes:
        if _objection(route.when, facts) is None:
            names.append(route.name)
            if route.stop:
                break
    return names


def match_routes(routes: Sequence[Route], facts: Facts) -> list[RouteMatch]:
    """Like `routes_taking`, with the reason for each route."""
    taking = set(routes_taking(routes, facts))
    matches = []
    stopper = None
    for route in routes:
        if route.name in taking:
            met = ", ".join(name for name in When.__struct_fields__ if _asks(route.when, name))
            why = f"it meets the conditions on {met}" if met else "the route takes everything"
            stopper = route.name if route.stop else None
        elif stopper:
            why = f"the route `{stopper}` stopped here"
        else:
            why = _objection(route.when, facts) or ""
        matches.append(RouteMatch(route, route.name in taking, why))
    return matches


def _asks(when: When, condition: str) -> bool:
    return getattr(when, condition) is not None


def _objection(when: When, facts: Facts) -> str | None:
    """The first condition that does not hold, in words. Text costs most, and comes last."""
    unknown = facts.label is None and not facts.failed
    if when.failed is not None and when.failed != facts.failed:
        return "the document failed" if facts.failed else "the document did not fail"
    if when.unknown is not None and when.unknown != unknown:
        return "its class is unknown" if unknown else "its class is not unknown"
    if when.label is not None and not (facts.label and when.names(facts.label)):
        return f"its label is `{facts.label}`" if facts.label else "it has no label"
    if when.min_confidence is not None and facts.confidence < when.min_confidence:
        return f"its confidence of {facts.confidence:.3f} is below {when.min_confidence}"
    for path, condition in (when.metadata or {}).items():
        if not meets(facts.metadata, path, condition):
            return f"its metadata does not meet the condition on `{path}`"
    if when.text is not None and not facts.has_text(when.text):
        return f"no page holds `{when.text}`"
    return None
