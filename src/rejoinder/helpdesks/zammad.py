"""Zammad's REST API, with an agent's access token.

It follows Zammad's source, and is tested only against a fake. The API's manual warns that System
articles are hidden, but the classic interface's source shows a System note in full. It assumes
that `state_id` "is not" a list of ids finds the open tickets.
"""

import re
from collections.abc import Iterator, Mapping
from email.utils import quote
from functools import partial
from itertools import count

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record, now
from rejoinder.core.errors import InputError
from rejoinder.core.template import MAX_TEMPLATES
from rejoinder.formats.records.fields import at, flag, has_id, items, moment, numeric_id, text, word
from rejoinder.formats.records.zammad import Zammad as ZammadReader
from rejoinder.formats.records.zammad import name_and_address, state_of
from rejoinder.helpdesks.client import Fetched, article_of, is_genuine, signature
from rejoinder.helpdesks.contract import DeskOptions, MalformedError
from rejoinder.helpdesks.http import Api, Query, RefusedError, unless_missing
from rejoinder.helpdesks.listing import Listed, ListingClient, Pages
from rejoinder.privacy.names import without_via
from rejoinder.text.html import article_text

_REMEDIES = {
    401: "Check that $ZAMMAD_TOKEN is a current access token, and that Token Access is switched "
    "on under System > API.",
    403: "The token needs the permission ticket.agent, and its user access to the ticket's group. "
    "For articles it needs knowledge_base.reader.",
}
_INIT = "/api/v1/knowledge_bases/init"
_PER_PAGE = 100
# A condition without a query goes to the database, which unlike the search index is never behind.
_NEWEST_FIRST = {
    "condition[ticket.updated_at][operator]": "after (absolute)",
    "condition[ticket.updated_at][value]": "1970-01-01T00:00:00Z",
    "sort_by": "updated_at",
    "order_by": "desc",
}
_CLOSED = "4"  # the standard state's id
_DONE = ("closed", "merged", "removed")  # the standard states' names
_DONE_TYPES, _PENDING_ACTION = ("5", "6", "7"), "4"  # ids of the types of state, which are fixed
_AGENT, _SYSTEM = ("agent", "1"), ("system", "3")  # senders
_NOBODY = "1"  # a user's id
_ESSENTIALS = ("id", "title", "group", "group_id", "state", "state_id", "owner_id")
# Zammad looks for this attribute even in plain text, and subscribes the user whom it names.
_MENTION = re.compile(r"(?<=data-mention)(?=-user-id)", re.IGNORECASE)


class Zammad(ListingClient):
    reader = ZammadReader
    ticket_path = "/#ticket/zoom/"

    def __init__(self, url: str, options: DeskOptions) -> None:
        super().__init__(Api("Zammad", url, _REMEDIES))
        self.api.headers["Authorization"] = f"Token token={self.api.credential('ZAMMAD_TOKEN')}"
        self._is_agent = False
        self._names: dict[str, str] = {}  # of users, by id
        self._is_done: dict[str, bool | None] = {}  # by a state's id; None if Zammad does not say

    def lists(self, only_recent: bool) -> tuple[Pages, Pages]:
        """Return the search's pages, or else the plain list, which is by id and is read whole."""
        if only_recent and self._can_search():
            search = partial(self._page, "/tickets/search")
            return partial(search, _NEWEST_FIRST), lambda n: search(self._not_done(), n)
        plain = partial(self._page, "/tickets", {})
        return plain, plain

    def describe(self, record: Record) -> Listed:
        changed, articles = record.get("updated_at"), record.get("article_count")
        essentials = {name: record.get(name) for name in _ESSENTIALS}
        is_exact = articles or "." in text(changed)
        version = is_exact and (changed, articles, essentials)
        return Listed.of(essentials, [changed], version, self._is_open(essentials))

    def _is_open(self, ticket: Record) -> bool:
        state = text(ticket["state_id"])
        if state not in self._is_done:
            self._read_states()
        is_done = self._is_done.setdefault(state, None)
        return state_of(ticket) not in _DONE if is_done is None else not is_done

    def _read_states(self) -> None:
        """Learn which states end a ticket, or are about to, whatever an admin has named them."""
        states: dict[str, Record] = {}
        for number in count(1):
            query = {"page": number, "per_page": _PER_PAGE}
            answer = self.api.get_if_allowed("/api/v1/ticket_states", query)
            page = {text(state["id"]): state for state in filter(has_id, items(answer))}
            if page.keys() <= states.keys():
                break
            states |= page
        for id, state in states.items():
            is_pending = text(state.get("state_type_id")) == _PENDING_ACTION
            last = states.get(text(state.get("next_state_id"))) if is_pending else state
            self._is_done[id] = text(at(last, "state_type_id")) in _DONE_TYPES

    def _not_done(self) -> Query:
        if not self._is_done:
            self._read_states()
        done = [id for id, is_done in self._is_done.items() if is_done]
        return {
            **_NEWEST_FIRST,
            "condition[ticket.state_id][operator]": "is not",
            "condition[ticket.state_id][value][]": done or [_CLOSED],
        }

    def _can_search(self) -> bool:
        try:
            query = {**_NEWEST_FIRST, "expand": "true", "per_page": "1"}
            found = self.api.get("/api/v1/tickets/search", query)
        except RefusedError:
            return False
        return isinstance(found, list) and bool(found)

    def _page(self, path: str, query: Query, number: int) -> list[object]:
        query = {**query, "expand": "true", "page": number, "per_page": _PER_PAGE}
        return self.as_list(self.api.get(f"/api/v1{path}", query), "tickets")

    def fetch_record(self, key: str) -> Record:
        record = self.api.get_optional(f"/api/v1/tickets/{key}", {"expand": "true"})
        return {name: at(record, name) for name in _ESSENTIALS}

    def fetch_messages(self, key: str, record: Record) -> Fetched:
        answer = self.api.get(f"/api/v1/ticket_articles/by_ticket/{key}", {"expand": "true"})
        articles = [*map(self._with_agents_name, self.as_list(answer, "articles"))]
        tags = self.api.get_if_allowed("/api/v1/tags", {"object": "Ticket", "o_id": key})
        group = numeric_id(record["group_id"])  # It is both the inbox and the team.
        return Fetched(
            {**record, "tags": at(tags, "tags")},
            articles,
            {text(at(a, "id")) for a in articles if _sender(a) not in _AGENT + _SYSTEM},
            self._is_open(record),
            self._name(record["owner_id"]) or _signed_by(record["owner_id"], articles),
            team=text(record["group"]) or None,
            team_id=group,
            inbox_id=group,
        )

    def _name(self, user: object) -> str:
        """Return a user's name, since a ticket has only their login."""
        if not (id := numeric_id(user)) or id == _NOBODY:
            return ""
        if id not in self._names:
            found = self.api.get_if_allowed(f"/api/v1/users/{id}")
            parts = (text(at(found, key)).strip() for key in ("firstname", "lastname"))
            self._names[id] = " ".join(filter(None, parts))
        return self._names[id]

    def _with_agents_name(self, article: object) -> object:
        """Cut the group's name from an agent's From line, whichever separator an admin chose."""
        if isinstance(article, dict) and _sender(article) in _AGENT:
            shown, address = name_and_address(article.get("from"))
            name = address and self._name(article.get("created_by_id"))
            if name and shown.startswith(f"{name} "):
                return article | {"from": f'"{quote(name)}" <{address}>'}
        return article

    def macro_records(self) -> Iterator[object]:
        seen: set[str] = set()
        for number in count(1):
            query = {"page": number, "per_page": _PER_PAGE}
            answer = self.api.get_optional("/api/v1/text_modules", query)
            new = [m for m in self.as_list(answer or [], "text modules") if ascii(m) not in seen]
            if not new or len(seen) > MAX_TEMPLATES:
                return
            seen.update(map(ascii, new))
            yield from new

    def articles(self) -> list[Article] | None:
        assets = unless_missing(lambda: self.api.query(_INIT, {}))
        if not at(assets, "KnowledgeBase"):
            return None
        by_id = at(assets, "KnowledgeBaseAnswerTranslation")
        translations = [*by_id.values()] if isinstance(by_id, dict) else []
        if not translations:
            # A token without the permission gets no error, only no answers.
            visible = self.api.get_optional("/api/v1/knowledge_bases/visible_ids")
            if at(visible, "answer_ids") is None:
                raise InputError("$ZAMMAD_TOKEN needs the permission knowledge_base.reader.")
            return []
        wanted = [at(each, "content_id") for each in translations]
        assets = self.api.query(_INIT, {"answer_translation_content_ids": wanted})
        locales = self._locales()
        found = (self._article(each, assets, locales) for each in translations)
        return [*filter(None, found)]

    def _locales(self) -> dict[str, str]:
        """Return codes such as de-de by their ids. Only GraphQL lists them."""
        query = {"query": "{locales {id locale}}"}
        answer = unless_missing(lambda: self.api.query("/graphql", query))
        listed = [] if answer is None else self.as_list(at(answer, "data", "locales"), "locales")
        return {text(at(e, "id")).rpartition("/")[2]: word(at(e, "locale")) for e in listed}

    def _article(
        self, translation: object, assets: object, locales: Mapping[str, str]
    ) -> Article | None:
        """Read a translation, unless it is a draft, archived, scheduled or switched off."""

        def asset(kind: str, id: object) -> Record:
            if not isinstance(found := at(assets, kind, text(id)), dict):
                raise MalformedError(f"Zammad's knowledge base lacks a {kind}. Pull again.")
            return found

        answer = asset("KnowledgeBaseAnswer", at(translation, "answer_id"))
        kb_locale = asset("KnowledgeBaseLocale", at(translation, "kb_locale_id"))
        base = asset("KnowledgeBase", kb_locale.get("knowledge_base_id"))
        is_public, is_internal, is_archived = (
            _has_passed(answer.get(key)) for key in ("published_at", "internal_at", "archived_at")
        )
        if is_archived or not (is_public or is_internal) or not flag(base.get("active", True)):
            return None
        locale = locales.get(text(kb_locale.get("system_locale_id")))
        number = text(answer.get("id"))
        if is_public:
            page = f"help/{locale}/{text(answer.get('category_id'))}/{number}"
        else:
            page = f"#knowledge_base/{text(base.get('id'))}/locale/{locale}/answer/{number}"
        url = f"{self.address}/{page}" if locale else None
        content = asset("KnowledgeBaseAnswerTranslationContent", at(translation, "content_id"))
        id, body = text(at(translation, "id")), article_text(text(content.get("body")), url)
        return article_of(id, at(translation, "title"), url, body, locale, internal=not is_public)

    def send_note(self, key: str, note: str) -> bool:
        if not self._is_agent:
            # Zammad makes whatever a customer's token writes public. It also denies them this list.
            self.api.get_optional("/api/v1/text_modules", {"page": 1, "per_page": 1})
            self._is_agent = True
        # An article of any other type may be sent out, even if it is internal. And Zammad mails
        # the owner, or else the whole group, about one from any other sender.
        body = {"ticket_id": int(key), "type": "note", "internal": True, "sender": "System"}
        body |= {"content_type": "text/plain", "body": _MENTION.sub("\u200b", note)}
        answer = self.api.request("POST", self.api.url("/api/v1/ticket_articles"), body)
        return not isinstance(answer, dict) or (
            flag(answer.get("internal", True)) and word(answer.get("type")) in ("", "note")
        )

    def is_signed(self, headers: Mapping[str, str], body: bytes, secret: str) -> bool:
        digest = signature(secret, "", body, "sha1")
        return is_genuine(headers.get("x-hub-signature", ""), f"sha1={digest.hex()}")

    def ticket_in(self, event: object) -> str | None:
        is_note = flag(at(event, "article", "internal"))
        return None if is_note else self.key_in_webhook(at(event, "ticket", "id"))


def _has_passed(time: object) -> bool:
    when = moment(time)
    return when is not None and when <= now()


def _sender(article: object) -> str:
    return word(at(article, "sender") or at(article, "sender_id"))


def _signed_by(user: object, articles: list[object]) -> str | None:
    """Return an agent's name as their articles give it."""
    for article in reversed(articles) if text(user) not in ("", _NOBODY) else ():
        name, _ = name_and_address(at(article, "from"))
        if name and _sender(article) in _AGENT and at(article, "created_by_id") == user:
            return without_via(name)
    return None
