"""Which proxy, of those that the environment names, serves an address."""

from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from relay.address import Origin, Reach, reach_of
from relay.net.exchange import NotSentError
from relay.wording import worded


class Proxies:
    def __init__(self) -> None:
        self._named = getproxies_environment()

    def to(self, origin: Origin) -> str | None:
        kind = origin.scheme if origin.scheme in self._named else "all"
        proxy = self._named.get(kind)
        # A proxy cannot reach this machine's own servers.
        if not proxy or reach_of(origin.host) is not Reach.PUBLIC:
            return None
        if proxy_bypass_environment(origin.authority, self._named):
            return None
        if "://" not in proxy:
            return f"http://{proxy}"
        if not proxy.lower().startswith(("http://", "https://")):
            # The address is not repeated, as it may hold a password.
            advice = (
                f"{kind.upper()}_PROXY names a SOCKS or other proxy that Relay cannot use. "
                f"The user must set {origin.scheme.upper()}_PROXY to an http:// or https:// proxy, "
                "or list this host in NO_PROXY"
            )
            in_page = "the server's proxy is not an HTTP proxy; the server's owner must change it"
            raise NotSentError(worded(terminal=advice, page=in_page))
        return proxy
