"""Decides from an OIDC provider's claims whether a person is admitted, and if not, why."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from relay.text import clipped

Claims = Mapping[str, Any]
# The second is Microsoft Entra's: the owner of the address's domain has been verified.
_VERDICTS = ("email_verified", "xms_edov")
_GROUP = "group:"


def is_admitted(claims: Claims, patterns: list[str]) -> bool:
    """A pattern is `*`, an address such as `*@example.com`, or `group:NAME`."""
    # Anyone can claim an address that the provider has not checked.
    email = _email(claims).lower() if _is_verified(claims) else ""
    return any(
        pattern.removeprefix(_GROUP) in _groups(claims)
        if pattern.startswith(_GROUP)
        else fnmatchcase(email, pattern.lower())
        for pattern in patterns
    )


def with_userinfo(token: Claims, userinfo: Claims) -> Claims:
    """The ID token's claims win. An address and its verdict always come from one source."""
    is_settled = _email(token) and _verdict(token)
    source = token if is_settled or not _email(userinfo) else userinfo
    claims = {**userinfo, **token, "groups": _groups(token) + _groups(userinfo)}
    return claims | {name: source.get(name) for name in ("email", *_VERDICTS)}


def why_refused(claims: Claims, patterns: list[str]) -> str:
    """For the operator: what each kind of pattern in `admit` found wanting."""
    causes = []
    if not all(pattern.startswith(_GROUP) for pattern in patterns):
        causes.append(_email_cause(claims))
    if any(pattern.startswith(_GROUP) for pattern in patterns):
        causes.append(_group_cause(claims))
    return " ".join(causes)


def _email_cause(claims: Claims) -> str:
    email, verdict = clipped(_email(claims)), _verdict(claims)
    if not email:
        return "The provider sent no `email`; check `scopes`, and that the person has an address."
    if not verdict:
        return (
            f"The provider sent no `email_verified` for {email}. On Microsoft Entra, add the "
            "optional claim `xms_edov` to the ID token; elsewhere, admit a group."
        )
    if not _is_verified(claims):
        return f"The provider has not verified {email}: `{verdict}` is not true."
    return f"{email} matches no pattern in `admit`."


def _group_cause(claims: Claims) -> str:
    if groups := _groups(claims):
        return f"`admit` names none of their groups: {clipped(', '.join(groups), 500)}."
    elsewhere = claims.get("_claim_names")
    if isinstance(elsewhere, dict) and "groups" in elsewhere:
        return "They have too many `groups` for a token; send only those assigned to the client."
    return "The provider sent no `groups`; check `scopes`, and the client's groups claim."


def _email(claims: Claims) -> str:
    email = claims.get("email")
    return email if isinstance(email, str) else ""


def _verdict(claims: Claims) -> str | None:
    """The name of the claim that says whether the address is verified."""
    return next((name for name in _VERDICTS if claims.get(name) is not None), None)


def _is_verified(claims: Claims) -> bool:
    verdict = _verdict(claims)
    # Some providers send a boolean as text.
    return verdict is not None and claims[verdict] in (True, "true", "True", "1")


def _groups(claims: Claims) -> list[str]:
    groups = claims.get("groups")
    listed = groups if isinstance(groups, list) else [groups]
    return list(dict.fromkeys(group for group in listed if isinstance(group, str)))
