"""Finding Verilog repositories with GitHub's search API."""

import os
import sys
import time
from datetime import date
from typing import Any

import requests

from pytest_rtlbench.datasets.repositories import Source
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.text import clip

PERMISSIVE = ("mit", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "isc")
_MOST_RESULTS = 1000
_ATTEMPTS = 5


def search(
    terms: str, created_after: date | None, licenses: list[str] | None, most: int
) -> list[Source]:
    api = os.environ.get("GITHUB_API_URL", "https://api.github.com").rstrip("/")
    created = f"created:>{created_after}" if created_after else ""
    found: dict[str, Source] = {}
    with requests.Session() as session:
        session.headers["Accept"] = "application/vnd.github+json"
        if token := os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN"):
            session.headers["Authorization"] = f"Bearer {token}"
        # A query for each licence, since one query gives at most 1,000 results.
        for licence in licenses or PERMISSIVE:
            query = " ".join(
                filter(None, [terms, "language:Verilog", f"license:{licence}", created])
            )
            url: str | None = f"{api}/search/repositories"
            parameters: dict[str, str] = {"q": query, "per_page": "100"}
            while url and len(found) < most:
                response = _get(session, url, parameters)
                page: dict[str, Any] = response.json()
                if parameters and (
                    page["total_count"] > _MOST_RESULTS or page.get("incomplete_results")
                ):
                    _say(
                        f"GitHub gives only some of the {page['total_count']:,} results for {query}"
                    )
                for item in page["items"]:
                    name = item["full_name"]
                    found[name] = Source(name, item["clone_url"], item["created_at"], optional=True)
                url, parameters = response.links.get("next", {}).get("url"), {}
                if url and not url.startswith(f"{api}/"):
                    raise RtlbenchError(f"GitHub's next page is on another host: {url}")
    return list(found.values())[:most]


def _get(session: requests.Session, url: str, parameters: dict[str, str]) -> requests.Response:
    for attempt in range(_ATTEMPTS):
        try:
            response = session.get(url, params=parameters, timeout=60)
        except requests.RequestException:
            raise RtlbenchError(f"cannot reach GitHub's API at {url}") from None
        if response.ok:
            return response
        if (seconds := _wait(response, attempt)) is None or attempt == _ATTEMPTS - 1:
            break
        _say(f"GitHub answered {response.status_code}: waiting {seconds:.0f} s")
        time.sleep(seconds)
    hint = " Check GITHUB_TOKEN." if response.status_code in (401, 403, 429) else ""
    raise RtlbenchError(f"GitHub answered {response.status_code}: {clip(response.text, 300)}{hint}")


def _wait(response: requests.Response, attempt: int) -> float | None:
    """As GitHub documents it: Retry-After, else the limit's reset, else a minute and doubling."""
    headers = response.headers
    if response.status_code >= 500:
        return 2.0**attempt
    if response.status_code not in (403, 429):
        return None
    if "Retry-After" in headers:
        return float(headers["Retry-After"])
    if headers.get("X-RateLimit-Remaining") == "0":
        return max(float(headers["X-RateLimit-Reset"]) - time.time(), 0) + 1
    return 60.0 * 2**attempt if "rate limit" in response.text.lower() else None


def _say(message: str) -> None:
    print(f"rtlbench: {message}", file=sys.stderr)
