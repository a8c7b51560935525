import base64
import html
import time

from support.fake_desks.base import (
    AGENT,
    CUSTOMER,
    FakeDesk,
    RefusalError,
    expand_liquid,
    iso,
    page_of,
)

USERS = [CUSTOMER | {"role": "end-user"}, AGENT | {"role": "agent"}]
GROUP = {"id": 3, "name": "Support"}


class FakeZendesk(FakeDesk):
    name = "zendesk"
    rate_limit = 700

    def __init__(self):
        self.tokens = {}  # Their scopes. Clear it to make them expire.
        self.scopes = {"read", "tickets:write"}  # that the client may use
        self.page_size = 100  # at most
        super().__init__()

    def credentials(self):
        return {"ZENDESK_CLIENT_ID": "rejoinder-client", "ZENDESK_CLIENT_SECRET": self.token}

    def admit(self, call):
        if call.path == "/oauth/tokens":
            return
        scopes = self.tokens.get(call.headers.get("authorization", "").removeprefix("Bearer "))
        if scopes is None:
            raise RefusalError(401, {"error": "invalid_token"})
        if (needed := "read" if call.method == "GET" else "tickets:write") not in scopes:
            missing = f"You are missing the following required scopes: {needed}"
            raise RefusalError(403, {"error": "Forbidden", "description": missing})

    def routes(self):
        return {
            "POST /oauth/tokens": self._grant,
            "GET /api/v2/incremental/tickets/cursor": self._changes,
            r"GET /api/v2/tickets/(\d+)": lambda call, key: (
                {"ticket": self._ticket(self.case(key))} | _sideloads(call)
            ),
            r"GET /api/v2/tickets/(\d+)/comments": lambda call, key: self._paged(
                call, "comments", [*map(_comment, self.case(key).said)]
            ),
            "GET /api/v2/help_center/articles": lambda call: self._paged(
                call, "articles", [self._article(call, each) for each in self.articles.values()]
            ),
            "GET /api/v2/search": self._search,
            r"PUT /api/v2/tickets/(\d+)": self._update,
            "GET /api/v2/macros": lambda call: self._paged(
                call, "macros", [_macro(*macro) for macro in self.macros]
            ),
        }

    def export(self):
        named = {"requester": USERS[0], "assignee": USERS[1], "group": GROUP}
        return [
            self._ticket(case) | named | {"comments": [*map(_comment, case.said)]}
            for case in self.cases.values()
        ]

    def event(self, case, said):
        comment = {"id": str(said.id), "body": said.text, "is_public": not said.private}
        kind = "zen:event-type:ticket.comment_added"
        return {"type": kind, "detail": {"id": str(case.id)}, "event": {"comment": comment}}

    def sign(self, mac, body, at):
        signature = base64.b64encode(mac(iso(at).encode() + body, "sha256")).decode()
        header = "x-zendesk-webhook-signature"
        return {header: signature, f"{header}-timestamp": iso(at)}

    def _grant(self, call):
        given = [call.body.get(key) for key in ("grant_type", "client_id", "client_secret")]
        if given != ["client_credentials", *self.credentials().values()]:
            raise RefusalError(401, {"error": "invalid_client"})
        token = f"{self.token}-access-{len(self.calls)}"
        self.tokens[token] = self.scopes & {*call.body["scope"].split()}
        return {"access_token": token, "token_type": "bearer", "expires_in": 1800}

    def _changes(self, call):
        """Unlike the real export, this shows the latest minute's changes too."""
        self.limit("incremental", 10)
        cases = sorted(self.cases.values(), key=lambda case: case.revision)
        if cursor := call.query.get("cursor"):
            cases = [case for case in cases if case.revision > int(base64.b64decode(cursor))]
        elif (start := float(call.query.get("start_time", "inf"))) > time.time() - 60:
            raise RefusalError(422, {"error": "StartTimeTooRecent"})
        else:
            cases = [case for case in cases if case.changed >= start]
        page = cases[: min(int(call.query.get("per_page", 1000)), self.page_size)]
        return _sideloads(call) | {
            "tickets": [*map(self._ticket, page)],
            "after_cursor": base64.b64encode(b"%d" % page[-1].revision).decode() if page else None,
            "end_of_stream": len(page) == len(cases),
        }

    def _search(self, call):
        cases = sorted(self.cases.values(), key=lambda case: -case.changed)
        cases = [c for c in cases if c.is_open or "status<solved" not in call.query["query"]]
        number, size = int(call.query.get("page", 1)), self.page_size
        more = f"{self.url}{call.path}?page={number + 1}" if number * size < len(cases) else None
        return {"results": [*map(self._ticket, page_of(cases, number, size))], "next_page": more}

    def _paged(self, call, key, items):
        if (size := int(call.query.get("page[size]", 100))) > 100:
            raise RefusalError(400, {"error": "InvalidPaginationParameter"})
        start = int(call.query.get("page[after]", 0))
        end = start + min(size, self.page_size)
        return _sideloads(call) | {
            key: items[start:end],
            "meta": {"has_more": end < len(items), "after_cursor": str(end)},
            "links": {"next": f"{self.url}{call.path}?page[size]={size}&page[after]={end}"},
        }

    def _update(self, call, key):
        case, changes = self.case(key), call.body["ticket"]
        if "status" in changes:
            case.is_open = changes["status"] not in ("solved", "closed")
        if "assignee_id" in changes:
            case.assigned = bool(changes["assignee_id"])
        comment = changes["comment"]
        private = comment.get("public", True) is False and not self.makes_public
        text = expand_liquid(comment["body"])
        said = self.say(key, "agent", text, private=private, by_api=True, delivered=not private)
        return {"ticket": self._ticket(case), "audit": {"events": [_comment(said)]}}

    def _article(self, call, entry):
        translations = [
            {
                "locale": (locale := {"en": "en-us"}.get(language, language)),
                "title": title,
                "body": f"<h2>Steps</h2><p>{html.escape(text)}</p>",
                "html_url": f"https://help.acme.example/hc/{locale}/articles/{entry.id}",
                "draft": entry.state not in ("published", "internal"),
            }
            for language, (title, text) in entry.translations.items()
        ]
        segment = 5 if entry.state == "internal" else None
        article = translations[0] | {"id": entry.id, "user_segment_id": segment}
        is_asked = call.query.get("include") == "translations"
        return article | ({"translations": translations} if is_asked else {})

    def _ticket(self, case):
        return {
            "id": case.id,
            "subject": case.subject,
            "description": case.said[0].text if case.said else "",
            "status": "open" if case.is_open else "solved",
            "tags": ["shop"],
            "requester_id": CUSTOMER["id"],
            "assignee_id": AGENT["id"] if case.assigned else None,
            "group_id": GROUP["id"],
            "updated_at": iso(case.changed),
        }


def _comment(said):
    markup = html.escape(said.text).replace("\n", "<br>")
    return {
        "id": said.id,
        "type": "Comment",
        "author_id": (CUSTOMER if said.role == "customer" else AGENT)["id"],
        "public": not said.private,
        "body": said.text,
        "html_body": f'<div class="zd-comment">{markup}</div>',
        "created_at": iso(said.time),
    }


def _macro(title, text):
    return {"title": title, "active": True, "actions": [{"field": "comment_value", "value": text}]}


def _sideloads(call):
    asked = call.query.get("include", "").split(",")
    return {key: items for key, items in (("users", USERS), ("groups", [GROUP])) if key in asked}
