"""Who wrote a row: from a column of role words, from flags, or from the author's name."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from rejoinder.core.conversation import ROLES, Role
from rejoinder.core.errors import InputError
from rejoinder.formats.cells import flag, fold_name, known_names, present
from rejoinder.formats.source import ReadLog, ReadOptions, SkippedError
from rejoinder.formats.tables.columns import Table

_MAX_WORDS_LISTED = 8


class NamedAgents:
    """The names, addresses and domains given with --agent."""

    def __init__(self, agents: Iterable[str]) -> None:
        self._named = {_fold_author(agent).removeprefix("@") for agent in agents}

    def __bool__(self) -> bool:
        return bool(self._named)

    def __contains__(self, author: str) -> bool:
        if "@" not in author:
            return _fold_author(author) in self._named
        name, _, address = _fold_author(author).removesuffix(">").rpartition("<")
        return not self._named.isdisjoint((name.strip(' "'), address, address.rpartition("@")[2]))


class Roles:
    """Gives the role of each row of one table."""

    def __init__(self, table: Table, options: ReadOptions, log: ReadLog) -> None:
        self._table, self._log = table, log
        self._agents = NamedAgents(options.agents)
        self._words = {word: role for role in ROLES for word in known_names(f"roles.{role}")}
        for role in ROLES:
            words = options.mapping.get(role, "").split(",")
            self._words |= {fold_name(word): role for word in words if fold_name(word)}
        self._unknown: set[str] = set()

        columns = table.columns
        self._private, self._public = table.column("private"), table.column("public")
        self._inbound, self._outbound = table.column("inbound"), table.column("outbound")
        self._names = [*columns.get("author", []), *columns.get("contact", [])]
        self._kinds = [at for at in columns.get("role", []) if at not in self._names]
        self.column = self._choose(columns.get("role", []), options)
        if self.column < 0 and self._inbound < 0 and self._outbound < 0:
            self._check_agents()
        # A list that names nobody here may be meant for another file of the import.
        self._is_whole_team = any(map(self._is_named, table.sample))
        self._has_left_out = False
        states_roles = max(self.column, self._inbound, self._outbound) >= 0
        if self._agents and states_roles and not self._is_whole_team:
            log.notice(f"--agent names no author at the top of {table.name}. Its own agents stay.")

    def of(self, cells: list[str]) -> Role:
        role = self._author_role(cells)
        if self._is_private(cells):
            return "note"
        # A second column, such as "type", may tell a note or an event from a reply.
        for at in self._kinds:
            kind = self._words.get(fold_name(cells[at]))
            if kind and kind not in ("customer", "agent"):
                return kind
        return role

    def _choose(self, candidates: Sequence[int], options: ReadOptions) -> int:
        """Choose the column of roles by its values, since one called "sender" may hold names."""
        if "role" in options.mapping:
            return candidates[0]

        def known(at: int) -> int:
            roles = [self._words.get(fold_name(cells[at])) for cells in self._table.sample]
            if "customer" not in roles and "agent" not in roles:
                return 0
            count = len(roles) - roles.count(None)
            return 0 if at in self._names and (self._agents or count < 0.8 * len(roles)) else count

        return max(filter(known, candidates), key=known, default=-1)

    def _check_agents(self) -> None:
        table = self._table
        if (self._agents and self._names) or not table.sample:
            return
        remedy = "Name the column with --map role=COLUMN, or the team's authors with --agent NAME."
        if self._kinds:
            values = list(dict.fromkeys(f"{row[self._kinds[0]]:.30}" for row in table.sample))
            remedy += (
                f" If the column is {table.header[self._kinds[0]]!r}, explain its words "
                f"({', '.join(values[:_MAX_WORDS_LISTED])}) with --map agent=WORD "
                "--map customer=WORD."
            )
        elif self._names:
            authors = Counter(f"{row[self._names[0]]:.30}" for row in table.sample)
            busiest = [name for name, _ in authors.most_common(_MAX_WORDS_LISTED)]
            remedy += f" The busiest authors are: {', '.join(busiest)}."
        raise InputError(f"{table.name} does not say which messages are the agents'. {remedy}")

    def _author_role(self, cells: list[str]) -> Role:
        """Return the table's role for a row, unless --agent puts its author on the other side."""
        role = self._stated_role(cells)
        if role in ("customer", "agent", None) and self._is_named(cells):
            return "agent"
        if role == "agent" and self._is_whole_team and (author := self._author(cells)):
            self._report_left_out(author)
            return "customer"
        if role:
            return role
        self._report(cells[self.column])
        raise SkippedError("a missing or unknown role; use --map agent=WORD or customer=WORD")

    def _stated_role(self, cells: list[str]) -> Role | None:
        if self.column >= 0:
            return self._words.get(fold_name(cells[self.column]))
        if (inbound := flag(cells[self._inbound])) is not None:
            return "customer" if inbound else "agent"
        if (outbound := flag(cells[self._outbound])) is not None:
            return "agent" if outbound else "customer"
        return "customer" if self._inbound < 0 and self._outbound < 0 else None

    def _is_named(self, cells: list[str]) -> bool:
        return bool(self._agents) and any(cells[at] in self._agents for at in self._names)

    def _author(self, cells: list[str]) -> str:
        return next(filter(None, (present(cells[at]) for at in self._names)), "")

    def _is_private(self, cells: list[str]) -> bool:
        """Read the flags. An unclear one is private, since a note must never become a reply."""
        private, public = present(cells[self._private]), present(cells[self._public])
        return bool(private or public) and any(
            cell and flag(cell) is not shown and fold_name(cell) not in known_names("cells.public")
            for cell, shown in ((private, False), (public, True))
        )

    def _report_left_out(self, author: str) -> None:
        if not self._has_left_out:
            self._has_left_out = True
            self._log.notice(
                f"{self._table.name} has agents that --agent leaves out, such as {author:.30}. "
                "They are taken for customers. Name them too, or name nobody."
            )

    def _report(self, word: str) -> None:
        if word and word not in self._unknown and len(self._unknown) < _MAX_WORDS_LISTED:
            self._unknown.add(word)
            self._log.notice(f"The role {word[:30]!r} is not known. Explain it with --map.")


def _fold_author(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
