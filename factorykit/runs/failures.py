"""Whose fault it is when a request to a model fails: the provider's, or the agent's own."""

from __future__ import annotations

import re

PROVIDERS = ("auth", "quota", "rate_limit", "outage")
UNMEASURED = (*PROVIDERS, "not_started", "interrupted")  # the agent did not have its chance
BROKEN_OFF = ("error", "network_error", "abort", "insufficient_system_resource")  # finish reasons
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # others' JSON
STATUS = r"(?:status|http|error|code)\W+"
WAIT = r"(?i)(?:retry in|retryDelay)\W+([\d.]+)s"
PASSES_SOON = r"(?i)per.?minute|(retry in|retryDelay)\W+[\d.]+m?s"

# Only ever matched against a program's own last error, never against its work. The first match
# counts: a quota is sent with status 429, and some servers answer an overlong prompt with 500.
SIGNS = {
    "quota": [
        r"insufficient[_ ](quota|credits|balance)",
        r"quota exceeded|exceeded your current quota",
        r"(hit|reached) your (?!rate|context)[\w ]{0,30}limit",
        r"(usage|spend|spending|billing)[ _](hard[ _])?(limit|cap)",
        r"credit balance|out of credits|payment required|billing_error",
        r"budget ?(has been )?exceeded",
    ],
    "auth": [
        r"\b401\W+unauthorized|\b403\W+forbidden",
        STATUS + r"40[13]\b",
        r"(invalid|incorrect|missing)[ _](x-)?api[ _-]key",
        r"api[ _]key[ _](not valid|invalid|expired)",
        r"authentication_?(error|failed)|permissiondeniederror",
        r"not logged in|(log|sign) in again|missing environment variable",
    ],
    "rate_limit": [
        STATUS + r"(429|529)\b",
        r"too many requests|rate_?limit_?error|rate[ _]limit[ _](reached|exceeded)",
        r"overloaded_error|model is at capacity|throttlingexception|resource[ _]?exhausted",
    ],
    "failed": [
        r"context[ _]?(window|length|size)|(prompt|input) is too long|too many tokens",
        r"(request|payload|entity)[ _]too[ _]large",
        r"max_output_tokens|output token maximum",
        r"content[ _]?(filter|policy)|usage polic|invalid[ _]prompt|was flagged",
        r"failed to parse tool call|tool_use_failed",
        r"(invalid|could not process) image",
    ],
    "outage": [
        STATUS + r"(408|5\d\d)\b",
        r"internal ?server ?error|bad ?gateway|service ?unavailable|gateway ?time-?out",
        r"high demand|stream disconnected",
        r"api ?(connection|timeout) ?error",
        r"connection refused|econnrefused|tunnel (connection )?failed",
        r"(failed to|could not|couldn't|unable to) (connect|resolve host)",
    ],
}
BY_STATUS = {
    400: "failed",
    401: "auth",
    402: "quota",
    403: "auth",
    413: "failed",
    422: "failed",
    429: "rate_limit",
    503: "rate_limit",
    529: "rate_limit",
}


def named_in(error: str) -> str | None:
    """The stop that an error's words point to. `failed` is the agent's own doing."""
    for stop, signs in SIGNS.items():
        if re.search("|".join(signs), error, re.IGNORECASE):
            # Gemini words every limit as a quota. One that it counts by the day does not pass soon.
            will_pass = re.search(PASSES_SOON, error) and not re.search("(?i)per.?day", error)
            return "rate_limit" if stop == "quota" and will_pass else stop
    return None


def of_request(error: str, status: int | None = None) -> str:
    """The stop for a request that failed. Unless the request was at fault, the provider is."""
    named = named_in(error)
    by_status = BY_STATUS.get(status or 0)
    if named == "quota" or not by_status:
        return named or "outage"
    if by_status == "failed" and named in ("auth", "rate_limit"):
        return named
    return by_status
