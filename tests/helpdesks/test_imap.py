"""An IMAP mailbox as a help desk, against a real Dovecot."""

import imaplib
import json
import logging
import random
import re
import shlex
import shutil
import socket
import sqlite3
import traceback
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.message import EmailMessage
from types import SimpleNamespace

import pytest
from imapclient import IMAPClient
from support import dovecot
from support.dovecot import PASSWORD, Box
from support.helpers import invoke
from support.mailboxes import (
    ANA,
    ANSWER,
    EXCHANGE,
    QUESTION,
    RELAYED,
    THANKS,
    TOM,
    imported_from,
    mail,
    mbox,
    mixed,
    said,
)

from rejoinder import Workspace
from rejoinder.core.conversation import Suggestion
from rejoinder.core.errors import InputError
from rejoinder.helpdesks import connect, imap
from rejoinder.helpdesks.contract import DeskOptions, UnavailableError
from rejoinder.helpdesks.imap import mailbox, threads
from rejoinder.helpdesks.notes import Note

pytestmark = pytest.mark.slow

SUGGESTIONS = [Suggestion("a", "Ça arrive vendredi.", 0.6), Suggestion("b", "Sorry!", 0.2)]
TOKEN_VARIABLES = "IMAP_OAUTH_TOKEN", "IMAP_OAUTH_TOKEN_FILE", "IMAP_OAUTH_TOKEN_COMMAND"
OTHER = mail(7, "bo@example.net", "A refund?", Subject="Refund")


@pytest.fixture(scope="module")
def server():
    with dovecot.running() as server:
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setenv("IMAP_PASSWORD", PASSWORD)
    for name in ("IMAP_USER", *TOKEN_VARIABLES, "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    pauses = []
    monkeypatch.setattr(mailbox, "time", SimpleNamespace(sleep=pauses.append))
    return pauses


@pytest.fixture
def box(server):
    box = Box(server)
    yield box
    box.client.logout()


@pytest.fixture
def desk(box):
    with closing(connect("imap", box.url, DeskOptions())) as desk:
        yield desk


@pytest.fixture(params=["searching", "reading every header"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(threads, "MAX_SHARE", 1 if request.param == "searching" else 0)


@pytest.fixture
def traffic(monkeypatch):
    """The searches made, and the bytes of mail fetched."""
    seen = SimpleNamespace(searches=0, bytes=0)
    search, fetch = IMAPClient.search, IMAPClient.fetch

    def counted_search(*args):
        seen.searches += 1
        return search(*args)

    def counted_fetch(*args):
        found = fetch(*args)
        seen.bytes += sum(len(v) for f in found.values() for v in f.values() if type(v) is bytes)
        return found

    monkeypatch.setattr(IMAPClient, "search", counted_search)
    monkeypatch.setattr(IMAPClient, "fetch", counted_fetch)
    return seen


def changes(desk, position=None, since=None):
    pages = list(desk.changes(position, since))
    return [ticket for page in pages for ticket in page.tickets], pages[-1].position


def pulled(url, **options):
    with closing(connect("imap", url, DeskOptions(**options))) as desk:
        return [said(ticket.conversation) for ticket in changes(desk)[0]]


def by_id(tickets):
    return {ticket.conversation.id: ticket.conversation for ticket in tickets}


def tangled(seed, count):
    """Invented mail, joined in every way that threading knows, with its folder."""
    chance, sent = random.Random(seed), []
    for number in range(count):
        customer, subject = f"c{chance.randrange(9)}@example.org", f"Order {chance.randrange(3)}"
        headers, is_agent = {}, False
        if sent and chance.random() < 0.65:
            parent, customer, subject = chance.choice(sent)
            link = chance.choice(["In_Reply_To", "References", "X_Lost"])
            headers, is_agent = {link: f"<{parent}@example.org>"}, chance.random() < 0.6
            customer = customer if chance.random() < 0.8 else f"other{number}@example.org"
        sent.append((number, customer, subject))
        moment = datetime(2026, 3, 1) + timedelta(hours=9 * number)
        yield (
            "Sent" if is_agent else chance.choice(["INBOX", "Archive"]),
            mail(
                number,
                TOM if is_agent else customer,
                f"Text {number}",
                To=customer if is_agent else TOM,
                Subject=f"Re: {subject}" if headers else subject,
                Date=f"{moment:%d %b %Y %H:%M} +0000",
                **headers,
                **chance.choice(
                    [{}] * 8 + [{"Message_ID": None}, {"Auto_Submitted": "auto-replied"}]
                ),
            ),
        )


def fill(box, mails):
    for folder in {folder for folder, _ in mails}:
        box.add(folder, *(text for own, text in mails if own == folder))


def test_pulling_bit_by_bit_gives_what_importing_gives(box, desk, either_way):
    mails, position, known = list(tangled(0, 60)), None, {}
    for start, end in (0, 45), (45, 46), (46, 48), (48, 53), (53, 60):
        fill(box, mails[start:end])
        tickets, position = changes(desk, position)
        imported = imported_from(mbox(*(text for _, text in mails[:end])))
        new = {f"Text {number}" for number in range(start, end)}
        touched = {c.id for c in imported if new & {message.text for message in c.messages}}
        assert touched <= by_id(tickets).keys()
        assert all(ticket.conversation in imported for ticket in tickets)
        known |= by_id(tickets)
    assert known == {conversation.id: conversation for conversation in imported}
    assert [desk.ticket(ticket.key) for ticket in tickets] == tickets
    assert changes(desk, position) == ([], position)


def test_a_pull_resumes_from_any_page(box, desk, monkeypatch):
    monkeypatch.setattr(imap, "MAILS_PER_PAGE", 6)
    monkeypatch.setattr(mailbox, "UIDS_PER_SEARCH", 7)
    mails = list(tangled(1, 40))
    fill(box, mails)
    pages, before = list(desk.changes(None)), []
    imported = {each.id: each for each in imported_from(mbox(*(text for _, text in mails)))}
    shares = [page.share for page in pages]
    assert len(pages) > 3 and shares == sorted(set(shares)) and shares[-1] == 1
    for page in pages:
        before += page.tickets
        assert by_id(before + changes(desk, page.position)[0]) == imported
    assert len(before) == len(imported)


def test_the_work_follows_what_is_new(box, desk, traffic):
    ask = [mail(1, f"c{n}@example.net", "Hello", Message_ID=f"<m{n}@x>") for n in range(300)]
    box.add("INBOX", QUESTION, *ask)
    tickets, position = changes(desk)
    assert len(tickets) == 301 and traffic.searches < 10
    box.add("Sent", ANSWER)
    traffic.bytes = 0
    [ticket], _ = changes(desk, position)
    assert said(ticket.conversation) == EXCHANGE and traffic.bytes < 10 * len(ANSWER)


def test_a_renumbered_folder_is_read_again(box, desk):
    box.add("Archive", QUESTION)
    _, position = changes(desk)
    box.client.delete_folder("Archive")
    box.add("Archive", OTHER)
    [ticket], _ = changes(desk, position)
    assert ticket.conversation.subject == "Refund" and not ticket.is_open
    assert desk.ticket("1@example.org") is None


def test_since_skips_history_but_threads_stay_whole(box, desk, either_way):
    since = datetime(2026, 3, 2, 12, tzinfo=UTC)
    box.add("INBOX", THANKS, arrived=since)
    box.add("INBOX", QUESTION, OTHER, arrived=since - timedelta(seconds=1))
    box.add("Sent", ANSWER, arrived=since - timedelta(seconds=1))
    [ticket], position = changes(desk, since=since)
    assert said(ticket.conversation) == [*EXCHANGE, ("customer", "Thanks.")] and ticket.is_open
    assert changes(desk, position)[0] == []
    assert changes(desk, since=since + timedelta(days=9)) == ([], position)


def test_open_tickets_are_the_latest_that_wait_in_the_inbox(box, desk):
    box.add("INBOX", mail(4, ANA, "Oldest", day=1), QUESTION, OTHER)
    box.add("INBOX", mail(8, ANA, "Answered elsewhere", Subject="Size"), flags=[r"\Answered"])
    box.add("Archive", mail(9, ANA, "Put away", Subject="Colour"))
    box.add("Sent", ANSWER)
    page = desk.open_tickets(3)
    assert [said(t.conversation) for t in page.tickets] == [[("customer", "A refund?")], EXCHANGE]
    assert changes(desk, page.position)[0] == []
    box.add("INBOX", THANKS)
    assert [len(t.message_keys) for t in changes(desk, page.position)[0]] == [3]


def test_a_customer_filed_with_sent_mail_is_no_agent(box):
    box.add("Sent", mail(1, ANA, "Où est-il ?", To=box.user), ANSWER)
    assert pulled(box.url) == [EXCHANGE]


@pytest.fixture
def gmail(monkeypatch):
    """Dovecot has neither thread ids nor labels, so they are added to its answers."""
    fetch = IMAPClient.fetch

    def as_gmail(client, uids, items):
        found = fetch(client, uids, [item for item in items if not item.startswith("X-GM-")])
        for uid in found if "X-GM-THRID" in items else ():
            found[uid] |= {b"X-GM-THRID": 17, b"X-GM-LABELS": (rb"\Draft",) if uid == 3 else (5,)}
        return found

    monkeypatch.setattr(mailbox.Mailbox, "is_gmail", lambda mailbox: True)
    monkeypatch.setattr(IMAPClient, "fetch", as_gmail)


def test_gmails_thread_ids_and_labels(box, desk, gmail):
    box.add("[Gmail]/All Mail", QUESTION, OTHER, mail(8, TOM, "Unsent"))
    [ticket], _ = changes(desk)
    assert ticket.message_keys == ("1@example.org", "7@example.org")


def test_a_gmail_label_named_archive_does_not_hide_all_mail(box, gmail):
    box.client.create_folder("Archive")
    box.add("[Gmail]/All Mail", QUESTION, ANSWER)
    box.add("Sent", ANSWER)
    assert pulled(box.url) == [EXCHANGE]


@pytest.mark.parametrize("answer", ["nothing", "NO"])
def test_a_thread_is_found_where_headers_cannot_be_searched(box, desk, monkeypatch, answer, pauses):
    """Gmail and Outlook find nothing for some ids and headers, and Yahoo refuses."""
    search = IMAPClient.search

    def poor_search(client, criteria):
        if "HEADER" in criteria and answer == "NO":
            raise imaplib.IMAP4.error("SEARCH failed: [CANNOT] Unsupported search criterion")
        return search(client, re.sub(r'HEADER \S+ "', 'HEADER X-None "', criteria))

    box.add("INBOX", QUESTION, OTHER)
    box.add("Sent", ANSWER)
    _, position = changes(desk)
    monkeypatch.setattr(threads, "MAX_SHARE", 1)
    monkeypatch.setattr(IMAPClient, "search", poor_search)
    box.add("INBOX", THANKS)
    [ticket], _ = changes(desk, position)
    assert len(ticket.message_keys) == 3 and desk.ticket(ticket.key) == ticket
    assert desk.ticket("gone@example.org") is None and not pauses


def test_a_thread_has_the_address_that_was_written_to_and_its_folder(box):
    box.add("Billing", mail(1, ANA, "My bill?", To="bo@example.net, Bills@help.example.com"))
    box.add("INBOX", OTHER)
    options = DeskOptions(agents=["help.example.com"], folders=["INBOX", "Billing"])
    with closing(connect("imap", box.url, options)) as desk:
        assert {(ticket.inbox_id, ticket.team) for ticket in changes(desk)[0]} == {
            ("bills@help.example.com", "Billing"),
            ("tom@help.example.com", None),
        }


def test_reading_changes_nothing(box, desk):
    box.add("INBOX", QUESTION, mail(4, ANA, "x" * 300_000))
    desk.ticket(changes(desk)[0][0].key)
    assert box.fetch("INBOX", "FLAGS") == [(rb"\Recent",)] * 2


@pytest.mark.parametrize(
    ("inbox", "sent"),
    [("Archives/2025", "Outgoing"), ("Everything", "Éléments envoyés"), ("INBOX", "INBOX/Sent")],
)
def test_folders_are_known_by_their_flags_or_names(box, inbox, sent):
    box.add(inbox, QUESTION)
    box.add(sent, ANSWER)
    for folder in ("Drafts", "Junk", "Trash", "Trash/Sent", "Archives/Spam", "Private"):
        box.add(folder, OTHER)
    assert pulled(box.url) == [EXCHANGE]


def test_copies_drafts_and_deleted_mail_in_all_mail(box):
    box.add("INBOX", QUESTION)
    box.add("Sent", ANSWER)
    box.add("Everything", QUESTION, ANSWER)
    box.add("Everything", mail(4, TOM, "Unsent", References="<1@example.org>"), flags=[r"\Draft"])
    box.add("Everything", OTHER, flags=[r"\Deleted"])
    assert pulled(box.url) == [EXCHANGE]


def test_named_folders_and_agents(box):
    folder = 'Kunden/客服 "ä" & (co)'
    box.add(folder, QUESTION, ANSWER)
    box.add("INBOX", OTHER)
    assert pulled(box.url, folders=(folder,), agents=("example.com",)) == [EXCHANGE]
    with pytest.raises(InputError, match=r"no folder 'Kunde'.*客服"):
        pulled(box.url, folders=("Kunde",))
    with pytest.raises(InputError, match="holds drafts"):
        pulled(box.url, folders=("Drafts",))
    box.client.delete_folder("Sent")
    with pytest.raises(InputError, match="--agent"):
        pulled(box.url)


def test_automatic_mail_is_no_customers_message(box, desk):
    box.add("INBOX", QUESTION)
    box.add("Sent", ANSWER)
    _, position = changes(desk)
    box.add(
        "INBOX",
        mail(3, ANA, "I am away.", Auto_Submitted="auto-replied", In_Reply_To="<2@example.org>"),
        mail(4, "MAILER-DAEMON@example.org", "Undelivered.", References="<2@example.org>"),
        mail(5, "news@example.net", "Sale!", List_Unsubscribe="<mailto:no@example.net>"),
        mail(6, "bo@example.net", "Hi all", List_Id="<users.example.net>"),
    )
    [page] = desk.changes(position)
    assert [said(ticket.conversation) for ticket in page.tickets] == [EXCHANGE]
    assert sorted(page.skipped.values()) == [1, 1, 2]


def test_forms_groups_and_forwards_give_what_importing_gives(box):
    mails = []
    for number, question in enumerate(RELAYED.values()):
        for folder, text in (("INBOX", question), ("Sent", ANSWER)):
            own = re.sub(r"<(\d)@", rf"<\1.{number}@", text).replace("Parcel", f"Box {number}")
            box.add(folder, own)
            mails.append(own)
    with closing(connect("imap", box.url, DeskOptions(agents=("example.com",)))) as named:
        tickets, _ = changes(named)
    assert by_id(tickets) == {each.id: each for each in imported_from(*mails)}
    assert all(len(each.message_keys) == len(each.conversation.messages) for each in tickets)


@pytest.mark.parametrize("way", ["form service", "generated form", "group", "Gmail", "large"])
def test_a_relayed_question_waits_until_a_fresh_mail_answers_it(box, way, monkeypatch):
    monkeypatch.setattr(threads, "MAX_SHARE", 1)
    picture = "Content-Type: image/png\n\n" + "AAAA\n" * 50_000
    large = mixed(1, "sam@example.com", f"Content-Type: message/rfc822\n\n{QUESTION}", picture)
    box.add("INBOX", RELAYED.get(way) or large.replace("Parcel", "Fwd: Parcel", 1))
    with closing(connect("imap", box.url, DeskOptions(agents=("example.com",)))) as desk:
        page = desk.open_tickets(5)
        [ticket] = page.tickets
        assert ticket.message_keys[0] == "1@example.org"
        assert ticket.conversation.messages[0].contact == "ana@example.org"
        box.add("Sent", mail(2, TOM, "On Friday."))
        [ticket], _ = changes(desk, page.position)
    assert [turn for turn in said(ticket.conversation) if turn[0] != "note"] == EXCHANGE


def test_attachments_stay_on_the_server(box, desk, traffic):
    text = EmailMessage()
    text.set_content("Où est-il ?", charset="latin-1", cte="base64")
    text.add_alternative("<p>Où est-il ?</p>", subtype="html")
    large = EmailMessage()
    large["From"], large["Message-ID"] = ANA, "<1@example.org>"
    large.add_attachment(bytes(400_000), "image", "png", disposition="inline")
    large.add_attachment("A line of a log.\n" * 20_000, filename="log.txt")
    large.attach(text)
    mails = large.as_string(), mail(7, "bo@example.net", "Word.\n" * 40_000, Subject="Long")
    box.add("INBOX", *mails)
    tickets, _ = changes(desk)
    assert [ticket.conversation for ticket in tickets] == imported_from(*mails)
    assert said(tickets[0].conversation) == EXCHANGE[:1] and traffic.bytes < 300_000


@pytest.mark.parametrize("folder", ["Drafts", "Unfinished", None])
def test_a_note_is_one_threaded_draft_with_no_recipient(box, desk, folder):
    box.client.delete_folder("Drafts")
    if folder:
        box.client.create_folder(folder)
    box.add("INBOX", QUESTION, THANKS)
    box.add("Sent", ANSWER)
    [ticket], position = changes(desk)
    desk.post_note(ticket, ticket.message_keys[-1], Note(SUGGESTIONS))
    [draft], [flags] = box.mails(folder or "Drafts"), box.fetch(folder or "Drafts", "FLAGS")
    assert {rb"\Draft", rb"\Seen"} <= {*flags}  # Unseen, it could be announced as new mail.
    assert not any(draft[name] for name in ("To", "Cc", "Bcc"))
    assert (draft["Subject"], draft["In-Reply-To"]) == ("Re: Parcel", "<3@example.org>")
    assert draft["References"].split() == [f"<{n}@example.org>" for n in (1, 2, 3)]
    assert all(each.text in draft.get_content() for each in SUGGESTIONS)
    assert desk.ticket(ticket.key) == replace(ticket, noted={"3@example.org"})
    assert changes(desk, position)[0] == [] and len(box.mails("Sent")) == 1


@pytest.mark.parametrize("flags", [(), (r"\Draft",)])
def test_our_draft_is_a_reply_once_it_is_sent_and_not_before(box, desk, flags):
    box.add("INBOX", QUESTION)
    [ticket], position = changes(desk)
    desk.post_note(ticket, ticket.message_keys[0], Note(SUGGESTIONS))
    [draft] = box.mails("Drafts")
    box.empty("Drafts")
    box.add("Archive", draft.as_string(), flags=flags)
    assert desk.ticket(ticket.key) == ticket
    draft["To"] = ANA
    draft.set_content("On Friday.")
    box.add("Sent", draft.as_string(), flags=flags)
    [ticket], _ = changes(desk, position)
    assert said(ticket.conversation) == EXCHANGE


def test_a_customer_cannot_pass_for_our_note(box, desk):
    box.add("INBOX", mail(1, ANA, "Hello", X_Rejoinder_Answers="<1@example.org>"))
    [ticket], _ = changes(desk)
    assert said(ticket.conversation) == [("customer", "Hello")] and not ticket.noted


@pytest.mark.parametrize(
    "id", ['<a"b\\c)(*{3}@x>', "<é@x>", "<a\x01b@x>", f"<{'a' * 2000}@x>", "<plain>", None]
)
def test_a_senders_text_stays_text(box, desk, id, monkeypatch):
    monkeypatch.setattr(threads, "MAX_SHARE", 1)
    subject = '"é" =?utf-8?q?a=0D=0ABcc:_eve@example.net?=\r\nTo: eve@example.net'
    encoded = Header(subject.replace("\r\n", " "), "utf-8").encode().replace("_To", "=0D=0ATo")
    box.add("INBOX", mail(1, ANA, "Hello", Message_ID=id, Subject=encoded))
    [ticket], _ = changes(desk)
    desk.post_note(ticket, ticket.message_keys[0], Note(SUGGESTIONS))
    [draft] = box.mails("Drafts")
    assert not any(draft[name] for name in ("To", "Cc", "Bcc"))
    assert draft["Subject"] == "Re: " + " ".join(subject.split())
    assert desk.ticket(ticket.key) == replace(ticket, noted=set(ticket.message_keys))
    assert desk.ticket('x"\r\nA DELETE Sent') is None and box.client.folder_exists("Sent")


def cut(monkeypatch, command, times, after=False):
    """Break the connection around the next few uses of a command."""
    real, left = getattr(IMAPClient, command), iter(range(times))

    def cutting(client, *args):
        if next(left, None) is None:
            return real(client, *args)
        if after:
            real(client, *args)
        client.socket().shutdown(socket.SHUT_RDWR)
        return real(client, *args)

    monkeypatch.setattr(IMAPClient, command, cutting)


def test_a_dropped_connection_is_retried_within_a_bound(box, desk, monkeypatch, pauses):
    box.add("INBOX", QUESTION)
    cut(monkeypatch, "fetch", 2)
    assert len(changes(desk)[0]) == 1 and len(pauses) == 2
    cut(monkeypatch, "fetch", len(mailbox.PAUSES) + 1)
    with pytest.raises(UnavailableError, match="try again later"):
        changes(desk)
    assert len(changes(desk)[0]) == 1


def test_a_draft_is_never_appended_twice(box, desk, monkeypatch):
    box.add("INBOX", QUESTION)
    [ticket], _ = changes(desk)
    cut(monkeypatch, "append", 1, after=True)
    with pytest.raises(UnavailableError):
        desk.post_note(ticket, ticket.message_keys[0], Note(SUGGESTIONS))
    assert len(box.mails("Drafts")) == 1 and desk.ticket(ticket.key).noted


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_tls_is_verified(server, box, monkeypatch, scheme):
    monkeypatch.setattr(mailbox, "is_loopback", lambda host: False)
    monkeypatch.setenv("IMAP_USER", box.user)
    port = server.tls_port if scheme == "imaps" else server.port
    box.add("INBOX", QUESTION)
    with pytest.raises(InputError, match=r"not trusted.*SSL_CERT_FILE"):
        pulled(f"{scheme}://127.0.0.1:{port}")
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    assert pulled(f"{scheme}://127.0.0.1:{port}") == [EXCHANGE[:1]]
    with pytest.raises(InputError, match="mismatch"):
        pulled(f"{scheme}://localhost:{port}")


def test_no_secret_is_sent_in_the_clear(box, monkeypatch):
    hosts = "localhost", "127.0.0.1", "::1", "127.0.0.1.example.com", "192.0.2.1"
    assert [mailbox.is_loopback(host) for host in hosts] == [True, True, True, False, False]
    with pytest.raises(InputError, match="does not begin with TLS"):
        pulled(box.url.replace("imap:", "imaps:"))
    monkeypatch.setattr(mailbox, "is_loopback", lambda host: False)
    monkeypatch.setattr(IMAPClient, "has_capability", lambda client, name: name != "STARTTLS")
    with pytest.raises(InputError, match="does not offer STARTTLS"):
        pulled(box.url)


@pytest.mark.parametrize(
    ("variable", "advice"), [("IMAP_PASSWORD", "app password"), ("IMAP_OAUTH_TOKEN", "expired")]
)
def test_signing_in(server, box, monkeypatch, caplog, pauses, variable, advice):
    if variable == "IMAP_OAUTH_TOKEN" and not server.version.startswith("2.3"):
        pytest.xfail("Only Dovecot 2.3 checks a token as it does a password.")
    caplog.set_level(logging.DEBUG)
    monkeypatch.delenv("IMAP_PASSWORD")
    monkeypatch.setenv(variable, PASSWORD)
    with closing(connect("imap", box.url, DeskOptions())) as desk:
        shown = changes(desk)[1] + desk.address + repr(vars(desk))
        assert not desk.check()
    monkeypatch.setenv(variable, PASSWORD + "x")
    with pytest.raises(InputError, match=f"refused {variable}.*{advice}") as refusal:
        pulled(box.url)
    shown += "".join(traceback.format_exception(refusal.value)) + caplog.text
    assert "-9f3k" not in shown and not pauses


@pytest.mark.parametrize("variable", TOKEN_VARIABLES[1:])
def test_an_expired_token_is_read_again(box, monkeypatch, tmp_path, variable):
    """Microsoft 365 ends the session when its token expires, and refuses that token."""
    file, valid, clients = tmp_path / "the token", ["first-9f3k"], []

    def sign_in(client, user, token):
        clients.append(client)
        client.plain_login(user, PASSWORD if token == valid[-1] else "wrong")

    monkeypatch.setattr(IMAPClient, "oauth2_login", sign_in)
    monkeypatch.setenv(
        variable, str(file) if "FILE" in variable else shlex.join(["cat", str(file)])
    )
    box.add("INBOX", QUESTION)
    with closing(connect("imap", box.url, DeskOptions())) as desk:
        with pytest.raises(InputError, match=variable):
            changes(desk)
        file.write_text("first-9f3k\n")
        assert changes(desk)[0]
        valid.append("second-9f3k")
        clients[-1].socket().shutdown(socket.SHUT_RDWR)
        with pytest.raises(UnavailableError, match=f"refused {variable}") as late:
            changes(desk)
        file.write_text(valid[-1])
        assert changes(desk)[0] and "9f3k" not in str(late.value) + repr(vars(desk))


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("sh -c 'echo 9f3k; echo 9f3k >&2; exit 3'", "status 3"),
        ("no-such-program 9f3k", "No such file"),
        ("echo '9f3k", "quotation"),
        ("echo Token: 9f3k", "token alone"),
        ("true", "token alone"),
    ],
)
def test_a_failing_token_command_is_named_and_not_quoted(box, monkeypatch, command, problem):
    monkeypatch.setenv("IMAP_OAUTH_TOKEN_COMMAND", command)
    with pytest.raises(InputError, match=f"IMAP_OAUTH_TOKEN_COMMAND.*{problem}") as error:
        pulled(box.url)
    assert "9f3k" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("imaps://tom:9f3k@127.0.0.1", "set IMAP_PASSWORD"),
        ("imaps://tom:9f3k/x@127.0.0.1", "must look like"),
        ("https://127.0.0.1:993", "must look like"),
        ("tom:9f3k@127.0.0.1", "must look like"),
        ("imaps://", "must look like"),
        ("imaps://tom@127.0.0.1/INBOX", "--folder"),
        ("imaps://127.0.0.1", "IMAP_USER"),
        ("imaps://tom%0D%0AA@127.0.0.1", "control character"),
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        connect("imap", url, DeskOptions())
    assert "9f3k" not in "".join(traceback.format_exception(refusal.value))


def command(workspace, name, box, *flags):
    done = invoke("-w", workspace.path, name, "imap", "--url", box.url, "--json", *flags)
    assert done.returncode == 0, done.stderr
    stored = b"".join(path.read_bytes() for path in workspace.path.glob("*") if path.is_file())
    assert b"-9f3k" not in stored + (done.stdout + done.stderr).encode()
    return json.loads(done.stdout.splitlines()[-1] if "--dry-run" in flags else done.stdout)


def test_the_pull_command(box, empty, tmp_path):
    def pull():
        summary = command(empty, "pull", box)
        return summary["added"], summary["updated"], summary["unchanged"]

    box.add("INBOX", QUESTION, OTHER)
    assert [pull(), pull()] == [(2, 0, 0), (0, 0, 0)]
    box.add("Sent", ANSWER)
    assert pull() == (0, 1, 0)
    (path := tmp_path / "all.mbox").write_text(mbox(QUESTION, OTHER, ANSWER), encoding="utf-8")
    imported = Workspace(tmp_path / "imported")
    imported.import_files(path, agents=["example.com"])
    assert list(empty.export()) == list(imported.export())


def test_the_command_takes_agents_and_folders(box, empty):
    box.add("Help", QUESTION)
    box.add("Answers", ANSWER)
    command(empty, "pull", box, "--folder", "Help", "--folder", "Answers", "--agent", "example.com")
    [pulled] = empty.export()
    assert [message["role"] for message in pulled["messages"]] == ["customer", "agent"]


def test_the_watch_command(box, shop, tmp_path):
    workspace = Workspace(shutil.copytree(shop.path, tmp_path / "workspace"))

    def watch(*flags):
        summary = command(workspace, "watch", box, "--once", *flags)
        return summary["noted"], summary["recorded"], len(box.mails("Drafts"))

    box.add("INBOX", mail(1, ANA, question := "Where is my order? It has not arrived yet."))
    assert watch("--dry-run") == (0, 0, 0)
    assert watch() == (1, 0, 1)
    assert watch() == (0, 0, 1)
    [draft] = box.mails("Drafts")
    reply = re.split(r"Suggestion \d .*\n", draft.get_content())[1].strip()
    box.empty("Drafts")
    box.add("Archive", *(each.as_string() for each in box.mails("INBOX")))  # It comes again.
    assert watch() == (0, 0, 0)
    box.add("Sent", mail(2, TOM, reply, In_Reply_To="<1@example.org>"))
    assert watch() == (0, 1, 0)
    assert watch() == (0, 0, 0)
    with closing(sqlite3.connect(workspace.path / "rejoinder.db")) as database:
        outcomes = sorted(
            outcome for (outcome,) in database.execute("SELECT outcome FROM feedback")
        )
    assert outcomes == ["shown", "used"]
    box.add("INBOX", mail(3, ANA, question, In_Reply_To="<2@example.org>"))
    assert watch("--always") == (1, 0, 1) and len(box.mails("Sent")) == 1
