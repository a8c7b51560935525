"""Mailboxes and single messages, threaded by their headers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from rejoinder.core.conversation import Conversation, Message, Role
from rejoinder.core.errors import InputError
from rejoinder.formats.mail.files import looks_like_mail, raw_messages
from rejoinder.formats.mail.letters import Body, MailHeaders, read_letter
from rejoinder.formats.mail.team import Team
from rejoinder.formats.mail.threads import bare_subject, threads_of
from rejoinder.formats.source import ReadLog, ReadOptions, Source
from rejoinder.formats.spool import Spool
from rejoinder.text.html import html_to_text

__all__ = ["FORMATS", "conversation_of", "looks_like_mail", "read_mail"]

FORMATS = ("mbox", "maildir", "eml")


def read_mail(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog
) -> Iterator[Conversation]:
    with closing(Spool()) as spool:
        letters, slots = _letters(sources, options, log, spool)
        if not letters:
            return
        team = _team(letters, options, log)
        for id, thread in log.meter.storing(threads_of(letters, team)):
            wanted = (letter.id for letter in thread if not letter.unwanted)
            if bodies := {each: Body(*spool.get(slots[each])) for each in wanted}:
                yield conversation_of(id, thread, bodies, team)


def conversation_of(
    id: str, thread: Sequence[MailHeaders], bodies: Mapping[str, Body], team: Team
) -> Conversation:
    """`bodies` has, by id, those of the letters that are wanted. There is at least one."""
    messages = tuple(
        _message(letter, role, bodies[letter.id], team)
        for letter, role in zip(thread, team.roles(thread), strict=True)
        if letter.id in bodies
    )
    subject = next(letter.subject for letter in thread if letter.id in bodies)
    return Conversation(id, messages, bare_subject(subject) or None)


def _team(letters: Sequence[MailHeaders], options: ReadOptions, log: ReadLog) -> Team:
    team = Team(options.agents)
    if not options.agents:
        raise InputError(
            "Mail does not say who the agents are. Name the team's addresses or domain with "
            f"--agent, such as --agent example.com. {_commonest_senders(letters)}"
        )
    if not any(team.role(letter) == "agent" and not letter.unwanted for letter in letters):
        log.notice(
            f"No mail from {', '.join(options.agents)} to a customer was found. Add the Sent "
            f"folder, or check --agent. {_commonest_senders(letters)}"
        )
    return team


def _letters(
    sources: Sequence[Source], options: ReadOptions, log: ReadLog, spool: Spool
) -> tuple[list[MailHeaders], dict[str, int]]:
    """Read each message once, and give the slots of their bodies by id.

    Unwanted ones stay, without a body, since a thread may hang together by them.
    """
    letters: dict[str, MailHeaders] = {}
    slots: dict[str, int] = {}
    for source in sources:
        for line, raw in raw_messages(source, log):
            try:
                letter, body = read_letter(raw, source.name, options.encoding)
            except RecursionError:
                log.skip("the mail is nested too deeply; save its text alone", source.name, line)
                continue
            except Exception:  # The email package fails in many ways on damaged mail.
                log.skip("the mail is damaged; export it again", source.name, line)
                continue
            known = letters.get(letter.id)
            if known and not known.unwanted:
                log.skip("a copy of a mail that was read already", source.name, line)
                continue
            if letter.unwanted:
                log.skip(letter.unwanted, source.name, line)
            else:
                slots[letter.id] = spool.add(body)
            letters[letter.id] = letter
    return list(letters.values()), slots


def _message(letter: MailHeaders, role: Role, body: Body, team: Team) -> Message:
    name, address = team.author(letter)
    return Message(
        role=role,
        text=html_to_text(body.text) if body.is_html else body.text,
        author=name or None,
        time=letter.time,
        contact=address or None,
        raw=body.text if body.is_html else None,
    )


def _commonest_senders(letters: Sequence[MailHeaders]) -> str:
    domains = Counter(letter.sender.domain for letter in letters if letter.sender.domain)
    listed = ", ".join(f"{domain} ({count:,})" for domain, count in domains.most_common(5))
    return f"The commonest senders are at: {listed or 'no address'}."
