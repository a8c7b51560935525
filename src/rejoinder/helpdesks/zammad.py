"""Zammad's REST API, with an agent's access token."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count

from rejoinder.core.answer import Article
from rejoinder.core.conversation import Record, now
from rejoinder.core.errors import InputError
from rejoinder.core.template import MAX_TEMPLATES
from rejoinder.formats.records.fields import at, flag, moment, text, word
from rejoinder.formats.records.zammad import Zammad as ZammadReader
from rejoinder.formats.records.zammad import name_and_address, state_of
from rejoinder.helpdesks.client import Fetched, article_of, is_genuine, signature
from rejoinder.helpdesks.contract import DeskOptions, MalformedError
from rejoinder.helpdesks.http import Api, Query, RefusedError, unless_missing
from rejoinder.helpdesks.listing import Listed, ListingClient, Pages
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
_NOT_CLOSED = {
    "condition[ticket.state_id][operator]": "is not",
    "condition[ticket.state_id][value]": "4",
}
_DONE = ("closed", "merged", "removed")
_ESSENTIALS = ("id", "title", "tags", "group", "state", "state_id", "owner", "owner_id")


class Zammad(ListingClient):
    reader = ZammadReader
    ticket_path = "/#ticket/zoom/"

    def __init__(self, url: str, options: DeskOptions) -> None:
        super().__init__(Api("Zammad", url, _REMEDIES))
        self.api.headers["Authorization"] = f"Token token={self.api.credential('ZAMMAD_TOKEN')}"
        self._is_agent = False

    def lists(self, only_recent: bool) -> tuple[Pages, Pages]:
        """Return the search's pages, or else the plain list, which is by id and is read whole."""
        if only_recent and self._can_search():
            search = partial(self._page, "/tickets/search")
            return partial(search, _NEWEST_FIRST), partial(search, _NEWEST_FIRST | _NOT_CLOSED)
        plain = partial(self._page, "/tickets", {})
        return plain, plain

    def describe(self, record: Record) -> Listed:
        changed, articles = record.get("updated_at"), record.get("article_count")
        essentials = {name: record.get(name) for name in _ESSENTIALS}
        is_exact = articles or "." in text(changed)
        version = is_exact and (changed, articles, essentials)
        return Listed.of(essentials, [changed], version, _is_open(essentials))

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
        articles = self.as_list(answer, "articles")
        theirs = {text(at(each, "id")) for each in articles if not _is_by_agent(each)}
        return Fetched(record, articles, theirs, _is_open(record), _owner(record, articles))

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
        # An article of any other type may be sent out, even if it is internal.
        body = {"ticket_id": int(key), "type": "note", "internal": True, "sender": "Agent"}
        body |= {"content_type": "text/plain", "body": note}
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


def _is_open(ticket: Record) -> bool:
    return state_of(ticket) not in _DONE


def _has_passed(time: object) -> bool:
    when = moment(time)
    return when is not None and when <= now()


def _is_by_agent(article: object) -> bool:
    return word(at(article, "sender") or at(article, "sender_id")) in ("agent", "1")


def _owner(ticket: Record, articles: list[object]) -> str | None:
    """Return the owner's name as their articles give it. The ticket has only their login."""
    for article in filter(_is_by_agent, reversed(articles)):
        name, _ = name_and_address(at(article, "from"))
        if name and ticket["owner_id"] and at(article, "created_by_id") == ticket["owner_id"]:
            return name
    return text(ticket["owner"]).strip("-") or None
