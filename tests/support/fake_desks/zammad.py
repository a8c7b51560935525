import html

from support.fake_desks.base import AGENT, CUSTOMER, FakeDesk, RefusalError, iso, page_of

PAST, FUTURE = "2020-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"
TIMES = {
    "draft": {},
    "scheduled": {"published_at": FUTURE},
    "internal": {"internal_at": PAST, "published_at": FUTURE},
    "published": {"internal_at": PAST, "published_at": PAST, "archived_at": FUTURE},
    "archived": {"published_at": PAST, "archived_at": PAST},
}
KB_LOCALES = {"en": 1, "de": 2}
LOCALES = [
    {"id": "gid://zammad/Locale/11", "locale": "en-us"},
    {"id": "gid://zammad/Locale/12", "locale": "de-de"},
]


class FakeZammad(FakeDesk):
    name = "zammad"

    def __init__(self):
        self.is_agent = True  # the token's user
        self.reads_knowledge_base = True
        self.page_size = 100  # at most
        super().__init__()

    def credentials(self):
        return {"ZAMMAD_TOKEN": self.token}

    def admit(self, call):
        if call.headers.get("authorization") != f"Token token={self.token}":
            raise RefusalError(401, {"error": "Can't find User for Token"})

    def routes(self):
        return {
            "GET /api/v1/tickets": lambda call: self._list(call, [*self.cases.values()]),
            "GET /api/v1/tickets/search": self._search,
            r"GET /api/v1/tickets/(\d+)": lambda call, key: _ticket(self.case(key), _expands(call)),
            r"GET /api/v1/ticket_articles/by_ticket/(\d+)": lambda _, key: _articles(
                self.case(key)
            ),
            "POST /api/v1/ticket_articles": self._post,
            "GET /api/v1/text_modules": self._text_modules,
            "POST /api/v1/knowledge_bases/init": self._knowledge_base,
            "GET /api/v1/knowledge_bases/visible_ids": lambda _: (
                {"answer_ids": [*self.articles]} if self.reads_knowledge_base else {}
            ),
            "POST /graphql": lambda _: {"data": {"locales": LOCALES}},
        }

    def export(self):
        return [_ticket(case) | {"articles": _articles(case)} for case in self.cases.values()]

    def event(self, case, said):
        return {"ticket": _ticket(case), "article": _articles(case)[-1]}

    def sign(self, mac, body, at):
        return {"x-hub-signature": f"sha1={mac(body, 'sha1').hex()}"}

    def _page(self, call, items):
        size = min(int(call.query.get("per_page", 50)), self.page_size)
        return page_of(items, call.query.get("page", 1), size)

    def _list(self, call, cases):
        return [_ticket(case, _expands(call)) for case in self._page(call, cases)]

    def _search(self, call):
        if not any(key.startswith(("query", "condition[")) for key in call.query):
            return []
        state = [call.query.get(f"condition[ticket.state_id][{k}]") for k in ("operator", "value")]
        cases = [case for case in self.cases.values() if case.is_open or state != ["is not", "4"]]
        return self._list(call, sorted(cases, key=lambda case: -case.changed))

    def _text_modules(self, call):
        if not self.is_agent:
            raise RefusalError(403, {"error": "Not authorized (user)!"})
        modules = [{"name": name, "content": text, "active": True} for name, text in self.macros]
        return self._page(call, modules)

    def _knowledge_base(self, call):
        """Answer as to an editor, who gets drafts too."""
        assets = {"KnowledgeBase": {1: {"id": 1, "active": True}}}

        def add(kind, id, **fields):
            assets.setdefault(f"KnowledgeBase{kind}", {})[id] = {"id": id, **fields}

        for id in KB_LOCALES.values():
            add("Locale", id, knowledge_base_id=1, system_locale_id=10 + id)
        for entry in self.articles.values() if self.reads_knowledge_base else ():
            add("Answer", entry.id, category_id=3, **TIMES[entry.state])
            for language, (title, text) in entry.translations.items():
                id = 10 * entry.id + KB_LOCALES[language]
                links = {"kb_locale_id": KB_LOCALES[language], "content_id": id + 5}
                add("AnswerTranslation", id, title=title, answer_id=entry.id, **links)
                if id + 5 in call.body.get("answer_translation_content_ids", ()):
                    body = f"<h2>Steps</h2><p>{html.escape(text)}</p>"
                    add("AnswerTranslationContent", id + 5, body=body)
        return assets

    def _post(self, call):
        case, kind = self.case(key := str(call.body["ticket_id"])), call.body.get("type", "note")
        private = call.body.get("internal") is True and self.is_agent and not self.makes_public
        role = "agent" if self.is_agent and call.body.get("sender") != "Customer" else "customer"
        delivered = not private or kind != "note"  # An internal e-mail is still sent.
        self.say(key, role, call.body["body"], private=private, by_api=True, delivered=delivered)
        return _articles(case)[-1] | {"type": kind}


def _expands(call):
    return call.query.get("expand") == "true"


def _ticket(case, expand=True):
    ids = {
        "id": case.id,
        "number": str(31000 + case.id),
        "title": case.subject,
        "state_id": 2 if case.is_open else 4,
        "customer_id": CUSTOMER["id"],
        "owner_id": AGENT["id"] if case.assigned else 1,
        "article_count": len(case.said),
        "updated_at": iso(case.changed, "milliseconds"),
    }
    names = {
        "group": "Users",
        "state": "open" if case.is_open else "closed",
        "owner": AGENT["email"] if case.assigned else "-",
    }
    return ids | names if expand else ids


def _articles(case):
    people = {"customer": CUSTOMER, "agent": AGENT}
    return [
        {
            "id": said.id,
            "ticket_id": case.id,
            "sender": said.role.title(),
            "type": "note" if said.private else "email",
            "internal": said.private,
            "content_type": "text/plain",
            "from": "{name} <{email}>".format(**people[said.role]),
            "body": said.text,
            "created_by_id": people[said.role]["id"],
            "created_at": iso(said.time, "milliseconds"),
        }
        for said in case.said
    ]
