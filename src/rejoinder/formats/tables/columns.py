"""What people call their columns, and which row is the header."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache

from rejoinder.core.conversation import ROLES
from rejoinder.core.errors import InputError

Columns = dict[str, list[int]]  # where each field may be, the likeliest first

# Each field's names, the likeliest first, as `plain` spells them.
_NAMES = {
    "conversation_id": """conversationid ticketid threadid chatid caseid dialogid dialogueid convid
        convoid ticketnumber ticketno casenumber sessionid ticket conversation thread case chat
        conversacion vorgang ticketnummer ticketnr vorgangsnummer vorgangsnr fallnummer konversation
        numeroticket numerodeticket numeroduticket numerodoticket nticket ndeticket idticket
        iddeticket idduticket iddelticket iddoticket idconversation idconversacion idconversa
        conversa conversazione gesprek gespreksid dossier caso chamado conversationnumber caseno
        ticketref reference id""",
    "text": """text messagetext messagebody body bodytext plainbody textbody message content
        messagecontent commentbody commenttext comment utterance msg htmlbody bodyhtml
        texto mensaje mensagem nachricht texte testo bericht nachrichtentext inhalt kommentar
        contenu commentaire contenido comentario conteudo messaggio contenuto tekst inhoud""",
    "role": """role authorrole senderrole userrole authortype sendertype speakertype usertype
        direction messagetype speaker sender from author who party type kind rol rolle richtung
        ruolo papel sens typ tipo absender expediteur remitente remetente mittente afzender""",
    "inbound": "inbound incoming isinbound isincoming iscustomer fromcustomer",
    "outbound": "outbound outgoing isoutbound isoutgoing isagent isstaff fromagent",
    "private": "private isprivate internal isinternal isnote intern privado",
    "public": "public ispublic visibility",
    "author": """author authorname sendername fromname sender from name username user speaker
        createdby autor auteur absender nombre verfasser von expediteur nom remitente remetente
        nome mittente autore afzender naam""",
    "contact": """contact authoremail senderemail fromemail email emailaddress useremail authorid
        senderid userid handle emailadresse courriel correo correoelectronico emailadres""",
    "time": """time timestamp createdat sentat datetime created sent createddate createdtime
        createdon datecreated sentdate datesent messagetime messagedate receivedat ts
        zeit uhrzeit zeitstempel hora heure erstelltam gesendetam horodatage fechayhora dataehora
        ora tijd tijdstip""",
    "date": "date day datum fecha data",
    "position": "position turn turnid turnindex sequence seq messageindex messageid commentid",
    "subject": "subject ticketsubject title betreff asunto sujet objet assunto oggetto onderwerp",
    "tags": "tags tag labels",
    "inbox": "inbox mailbox queue",
    "language": "language lang",
    "status": """ticketstatus conversationstatus casestatus ticketstate status state statut estado
        stato""",
    "url": "ticketurl ticketlink conversationurl conversationlink caseurl permalink url link",
    "question": """question customermessage customerquestion customertext customerquery usermessage
        query inquiry enquiry request prompt instruction input questions q ticketdescription
        description problem issue pregunta pergunta frage domanda vraag kundenfrage anfrage
        kundenanfrage demande consulta klantvraag customer user""",
    "answer": """answer agentreply agentresponse agentmessage agentanswer agenttext reply response
        replytext responsetext completion output answers a resolution solution respuesta resposta
        antwort reponse risposta antwoord assistant agent""",
    "customer_name": "customername requestername requester customer",
    "customer_contact": "customeremail requesteremail customerid requesterid",
    "agent_name": "agentname answeredby assignee agent",
    "tweet_id": "tweetid",
    "in_response_to_tweet_id": "inresponsetotweetid",
}
_FIELDS = {field: names.split() for field, names in _NAMES.items()}
_KNOWN = {name for names in _FIELDS.values() for name in names}
_QUALIFIED = {
    "question": {*_FIELDS["question"], "message"} - {"customer", "user", "q", "description"},
    "answer": {*_FIELDS["answer"], "replies"} - {"agent", "assistant", "a", "resolution"},
}
_ALIASES = {"conversation": "conversation_id", "id": "conversation_id"}
_TWEET_FIELDS = {"tweet_id", "in_response_to_tweet_id", "contact", "inbound", "text"}
_REPORT_NAMES = {"status", "state", "priority", "assignee", "requester", "owner", "group"}
_REPORT_NAMES |= {"assignedto", "solvedat", "closedat", "resolutiontime", "firstresponsetime"}
# Names that a history has, and a list of saved replies would not.
HISTORY_NAMES = {*_FIELDS["conversation_id"], *_FIELDS["inbound"], *_FIELDS["outbound"]} | {
    *("role", "authorrole", "senderrole", "authortype", "sendertype", "speakertype", "speaker"),
    *("direction", "sender", "from", "tweetid", "customermessage", "customername", "requester"),
}
HISTORY_NAMES -= {"id", "reference", "case", "caso", "chat", "dossier"}
_DELIVERY_STATUSES = {"sent", "delivered", "undelivered", "read", "seen", "bounced"}
_ASIDE = re.compile(r"(?<=\w)\s*[(\[][^()\[\]]{0,30}[)\]]$")  # as in "Created at (UTC)"

# Words that say whose a question or an answer is, as in "Our Answer" and "Pregunta del cliente".
_WHOSE = re.compile(
    r"^(?:our|your|their|the|my|customers?|clients?|users?|agents?|support|team|staff|suggested"
    r"|standard|approved|sample|unsere|ihre|notre|votre|nuestra|nossa|nostra|ons|onze)"
    r"|(?:d[aeou]l?|from|by|to)?(?:the)?(?:cliente?|customer|agente?|support|team)$"
    r"|(?:text|sent|given)$"
)


class Layout(Enum):
    MESSAGES = auto()
    PAIRS = auto()
    TWEETS = auto()


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Spell a name without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name[:200]).casefold()))


def check_mapping(mapping: Mapping[str, str]) -> None:
    for ours in mapping:
        if ours not in (*_FIELDS, *_ALIASES, *ROLES):
            raise InputError(
                f"--map does not know {ours!r}. Name a field ({', '.join(_FIELDS)}) "
                f"or a role ({', '.join(ROLES)})."
            )


def find_header(rows: Sequence[list[str]], mapping: Mapping[str, str]) -> tuple[int, Columns]:
    """Find the row that names the most columns; those above it are a title."""
    found = [_columns(cells, mapping) for cells in rows]
    return max(enumerate(found), key=lambda pair: named(pair[1]), default=(0, {}))


def named(columns: Columns) -> int:
    return len({at for places in columns.values() for at in places})


def drop_false_answers(columns: Columns, header: list[str], sample: Sequence[list[str]]) -> None:
    """A column called "Agent" or "Resolution" may hold answers, or just "Tom Bell" or "Done"."""

    def holds_answers(at: int) -> bool:
        if plain(header[at]) not in ("agent", "resolution"):
            return True
        values = [cells[at] for cells in sample if cells[at]]
        return 2 * sum(value.count(" ") > 2 or value[-1] in ".!?。" for value in values) > len(
            values
        )

    if answers := list(filter(holds_answers, columns.pop("answer", []))):
        columns["answer"] = answers


def drop_delivery_statuses(columns: Columns, sample: Sequence[list[str]]) -> None:
    """Ignore a column called "Status" that says whether each message arrived."""

    def is_of_tickets(at: int) -> bool:
        return _DELIVERY_STATUSES.isdisjoint(cells[at].lower() for cells in sample)

    if statuses := list(filter(is_of_tickets, columns.pop("status", []))):
        columns["status"] = statuses


def layout_of(columns: Columns, mapping: Mapping[str, str]) -> Layout | None:
    if named(columns) < 2 or any(field not in columns for field in _mapped(mapping)):
        return None
    if columns.keys() >= _TWEET_FIELDS:
        return Layout.TWEETS
    kinds = set(columns.get("role", [])) - set(columns.get("author", []))
    has_roles = kinds or "inbound" in columns or "outbound" in columns
    if "text" in columns and has_roles and "conversation_id" in columns and "answer" not in mapping:
        return Layout.MESSAGES
    if "answer" in columns and ("question" in columns or "text" in columns):
        return Layout.PAIRS
    return Layout.MESSAGES if "text" in columns else None


def explain_no_header(rows: Sequence[list[str]], mapping: Mapping[str, str]) -> str:
    """Say, after the file's name, why it cannot be read and what to do."""
    at, columns = find_header(rows, mapping)
    header = rows[at] if named(columns) > 1 else max(rows, key=len)
    listed = ", ".join(f"{cell.strip():.30}" for cell in header[:20] if cell.strip())
    for field, theirs in _mapped(mapping).items():
        if field not in columns:
            return f"has no column {theirs!r}. Give --map one of these: {listed}."
    if len(_REPORT_NAMES & set(map(plain, header))) > 1:
        return (
            "is a report: it lists tickets but not their messages. Import Zendesk's full JSON "
            "export, conversations saved from your help desk's API, or the mailbox as mbox. "
            f"If a column does hold messages, name it with --map text=COLUMN. It has: {listed}."
        )
    return (
        "has no header that names its messages. Add one, such as conversation_id,role,text, or "
        "use --map text=COLUMN, or --map question=COLUMN --map answer=COLUMN. "
        f"Its columns are: {listed}."
    )


def _mapped(mapping: Mapping[str, str]) -> dict[str, str]:
    return {_ALIASES.get(ours, ours): name for ours, name in mapping.items() if ours not in ROLES}


def _columns(cells: list[str], mapping: Mapping[str, str]) -> Columns:
    columns: Columns = {}
    for field, theirs in _mapped(mapping).items():
        if places := [at for at, cell in enumerate(cells) if plain(cell) == plain(theirs)]:
            columns[field] = places
    taken = {at for places in columns.values() for at in places}
    names = {
        at: name
        for at, cell in enumerate(cells)
        if at not in taken and (name := plain(_ASIDE.sub("", cell.strip()[:200]))) in _KNOWN
    }
    for field, usual in _FIELDS.items():
        if places := [at for wanted in usual for at, name in names.items() if name == wanted]:
            columns.setdefault(field, places)
    others = [at for at in range(len(cells)) if at not in taken and at not in names]
    for field, bare in _QUALIFIED.items():
        if places := [at for at in others if _WHOSE.sub("", plain(cells[at][:200])) in bare]:
            columns.setdefault(field, places)
    return columns
