"""Who may see the pages, and what a browser may do with them. They show private text."""

import hmac
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

_LOOPBACK = "127.0.0.1", "localhost", "::1"  # on any port, so that an SSH tunnel works
# Should markup ever slip through, the browser still runs no script but ours, and sends nothing elsewhere.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; connect-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",  # so that Back cannot bring back a document that has been forgotten
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def guard(app: Flask, token: str) -> None:
    """The token comes once in the address and then in a cookie, so every other address can be shared."""

    def is_token(given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(), token.encode())

    @app.before_request
    def admit() -> None:
        _check_source()
        is_known = is_token(request.args.get("token")) or is_token(request.cookies.get(_cookie()))
        if not is_known and request.endpoint != "asset":
            abort(401, "Open the address that `saliency explore` printed, with its token. Then this one works too.")

    @app.after_request
    def protect(response: Response) -> Response:
        if is_token(request.args.get("token")) and response.status_code != 403:
            response.set_cookie(_cookie(), token, httponly=True, samesite="Lax")
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _cookie() -> str:
    """Browsers share a host's cookies among its ports, and several explorers may be running."""
    return f"saliency-{request.host.rpartition(':')[2]}"


def _check_source() -> None:
    if urlsplit(f"//{request.host}").hostname not in _LOOPBACK:
        abort(403, "The explorer answers only to 127.0.0.1 and localhost.")
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if request.origin not in (None, f"http://{request.host}") or (is_foreign and not is_link):
        abort(403, "The explorer answers only to its own pages.")
